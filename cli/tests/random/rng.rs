//! Seeded random choices.

use std::cell::RefCell;
use std::ops::Range;

/// It takes `&self`, so that choices can nest in one expression.
pub struct Rng(RefCell<fastrand::Rng>);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed).into())
    }

    pub fn bits(&self) -> u64 {
        self.0.borrow_mut().u64(..)
    }

    pub fn below(&self, end: usize) -> usize {
        self.0.borrow_mut().usize(..end)
    }

    pub fn within(&self, range: Range<i64>) -> i64 {
        self.0.borrow_mut().i64(range)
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
