//! When it pays to compile a kernel again for the values that bound its loops.
//!
//! Values are hot once enough cells have run with them. Each compilation makes the next one wait four times as long,
//! and only reuse of what was compiled wins that back, so a slider that keeps moving causes a few compilations at most.

use smallvec::SmallVec;

pub(super) type Values = SmallVec<[u32; 8]>;

/// The cells after which a first compilation, of about 100 ms, can pay.
const HOT_CELLS: u64 = 16 << 20;
const BACK_OFF: u64 = 4;
/// The sets of values that are watched at once: a pipeline may run one kernel with a few radii in turn.
const MAX_CANDIDATES: usize = 8;

pub(super) struct Heat {
    /// The cells that have run with each set of values, the latest last.
    candidates: Vec<(Values, u64)>,
    threshold: u64,
    reused_cells: u64,
}

impl Default for Heat {
    fn default() -> Self {
        Self { candidates: Vec::new(), threshold: HOT_CELLS, reused_cells: 0 }
    }
}

impl Heat {
    /// Counts a launch whose values have no code of their own, and says whether to compile it now.
    pub fn is_hot(&mut self, values: &Values, cells: u64) -> bool {
        let position = self.candidates.iter().position(|(known, _)| known == values);
        let total = position.map_or(0, |position| self.candidates.remove(position).1).saturating_add(cells);
        if total >= self.threshold {
            // Counted from this launch's size, so that huge launches back off too.
            self.threshold = self.threshold.max(cells).saturating_mul(BACK_OFF);
            self.reused_cells = 0;
            return true;
        }
        if self.candidates.len() == MAX_CANDIDATES {
            self.candidates.remove(0);
        }
        self.candidates.push((values.clone(), total));
        false
    }

    /// Counts a launch that found code for its values.
    pub fn reused(&mut self, cells: u64) {
        self.reused_cells = self.reused_cells.saturating_add(cells);
        if self.reused_cells >= self.threshold {
            (self.threshold, self.reused_cells) = (HOT_CELLS.max(self.threshold / BACK_OFF), 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use smallvec::smallvec;

    const FULL_HD: u64 = 1920 * 1080;

    #[test]
    fn a_huge_launch_is_hot_at_once_and_a_small_one_when_repeated() {
        assert!(Heat::default().is_hot(&smallvec![25], 8192 * 8192));
        let mut heat = Heat::default();
        assert_eq!((1..).find(|_| heat.is_hot(&smallvec![25], FULL_HD)), Some(9));
    }

    #[test]
    fn values_that_alternate_both_become_hot() {
        let mut heat = Heat::default();
        let mut compiled = Vec::new();
        for radius in [3, 5].into_iter().cycle().take(100) {
            if compiled.contains(&radius) {
                heat.reused(FULL_HD);
            } else if heat.is_hot(&smallvec![radius], FULL_HD) {
                compiled.push(radius);
            }
        }
        assert_eq!(compiled, [3, 5]);
    }

    #[test]
    fn a_moving_slider_compiles_little_and_a_resting_one_again() {
        let mut heat = Heat::default();
        assert_eq!((0..10_000).filter(|&radius| heat.is_hot(&smallvec![radius], 8192 * 8192)).count(), 1);
        assert_eq!((1..).find(|_| heat.is_hot(&smallvec![7], 8192 * 8192)), Some(4));
    }
}
