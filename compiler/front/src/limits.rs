//! The limits that keep a compile's time, memory and stack bounded. Each is far above what real scripts need.

/// Errors shown before the rest are dropped.
pub const ERRORS: usize = 50;
/// Warnings shown before the rest are dropped.
pub const WARNINGS: usize = 200;
/// Parentheses, brackets and braces open at once.
pub const BRACKET_DEPTH: usize = 256;
/// The height of the syntax tree, which bounds chains of operators and of `else if`.
pub const TREE_DEPTH: u32 = 10_000;
