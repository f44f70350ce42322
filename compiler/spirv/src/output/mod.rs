//! What the compiler hands on: a program, its description, and what to warn of.

mod compromises;
mod describe;
mod program;

pub use compromises::Compromise;
pub use program::Program;
