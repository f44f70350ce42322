//! The type checker: syntax tree to typed tree, with diagnostics.
//!
//! It reads the script once, in order, as C requires. Whatever is wrong gets the error type, about which nothing more
//! is said, so one mistake gives one message. It is as lenient as the old clang in Android's compiler: what that
//! warned about is a warning here.

mod attribute;
mod builtin;
mod call;
mod convert;
mod declaration;
mod export;
mod expr;
mod extension;
mod function;
mod initializer;
mod label;
mod link;
mod lint;
mod operator;
mod overload;
mod place;
mod reduce;
mod scope;
mod specifier;
mod stmt;
mod tag;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::builtin::Builtins;
use self::label::Labels;
use self::overload::{Candidate, LibraryCall};
use self::scope::Scopes;
use self::stmt::Flow;
use super::tree::{Expr, ExprKind, FunctionId, GlobalId, Local, LocalId, Program, Uses};
use super::types::{Kind, Ty};
use crate::ast::{Item, TranslationUnit};
use crate::diagnostic::{Diagnostic, Severity};
use crate::limits;
use crate::session::Session;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::warning::Warning;

/// Checks a script. The result means something only if the session then has no errors.
pub fn check(unit: &TranslationUnit, session: &mut Session) -> Program {
    let mut checker = Checker {
        session,
        program: Program::default(),
        relaxed: unit.pragmas.relaxed,
        scopes: Scopes::default(),
        builtins: Builtins::default(),
        in_library: false,
        body: BodyState::default(),
        script: ScriptState::default(),
        diagnostics: Vec::new(),
        errors: 0,
        has_stopped: false,
        graphics: None,
    };
    unit.items.iter().for_each(|item| checker.item(item));
    if !checker.has_stopped {
        checker.finish_globals();
        checker.find_exports();
        unit.pragmas.reductions.iter().for_each(|pragma| checker.reduction(pragma));
        checker.link();
    }

    // Everything else that is wrong with a graphics script follows from its being one.
    let Checker { program, diagnostics, graphics, .. } = checker;
    for diagnostic in graphics.map_or(diagnostics, |refusal| vec![refusal]) {
        session.report(diagnostic);
    }
    program
}

struct Checker<'s> {
    session: &'s mut Session,
    program: Program,
    relaxed: bool,
    scopes: Scopes,
    builtins: Builtins,
    /// Whether the text at hand is the library's.
    in_library: bool,
    body: BodyState,
    script: ScriptState,
    diagnostics: Vec<Diagnostic>,
    errors: usize,
    /// Set by the first limit that is passed, that on errors included. Nothing more is then checked or reported.
    has_stopped: bool,
    /// The refusal of the first use of the graphics API.
    graphics: Option<Diagnostic>,
}

/// What is gathered over the whole script.
#[derive(Default)]
struct ScriptState {
    /// The variables at file scope, with those that a block declares `extern`.
    variables: FxHashMap<Symbol, GlobalId>,
    /// The overloads of each function's name.
    functions: FxHashMap<Symbol, Vec<FunctionId>>,
    /// The same by the outline of their parameters too, so that finding one does not look at all the others.
    alike: FxHashMap<(Symbol, Vec<Kind>), Vec<FunctionId>>,
    /// How calls of the library have resolved.
    choices: FxHashMap<LibraryCall, Candidate>,
    /// In the order of their definitions.
    definitions: Vec<FunctionId>,
    strings: FxHashMap<Rc<[u8]>, GlobalId>,
    /// Each launch of a kernel by name, with how many allocations it passes.
    launches: Vec<(FunctionId, usize, Span)>,
    /// Each call made without a prototype, with the types that it passes.
    loose_calls: Vec<(FunctionId, Vec<Ty>, Span)>,
    /// The parameters that are written as arrays.
    array_parameters: FxHashSet<LocalId>,
    initialized_bytes: u64,
    range_elements: u64,
}

/// What is gathered over one function. At file scope it is empty.
#[derive(Default)]
struct BodyState {
    function: Option<FunctionId>,
    uses: Uses,
    flow: Flow,
    labels: Labels,
    /// Assignments to the lengths of the variable-length arrays just read, which have yet to be placed.
    lengths: Vec<Expr>,
    in_static_initializer: bool,
    /// How many lists of parameters the text at hand lies in.
    open_prototypes: usize,
}

impl Checker<'_> {
    fn item(&mut self, item: &Item) {
        self.body = BodyState::default();
        match item {
            _ if self.has_stopped => {}
            Item::Declaration(declaration) => self.declaration(declaration),
            Item::Function(definition) => self.function_definition(definition),
            Item::StaticAssert(assertion) => self.static_assert(assertion),
        }
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        let is_error = diagnostic.severity == Severity::Error;
        if !self.has_stopped && (is_error || self.wants_warnings() && self.session.shows(&diagnostic)) {
            self.diagnostics.push(diagnostic);
        }
        self.errors += usize::from(is_error);
        self.has_stopped |= self.errors > limits::ERRORS;
    }

    /// Whether a further warning may be shown, so that work on it is not wasted.
    fn wants_warnings(&self) -> bool {
        // A macro may raise one diagnostic many times, which the session then counts once.
        !self.in_library
            && !self.session.diagnostics.is_full_of_warnings()
            && self.diagnostics.len() < 16 * limits::WARNINGS
    }

    /// Reports that the script has passed a limit, and stops.
    fn past_limit(&mut self, span: Span, message: String) {
        self.error(span, message);
        self.has_stopped = true;
    }

    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(span, message));
    }

    fn warn(&mut self, kind: Warning, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::warning(kind, span, message));
    }

    /// Reports an error, and gives the expression that stands for what was wrong.
    fn invalid(&mut self, span: Span, message: impl Into<String>) -> Expr {
        self.reject(Diagnostic::error(span, message))
    }

    fn reject(&mut self, diagnostic: Diagnostic) -> Expr {
        let span = diagnostic.span;
        self.report(diagnostic);
        Expr::error(span)
    }

    fn show(&self, ty: Ty) -> String {
        self.program.types.show(ty)
    }

    fn name(&self, symbol: Symbol) -> Rc<str> {
        self.session.shared_name(symbol)
    }

    fn add_local(&mut self, name: Option<Symbol>, ty: Ty, span: Span) -> LocalId {
        let name = name.map(|name| self.name(name));
        self.program.locals.alloc(Local {
            name,
            ty,
            span,
            constant: None,
            may_change: false,
            is_addressed: false,
            lacks_initializer: false,
        })
    }

    /// Makes a variable to hold `value`, and gives it with the assignment that sets it.
    fn temporary(&mut self, value: Expr) -> (LocalId, Expr) {
        let (ty, span) = (value.ty, value.span);
        let local = self.add_local(None, ty, span);
        self.program.locals[local].may_change = true;
        let place = Expr::new(ExprKind::Local(local), ty, span);
        (local, Expr::new(ExprKind::Assign(Box::new(place), Box::new(value)), ty, span))
    }
}

/// "1 input" or "2 inputs".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
