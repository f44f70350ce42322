//! What a compile has to say, and how it is shown.

use std::path::PathBuf;

use crate::diagnostic::Severity;

/// How diagnostics are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// For people, with source lines.
    Plain,
    /// As [`Format::Plain`], with ANSI colours.
    Color,
    /// One JSON object on each line.
    Json,
}

/// The diagnostics of a compile, and the files that it read.
#[derive(Debug)]
pub struct Report {}

/// One error or warning of a [`Report`].
#[derive(Debug, Clone, Copy)]
pub struct Message<'a>(&'a Report);

impl Report {
    /// Whether any diagnostic is an error.
    pub fn has_errors(&self) -> bool { unimplemented!() }
    /// The script and each header that was read, once each, as the loader was asked for them.
    pub fn files(&self) -> &[PathBuf] { unimplemented!() }
    /// Paths where a header was looked for in vain. A new file at one of them would change the result.
    pub fn missing_files(&self) -> &[PathBuf] { unimplemented!() }
    /// Adds a warning from a later stage. [`Options::warnings`](crate::Options::warnings) applies to it.
    pub fn warn(&mut self, location: Option<&rsc_ir::Location>, message: impl Into<String>) { unimplemented!() }
    /// Adds an error from a later stage.
    pub fn error(&mut self, location: Option<&rsc_ir::Location>, message: impl Into<String>) { unimplemented!() }
    /// The diagnostics, in the order raised.
    pub fn messages(&self) -> impl Iterator<Item = Message<'_>> { std::iter::empty() }
    /// All the diagnostics as text. It is empty or ends in a newline.
    pub fn render(&self, format: Format) -> String { unimplemented!() }
}

impl Message<'_> {
    /// Whether this is an error or a warning.
    pub fn severity(&self) -> Severity { unimplemented!() }
    /// The diagnostic as text, ending in a newline.
    pub fn render(&self, format: Format) -> String { unimplemented!() }
}
