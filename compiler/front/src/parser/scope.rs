//! Which names are types at the parser's place in the script.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lexeme::Lexeme;
use crate::symbol::Symbol;

/// A moment to which [`Scopes`] can return.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mark(usize);

/// The ordinary names in scope. Each declaration is logged, so a scope is left by undoing the log.
#[derive(Default)]
pub struct Scopes {
    is_type: FxHashMap<Symbol, bool>,
    log: Vec<(Symbol, Option<bool>)>,
    /// Names that were reported as unknown types, and parse as types from then on.
    pub unknown_types: FxHashSet<Symbol>,
}

impl Scopes {
    pub fn mark(&self) -> Mark {
        Mark(self.log.len())
    }

    pub fn restore(&mut self, mark: Mark) {
        for (symbol, previous) in self.log.drain(mark.0.min(self.log.len())..).rev() {
            match previous {
                Some(is_type) => self.is_type.insert(symbol, is_type),
                None => self.is_type.remove(&symbol),
            };
        }
    }

    pub fn declare(&mut self, symbol: Symbol, is_type: bool) {
        self.log.push((symbol, self.is_type.insert(symbol, is_type)));
    }

    pub fn is_declared(&self, symbol: Symbol) -> bool {
        self.is_type.contains_key(&symbol)
    }

    pub fn is_type(&self, name: Lexeme) -> bool {
        let declared = self.is_type.get(&name.symbol).copied();
        declared.unwrap_or_else(|| name.is_builtin_type || self.unknown_types.contains(&name.symbol))
    }

    pub fn typedef_names(&self) -> impl Iterator<Item = Symbol> {
        self.is_type.iter().filter(|&(_, &is_type)| is_type).map(|(&symbol, _)| symbol)
    }
}
