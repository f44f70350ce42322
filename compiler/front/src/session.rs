//! The state that the phases of one compile share.

use std::rc::Rc;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::options::Options;
use crate::source::{SourceMap, Span};
use crate::symbol::{Interner, Symbol};
use crate::warning::Warning;

/// The sources, names and diagnostics of one compile.
pub struct Session {
    pub sources: SourceMap,
    pub diagnostics: Diagnostics,
    /// As [`Options::target_api`]: `None` resolves a call at the newest level that accepts it; 0 is development.
    pub target_api: Option<u32>,
    /// The operand of the last `#pragma rs java_package_name`.
    pub java_package: Option<(String, Span)>,
    symbols: Interner,
}

impl Session {
    pub fn new(options: &Options) -> Self {
        Self {
            sources: SourceMap::default(),
            diagnostics: Diagnostics::new(options),
            target_api: options.target_api,
            java_package: None,
            symbols: Interner::default(),
        }
    }

    /// The value of `RS_VERSION`: 24 by default, and `u32::MAX` for the development level.
    pub fn api_level(&self) -> u32 {
        match self.target_api {
            None => Options::NEWEST_API,
            Some(0) => u32::MAX,
            Some(level) => level,
        }
    }

    pub fn intern(&mut self, text: &str) -> Symbol {
        self.symbols.intern(text)
    }

    pub fn symbol_count(&self) -> usize {
        self.symbols.count()
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        self.symbols.spelling(symbol)
    }

    /// As [`Self::name`], without borrowing the session.
    pub fn shared_name(&self, symbol: Symbol) -> Rc<str> {
        self.symbols.spelling(symbol).clone()
    }

    /// The comment just above the declaration at `span`, else the one that ends its line, without markers.
    pub fn doc(&self, span: Span) -> Option<String> {
        self.sources.doc(span)
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic, &self.sources);
    }

    /// Whether the options and the pragmas let a diagnostic through.
    pub fn shows(&self, diagnostic: &Diagnostic) -> bool {
        self.diagnostics.severity_of(diagnostic, &self.sources).is_some()
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(span, message));
    }

    pub fn warn(&mut self, kind: Warning, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::warning(kind, span, message));
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.has_errors()
    }
}
