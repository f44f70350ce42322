//! Finds out by timing whether a kernel's cells run sooner alone than in groups.
//!
//! A group goes round a loop until its last cell leaves, and takes every branch that any cell takes. What that wastes
//! depends on the data, so now and then two neighbouring stretches of a row are run, one each way.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

/// The cells in a stretch.
pub(crate) const STRETCH: u32 = 64;
/// Between trials, the kernel runs this many times as long as the last one wasted.
const THRIFT: i64 = 100;
/// A greater ratio is more likely an interruption than the truth.
const MAX_RATIO: i64 = 8;

/// Threads that update it at once may lose a trial, which does no harm.
#[derive(Default)]
pub(crate) struct Race {
    /// The nanoseconds to run before the next trial.
    wait: AtomicI64,
    /// The nanoseconds of the trials, alone and in groups. Older ones count less.
    times: [AtomicI64; 2],
}

impl Race {
    pub fn is_due(&self) -> bool {
        self.wait.load(Relaxed) <= 0
    }

    pub fn favours_groups(&self) -> bool {
        let [alone, grouped] = self.times.each_ref().map(|time| time.load(Relaxed));
        4 * grouped <= 5 * alone
    }

    pub fn note_row(&self, time: Duration) {
        self.wait.fetch_sub(time.as_nanos() as i64, Relaxed);
    }

    /// Takes the time of a stretch alone, and of one in groups.
    pub fn note_trial(&self, times: [Duration; 2]) {
        let [alone, grouped] = times.map(|time| time.as_nanos() as i64);
        let times = [alone, grouped].map(|time| time.min(MAX_RATIO * alone.min(grouped)));
        for (sum, time) in self.times.iter().zip(times) {
            sum.store(sum.load(Relaxed) / 8 * 7 + time, Relaxed);
        }
        self.wait.store(THRIFT * (times[0] - times[1]).abs().max(times[0] / 4), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::Race;
    use std::time::Duration;

    #[test]
    fn an_interrupted_trial_is_soon_outweighed_and_trials_are_seldom() {
        let (race, micros) = (Race::default(), Duration::from_micros);
        assert!(race.favours_groups() && race.is_due());
        race.note_trial([micros(4), micros(5000)]);
        assert!(!race.favours_groups());
        (0..8).for_each(|_| race.note_trial([micros(4), micros(1)]));
        assert!(race.favours_groups());
        race.note_row(micros(299));
        assert!(!race.is_due());
        race.note_row(micros(1));
        assert!(race.is_due());
    }
}
