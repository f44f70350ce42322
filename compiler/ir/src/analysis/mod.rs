//! Facts about a function that either engine may act on.

mod affine;
mod footprint;
mod interior;
mod pointer_use;

pub use crate::inspect::{MemoryAccess, UnreadAtomics, Varying, accesses, spinning_atomic, use_counts};
pub use affine::{Affine, AffineForms, Product};
pub use footprint::{Footprint, SideEffect};
pub use interior::{Guard, Interior};
pub use pointer_use::PointerUse;
