//! Macro definitions: the table of them, and `#define`.

use std::cell::Cell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Preprocessor;
use super::predefined::{self, Operator};
use crate::diagnostic::Diagnostic;
use crate::lexer::{Kind, Token};
use crate::session::Session;
use crate::source::{MacroSite, Span};
use crate::symbol::Symbol;
use crate::warning::Warning;

#[derive(Default)]
pub(super) struct Macro {
    /// `None` for an object-like macro. A variadic macro's last parameter takes the remaining arguments.
    pub parameters: Option<Vec<Symbol>>,
    pub is_variadic: bool,
    /// Each token, with the number of the parameter that it names.
    pub body: Vec<(Token, Option<usize>)>,
    /// `None` for a predefined macro.
    pub site: Option<MacroSite>,
    /// Set if the preprocessor computes the replacement.
    pub operator: Option<Operator>,
    pub is_expanding: Cell<bool>,
}

impl Macro {
    fn is_same_as(&self, other: &Self, session: &Session) -> bool {
        let shape =
            |(index, (token, _)): (usize, &(Token, _))| (session.name(token.symbol), index > 0 && token.follows_space);
        self.parameters == other.parameters
            && self.body.iter().enumerate().map(shape).eq(other.body.iter().enumerate().map(shape))
    }
}

/// The macro of each symbol. The outer `None` is a name not met yet, which may turn out to be predefined.
#[derive(Default)]
pub(super) struct Table(Vec<Option<Option<Rc<Macro>>>>);

impl Table {
    pub fn set(&mut self, name: Symbol, definition: Option<Rc<Macro>>) {
        if self.0.len() <= name.index() {
            self.0.resize(name.index() + 1, None);
        }
        self.0[name.index()] = Some(definition);
    }
}

impl Preprocessor<'_> {
    pub(super) fn lookup(&mut self, name: Symbol) -> Option<Rc<Macro>> {
        if let Some(Some(known)) = self.macros.0.get(name.index()) {
            return known.clone();
        }
        let spelling = self.session.name(name);
        let definition = match predefined::operator(spelling) {
            Some(operator) => Some(Macro { operator: Some(operator), ..Macro::default() }),
            None => predefined::body(spelling, self.session.api_level()).map(|body| {
                let body = self.tokens_of(&body, Span::NONE).into_iter().map(|token| (token, None)).collect();
                Macro { body, ..Macro::default() }
            }),
        };
        let definition = definition.map(Rc::new);
        self.macros.set(name, definition.clone());
        definition
    }

    /// The name that follows a directive.
    pub(super) fn macro_name(&mut self, word: Token, operands: &[Token]) -> Option<Token> {
        match operands.first() {
            Some(&name) if name.kind == Kind::Identifier => return Some(name),
            Some(other) => self.session.error(other.span, "macro name must be an identifier"),
            None => self.session.error(word.span.after(), "macro name missing"),
        }
        None
    }

    pub(super) fn define(&mut self, word: Token, operands: &[Token]) {
        let Some(name) = self.macro_name(word, operands) else { return };
        let definition = match self.definition(name, &operands[1..]) {
            Ok(definition) => definition,
            Err((span, message)) => return self.session.error(span, message),
        };
        if let Some(previous) = self.lookup(name.symbol)
            && let Some(site) = previous.site
            && !previous.is_same_as(&definition, self.session)
        {
            let warning = Diagnostic::warning(
                Warning::MacroRedefined,
                name.span,
                format!("'{}' macro redefined", self.spelling(name)),
            );
            self.session.report(warning.note_at(site.name, "previous definition is here"));
        }
        self.macros.set(name.symbol, Some(Rc::new(definition)));
    }

    fn definition(&mut self, name: Token, mut rest: &[Token]) -> Result<Macro, (Span, &'static str)> {
        if self.spelling(name) == "defined" {
            return Err((name.span, "'defined' cannot be used as a macro name"));
        }
        let mut definition = Macro::default();
        let mut numbers = FxHashMap::default();
        if let [open, after @ ..] = rest
            && open.kind == Kind::OpenParen
            && !open.follows_space
        {
            let close = after.iter().position(|token| token.kind == Kind::CloseParen);
            let close = close.ok_or((open.span, "missing ')' in macro parameter list"))?;
            let mut parameters = Vec::new();
            for parameter in after[..close].split(|token| token.kind == Kind::Comma).filter(|_| close > 0) {
                let span = parameter.first().unwrap_or(open).span;
                if definition.is_variadic {
                    return Err((span, "'...' must end the macro parameter list"));
                }
                let kinds: Vec<_> = parameter.iter().map(|token| token.kind).collect();
                let symbol = match kinds[..] {
                    [Kind::Identifier] | [Kind::Identifier, Kind::Ellipsis] => parameter[0].symbol,
                    [Kind::Ellipsis] => self.session.intern("__VA_ARGS__"),
                    _ => return Err((span, "expected a name, then ',' or ')', in macro parameter list")),
                };
                if numbers.insert(symbol, parameters.len()).is_some() {
                    return Err((span, "duplicate macro parameter name"));
                }
                parameters.push(symbol);
                definition.is_variadic = kinds.contains(&Kind::Ellipsis);
            }
            definition.parameters = Some(parameters);
            rest = &after[close + 1..];
        }

        if let Some(paste) = rest.first().into_iter().chain(rest.last()).find(|token| token.kind == Kind::HashHash) {
            return Err((paste.span, "'##' cannot appear at either end of a macro"));
        }
        definition.body = rest.iter().map(|&token| (token, numbers.get(&token.symbol).copied())).collect();
        for (index, token) in rest.iter().enumerate() {
            let precedes_parameter = matches!(definition.body.get(index + 1), Some((_, Some(_))));
            if token.kind == Kind::Hash && definition.parameters.is_some() && !precedes_parameter {
                return Err((token.span, "'#' is not followed by a macro parameter"));
            }
        }
        let body = rest.first().zip(rest.last()).map_or(name.span.after(), |(first, last)| first.span.to(last.span));
        definition.site = Some(MacroSite { name: name.span, body });
        Ok(definition)
    }
}
