//! Script groups: graphs of kernels and invokables that are built once and run many times.

mod builder;
mod compound;
mod fused;
mod graph;
mod run;
mod segments;
mod shapes;
mod temporaries;

pub use builder::{GroupBuilder, Source, Step};
pub(crate) use compound::Guard;
pub use run::Group;
