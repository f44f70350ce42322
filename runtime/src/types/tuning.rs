//! When kernels are tuned.

/// When a GPU's launches get tuned code.
///
/// Relaxed arithmetic, a reduction's sum of floats, and an inexact function such as `rsqrt` of a value that tuning makes
/// constant, may round otherwise in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tuning {
    /// A kernel starts with code that is quick to make, and is tuned on another thread once it has had some use.
    Background,
    /// A launch waits for the tuned code.
    Immediate,
    /// As `Immediate`, and every launch, on the host too, gets the code that a huge one would. For tests and benchmarks.
    Eager,
}
