//! The text form of the IR: a [`Module`] displays as it, and parses from it.
//!
//! ```
//! let text = "\
//! module twice
//! struct s0 Pair size 8 align 4 (low: int at 0, high: int at 4)
//! global g0 pairs: [2]s0 exported = 01000000
//!
//! f0 = function double(v0: i8) -> i8 {
//!   v1: i8 = add v0, v0
//!   v2: bool = ult v1, 7:i8
//!   if v2 {
//!     return 7:i8
//!   } else {
//!   }
//!   return v1
//! }
//! ";
//! assert_eq!(text.parse::<rsc_ir::Module>().unwrap().to_string(), text);
//! ```
//!
//! A constant stands in line, and is an `i32`, an `f32` or a `bool` unless its lanes' type follows it. A block with no
//! exit yields nothing. A comment runs from `;` to the end of its line. The text leaves out docs and places in the
//! source, and changes with the exact version: a [package](crate::package) is the form to keep.

mod function;
mod interface;
mod print;
mod tokens;

pub use tokens::ParseError;

use crate::{Module, verify, with_deep_stack};

/// Reads a script's module, and verifies it.
impl std::str::FromStr for Module {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        with_deep_stack(|| {
            let module = interface::module(&mut tokens::Tokens::new(text))?;
            verify(&module).map_err(|error| ParseError(error.to_string()))?;
            Ok(module)
        })
    }
}
