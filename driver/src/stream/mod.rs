//! The one ordered stream of a device's work.
//!
//! Commands go into an open batch, which is sealed and submitted when it is full or when its results are needed.
//! Batches have rising serial numbers and retire in that order, so one number says what is complete.

mod arena;
mod batch;
mod bind;
mod hazard;
mod loop_report;
mod queue;

pub(crate) use arena::BLOCK_BYTES;
pub(crate) use batch::Batch;
pub(crate) use bind::bind;
pub(crate) use hazard::{Site, TrackedBuffer, Use};
pub(crate) use loop_report::{FREE_ROUNDS, LoopReport};
pub(crate) use queue::{Stream, Timed};
