//! When kernels are tuned.

use super::error::{Result, invalid};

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

impl Tuning {
    /// What `RSC_TUNE` asks for.
    pub(crate) fn from_env() -> Result<Option<Self>> {
        match &*std::env::var_os("RSC_TUNE").unwrap_or_default().to_string_lossy() {
            "" | "auto" => Ok(None),
            "background" => Ok(Some(Self::Background)),
            "immediate" => Ok(Some(Self::Immediate)),
            "eager" => Ok(Some(Self::Eager)),
            other => Err(invalid!("RSC_TUNE is {other:?}, but must be `background`, `immediate` or `eager`")),
        }
    }
}
