//! Checks the IR's invariants. The passes and the engines assume them all, so whatever comes from a file passes here
//! first.
//!
//! Of any function:
//!
//! - every operand is visible where it is used, and has the type that its operation takes;
//! - only constructs hold blocks, only loops' blocks have parameters, and no selector leads to two arms of a switch;
//! - every exit names an enclosing construct of the right kind, and passes values of the types that it takes.
//!
//! Of a script's module, besides:
//!
//! - the functions, globals, kernels and places that it names exist, and calls match their callees;
//! - it holds no operation that belongs to an engine, and control cannot reach an `Unreachable`;
//! - exports have their fixed signatures, and distinct names that C could spell;
//! - members lie within their structs, and sizes are within the limits.

mod data;
mod function;
mod module;
mod typing;

use crate::{Function, Module};

/// A broken invariant: a fault of the compiler or of a file, never of the script.
#[derive(Clone, Debug, thiserror::Error)]
#[error("malformed IR: {0}")]
pub struct VerifyError(pub(crate) String);

/// Checks a script's module.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    module::check(module).map_err(VerifyError)
}

/// Checks a function, but for what it says of its module. The error lists the function.
pub fn verify_function(function: &Function) -> Result<(), VerifyError> {
    function::check(function).map_err(|problem| VerifyError(format!("{problem} in\n{function}")))
}
