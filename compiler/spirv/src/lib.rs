//! The SPIR-V back end of rsc: a script's IR to one module, with an entry point for each kernel.
//!
//! [`Program`] is the way in. [`abi`] is what a launch must supply.

#![forbid(unsafe_code)]

pub mod abi;
mod compile;
mod compromises;
mod describe;
mod disassemble;
mod emit;
mod grid;
mod legalize;
mod lower;
mod program;
mod shader;
mod tune;

pub use compromises::Compromise;
pub use disassemble::disassemble;
pub use grid::Dispatch;
pub use program::{DecodeError, Options, Profile, Program, Variant};
