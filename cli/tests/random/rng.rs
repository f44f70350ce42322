//! Random choices that a seed fixes for ever, whatever the versions of other crates.

use std::cell::Cell;
use std::ops::Range;

/// SplitMix64. It takes `&self`, so that choices can nest in one expression.
pub struct Rng(Cell<u64>);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(Cell::new(seed))
    }

    pub fn bits(&self) -> u64 {
        self.0.set(self.0.get().wrapping_add(0x9e37_79b9_7f4a_7c15));
        let mix = |z: u64, shift: u32, factor: u64| (z ^ (z >> shift)).wrapping_mul(factor);
        mix(mix(mix(self.0.get(), 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb), 31, 1)
    }

    pub fn below(&self, end: usize) -> usize {
        (self.bits() % end as u64) as usize
    }

    pub fn within(&self, range: Range<i64>) -> i64 {
        range.start + self.below((range.end - range.start) as usize) as i64
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Bits that favour what arithmetic gets wrong: small numbers, and those beside a power of two, of either sign.
    pub fn edgy_bits(&self) -> u64 {
        let magnitude = match self.below(4) {
            0 => self.bits() % 10,
            1 => (1_u64 << self.pick(&[7, 8, 15, 16, 24, 31, 32, 53, 63])).wrapping_add_signed(self.within(-2..2)),
            2 => self.bits() >> self.below(64),
            _ => self.bits(),
        };
        if self.one_in(4) { magnitude.wrapping_neg() } else { magnitude }
    }
}
