//! Facts about a function that either engine may act on.

mod accesses;
mod affine;
mod atomics;
mod interior;
mod varying;

pub use accesses::{Access, accesses};
pub use affine::{Affine, AffineForms, Product};
pub use atomics::{UnreadAtomics, use_counts};
pub use interior::{Guard, Interior};
pub use varying::Varying;
