//! What the compiler hands on: a program, and what to warn of.

mod compromises;
mod program;

pub use compromises::{Compromise, Concern};
pub use program::Program;
