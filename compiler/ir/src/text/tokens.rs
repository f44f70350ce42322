//! The words, marks and line ends of the text form.

use std::fmt;
use std::str::FromStr;

/// Why a text is not a module.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(pub(super) String);

pub(super) type Result<T> = std::result::Result<T, ParseError>;

/// Whether a character may stand in a name, a number or the name of an operation.
pub(super) fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_$.#+-".contains(character) || !character.is_ascii()
}

#[derive(Clone, Copy)]
pub(super) struct Tokens<'t> {
    rest: &'t str,
    pub line: u32,
}

impl<'t> Tokens<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { rest: text.trim_start_matches('\u{feff}'), line: 1 }
    }

    /// The next token, which is empty at the end of the text.
    pub fn take(&mut self) -> &'t str {
        let mut rest = self.rest.trim_start_matches([' ', '\t', '\r']);
        if rest.starts_with(';') {
            rest = rest.trim_start_matches(|character| character != '\n');
        }
        let length = match rest.chars().next() {
            None => 0,
            Some('-') if rest.starts_with("->") => 2,
            Some('"') => rest[1..].find(['"', '\n']).map_or(rest.len(), |end| end + 2),
            Some(first) if is_in_word(first) => rest.find(|character| !is_in_word(character)).unwrap_or(rest.len()),
            Some(_) => 1,
        };
        let token;
        (token, self.rest) = rest.split_at(length);
        self.line += u32::from(token == "\n");
        token
    }

    pub fn peek(&self) -> &'t str {
        { *self }.take()
    }

    /// Takes the next token if it is this one.
    pub fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.take();
        }
        is_next
    }

    pub fn error(&self, problem: impl fmt::Display) -> ParseError {
        ParseError(format!("line {}: {problem}", self.line))
    }

    /// Takes the next token if `meaning` makes something of it.
    pub fn read<T>(&mut self, expected: &str, meaning: impl FnOnce(&'t str) -> Option<T>) -> Result<T> {
        let mut after = *self;
        let token = after.take();
        let found = meaning(token).ok_or_else(|| self.error(format_args!("expected {expected}, found {token:?}")))?;
        *self = after;
        Ok(found)
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.read(&format!("{token:?}"), |_| None) }
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        self.read("a number", |token| token.parse().ok())
    }

    /// A number after a letter, as in `v3`.
    pub fn numbered(&mut self, letter: char) -> Result<u32> {
        self.read(&format!("{letter}NUMBER"), |token| token.strip_prefix(letter)?.parse().ok())
    }

    /// The number of the item that is being declared, which must be the next in its list.
    pub fn declared(&mut self, letter: char, position: usize) -> Result<()> {
        self.expect(&format!("{letter}{position}"))
    }

    pub fn name(&mut self) -> Result<String> {
        self.read("a name", |token| match token.strip_prefix('"') {
            Some(quoted) => quoted.strip_suffix('"').map(String::from),
            None => token.starts_with(is_in_word).then(|| token.into()),
        })
    }

    /// One or more items, with commas between.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items between two marks.
    pub fn within<T>(&mut self, [open, close]: [&str; 2], item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(open)?;
        let items = if self.peek() == close { Vec::new() } else { self.separated(item)? };
        self.expect(close)?;
        Ok(items)
    }

    pub fn skip_blank_lines(&mut self) {
        while self.eat("\n") {}
    }
}
