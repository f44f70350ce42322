//! The operations that the library's text is written over, and their lowering to IR.

use super::Overload;

/// A built-in function that is a few IR instructions. Its parameters and result are scalars, vectors or pointers.
#[derive(Clone, Debug)]
pub struct Primitive {
    operation: String,
    overload: Overload,
}

impl Primitive {
    pub(super) fn new(operation: &str, overload: &Overload) -> Self {
        Self { operation: operation.to_owned(), overload: overload.clone() }
    }
}
