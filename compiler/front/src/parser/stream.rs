//! Feeds lexemes to the parser, and tells it what one lexeme of lookahead cannot.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashSet;

use super::builder::Builder;
use super::lexeme::{Lexeme, Terminal};
use super::scope::Scopes;

/// Lexemes with their places. An error marks the horizon, or the point where a limit was passed.
pub struct Stream<'a> {
    lexemes: &'a [Lexeme],
    scopes: &'a RefCell<Scopes>,
    is_cut: &'a Cell<bool>,
    next: usize,
    horizon: usize,
    /// The name just given, which is yet to be called a type or a variable.
    unclassified: Option<Lexeme>,
    open_brackets: usize,
}

impl<'a> Stream<'a> {
    /// Runs from the builder's checkpoint up to the lexeme `horizon`.
    pub fn new<'b: 'a>(lexemes: &'a [Lexeme], builder: &Builder<'b>, horizon: usize) -> Self {
        let &Builder { scopes, is_cut, checkpoint, .. } = builder;
        Self { lexemes, scopes, is_cut, next: checkpoint.lexeme, horizon, unclassified: None, open_brackets: 0 }
    }

    /// Whether the `(` at `open` is that of `f(a, b) {` or `f(a, b) int a;`, outside any initializer.
    fn opens_names(&self, open: usize) -> bool {
        use Terminal::*;
        let (before, after) = (&self.lexemes[..open], &self.lexemes[open + 1..]);
        let is_variable = |name: &Lexeme| name.terminal == Name && !self.scopes.borrow().is_type(*name);
        let leading = after.chunks_exact(2).take_while(|pair| is_variable(&pair[0]) && pair[1].terminal == Comma);
        let (list, [last, close, rest @ ..]) = after.split_at(2 * leading.count()) else { return false };
        let is_list = before.last().is_some_and(is_variable) && is_variable(last) && close.terminal == CloseParen;
        let goes_on = |lexeme: &&Lexeme| !matches!(lexeme.terminal, Semicolon | OpenBrace | CloseBrace);
        let declares_a_name = || {
            let names: FxHashSet<_> = list.iter().step_by(2).chain([last]).map(|name| name.symbol).collect();
            rest.iter().take_while(goes_on).any(|lexeme| names.contains(&lexeme.symbol))
        };
        let is_definition = || match rest.first().map(|next| next.terminal) {
            Some(Name | Basic | Qualifier | Storage | Record | Enum) => declares_a_name(),
            next => next == Some(OpenBrace),
        };
        is_list && is_definition() && before.iter().rev().take_while(goes_on).all(|lexeme| lexeme.terminal != Equals)
    }
}

impl Iterator for Stream<'_> {
    type Item = Result<(u32, Lexeme, u32), ()>;

    fn next(&mut self) -> Option<Self::Item> {
        let lexeme = match self.unclassified.take() {
            Some(name) if self.scopes.borrow().is_type(name) => Lexeme { terminal: Terminal::IsType, ..name },
            Some(name) => Lexeme { terminal: Terminal::IsVariable, ..name },
            None if self.next == self.horizon || self.is_cut.get() => return Some(Err(())),
            None => {
                let mut lexeme = *self.lexemes.get(self.next)?;
                let terminal = lexeme.terminal;
                if terminal == Terminal::OpenParen && self.open_brackets == 0 && self.opens_names(self.next) {
                    lexeme.terminal = Terminal::OpenNames;
                }
                self.open_brackets = terminal.brackets_open_after(self.open_brackets);
                self.unclassified = (terminal == Terminal::Name).then_some(lexeme);
                self.next += 1;
                lexeme
            }
        };
        Some(Ok((self.next as u32 - 1, lexeme, self.next as u32)))
    }
}
