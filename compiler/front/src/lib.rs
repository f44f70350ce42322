//! The RenderScript front end of rsc: source text to IR.
//!
//! [`compile`] preprocesses, parses, checks and lowers a script. The crate does no I/O: a [`Loader`] gives it files.

#![forbid(unsafe_code)]

mod ast;
mod diagnostic;
mod library;
mod limits;
mod options;
mod parser;
mod report;
mod sema;
mod session;
mod source;
mod symbol;

use std::path::Path;

pub use diagnostic::Severity;
pub use options::{Loader, Options, Warnings};
pub use report::{Format, Message, Report};

/// Compiles the script at `path`. There is a module unless the report has errors.
pub fn compile(path: &Path, options: &Options, loader: impl Loader) -> (Option<rsc_ir::Module>, Report) {
    unimplemented!()
}

/// Preprocesses the script at `path`. There is text unless the report has errors.
pub fn preprocess(path: &Path, options: &Options, loader: impl Loader) -> (Option<String>, Report) {
    unimplemented!()
}
