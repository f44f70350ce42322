//! Text to preprocessing tokens (C99 6.4).
//!
//! Lexing never fails: a stray character or an open quote becomes a token, which is an error only if it gets past the
//! preprocessor.

use crate::limits;
use crate::session::Session;
use crate::source::{Span, Text};
use crate::symbol::Symbol;

/// A preprocessing token.
#[derive(Debug, Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    /// Its spelling.
    pub symbol: Symbol,
    pub span: Span,
    pub starts_line: bool,
    pub follows_space: bool,
    /// Set on a macro's name met within that macro, which is then never expanded (C99 6.10.3.4).
    pub is_painted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Identifier,
    Number,
    Char,
    String,
    OpenParen,
    CloseParen,
    Comma,
    Ellipsis,
    Hash,
    HashHash,
    /// Punctuation that means nothing special to macros.
    Punctuator,
    Space,
    Newline,
    Comment,
    /// A character that starts no token.
    Stray,
    /// A quote and the rest of its line.
    OpenQuote,
    /// A `/*` and the rest of the file.
    OpenComment,
    /// A whole `#pragma` line, kept in the preprocessor's output.
    Pragma,
}

/// The kind of the first token of `text`, and its length.
pub fn first_token(text: &str) -> Option<(Kind, usize)> {
    let first = text.chars().next()?;
    let run = |belongs: fn(char) -> bool| text.len() - text.trim_start_matches(belongs).len();
    Some(match text.as_bytes() {
        [b'\'' | b'"', ..] => quoted(text.as_bytes(), 0),
        [b'L', b'\'' | b'"', ..] => quoted(text.as_bytes(), 1),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(text.as_bytes())),
        _ if first.is_alphabetic() || matches!(first, '_' | '$') => {
            (Kind::Identifier, run(|c| c.is_alphanumeric() || matches!(c, '_' | '$')))
        }
        [b'\n', ..] => (Kind::Newline, 1),
        _ if is_space(first) => (Kind::Space, run(is_space)),
        [b'/', b'/', ..] => (Kind::Comment, text.find('\n').unwrap_or(text.len())),
        [b'/', b'*', ..] => {
            text[2..].find("*/").map_or((Kind::OpenComment, text.len()), |end| (Kind::Comment, end + 4))
        }
        [b'(', ..] => (Kind::OpenParen, 1),
        [b')', ..] => (Kind::CloseParen, 1),
        [b',', ..] => (Kind::Comma, 1),
        [b'.', b'.', b'.', ..] => (Kind::Ellipsis, 3),
        [b'%', b':', b'%', b':', ..] => (Kind::HashHash, 4),
        [b'#', b'#', ..] => (Kind::HashHash, 2),
        [b'%', b':', ..] => (Kind::Hash, 2),
        [b'#', ..] => (Kind::Hash, 1),
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => (Kind::Punctuator, 3),
        [b'-' | b':' | b'%', b'>', ..] | [b'<', b':' | b'%', ..] => (Kind::Punctuator, 2),
        [a, b, ..] if a == b && b"+-&|<>".contains(a) || *b == b'=' && b"+-*/%&|^<>=!".contains(a) => {
            (Kind::Punctuator, 2)
        }
        [a, ..] if b"[]{}.;:?~+-*/%&|^<>=!".contains(a) => (Kind::Punctuator, 1),
        _ => (Kind::Stray, first.len_utf8()),
    })
}

/// Editors leave NULs, DOS's end of file and byte order marks about.
fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\x0b' | '\x0c' | '\0' | '\x1a' | '\u{feff}')
        || !character.is_ascii() && character.is_whitespace()
}

fn number_length(text: &[u8]) -> usize {
    let belongs = |pair: &&[u8]| match pair[1] {
        b'+' | b'-' => b"eEpP".contains(&pair[0]),
        byte => byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'),
    };
    1 + text.windows(2).take_while(belongs).count()
}

/// The character constant or the string whose opening quote is at `start`.
fn quoted(text: &[u8], start: usize) -> (Kind, usize) {
    let (quote, mut is_escaped) = (text[start], false);
    let end = (start + 1..text.len()).find(|&at| {
        let ends = text[at] == b'\n' || (text[at] == quote && !is_escaped);
        is_escaped = text[at] == b'\\' && !is_escaped;
        ends
    });
    match end {
        Some(end) if text[end] == quote => (if quote == b'"' { Kind::String } else { Kind::Char }, end + 1),
        _ => (Kind::OpenQuote, end.unwrap_or(text.len())),
    }
}

/// The tokens of `text`, with spans that count from its first byte. Stops just past [`limits::TOKENS`].
pub fn lex(session: &mut Session, text: &mut Text) -> Vec<Token> {
    lex_counting(session, text, &mut 0)
}

/// As [`lex`], but adds the names and strings that are new to `names`, and also stops just past [`limits::NAMES`].
pub fn lex_counting(session: &mut Session, text: &mut Text, names: &mut usize) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut comments = Vec::new();
    let (mut starts_line, mut follows_space) = (true, false);
    let mut end = 0;
    while let Some((kind, length)) = first_token(&text.as_str()[end..]) {
        let range = end..end + length;
        end = range.end;
        let span = Span { start: range.start as u32, end: range.end as u32 };
        match kind {
            Kind::Newline => (starts_line, follows_space) = (true, true),
            Kind::Space => follows_space = true,
            Kind::Comment => {
                comments.push(span.start..span.end);
                follows_space = true;
            }
            _ if tokens.len() > limits::TOKENS || *names > limits::NAMES => break,
            kind => {
                let known = session.symbol_count();
                let symbol = session.intern(&text.as_str()[range]);
                *names += usize::from(matches!(kind, Kind::Identifier | Kind::String) && symbol.index() == known);
                tokens.push(Token { kind, symbol, span, starts_line, follows_space, is_painted: false });
                (starts_line, follows_space) = (false, false);
            }
        }
    }
    text.comments = comments;
    tokens
}
