//! Source text and places in it.
//!
//! Every file and every macro expansion takes a range of one 32-bit space, so a place is a single number that still
//! leads back to its file and to the macros that it came through.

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
}

/// A place as a person names it. Lines and columns count from 1, and columns count characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
}

/// The files and macro expansions of one compile.
#[derive(Debug, Default)]
pub struct SourceMap {}

impl SourceMap {
    /// Where `span` starts in a file; within a macro, where the macro is used. `None` for [`Span::NONE`].
    pub fn position(&self, span: Span) -> Option<Position<'_>> {
        None
    }

    /// Whether `span` lies in the text of the built-in library.
    pub fn is_builtin(&self, span: Span) -> bool {
        false
    }

    /// Whether `span` starts in the body of a macro.
    pub fn is_from_macro(&self, span: Span) -> bool {
        false
    }

    /// The text of `span` as it stands in its file.
    pub fn text(&self, span: Span) -> &str {
        ""
    }

    pub fn doc(&self, span: Span) -> Option<String> {
        None
    }
}
