//! Makes the arms of a large `switch` share code, since the time to compile a function grows faster than its size.

mod calls;
mod tables;

pub(super) use calls::{CalleeFacts, share_calls};
pub use tables::tabulate_switches;
