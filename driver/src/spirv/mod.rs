//! SPIR-V modules: reading them, describing their entry points, and cutting one entry point out.
//!
//! Capabilities and the `WorkgroupSize` built-in belong to a whole module, so one entry point could make its siblings
//! unloadable or change their size. Vulkan is therefore only ever given a slice with one entry point.

mod assembler;
#[cfg(feature = "grammar")]
mod grammar;
mod interface;
mod listing;
mod loop_check;
mod module;
mod patch;
mod reflect;
pub(crate) mod self_test;
mod slice;
pub(crate) mod support;

pub use interface::{BindingInfo, BindingKind, ConstantInfo, ConstantKind, EntryPoint};
pub(crate) use loop_check::loop_probe;
pub use module::Module;
pub(crate) use module::Parsed;
pub(crate) use patch::{Patched, SINK_BYTES};
