//! Tokens to syntax tree.
//!
//! The grammar is `grammar.lalrpop`, and its actions are the methods of [`builder::Builder`]. After an error,
//! [`recovery`] mends the tokens and the parser starts again from the last whole item.

mod builder;
mod declaration;
mod depth;
mod lexeme;
mod recovery;
mod scope;
mod specifier;
mod stream;

#[allow(clippy::all, unused_imports, unused_parens)]
mod grammar {
    include!("../../generated/parser.inc");
}

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use lalrpop_util::ParseError;

use crate::ast::Item;
use crate::lexer::{self, Token};
use crate::limits;
use crate::preprocessor::PackSwitch;
use crate::session::Session;
use crate::source::{Origin, Span, Text};
use builder::Builder;
use lexeme::Lexeme;
use recovery::Mending;
use stream::Stream;

/// What to do about a statement at file scope.
const STATEMENT_HELP: &str = "statements belong in a function; 'void init()' runs when the script is created";

/// Parses a script. There is a tree unless errors leave it too unlike what was meant to be worth checking.
pub fn parse(session: &mut Session, tokens: Vec<Token>, pack_switches: &[PackSwitch]) -> Option<Vec<Item>> {
    let lexemes = lexeme::classify(session, tokens, pack_switches)?;
    let (scopes, is_cut) = (RefCell::default(), Cell::new(false));
    let mut parser = Parser { builder: Builder::new(session, &scopes, &is_cut), lexemes, recovery_work: 0 };
    let mut is_faithful = true;
    for errors in 0.. {
        let Err(error) = parser.resume(usize::MAX) else { break };
        let mending = if errors < limits::SYNTAX_ERRORS {
            parser.recover(&error)
        } else {
            parser.builder.session.error(Span::NONE, format!("too many syntax errors; stopping after {errors}"));
            Mending::Failed
        };
        is_faithful &= mending == Mending::Faithful;
        if mending == Mending::Failed {
            break;
        }
    }
    let Builder { session, items, diagnostics, .. } = parser.builder;
    diagnostics.into_iter().for_each(|diagnostic| session.report(diagnostic));
    (is_faithful && !is_cut.get()).then_some(items)
}

/// Parses a piece of the built-in library, which needs no preprocessor and sees none of the script's names.
///
/// Diagnostics call the text `name`.
pub fn parse_builtin(session: &mut Session, name: &str, text: &str) -> Vec<Item> {
    let mut text = Text::new(text);
    let mut tokens = lexer::lex(session, &mut text);
    let base = session.sources.add_file(name.to_owned(), Arc::new(text), Origin::Library);
    for token in &mut tokens {
        token.span = token.span.moved(0, base);
    }
    parse(session, tokens, &[]).unwrap_or_default()
}

struct Parser<'a> {
    builder: Builder<'a>,
    lexemes: Vec<Lexeme>,
    /// About how many lexemes have been gone over again.
    recovery_work: usize,
}

/// A lexeme that the grammar does not allow, or the end where it allows none.
struct SyntaxError {
    at: usize,
    /// The terminals that it does allow, as the grammar names them, without quotes.
    expected: Vec<String>,
}

impl Parser<'_> {
    /// Parses from the builder's checkpoint up to the lexeme `horizon`, or to the end.
    fn resume(&mut self, horizon: usize) -> Result<(), SyntaxError> {
        let stream = Stream::new(&self.lexemes, &self.builder, horizon);
        let (at, expected) = match grammar::UnitParser::new().parse(&mut self.builder, stream) {
            Ok(()) | Err(ParseError::User { .. }) => return Ok(()),
            Err(ParseError::UnrecognizedToken { token: (at, ..), expected }) => (at as usize, expected),
            Err(ParseError::UnrecognizedEof { expected, .. }) => (self.lexemes.len(), expected),
            Err(ParseError::ExtraToken { token: (at, ..) } | ParseError::InvalidToken { location: at }) => {
                (at as usize, Vec::new())
            }
        };
        Err(SyntaxError { at, expected: expected.iter().map(|name| name.trim_matches('"').to_owned()).collect() })
    }
}

#[cfg(test)]
#[test]
fn the_generated_parser_is_of_this_grammar() {
    let checksum = format!("{:08x}.", crc32fast::hash(include_bytes!("grammar.lalrpop")));
    let head = include_str!("../../generated/parser.inc").lines().next().unwrap();
    assert!(head.ends_with(&checksum), "run `cargo run -p rsc-front --features generator --example generate_parser`");
}
