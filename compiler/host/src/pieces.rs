//! Shares the pieces of a launch among threads by work stealing.
//!
//! Each thread works from the front of a run of neighbouring pieces, so rows that it reads stay in its cache. One that
//! has none takes the back half of the longest run. A slow core, or one that starts late, simply ends up with less.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) struct Pieces {
    /// By thread. Pieces are long enough that one lock is seldom contended.
    runs: Mutex<Vec<Range<u64>>>,
}

/// One thread's pieces.
pub(crate) struct Share<'p> {
    pieces: &'p Pieces,
    index: usize,
}

impl Pieces {
    pub fn new(count: u64) -> Self {
        Self { runs: Mutex::new(std::iter::once(0..count).collect()) }
    }

    fn runs(&self) -> MutexGuard<'_, Vec<Range<u64>>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For the thread that launches, which starts with them all.
    pub fn first_share(&self) -> Share<'_> {
        Share { pieces: self, index: 0 }
    }

    /// For any other.
    pub fn new_share(&self) -> Share<'_> {
        let mut runs = self.runs();
        runs.push(0..0);
        Share { pieces: self, index: runs.len() - 1 }
    }

    pub fn are_left(&self) -> bool {
        self.runs().iter().any(|run| !run.is_empty())
    }

    /// Those before it still run.
    pub fn cancel_from(&self, piece: u64) {
        self.runs().iter_mut().for_each(|run| *run = run.start.min(piece)..run.end.min(piece));
    }
}

impl Iterator for Share<'_> {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        let mut runs = self.pieces.runs();
        if runs[self.index].is_empty() {
            let longest = runs.iter_mut().max_by_key(|run| run.end - run.start)?;
            let (middle, end) = (longest.start.midpoint(longest.end), longest.end);
            longest.end = middle;
            runs[self.index] = middle..end;
        }
        runs[self.index].next()
    }
}

#[cfg(test)]
mod tests {
    use super::Pieces;

    #[test]
    fn a_newcomer_takes_the_back_half_and_each_piece_runs_once() {
        let pieces = Pieces::new(10);
        let (mut quick, mut slow) = (pieces.first_share(), pieces.new_share());
        assert_eq!((quick.next(), slow.next()), (Some(0), Some(5)));
        assert_eq!(quick.collect::<Vec<_>>(), [1, 2, 3, 4, 8, 9, 7, 6]);
        assert_eq!(slow.next(), None);
    }

    #[test]
    fn pieces_before_a_failure_still_run() {
        let pieces = Pieces::new(10);
        let failed = pieces.new_share().next().unwrap();
        pieces.cancel_from(failed);
        assert_eq!(pieces.first_share().collect::<Vec<_>>(), [0, 1, 2, 3, 4]);
    }
}
