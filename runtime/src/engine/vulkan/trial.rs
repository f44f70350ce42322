//! Times the compiler's candidates for a hot kernel on its real launches, and keeps the quickest.
//!
//! Each launch runs once, with one candidate, and all compute the same. Candidate 0 is the compiler's own choice.

use crate::types::Result;
use std::time::Duration;

/// The trial starts after so many launches of one kind, with so many cells in all.
const HOT_LAUNCHES: u32 = 2;
const HOT_CELLS: u64 = 16 << 20;
/// A launch of fewer cells takes about as long as one of these.
const LEAST_CELLS: u64 = 1 << 18;
/// A trial starts again if so many launches in a row are not of its kind.
const MOST_STRANGERS: u32 = 32;
const SAMPLES: u32 = 3;
/// The compiler's choice and its best rival get this many if they are this close, since one code's times can vary as much.
const CLOSE_SAMPLES: u32 = 9;
const CLOSE: f64 = 1.1;
/// The launches between two tries of other candidates. The leader takes them, so that most launches never feel the trial.
const REST: u32 = 2;
/// A candidate that is this much slower than the best gets no further sample.
const HOPELESS: f64 = 1.2;
/// The seconds that a pipeline's first launch may take longer than later ones.
const FIRST_LAUNCH: f64 = 4e-6;
/// What another candidate must gain to be more than noise.
const MARGIN: f64 = 1.02;

/// What must be equal for two launches' times to be compared: their extents, and the work of a cell.
pub(super) type LaunchKind = ([u32; 3], u64);

#[derive(Default)]
pub(super) struct Trial {
    kind: LaunchKind,
    launches: u32,
    strangers: u32,
    rest: u32,
    /// For each candidate, the launches that it was given and their times in order of length.
    candidates: Vec<(u32, Vec<Duration>)>,
    unread: Vec<(usize, rsc_driver::Timing)>,
    winner: Option<usize>,
}

/// The candidate for a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Choice {
    pub candidate: usize,
    pub timed: bool,
}

impl Trial {
    /// Takes in the times that are ready, or with `waits` all of them.
    pub fn read_times(&mut self, waits: bool) -> Result<()> {
        while let Some((candidate, timing)) = self.unread.pop_if(|(_, timing)| waits || timing.is_ready()) {
            match timing.elapsed() {
                Err(rsc_driver::Error::Unsupported(_)) => self.winner = Some(0),
                time => self.note_time(candidate, time?),
            }
        }
        Ok(())
    }

    fn note_time(&mut self, candidate: usize, time: Duration) {
        let times = &mut self.candidates[candidate].1;
        times.insert(times.partition_point(|&other| other < time), time);
    }

    /// The candidate, of so many, for the next launch. Asking again gives the same until that is [`issued`](Self::issued).
    pub fn choose(&mut self, count: usize, kind: LaunchKind, name: &str) -> Choice {
        let cells = |(extents, _): LaunchKind| extents.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        if let Some(winner) = self.winner {
            let is_alike = (cells(self.kind) / 4..cells(self.kind).saturating_mul(4)).contains(&cells(kind));
            return Choice { candidate: if is_alike { winner } else { 0 }, timed: false };
        }
        if kind != self.kind {
            self.strangers += 1;
            if self.candidates.is_empty() || self.strangers > MOST_STRANGERS {
                *self = Self { kind, candidates: vec![Default::default(); count], ..Self::default() };
            }
            return Choice::default();
        }
        self.strangers = 0;
        let total = cells(kind).max(LEAST_CELLS).saturating_mul(u64::from(self.launches) + 1);
        if self.launches + 1 < HOT_LAUNCHES || total < HOT_CELLS {
            self.launches += 1;
            return Choice::default();
        }
        if self.rest > 0 {
            self.rest -= 1;
            return Choice { candidate: self.leader(), timed: false };
        }
        let best = self.seconds(self.leader()).unwrap_or(f64::INFINITY);
        let has_hope = |own| own <= best * HOPELESS + FIRST_LAUNCH;
        let close = self.rival().filter(|it| (1.0 / CLOSE..CLOSE).contains(&it.1));
        let samples = |it| if close.is_some_and(|rival| it == rival.0 || it == 0) { CLOSE_SAMPLES } else { SAMPLES };
        // One spoilt time must not cost the compiler's choice its place.
        let is_open =
            |&it: &usize| self.candidates[it].0 < samples(it) && (it == 0 || self.seconds(it).is_none_or(has_hope));
        if let Some(candidate) = (0..count).filter(is_open).min_by_key(|&it| self.candidates[it].0) {
            return Choice { candidate, timed: true };
        }
        if self.unread.is_empty() {
            let winner = self.leader();
            let times: Vec<_> = (0..count).map(|it| self.seconds(it).map(Duration::from_secs_f64)).collect();
            log::info!("`{name}` keeps candidate {winner}, of those that took {times:?}");
            self.winner = Some(winner);
        }
        Choice { candidate: self.leader(), timed: false }
    }

    /// The lower quartile. The least would favour a candidate whose time varies, and other work on the GPU spoils many times.
    fn seconds(&self, candidate: usize) -> Option<f64> {
        let times = &self.candidates[candidate].1;
        times.get(times.len().saturating_sub(1) / 4).map(Duration::as_secs_f64)
    }

    /// The quickest so far of the other candidates, and how many times as quick as the compiler's choice it is.
    fn rival(&self) -> Option<(usize, f64)> {
        let gains = (1..self.candidates.len()).filter_map(|it| Some((it, self.seconds(0)? / self.seconds(it)?)));
        gains.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The quickest so far, if it is clearly quicker than the compiler's own choice.
    fn leader(&self) -> usize {
        self.rival().filter(|rival| rival.1 > MARGIN).map_or(0, |rival| rival.0)
    }

    pub fn issued(&mut self, candidate: usize, timing: rsc_driver::Timing) {
        self.note_try(candidate);
        self.unread.push((candidate, timing));
    }

    fn note_try(&mut self, candidate: usize) {
        self.candidates[candidate].0 += 1;
        // A close rival slows no launch down, so it needs no rest.
        self.rest = if candidate == self.leader() || self.candidates[candidate].0 > SAMPLES { 0 } else { REST };
    }

    /// For a candidate that the device will not run.
    pub fn withdraw(&mut self, candidate: usize) {
        self.candidates[candidate] = (CLOSE_SAMPLES, Vec::new());
        self.winner = self.winner.map(|_| 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PHOTO: LaunchKind = ([4000, 3000, 1], 40);

    /// The candidates of sixteen launches, where each takes so many microseconds or is refused.
    fn choices(trial: &mut Trial, times: &[Option<u64>]) -> Vec<usize> {
        let launch = |_| {
            let Choice { candidate, timed } = trial.choose(times.len(), PHOTO, "kernel");
            match times[candidate] {
                Some(time) if timed => {
                    trial.note_try(candidate);
                    trial.note_time(candidate, Duration::from_micros(time));
                }
                Some(_) => {}
                None => trial.withdraw(candidate),
            }
            candidate
        };
        (0..16).map(launch).collect()
    }

    #[test]
    fn the_quickest_wins_and_the_hopeless_run_once() {
        let mut trial = Trial::default();
        let chosen = choices(&mut trial, &[Some(100), Some(300), None, Some(85)]);
        assert_eq!(chosen, [0, 0, 0, 1, 0, 0, 2, 3, 3, 3, 0, 3, 3, 3, 0, 3]);
        assert_eq!(trial.choose(4, ([64, 64, 1], 40), "kernel"), Choice::default(), "a thumbnail is another matter");
    }

    /// The winner, where two candidates take these microseconds, and the last from then on.
    fn winner(times: [&[u64]; 2]) -> Option<usize> {
        let mut trial = Trial::default();
        for _ in 0..40 {
            if let Choice { candidate, timed: true } = trial.choose(2, PHOTO, "kernel") {
                let (own, tries) = (times[candidate], trial.candidates[candidate].0 as usize);
                trial.note_try(candidate);
                trial.note_time(candidate, Duration::from_micros(own[tries.min(own.len() - 1)]));
            }
        }
        trial.winner
    }

    #[test]
    fn a_few_lucky_or_disturbed_launches_decide_nothing() {
        assert_eq!(winner([&[100], &[93, 94, 106]]), Some(0));
        assert_eq!(winner([&[400, 380, 100], &[150]]), Some(0));
        assert_eq!(winner([&[100], &[110, 300, 94]]), Some(1));
    }

    #[test]
    fn a_tiny_launch_is_timed_once_it_has_been_repeated() {
        let mut trial = Trial::default();
        assert_eq!((0..1000).position(|_| trial.choose(2, ([100, 1, 1], 40), "kernel").timed), Some(64));
    }

    #[test]
    fn noise_does_not_overrule_the_compiler_and_other_launches_are_not_timed() {
        assert_eq!(winner([&[100], &[99]]), Some(0));
        let mut trial = Trial::default();
        assert!((0..1000).all(|radius| !trial.choose(2, (PHOTO.0, radius), "kernel").timed));
    }
}
