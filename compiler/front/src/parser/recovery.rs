//! Explains a syntax error and mends the lexemes, so that one run reports several errors.
//!
//! Likely mistakes are tried in turn, after Burke and Fisher (TOPLAS 1987): the first whose cure lets the parser get
//! a little further is the one reported. If none does, the statement is left out.

use std::ops::Range;

use super::builder::Checkpoint;
use super::lexeme::{Lexeme, Terminal};
use super::{Parser, STATEMENT_HELP, SyntaxError};
use crate::diagnostic::Diagnostic;
use crate::library;
use crate::limits;
use crate::source::Span;
use crate::symbol::Symbol;

/// How far before an error an unknown type's name is looked for: enough for `T __attribute__((kernel)) *name`.
const TYPE_SEARCH: usize = 9;
/// What a name in the place of a type may be a misspelling of, besides typedef names.
const KEYWORDS: [&str; 17] = [
    "void",
    "bool",
    "char",
    "short",
    "int",
    "long",
    "float",
    "double",
    "unsigned",
    "const",
    "static",
    "struct",
    "typedef",
    "inline",
    "return",
    "else",
    "RS_KERNEL",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mending {
    /// The script now almost surely reads as it was meant to.
    Faithful,
    /// The parser can go on, but the tree would mislead the type checker.
    Rough,
    Failed,
}

/// A change that may cure an error.
enum Cure {
    /// Puts the token with this spelling, if any, in place of some lexemes.
    Replace(Range<usize>, Option<&'static str>),
    TakeAsType(Symbol),
}

/// The spelling of a constant that stands for a missing expression.
const MISSING_EXPRESSION: &str = "";

struct Guess {
    cure: Cure,
    /// How many lexemes past the error must then parse.
    proof: usize,
    mending: Mending,
    diagnostic: Diagnostic,
}

impl SyntaxError {
    fn allows(&self, terminal: &str) -> bool {
        self.expected.iter().any(|expected| expected == terminal)
    }
}

impl Parser<'_> {
    /// Reports `error`, mends the lexemes if it can, and returns to the start of the item.
    pub(super) fn recover(&mut self, error: &SyntaxError) -> Mending {
        let checkpoint = self.builder.checkpoint;
        let (mending, diagnostic) = if let Some(diagnostic) = self.unclosed_brace(error) {
            (Mending::Failed, diagnostic)
        } else {
            let plain = self.plain_diagnostic(error);
            let mut guesses = self.guesses(error, &plain).into_iter();
            let proven = guesses.find(|guess| self.attempt(guess, error.at, checkpoint));
            proven.map_or((Mending::Failed, plain), |guess| (guess.mending, guess.diagnostic))
        };
        self.builder.session.report(diagnostic);
        self.builder.rewind(checkpoint);
        mending
    }

    /// Applies a cure, and undoes it unless it is proven.
    fn attempt(&mut self, guess: &Guess, at: usize, checkpoint: Checkpoint) -> bool {
        // Each attempt parses the item again and may move all the lexemes after it.
        self.recovery_work += at - checkpoint.lexeme + self.lexemes.len() / 32;
        if self.recovery_work > limits::RECOVERY_TOKENS {
            return false;
        }
        self.builder.rewind(checkpoint);
        match guess.cure {
            Cure::TakeAsType(name) => {
                self.builder.scopes.borrow_mut().unknown_types.insert(name);
                let is_proven = self.resume(at + guess.proof).is_ok();
                if !is_proven {
                    self.builder.scopes.borrow_mut().unknown_types.remove(&name);
                }
                is_proven
            }
            Cure::Replace(ref range, spelling) => {
                let new = spelling.map(|spelling| Lexeme {
                    terminal: Terminal::of(spelling).unwrap_or(Terminal::Constant),
                    symbol: self.builder.session.intern(spelling),
                    span: self.gap_before(range.start),
                    is_builtin_type: false,
                    pack: None,
                });
                let new_range = range.start..range.start + usize::from(new.is_some());
                let old: Vec<_> = self.lexemes.splice(range.clone(), new).collect();
                let is_proven = self.resume(new_range.end + at.saturating_sub(range.end) + guess.proof).is_ok();
                if !is_proven {
                    self.lexemes.splice(new_range, old);
                }
                is_proven
            }
        }
    }

    /// What may be wrong, likeliest first.
    fn guesses(&self, error: &SyntaxError, plain: &Diagnostic) -> Vec<Guess> {
        let at = error.at;
        let guess = |cure, proof, mending, diagnostic| Guess { cure, proof, mending, diagnostic };
        let insert = |at, spelling, proof, mending| {
            guess(Cure::Replace(at..at, Some(spelling)), proof, mending, self.missing(at, spelling))
        };
        let mut guesses = Vec::new();

        if let Some(call) = self.call_at_file_scope() {
            let diagnostic = self.misplaced_statement(call.start);
            guesses.push(guess(Cure::Replace(call, Some(";")), 0, Mending::Rough, diagnostic));
        }
        let is_type_in_expression = match self.terminal(at) {
            Some(Terminal::Basic) => error.allows("CONSTANT"),
            _ => error.allows("VARIABLE") && !error.allows("TYPE"),
        };
        if is_type_in_expression && self.terminal(at + 1) == Some(Terminal::OpenParen) {
            let name = self.spelling(at);
            let diagnostic = Diagnostic::error(self.span(at), format!("'{name}' is a type, not a function"));
            let help = format!("write '({name}){{...}}' to build a value, or '({name})x' to convert one");
            guesses.push(guess(Cure::Replace(at..at + 1, None), 1, Mending::Rough, diagnostic.help(help)));
        }
        // After `struct s { ... }`, the type of the next declaration reads as the name of a variable.
        if at > 0 && self.follows(at - 1, Terminal::CloseBrace) && self.is_type(at - 1) && error.allows(";") {
            guesses.push(insert(at - 1, ";", 2, Mending::Faithful));
        }
        let ends_statement = error.allows(";") && !error.allows("if");
        if ends_statement && (self.starts_line(at) || self.terminal(at) == Some(Terminal::CloseBrace)) {
            guesses.push(insert(at, ";", 2, Mending::Faithful));
        }
        for place in (at.saturating_sub(TYPE_SEARCH)..=at).rev().filter(|&place| self.is_undeclared_name(place)) {
            guesses.push(if self.spelling(place) == "typeof" {
                let diagnostic = Diagnostic::error(self.span(place), "RenderScript spells 'typeof' as '__typeof__'");
                guess(Cure::Replace(place..place + 1, Some("__typeof__")), 2, Mending::Faithful, diagnostic)
            } else {
                guess(Cure::TakeAsType(self.lexemes[place].symbol), 2, Mending::Faithful, self.unknown_type(place))
            });
        }
        if error.allows("CONSTANT") && !error.allows("if") {
            guesses.push(guess(Cure::Replace(at..at, Some(MISSING_EXPRESSION)), 3, Mending::Faithful, plain.clone()));
        }
        if self.terminal(at).is_some_and(Terminal::closes) {
            let diagnostic = Diagnostic::error(self.span(at), format!("extraneous '{}'", self.spelling(at)));
            guesses.push(guess(Cure::Replace(at..at + 1, None), 3, Mending::Rough, diagnostic));
        }
        if !error.allows("CONSTANT") {
            let spellings = [")", "]", "}", ";", ",", ":"].into_iter().filter(|spelling| error.allows(spelling));
            guesses.extend(spellings.map(|spelling| insert(at, spelling, 3, Mending::Rough)));
        }
        // Leaving out all the rest would prove nothing.
        for range in self.enclosing_ranges(at).into_iter().filter(|range| range.end < self.lexemes.len()) {
            guesses.push(guess(Cure::Replace(range, Some(";")), 0, Mending::Rough, plain.clone()));
        }
        guesses
    }

    /// The item at hand, if it has the form `name(...);`.
    fn call_at_file_scope(&self) -> Option<Range<usize>> {
        use Terminal::{CloseParen, OpenBrace, OpenParen, Semicolon};
        let item = self.builder.checkpoint.lexeme;
        let end = (item..self.lexemes.len()).find(|&at| matches!(self.terminal(at), Some(Semicolon | OpenBrace)))?;
        let is_name = self.terminal(item) == Some(Terminal::Name) && !self.is_type(item);
        let is_called = || self.terminal(item + 1) == Some(OpenParen) && self.innermost_open(end - 1) == Some(item + 1);
        let ends = self.follows(end, CloseParen) && self.terminal(end) == Some(Semicolon);
        (is_name && ends && is_called()).then_some(item..end + 1)
    }

    fn misplaced_statement(&self, at: usize) -> Diagnostic {
        Diagnostic::error(self.span(at), format!("expected a declaration, found '{}'", self.spelling(at)))
            .help(STATEMENT_HELP)
    }

    /// The statement around `at`, the rest of its block, and the whole item, as far as brackets tell.
    fn enclosing_ranges(&self, at: usize) -> [Range<usize>; 3] {
        use Terminal::{CloseBrace, CloseParen, For, OpenBrace, Semicolon};
        let item = self.builder.checkpoint.lexeme;
        let after_boundary =
            |&place: &usize| matches!(self.terminal(place - 1), Some(Semicolon | OpenBrace | CloseBrace));
        // The semicolons in the head of a `for` end nothing.
        let mut open = std::iter::successors(self.innermost_open(at), |&open| self.innermost_open(open));
        let head = open.find(|&open| self.terminal(open) == Some(OpenBrace) || self.follows(open, For));
        let head = head.filter(|&open| self.follows(open, For));
        let closes_head = |&place: &usize| matches!(self.terminal(place), Some(CloseParen | OpenBrace));
        let statement = (item + 1..=head.unwrap_or(at)).rev().find(after_boundary).unwrap_or(item);
        let at = head.and_then(|_| (at..self.lexemes.len()).find(closes_head)).unwrap_or(at);
        let end_from = |start: usize, is_one_statement: bool| {
            let mut depth = 0_usize;
            for (place, lexeme) in self.lexemes.iter().enumerate().skip(start) {
                match lexeme.terminal {
                    OpenBrace => depth += 1,
                    CloseBrace if depth == 0 && place >= at => return place,
                    CloseBrace => depth = depth.saturating_sub(1),
                    _ => {}
                }
                let ends = matches!(lexeme.terminal, Semicolon | CloseBrace) && depth == 0 && place >= at;
                if is_one_statement && ends && self.terminal(place + 1) != Some(Terminal::Else) {
                    return place + 1;
                }
            }
            self.lexemes.len()
        };
        [statement..end_from(statement, true), statement..end_from(statement, false), item..end_from(item, true)]
    }

    /// The diagnostic for a block that is never closed. Where the brace belongs is anyone's guess.
    fn unclosed_brace(&self, error: &SyntaxError) -> Option<Diagnostic> {
        let open = self.innermost_open(error.at).filter(|&open| self.terminal(open) == Some(Terminal::OpenBrace))?;
        let ends_declarator = error.allows("=") && !error.allows("COMPOUND_ASSIGN");
        let follows_prototype = ends_declarator && self.follows(error.at, Terminal::CloseParen);
        match self.terminal(error.at) {
            None if error.allows("}") => Some(self.missing(error.at, "}")),
            Some(Terminal::OpenBrace) if follows_prototype => Some(
                Diagnostic::error(self.span(error.at), "a function cannot be defined here")
                    .note_at(self.span(open), "this '{' is still open"),
            ),
            _ => None,
        }
    }

    /// What can be said from the grammar alone.
    fn plain_diagnostic(&self, error: &SyntaxError) -> Diagnostic {
        let at = error.at;
        let found = match self.terminal(at) {
            Some(_) => format!("'{}'", self.spelling(at)),
            None => "the end of the file".to_owned(),
        };
        let expected = |what: &str| Diagnostic::error(self.span(at), format!("expected {what}, found {found}"));
        let follows_label = self.follows(at, Terminal::Colon);
        if error.allows("TYPE") && !error.allows("VARIABLE") {
            self.unknown_type(at)
        } else if error.allows("VARIABLE") {
            Diagnostic::error(self.span(at), format!("unexpected type name {found}"))
        } else if self.terminal(at) == Some(Terminal::Else) && error.allows("if") {
            Diagnostic::error(self.span(at), "'else' without an 'if' before it")
        } else if at == self.builder.checkpoint.lexeme + 1
            && self.follows(at, Terminal::Name)
            && error.allows("OPEN_NAMES")
        {
            self.misplaced_statement(at - 1)
        } else if error.allows("if") && follows_label {
            expected("a statement").help("a label needs a statement after it, if only ';'")
        } else if error.allows("if") {
            expected("a statement")
        } else if error.allows("CONSTANT") {
            expected("an expression")
        } else if error.allows("enum") && error.allows(";") && !error.allows("[") {
            expected("a declaration")
        } else if error.allows("NAME") {
            expected(if error.allows("enum") { "a type" } else { "a name" })
        } else {
            let closers = [";", ")", "]", "}", ":", "=", "{", "(", "while"];
            let wanted = closers.into_iter().find(|spelling| error.allows(spelling));
            wanted.map_or_else(|| expected("something else"), |wanted| expected(&format!("'{wanted}'")))
        }
    }

    fn missing(&self, at: usize, spelling: &str) -> Diagnostic {
        let diagnostic = Diagnostic::error(self.gap_before(at), format!("expected '{spelling}'"));
        match self.innermost_open(at).filter(|_| Terminal::of(spelling).is_some_and(Terminal::closes)) {
            Some(open) => diagnostic.note_at(self.span(open), format!("to match this '{}'", self.spelling(open))),
            None => diagnostic,
        }
    }

    fn unknown_type(&self, at: usize) -> Diagnostic {
        let name = self.spelling(at);
        let diagnostic = Diagnostic::error(self.span(at), format!("unknown type name '{name}'"));
        let is_its_tag = |pair: &&[Lexeme]| {
            matches!(pair[0].terminal, Terminal::Record | Terminal::Enum) && pair[1].symbol == self.lexemes[at].symbol
        };
        if let Some(pair) = self.lexemes[..at].windows(2).find(is_its_tag) {
            return diagnostic.help(format!("write '{} {name}'", self.builder.spelling(pair[0])));
        }
        if let Some(ours) = from_other_language(name) {
            return diagnostic.help(format!("RenderScript calls it '{ours}'"));
        }
        let scopes = self.builder.scopes.borrow();
        let typedefs = scopes.typedef_names().map(|symbol| self.builder.session.name(symbol));
        let builtins = library::type_names().chain(KEYWORDS).map(|name| -> &str { name });
        diagnostic.suggest(name, typedefs.chain(builtins))
    }

    /// The last bracket before `at` that is not closed before it.
    fn innermost_open(&self, at: usize) -> Option<usize> {
        let mut closed = 0_isize;
        (self.builder.checkpoint.lexeme..at).rev().find(|&place| {
            let terminal = self.lexemes[place].terminal;
            closed += isize::from(terminal.closes()) - isize::from(terminal.opens());
            closed < 0
        })
    }

    fn is_type(&self, at: usize) -> bool {
        let is_type = |&name: &Lexeme| name.terminal == Terminal::Name && self.builder.scopes.borrow().is_type(name);
        self.lexemes.get(at).is_some_and(is_type)
    }

    fn is_undeclared_name(&self, at: usize) -> bool {
        self.terminal(at) == Some(Terminal::Name)
            && !self.is_type(at)
            && !self.builder.scopes.borrow().is_declared(self.lexemes[at].symbol)
    }

    fn starts_line(&self, at: usize) -> bool {
        let line = |span| self.builder.session.sources.position(span).map(|at| (at.file, at.line));
        at == self.lexemes.len() || line(self.gap_before(at)) != line(self.span(at))
    }

    fn terminal(&self, at: usize) -> Option<Terminal> {
        self.lexemes.get(at).map(|lexeme| lexeme.terminal)
    }

    fn follows(&self, at: usize, terminal: Terminal) -> bool {
        at > 0 && self.terminal(at - 1) == Some(terminal)
    }

    fn spelling(&self, at: usize) -> &str {
        self.lexemes.get(at).map_or("", |&lexeme| self.builder.spelling(lexeme))
    }

    fn span(&self, at: usize) -> Span {
        self.lexemes.get(at).map_or_else(|| self.gap_before(at), |lexeme| lexeme.span)
    }

    /// The place just after the lexeme before `at`.
    fn gap_before(&self, at: usize) -> Span {
        self.lexemes.get(at.saturating_sub(1)).map_or(Span::NONE, |lexeme| lexeme.span.after())
    }
}

/// RenderScript's name for a type of GLSL or Java.
fn from_other_language(name: &str) -> Option<String> {
    let stem = name.trim_end_matches(['2', '3', '4']);
    let lanes = &name[stem.len()..];
    Some(match (stem, lanes.len()) {
        ("vec", 1) => format!("float{lanes}"),
        ("ivec", 1) => format!("int{lanes}"),
        ("uvec", 1) => format!("uint{lanes}"),
        ("mat", 1) => format!("rs_matrix{lanes}x{lanes}"),
        ("boolean", 0) => "bool".into(),
        ("byte", 0) => "char".into(),
        ("Allocation", 0) => "rs_allocation".into(),
        _ => return None,
    })
}
