//! The SPIR-V back end of rsc: a script's IR to one module, with an entry point for each kernel.
//!
//! [`lower`] compiles one routine for a device, and [`Program`] a whole script for a profile. [`abi`] is what a launch must supply.
//!
//! Each module imports only those before it: `abi`, `shader`, `floats`, `cell`, `tune`, `memory`,
//! `wrap`, `legalize`, `emit`, `compile`, `output`.

#![forbid(unsafe_code)]

pub mod abi;
mod cell;
mod compile;
mod emit;
mod floats;
mod legalize;
mod memory;
pub mod named_passes;
mod output;
mod shader;
mod tune;
mod wrap;

pub use abi::{Dispatch, Options, Profile};
pub use compile::{Variant, lower};
pub use output::{Compromise, Concern, Program};
