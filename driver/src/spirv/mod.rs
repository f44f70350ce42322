//! SPIR-V modules: reading them, describing their entry points, and cutting one entry point out.
//!
//! Capabilities and the `WorkgroupSize` built-in belong to a whole module, so one entry point could make its siblings
//! unloadable or change their size. Vulkan is therefore only ever given a slice with one entry point.

mod interface;
mod listing;
pub(crate) mod loop_check;
mod module;
mod reflect;
mod slice;
pub(crate) mod support;

pub use interface::{BindingInfo, BindingKind, ConstantInfo, ConstantKind, EntryPoint};
pub use module::Module;
pub(crate) use module::Parsed;
