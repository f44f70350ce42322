//! What scripts work on: allocations, instances with their globals, and the table of objects that names them.
//!
//! Apart from constructors, everything here runs while its context's order is held.

mod heap;
mod host_block;
mod instance;
mod integrity;
mod mirror;
mod objects;
mod reach;
mod storage;

pub(crate) use heap::Heap;
pub(crate) use instance::{Instance, word_at};
pub(crate) use integrity::{Batch, Integrity, Stamp};
pub(crate) use objects::{Held, Objects, argument_handle};
pub(crate) use reach::{Everything, Reach, Root};
pub(crate) use rsc_driver::Access;
pub(crate) use storage::Storage;
