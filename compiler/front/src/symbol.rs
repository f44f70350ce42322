//! Interned spellings, so that names are compared and hashed as numbers.

use std::rc::Rc;

use rustc_hash::FxHashMap;

/// A spelling held by an [`Interner`]. Equal spellings have equal symbols, unless they are numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(u32);

impl Symbol {
    /// Symbols are numbered from zero without gaps, so they can index a table.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The spellings of one compile.
#[derive(Default)]
pub struct Interner {
    symbols: FxHashMap<Rc<str>, Symbol>,
    spellings: Vec<Rc<str>>,
}

impl Interner {
    pub fn intern(&mut self, text: &str) -> Symbol {
        // A table may hold a million long numbers, few of them twice, and looking each up would cost more than it saves.
        let is_shared = text.len() <= 4 || !text.starts_with(|first: char| first.is_ascii_digit());
        if is_shared && let Some(&symbol) = self.symbols.get(text) {
            return symbol;
        }
        let symbol = Symbol(self.spellings.len() as u32);
        let text: Rc<str> = text.into();
        if is_shared {
            self.symbols.insert(text.clone(), symbol);
        }
        self.spellings.push(text);
        symbol
    }

    pub fn count(&self) -> usize {
        self.spellings.len()
    }

    pub fn spelling(&self, symbol: Symbol) -> &Rc<str> {
        &self.spellings[symbol.index()]
    }
}
