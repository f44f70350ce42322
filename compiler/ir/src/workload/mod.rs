//! How much work one cell of a routine is, as a formula in what a launch knows.
//!
//! It is an estimate for scheduling, and no result depends on it. Both arms of a branch count, since a GPU may run both.

mod counting;
mod formula;

pub use formula::{Estimate, LaunchFacts, Workload};
