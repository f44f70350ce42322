//! The contract between a compiled kernel and whoever launches it: what to bind, what to pass and what to dispatch.

mod device;
mod facts;
mod family;
mod grid;
mod objects;
mod plan;

pub use device::*;
pub use facts::*;
pub(crate) use family::SMALL_LOCAL_BYTES;
pub use grid::*;
pub use objects::*;
pub use plan::*;
pub use rsc_ir::Routine;
