//! Keeps each submission short, since a watchdog resets a GPU that is busy with one for about two seconds.
//!
//! A launch's work is estimated from its code, and cut into slices for a slow device of its kind. Where the data decides
//! how long loops run, the first slices are timed and the rest grow or shrink to suit.

use crate::types::CellBox;
use rsc_driver::{Device, DeviceInfo, DeviceKind};
use rsc_ir::workload::Estimate;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// What a submission is planned to take.
const PLANNED_SECONDS: f64 = 0.25;
/// What a timed slice should take, which leaves room for later cells to be far heavier.
const MEASURED_SECONDS: f64 = 0.05;
/// The operations that one thread of a GPU runs in a second.
const THREAD_SPEED: f64 = 3e8;

/// How quickly a device is assumed to work, and how much its open batch holds.
pub(super) struct Pacer {
    /// In operations for each second.
    speed: f64,
    /// Fewer cells would not finish sooner.
    least_cells: u64,
    has_short_watchdog: bool,
    unsubmitted_operations: AtomicU64,
}

impl Pacer {
    pub fn new(info: &DeviceInfo) -> Self {
        let units = info.compute_units.unwrap_or(2);
        let (speed, least_cells) = match info.kind {
            _ if info.runs_on_cpu() => (2e9, 64),
            DeviceKind::Discrete => (6e10 * f64::from(units.max(16)), 256 * units),
            _ => (8e9 * f64::from(units.max(5)), 256 * units),
        };
        let has_short_watchdog = !info.runs_on_cpu() && (info.kind != DeviceKind::Discrete || cfg!(windows));
        Self { speed, least_cells: least_cells.into(), has_short_watchdog, unsubmitted_operations: 0.into() }
    }

    pub fn seconds(&self, operations: f64) -> f64 {
        operations / self.speed
    }

    /// Whether a single cell is sure to take so long that no slice would be short enough.
    pub fn is_too_long(&self, estimate: &Estimate) -> bool {
        self.has_short_watchdog && estimate.least_operations > THREAD_SPEED
    }

    /// Submits what is recorded if so many more operations would make the batch too long.
    pub fn make_room(&self, device: &Device, operations: f64) -> rsc_driver::Result<()> {
        let operations = operations.min(self.speed) as u64;
        let before = self.unsubmitted_operations.fetch_add(operations, Relaxed);
        if self.seconds((before + operations) as f64) > PLANNED_SECONDS {
            device.flush()?;
            self.unsubmitted_operations.store(operations, Relaxed);
        }
        Ok(())
    }
}

/// How many times lighter than its estimate a routine has proved, where that is a guess.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pace(f64);

impl Default for Pace {
    fn default() -> Self {
        Self(1.0)
    }
}

impl Pace {
    /// The operations to plan with for each cell.
    pub fn operations(self, estimate: &Estimate) -> f64 {
        estimate.operations.max(1.0) / if estimate.is_guess() { self.0.min(most_lightness(estimate)) } else { 1.0 }
    }

    pub fn cells_per_slice(self, pacer: &Pacer, estimate: &Estimate) -> u64 {
        ((PLANNED_SECONDS / pacer.seconds(self.operations(estimate))).round() as u64).max(pacer.least_cells)
    }

    /// Whether a slice is worth waiting for, to learn from.
    pub fn wants_timing(self, estimate: &Estimate) -> bool {
        estimate.is_guess() && self.0 < most_lightness(estimate)
    }

    /// Notes how long a whole slice took.
    pub fn learn(&mut self, taken: Duration) {
        self.0 = (self.0 * (MEASURED_SECONDS / taken.as_secs_f64()).clamp(0.125, 4.0)).max(1.0 / 1024.0);
    }
}

/// Light cells say nothing of those to come, so slices stay small enough for loops that all run to their limits.
fn most_lightness(estimate: &Estimate) -> f64 {
    if estimate.has_unlimited_loop { 16.0 } else { 4.0 }
}

/// The cells of a launch that are still to be recorded, the next last.
pub(super) struct Slices(SmallVec<[CellBox; 4]>);

impl Slices {
    pub fn new(pieces: &[CellBox]) -> Self {
        Self(pieces.iter().rev().copied().collect())
    }

    /// The next box of at most `most` cells. Its sides are round and neither is thin, so that workgroups are full.
    pub fn take(&mut self, most: u64) -> Option<CellBox> {
        let mut slice = self.0.pop()?;
        let side = 1 << most.isqrt().clamp(1, 64).ilog2();
        for axis in [2, 1, 0] {
            let extent = u64::from(slice.extents()[axis]);
            let fitting = most / (slice.count() / extent);
            let length = match axis {
                2 => fitting.max(1),
                1 => (fitting / side * side).max(side),
                _ => {
                    if fitting < side {
                        fitting.max(1)
                    } else {
                        fitting / side * side
                    }
                }
            };
            if fitting < extent && length < extent {
                let mut rest = slice;
                slice.end[axis] = slice.begin[axis] + length as u32;
                rest.begin[axis] = slice.end[axis];
                self.0.push(rest);
            }
        }
        Some(slice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_of_changing_sizes_cover_each_cell_once() {
        for end in [[5000, 1, 1], [301, 177, 1], [4, 3000, 1], [33, 9, 17]] {
            let whole = CellBox { begin: [3, 0, 0], end };
            let (mut slices, mut seen) = (Slices::new(&[whole]), std::collections::HashSet::new());
            for most in [64, 1, 1000, 77, 9000].into_iter().cycle() {
                let Some(slice) = slices.take(most) else { break };
                assert!((1..=most).contains(&slice.count()), "{slice:?} for {most}");
                let along = |axis: usize| slice.begin[axis]..slice.end[axis];
                for cell in along(2).flat_map(|z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z]))) {
                    assert!(cell[0] >= 3 && (0..3).all(|axis| cell[axis] < end[axis]) && seen.insert(cell));
                }
            }
            assert_eq!(seen.len() as u64, whole.count());
        }
    }

    #[test]
    fn a_guess_follows_the_clock_within_bounds_and_a_count_does_not() {
        let pacer = Pacer::new(&DeviceInfo::default());
        let count = Estimate { operations: 1e5, least_operations: 1e5, ..Estimate::default() };
        let guess = Estimate { least_operations: 100.0, ..count };
        let cells = |pace: Pace| [count, guess].map(|estimate| pace.cells_per_slice(&pacer, &estimate));
        let mut pace = Pace::default();
        assert_eq!((cells(pace), pace.wants_timing(&guess), pace.wants_timing(&count)), ([100_000; 2], true, false));
        pace.learn(Duration::from_millis(200));
        assert_eq!(cells(pace), [100_000, 25_000]);
        (0..5).for_each(|_| pace.learn(Duration::ZERO));
        assert_eq!((cells(pace), pace.wants_timing(&guess)), ([100_000, 400_000], false));
        assert!(pacer.is_too_long(&Estimate { least_operations: 1e10, ..count }) && !pacer.is_too_long(&count));
    }
}
