//! Writes a diagnostic for people, through codespan-reporting, with its traces of macros and includes.

use std::ops::Range;

use codespan_reporting::diagnostic::{self as codespan, Label};
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::{self, Config, Styles, StylesWriter, termcolor::Buffer};

use crate::diagnostic::{Diagnostic, Severity};
use crate::source::{SourceMap, Span};

/// Steps of a trace that are shown. The middle of a longer one is left out.
const TRACE_LENGTH: usize = 6;
/// Bytes of a line that are quoted on each side of a place.
const CONTEXT_BYTES: usize = 160;
/// Characters of a message that are shown; it may quote a name of any length.
const MESSAGE_LENGTH: usize = 2000;

/// The notes of a diagnostic, with its traces.
pub fn notes(sources: &SourceMap, diagnostic: &Diagnostic) -> Vec<(Span, String)> {
    let includes = sources.include_trace(diagnostic.span).filter_map(|directive| sources.position(directive));
    let includes = includes.map(|at| (Span::NONE, format!("in file included from {}:{}", at.file, at.line)));
    let macros = sources.macro_trace(diagnostic.span).into_iter();
    let macros = macros.map(|(name, span)| (span, format!("expanded from macro '{name}'")));

    let mut notes = abridged(includes.collect());
    notes.extend(abridged(macros.collect()));
    notes.extend(diagnostic.notes.iter().cloned());
    notes
}

fn abridged(mut trace: Vec<(Span, String)>) -> Vec<(Span, String)> {
    if trace.len() > TRACE_LENGTH + 1 {
        let middle = TRACE_LENGTH / 2..trace.len() - TRACE_LENGTH / 2;
        let elision = (Span::NONE, format!("({} steps of the trace are left out)", middle.len()));
        trace.splice(middle, [elision]);
    }
    trace
}

pub fn human(sources: &SourceMap, diagnostic: &Diagnostic, in_color: bool) -> String {
    let severity = match diagnostic.severity {
        Severity::Warning => codespan::Severity::Warning,
        Severity::Error => codespan::Severity::Error,
    };
    let (plain, placed): (Vec<_>, Vec<_>) =
        notes(sources, diagnostic).into_iter().partition(|note| note.0 == Span::NONE);
    let mut footer: Vec<_> = plain.into_iter().map(|(_, text)| format!("note: {}", printable(&text))).collect();
    footer.extend(diagnostic.help.iter().map(|help| format!("help: {}", printable(help))));

    let mut buffer = if in_color { Buffer::ansi() } else { Buffer::no_color() };
    let mut write = |severity, span, message: String, footer| {
        let excerpt = Excerpt::new(sources, span);
        let labels = excerpt.iter().map(|excerpt| Label::primary((), excerpt.marked.clone())).collect();
        let block = codespan::Diagnostic { severity, code: None, message, labels, notes: footer };
        let styles = Styles::default();
        let mut writer = StylesWriter::new(&mut buffer, &styles);
        term::emit_to_write_style(&mut writer, &Config::default(), &excerpt.unwrap_or_default(), &block)
            .expect("an excerpt holds its label, and a buffer takes any write");
    };
    let name = diagnostic.warning.map_or(String::new(), |kind| format!(" [-W{kind}]"));
    write(severity, diagnostic.span, printable(&diagnostic.message) + &name, footer);
    for (span, text) in placed {
        write(codespan::Severity::Note, span, printable(&text), Vec::new());
    }
    String::from_utf8_lossy(buffer.as_slice()).into_owned()
}

/// `text` without the control characters that would drive a terminal.
pub fn printable(text: &str) -> String {
    let is_harmless = |c: char| !c.is_control() || matches!(c, '\t' | '\n');
    text.chars().take(MESSAGE_LENGTH).map(|c| if is_harmless(c) { c } else { char::REPLACEMENT_CHARACTER }).collect()
}

/// The line where a span starts, as a file of one line.
#[derive(Default)]
struct Excerpt {
    file: String,
    line: usize,
    column: usize,
    text: String,
    marked: Range<usize>,
}

impl Excerpt {
    fn new(sources: &SourceMap, span: Span) -> Option<Self> {
        let (file, range) = sources.locate(span)?;
        let (source, at) = (file.text.as_str(), file.position(range.start));
        let line = file.text.line(at.line)?;
        let start = source.floor_char_boundary(range.start.saturating_sub(CONTEXT_BYTES)).max(line.start);
        let end = source.floor_char_boundary(range.start + CONTEXT_BYTES).min(line.end);
        let marked_end = range.end.min(end);

        let mut text = String::from(if start > line.start { "..." } else { "" });
        text += &printable(&source[start..range.start]);
        let marked_start = text.len();
        text += &printable(&source[range.start..marked_end]);
        let marked = marked_start..text.len();
        text += &printable(&source[marked_end..end]);
        text += if end < line.end { "..." } else { "" };
        Some(Self { file: printable(at.file), line: at.line as usize, column: at.column as usize, text, marked })
    }
}

impl<'a> Files<'a> for Excerpt {
    type FileId = ();
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, (): ()) -> Result<&'a str, Error> {
        Ok(&self.file)
    }

    fn source(&'a self, (): ()) -> Result<&'a str, Error> {
        Ok(&self.text)
    }

    fn line_index(&self, (): (), _byte: usize) -> Result<usize, Error> {
        Ok(0)
    }

    fn line_number(&self, (): (), _index: usize) -> Result<usize, Error> {
        Ok(self.line)
    }

    fn column_number(&self, (): (), _index: usize, _byte: usize) -> Result<usize, Error> {
        Ok(self.column)
    }

    fn line_range(&self, (): (), _index: usize) -> Result<Range<usize>, Error> {
        Ok(0..self.text.len())
    }
}
