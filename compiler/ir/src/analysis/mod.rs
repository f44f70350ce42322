//! Facts about a function that either engine may act on.

mod accesses;
mod affine;
mod atomics;
mod footprint;
mod interior;
mod pointer_use;
mod varying;

pub use accesses::{Access, accesses};
pub use affine::{Affine, AffineForms, Product};
pub use atomics::{UnreadAtomics, use_counts};
pub use footprint::{Footprint, SideEffect};
pub use interior::{Guard, Interior};
pub use pointer_use::PointerUse;
pub use varying::Varying;
