//! Tests of the IR that need no front end.

mod folding;
mod package;
