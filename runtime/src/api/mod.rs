//! The objects that users hold: each a context, and the part of its memory that the object stands for.

mod allocation;
mod context;
mod launch;
mod mipmaps;
mod pending;
pub mod private;
mod script;
pub(crate) mod typed;
mod value;

pub use allocation::{Plane, RawAllocation};
pub use context::{Context, ContextBuilder, Strategy};
pub use launch::Launch;
pub use pending::Pending;
pub use script::Script;
pub(crate) use script::check_arguments;
pub use typed::*;
pub use value::{Object, Value};
pub(crate) use value::{has_place, require_packed};
