//! The limits that keep a compile's time, memory and stack bounded. Each is far above what real scripts need.

/// Errors shown before the rest are dropped.
pub const ERRORS: usize = 50;
/// Warnings shown before the rest are dropped.
pub const WARNINGS: usize = 200;
/// Parentheses, brackets and braces open at once.
pub const BRACKET_DEPTH: usize = 256;
/// The height of the syntax tree, which bounds chains of operators and of `else if`.
pub const TREE_DEPTH: u32 = 10_000;
/// Pointers, arrays and functions in one declarator.
pub const DERIVATIONS: usize = 256;
/// Files open at once through `#include`.
pub const INCLUDE_DEPTH: usize = 200;
/// Times that any file is included.
pub const INCLUDES: usize = 50_000;
/// Bytes of source, counting a header each time that it is included.
pub const SOURCE_BYTES: usize = 32 << 20;
/// Tokens of the source, counted likewise, and tokens of the preprocessed script.
pub const TOKENS: usize = 1_600_000;
/// Those of the latter that are not numbers or commas, plus half of those that are: a table is cheap to check.
pub const CODE_TOKENS: usize = 1_000_000;
/// Different names and strings in the source. Each costs several times what another token does.
pub const NAMES: usize = 250_000;
/// Macro calls nested in one another's arguments.
pub const MACRO_DEPTH: usize = 256;
/// Tokens handled in expanding one use of a macro.
pub const MACRO_TOKENS_PER_USE: usize = 2_000_000;
/// Tokens handled in expanding all macros.
pub const MACRO_TOKENS: usize = 8_000_000;
/// Syntax errors that the parser recovers from.
pub const SYNTAX_ERRORS: usize = 20;
/// Tokens that it goes over again to do so.
pub const RECOVERY_TOKENS: usize = 1_000_000;
