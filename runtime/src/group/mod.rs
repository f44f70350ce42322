//! Script groups: graphs of kernels and invokables that are built once and run many times.

mod builder;
mod compound;
mod fused;
mod graph;
mod run;
mod schedule;
mod shapes;
mod temporaries;

pub use builder::{GroupBuilder, Source, Step};
pub(crate) use compound::Guard;
pub use run::Group;

use crate::Result;
use crate::error::invalid;

/// How a script group runs a chain of kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// As one kernel, whose intermediate values never reach memory.
    Fused,
    /// As one launch for each kernel.
    Split,
}

impl Strategy {
    /// What `RSC_GROUP_STRATEGY` forces.
    pub(crate) fn from_env() -> Result<Option<Self>> {
        match &*std::env::var_os("RSC_GROUP_STRATEGY").unwrap_or_default().to_string_lossy() {
            "" | "auto" => Ok(None),
            "fused" => Ok(Some(Self::Fused)),
            "split" => Ok(Some(Self::Split)),
            other => Err(invalid!("RSC_GROUP_STRATEGY is {other:?}, but must be `fused` or `split`")),
        }
    }
}
