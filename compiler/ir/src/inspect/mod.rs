//! What can be read off a function as it stands. The passes build on this, and [`crate::analysis`] on both.

mod accesses;
mod atomics;
mod loops;
mod varying;

pub use accesses::{MemoryAccess, accesses};
pub use atomics::{UnreadAtomics, spinning_atomic, use_counts};
pub use loops::{Counter, ExitTest, LoopShape};
pub use varying::Varying;
