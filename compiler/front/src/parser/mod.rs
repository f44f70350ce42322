//! Tokens to syntax tree.

use crate::ast::Item;
use crate::session::Session;

/// Parses a piece of the built-in library, out of reach of the script's macros and typedefs.
///
/// The text is preprocessed on its own, with the predefined macros and any that it defines. The names of types are
/// its own typedefs, the library's, and `type_names`. Diagnostics call the text `name`.
pub fn parse_builtin(session: &mut Session, name: &str, text: &str, type_names: &[&str]) -> Vec<Item> {
    unimplemented!()
}
