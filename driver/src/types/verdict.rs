//! What the self-test checks, and what it found.

use std::fmt;

/// One thing that the self-test tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Check {
    /// Integer products, quotients and shifts.
    Integers,
    /// Atomics on a buffer, from several workgroups.
    Atomics,
    /// Bytes of one word, stored by different invocations with an atomic `and` and `or`.
    ByteStores,
    /// An exchange through workgroup memory, across a barrier.
    WorkgroupMemory,
    /// Shuffles reach every lane that `SubgroupSize` counts. It is tried only where subgroups can be made full.
    Subgroups,
    /// Sums, products and conversions of 32-bit floats round to nearest even, and `NoContraction` holds.
    Rounding,
    /// `Fma` rounds once.
    FusedFma,
    /// Infinities, NaNs and the sign of zero survive, with `SignedZeroInfNanPreserve` if the device has it.
    Specials,
    /// Subnormal 32-bit floats survive when nothing is asked for.
    Subnormals,
    /// They survive when `DenormPreserve` is asked for.
    DenormPreserve,
    /// Quotients and square roots of 32-bit floats are correctly rounded.
    Division,
    /// Arithmetic on 64-bit floats is correctly rounded, and keeps subnormals, infinities and the sign of zero.
    Doubles,
    /// Converting a float to an 8-bit integer saturates, and gives 0 for NaN. It is tried only on NVIDIA's GPUs.
    SaturatingBytes,
}

impl Check {
    /// Every check.
    pub const ALL: [Self; 13] = {
        use Check::*;
        [
            Integers,
            Atomics,
            ByteStores,
            WorkgroupMemory,
            Subgroups,
            Rounding,
            FusedFma,
            Specials,
            Subnormals,
            DenormPreserve,
            Division,
            Doubles,
            SaturatingBytes,
        ]
    };

    /// Whether Vulkan requires it of every device.
    pub fn is_required(self) -> bool {
        matches!(self, Self::Integers | Self::Atomics | Self::ByteStores | Self::WorkgroupMemory)
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Integers => "integers",
            Self::Atomics => "atomics",
            Self::ByteStores => "byte stores",
            Self::WorkgroupMemory => "workgroup memory",
            Self::Subgroups => "full subgroups",
            Self::Rounding => "rounding",
            Self::FusedFma => "fused Fma",
            Self::Specials => "special floats",
            Self::Subnormals => "subnormals",
            Self::DenormPreserve => "DenormPreserve",
            Self::Division => "exact division",
            Self::Doubles => "exact doubles",
            Self::SaturatingBytes => "saturating bytes",
        })
    }
}

/// The checks that a device passed; see [`Device::verdict`](crate::Device::verdict).
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Verdict(pub(crate) u32);

impl Verdict {
    /// False too for a check that the device cannot try.
    pub fn passed(self, check: Check) -> bool {
        self.0 & 1 << check as u32 != 0
    }
}

impl FromIterator<Check> for Verdict {
    fn from_iter<I: IntoIterator<Item = Check>>(passed: I) -> Self {
        Self(passed.into_iter().fold(0, |bits, check| bits | 1 << check as u32))
    }
}

impl fmt::Debug for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(Check::ALL.into_iter().filter(|&check| self.passed(check))).finish()
    }
}
