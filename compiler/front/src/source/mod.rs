//! Source text and places in it.
//!
//! Every file and every macro expansion takes a range of one 32-bit space, so a place is a single number that still
//! leads back to its file and to the macros that it came through.

mod comments;
mod text;

use std::ops::Range;
use std::sync::Arc;

pub use text::Text;

/// A stretch of source. Its ends may lie in different macro expansions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// No place at all.
    pub const NONE: Self = Self { start: 0, end: 0 };

    /// From the start of this span to the end of `other`.
    #[must_use]
    pub fn to(self, other: Self) -> Self {
        match (self, other) {
            (Self::NONE, only) | (only, Self::NONE) => only,
            _ => Self { start: self.start, end: other.end },
        }
    }

    /// The empty span at the end of this one.
    #[must_use]
    pub fn after(self) -> Self {
        Self { start: self.end, end: self.end }
    }

    /// Whether the span starts in the body of a macro.
    pub fn is_in_macro(self) -> bool {
        self.start >= FIRST_EXPANSION
    }

    /// This span in a space where `from` is numbered `to`.
    #[must_use]
    pub fn moved(self, from: u32, to: u32) -> Self {
        Self { start: self.start - from + to, end: self.end - from + to }
    }
}

/// A place as a person names it. Lines and columns count from 1, and columns count characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position<'a> {
    /// As the loader was asked for it.
    pub file: &'a str,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

/// How a text came into the compile.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The script, or a definition from the options.
    Given,
    /// Named by the `#include` at this span.
    Included(Span),
    Library,
}

/// One reading of a text. A header that is included twice is two of these.
#[derive(Debug)]
pub struct File {
    pub name: String,
    pub text: Arc<Text>,
    pub origin: Origin,
    base: u32,
}

impl File {
    pub fn position(&self, offset: usize) -> Position<'_> {
        let (line, column) = self.text.line_and_column(offset);
        Position { file: &self.name, line, column }
    }
}

/// Where a macro's name and body are written.
#[derive(Debug, Clone, Copy)]
pub struct MacroSite {
    pub name: Span,
    pub body: Span,
}

#[derive(Debug)]
struct Expansion {
    base: u32,
    site: MacroSite,
    /// Where the macro is named, perhaps in another expansion.
    call: u32,
    /// The outermost call, in a file.
    root: Span,
}

/// The files and macro expansions of one compile.
#[derive(Debug, Default)]
pub struct SourceMap {
    files: Vec<File>,
    expansions: Vec<Expansion>,
    file_space: u32,
    expansion_space: u32,
}

/// Files are numbered from 1 up to here, and expansions from here on.
const FIRST_EXPANSION: u32 = 1 << 30;

impl SourceMap {
    /// Adds a file and gives the number of its first byte.
    pub fn add_file(&mut self, name: String, text: Arc<Text>, origin: Origin) -> u32 {
        // The gap keeps the empty span at the end of a file inside that file.
        let base = self.file_space + 1;
        self.file_space = base + text.as_str().len() as u32;
        self.files.push(File { name, text, origin, base });
        base
    }

    /// Adds a use of a macro and gives the number of its body's first byte, unless the numbers have run out.
    pub fn add_expansion(&mut self, site: MacroSite, call: Span) -> Option<u32> {
        let base = FIRST_EXPANSION.checked_add(self.expansion_space)?;
        let next = base.checked_add(site.body.end - site.body.start + 1)?;
        self.expansion_space = next - FIRST_EXPANSION;
        self.expansions.push(Expansion { base, site, call: call.start, root: self.lift(call) });
        Some(base)
    }

    fn expansion_at(&self, place: u32) -> Option<&Expansion> {
        if place < FIRST_EXPANSION {
            return None;
        }
        self.expansions[..self.expansions.partition_point(|expansion| expansion.base <= place)].last()
    }

    fn file_at(&self, place: u32) -> Option<&File> {
        self.files[..self.files.partition_point(|file| file.base <= place)].last()
    }

    /// Widens each end of `span` that lies in a macro to the macro's use in a file.
    fn lift(&self, span: Span) -> Span {
        let end = self.expansion_at(span.end).map_or(span.end, |expansion| expansion.root.end);
        if span.start == span.end {
            return Span { start: end, end };
        }
        Span { start: self.expansion_at(span.start).map_or(span.start, |expansion| expansion.root.start), end }
    }

    /// The file where `span` starts, and its bytes there.
    pub fn locate(&self, span: Span) -> Option<(&File, Range<usize>)> {
        let Span { start, end } = self.lift(span);
        let file = self.file_at(start)?;
        let in_same_file = start <= end && (end - file.base) as usize <= file.text.as_str().len();
        let end = if in_same_file { end } else { start };
        Some((file, (start - file.base) as usize..(end - file.base) as usize))
    }

    /// Where `span` starts in a file; within a macro, where the macro is used. `None` for [`Span::NONE`].
    pub fn position(&self, span: Span) -> Option<Position<'_>> {
        self.locate(span).map(|(file, range)| file.position(range.start))
    }

    /// The word or character at `position`.
    pub fn span_at(&self, position: Position<'_>) -> Option<Span> {
        let file = self.files.iter().find(|file| file.name == position.file)?;
        let range = file.text.word_at(position.line, position.column)?;
        Some(Span { start: range.start as u32, end: range.end as u32 }.moved(0, file.base))
    }

    /// The macros that the start of `span` came through, outermost first: each one's name and the place in its body.
    pub fn macro_trace(&self, span: Span) -> Vec<(&str, Span)> {
        let mut trace = Vec::new();
        let mut place = span;
        while let Some(expansion) = self.expansion_at(place.start) {
            let body = expansion.site.body;
            let in_body = place.start <= place.end && place.end - expansion.base <= body.end - body.start;
            let part = Span { start: place.start, end: if in_body { place.end } else { place.start } };
            trace.push((self.text(expansion.site.name), part.moved(expansion.base, body.start)));
            place = Span { start: expansion.call, end: expansion.call };
        }
        trace.reverse();
        trace
    }

    /// The `#include` lines that lead to `span`, innermost first.
    pub fn include_trace(&self, span: Span) -> impl Iterator<Item = Span> {
        let includer = |&span: &Span| match self.locate(span)?.0.origin {
            Origin::Included(directive) => Some(directive),
            Origin::Given | Origin::Library => None,
        };
        std::iter::successors(includer(&span), includer)
    }

    /// A key that sorts spans as a reader meets them, headers in their place.
    pub fn reading_order(&self, span: Span) -> Vec<u32> {
        let mut key: Vec<_> = self.include_trace(span).map(|directive| self.lift(directive).start).collect();
        key.reverse();
        key.push(if span == Span::NONE { u32::MAX } else { self.lift(span).start });
        key
    }

    /// Whether `span` lies in the text of the built-in library.
    pub fn is_builtin(&self, span: Span) -> bool {
        self.locate(span).is_some_and(|(file, _)| file.origin == Origin::Library)
    }

    /// The text of `span` as it stands in its file.
    pub fn text(&self, span: Span) -> &str {
        self.locate(span).map_or("", |(file, range)| &file.text.as_str()[range])
    }

    /// What the comments at the head of the file that holds `span` say of it.
    pub fn file_doc(&self, span: Span) -> Option<String> {
        self.locate(span).and_then(|(file, _)| comments::file_doc(&file.text))
    }

    /// The comment just above `span`, else the one that ends its line, without markers.
    pub fn doc(&self, span: Span) -> Option<String> {
        self.locate(span).and_then(|(file, range)| comments::doc(&file.text, range))
    }
}
