//! Text to preprocessing tokens (C99 6.4).
//!
//! Lexing never fails: a stray character or an open quote becomes a token, which is an error only if it gets past the
//! preprocessor.

use logos::{Lexer, Logos};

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

#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    #[regex("[A-Za-z_$]", identifier)]
    Identifier,
    #[regex(r"\.?[0-9]([0-9A-Za-z_.]|[eEpP][+-])*")]
    Number,
    #[regex("L?'", |lexer| quoted(lexer, b'\'', Kind::Char))]
    Char,
    #[regex("L?\"", |lexer| quoted(lexer, b'"', Kind::String))]
    String,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token(",")]
    Comma,
    #[token("...")]
    Ellipsis,
    #[token("#")]
    #[token("%:")]
    Hash,
    #[token("##")]
    #[token("%:%:")]
    HashHash,
    /// Punctuation that means nothing special to macros.
    #[regex(r"[\[\]{}.;:?~]|(<<|>>|[-+*/%&|^<>=!])=?|->|\+\+|--|&&|\|\||<:|:>|<%|%>")]
    Punctuator,
    #[regex(r"[ \t\x0b\x0c\x00\x1a]+")]
    Space,
    #[token("\n")]
    Newline,
    #[token("//", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    /// A character that starts no token.
    #[regex(r"[^\x00-\x7f]", beyond_ascii)]
    Stray,
    /// A quote and the rest of its line.
    OpenQuote,
    /// A `/*` and the rest of the file.
    OpenComment,
    /// A whole `#pragma` line, kept in the preprocessor's output.
    Pragma,
}

fn identifier(lexer: &mut Lexer<'_, Kind>) {
    let rest = lexer.remainder();
    let after = rest.trim_start_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | '$'));
    lexer.bump(rest.len() - after.len());
}

fn beyond_ascii(lexer: &mut Lexer<'_, Kind>) -> Kind {
    if lexer.slice().starts_with(char::is_alphabetic) {
        identifier(lexer);
        Kind::Identifier
    } else if lexer.slice().starts_with(|c: char| c.is_whitespace() || c == '\u{feff}') {
        Kind::Space
    } else {
        Kind::Stray
    }
}

fn quoted(lexer: &mut Lexer<'_, Kind>, quote: u8, kind: Kind) -> Kind {
    let mut is_escaped = false;
    let rest = lexer.remainder().as_bytes();
    let end = rest.iter().position(|&byte| {
        let ends = byte == b'\n' || (byte == quote && !is_escaped);
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    });
    let is_closed = end.is_some_and(|end| rest[end] == quote);
    lexer.bump(end.unwrap_or(rest.len()) + usize::from(is_closed));
    if is_closed { kind } else { Kind::OpenQuote }
}

fn line_comment(lexer: &mut Lexer<'_, Kind>) -> Kind {
    let rest = lexer.remainder();
    lexer.bump(rest.find('\n').unwrap_or(rest.len()));
    Kind::Comment
}

fn block_comment(lexer: &mut Lexer<'_, Kind>) -> Kind {
    let rest = lexer.remainder();
    let end = rest.find("*/");
    lexer.bump(end.map_or(rest.len(), |end| end + 2));
    if end.is_some() { Kind::Comment } else { Kind::OpenComment }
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
    for (kind, range) in Kind::lexer(text.as_str()).spanned() {
        let span = Span { start: range.start as u32, end: range.end as u32 };
        match kind.unwrap_or(Kind::Stray) {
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

/// The kind of the first token of `text`, and its length.
pub fn first_token(text: &str) -> Option<(Kind, usize)> {
    let (kind, range) = Kind::lexer(text).spanned().next()?;
    Some((kind.unwrap_or(Kind::Stray), range.end))
}
