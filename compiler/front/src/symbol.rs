//! Interned spellings, so that names are compared and hashed as numbers.

use std::rc::Rc;

use rustc_hash::FxHashMap;

/// A spelling held by an [`Interner`].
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
        if let Some(&symbol) = self.symbols.get(text) {
            return symbol;
        }
        let symbol = Symbol(self.spellings.len() as u32);
        let text: Rc<str> = text.into();
        self.spellings.push(text.clone());
        self.symbols.insert(text, symbol);
        symbol
    }

    pub fn count(&self) -> usize {
        self.spellings.len()
    }

    pub fn spelling(&self, symbol: Symbol) -> &Rc<str> {
        &self.spellings[symbol.index()]
    }
}
