//! What a compile has to say, as its caller sees it.

use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::options::Options;
use crate::render;
use crate::session::Session;
use crate::source::{Position, SourceMap, Span};
use crate::warning::Warning;

/// How diagnostics are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// For people, with source lines.
    Plain,
    /// As [`Format::Plain`], with ANSI colours.
    Color,
}

/// The diagnostics of a compile, and the files that it read.
pub struct Report {
    script: String,
    sources: SourceMap,
    diagnostics: Diagnostics,
    files: Vec<PathBuf>,
    java_package: Option<(String, Span)>,
    /// The files that the module's locations refer to by number.
    pub(crate) module_files: Vec<Arc<str>>,
}

/// One error or warning of a [`Report`].
#[derive(Debug, Clone, Copy)]
pub struct Message<'a> {
    report: &'a Report,
    diagnostic: &'a Diagnostic,
}

impl Report {
    pub(crate) fn new(script: String, session: Session, files: Vec<PathBuf>) -> Self {
        let Session { sources, diagnostics, java_package, .. } = session;
        Self { script, sources, diagnostics, files, java_package, module_files: Vec::new() }
    }

    /// An empty report, for what later stages have to say of the package at `path`.
    pub fn for_package(path: &Path, options: &Options) -> Self {
        Self::new(path.display().to_string(), Session::new(options), vec![path.to_owned()])
    }

    /// Whether any diagnostic is an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.has_errors()
    }

    /// The script and each header that was read, once each, as the loader was asked for them.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// What `#pragma rs java_package_name` names, if anything. A name that `T` refuses becomes an error at the pragma.
    pub fn java_package<T: FromStr<Err = String>>(&mut self) -> Option<T> {
        let (name, span) = self.java_package.as_ref()?;
        name.parse().map_err(|why: String| self.diagnostics.push(Diagnostic::error(*span, why), &self.sources)).ok()
    }

    /// Adds a warning from a later stage, at a location of the compiled module.
    ///
    /// [`Options::warnings`](crate::Options::warnings) applies to it.
    pub fn warn(&mut self, kind: Warning, location: Option<&rsc_ir::Location>, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::warning(kind, self.span_of(location), message), &self.sources);
    }

    /// Adds an error from a later stage.
    pub fn error(&mut self, location: Option<&rsc_ir::Location>, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::error(self.span_of(location), message), &self.sources);
    }

    fn span_of(&self, location: Option<&rsc_ir::Location>) -> Span {
        let position = location.and_then(|at| {
            Some(Position { file: self.module_files.get(at.file as usize)?, line: at.line, column: at.column })
        });
        position.and_then(|position| self.sources.span_at(position)).unwrap_or(Span::NONE)
    }

    /// The diagnostics, in the order of the source.
    pub fn messages(&self) -> impl Iterator<Item = Message<'_>> {
        let mut diagnostics: Vec<_> = self.diagnostics.entries().iter().collect();
        diagnostics.sort_by_cached_key(|diagnostic| self.sources.reading_order(diagnostic.span));
        diagnostics.into_iter().map(|diagnostic| Message { report: self, diagnostic })
    }

    /// All the diagnostics as text. It is empty or ends in a newline.
    pub fn render(&self, format: Format) -> String {
        self.messages().map(|message| message.render(format)).collect()
    }
}

impl std::fmt::Debug for Report {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.render(Format::Plain))
    }
}

impl Message<'_> {
    /// Whether this is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.diagnostic.severity
    }

    /// The kind of a warning, even of one that has been made an error.
    pub fn warning(&self) -> Option<Warning> {
        self.diagnostic.warning
    }

    /// What it says, without places or notes.
    pub fn text(&self) -> String {
        render::printable(&self.diagnostic.message)
    }

    /// Its place; the start of the script if it has none of its own.
    pub fn position(&self) -> Position<'_> {
        let start = Position { file: &self.report.script, line: 1, column: 1 };
        self.report.sources.position(self.diagnostic.span).unwrap_or(start)
    }

    /// Its traces of includes and macros, and then its own notes.
    pub fn notes(&self) -> impl Iterator<Item = (Option<Position<'_>>, String)> {
        let sources = &self.report.sources;
        render::notes(sources, self.diagnostic).into_iter().map(|(span, text)| (sources.position(span), text))
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.diagnostic.help.as_deref()
    }

    /// The diagnostic as text, ending in a newline.
    pub fn render(&self, format: Format) -> String {
        render::human(&self.report.sources, self.diagnostic, format == Format::Color)
    }
}

/// The warnings that several scripts have given, so that those of a header which they share appear once.
#[derive(Debug, Default)]
pub struct ShownWarnings(FxHashSet<(PathBuf, String, Severity)>);

impl ShownWarnings {
    /// Notes a message, and says whether to show it. `canonicalize` gives the one name of a file.
    pub fn is_new(&mut self, message: &Message<'_>, canonicalize: impl FnOnce(&Path) -> io::Result<PathBuf>) -> bool {
        message.diagnostic.identity(&message.report.sources).is_none_or(|(file, key)| {
            self.0.insert((canonicalize(Path::new(file)).unwrap_or(file.into()), key, message.severity()))
        })
    }
}
