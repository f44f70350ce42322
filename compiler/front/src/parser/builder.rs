//! The state behind the grammar's actions, and those that build statements and expressions.

use std::cell::{Cell, RefCell};

use super::depth::Depth;
use super::lexeme::Lexeme;
use super::scope::{Mark, Scopes};
use crate::ast::*;
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::literal::{self, Number};
use crate::session::Session;
use crate::source::Span;
use crate::warning::Warning;

/// Builds the tree. All that it gathers can be taken back, since the parser goes over text again after an error.
pub struct Builder<'a> {
    pub session: &'a mut Session,
    /// Shared with the stream of lexemes, which asks it about each name.
    pub scopes: &'a RefCell<Scopes>,
    pub items: Vec<Item>,
    pub diagnostics: Vec<Diagnostic>,
    /// The end of the last whole item.
    pub checkpoint: Checkpoint,
    /// Whether the script has passed a limit. The stream of lexemes then ends.
    pub is_cut: &'a Cell<bool>,
    /// How many statements and operators wait for what follows them.
    waiting: u32,
}

/// A place between items, from which the parser can start again.
#[derive(Clone, Copy, Default)]
pub struct Checkpoint {
    pub lexeme: usize,
    scopes: Mark,
    items: usize,
    diagnostics: usize,
}

/// What comes before the body of a `switch`, `while` or `for`.
pub enum Head {
    Switch(Expr),
    While(Expr),
    For { scope: Mark, init: Option<Box<Stmt>>, condition: Option<Box<Expr>>, step: Option<Box<Expr>> },
}

type Operands = Vec<(Expr, BinaryOp, Span)>;

impl<'a> Builder<'a> {
    pub fn new(session: &'a mut Session, scopes: &'a RefCell<Scopes>, is_cut: &'a Cell<bool>) -> Self {
        let checkpoint = Checkpoint::default();
        Self { session, scopes, items: Vec::new(), diagnostics: Vec::new(), checkpoint, is_cut, waiting: 0 }
    }

    pub fn add_item(&mut self, item: Option<Box<Item>>, end: u32) {
        self.items.extend(item.map(|item| *item));
        let (items, diagnostics) = (self.items.len(), self.diagnostics.len());
        self.checkpoint = Checkpoint { lexeme: end as usize, scopes: self.mark(), items, diagnostics };
    }

    pub fn rewind(&mut self, checkpoint: Checkpoint) {
        (self.checkpoint, self.waiting) = (checkpoint, 0);
        self.scopes.borrow_mut().restore(checkpoint.scopes);
        self.items.truncate(checkpoint.items);
        self.diagnostics.truncate(checkpoint.diagnostics);
    }

    pub fn mark(&self) -> Mark {
        self.scopes.borrow().mark()
    }

    pub(super) fn spelling(&self, lexeme: Lexeme) -> &str {
        self.session.name(lexeme.symbol)
    }

    pub(super) fn report(&mut self, diagnostic: Diagnostic) {
        // The sink shows no more than this many of either kind, but an error must get through to it.
        let is_flooded = self.diagnostics.len() > limits::ERRORS + limits::WARNINGS;
        let adds_nothing = |last: &Diagnostic| last.severity == diagnostic.severity || last.is_error();
        if !(is_flooded && self.diagnostics.last().is_some_and(adds_nothing)) {
            self.diagnostics.push(diagnostic);
        }
    }

    pub(super) fn error(&mut self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(span, message));
    }

    /// Reports the first thing that is left out for being past a limit.
    pub(super) fn cut(&mut self, span: Span, message: String) {
        if !self.is_cut.replace(true) {
            self.session.error(span, message);
        }
    }

    fn fits(&mut self, depth: u32, span: Span) -> bool {
        if depth > limits::TREE_DEPTH {
            let limit = limits::TREE_DEPTH;
            self.cut(span, format!("statements and operators are chained or nested past the limit of {limit}"));
        }
        depth <= limits::TREE_DEPTH
    }

    /// Starts something that waits for a statement or an operand. Gives `span` back.
    pub fn enter(&mut self, span: Span) -> Span {
        self.waiting += 1;
        self.fits(self.waiting, span);
        span
    }

    /// Ends what [`Self::enter`] started.
    pub fn leave(&mut self) -> &mut Self {
        self.waiting -= 1;
        self
    }

    pub fn stmt(&mut self, kind: StmtKind, span: Span) -> Box<Stmt> {
        let depth = kind.depth() + 1;
        Box::new(match self.fits(depth, span) {
            true => Stmt { kind, span, depth },
            false => Stmt { kind: StmtKind::Error, span, depth: 1 },
        })
    }

    pub fn expr(&mut self, kind: ExprKind, span: Span) -> Expr {
        let depth = kind.depth() + 1;
        match self.fits(depth, span) {
            true => Expr { kind, span, depth },
            false => Expr { kind: ExprKind::Error, span, depth: 1 },
        }
    }

    pub fn block(&mut self, (open, scope): (Span, Mark), mut statements: Vec<Stmt>, close: Lexeme) -> Block {
        statements.shrink_to_fit();
        statements.windows(2).for_each(|pair| self.check_empty_loop(&pair[0], &pair[1]));
        self.scopes.borrow_mut().restore(scope);
        Block { statements, span: open.to(close.span) }
    }

    pub fn declaration_statement(&mut self, declaration: Box<Declaration>) -> Box<Stmt> {
        let span = declaration.span;
        self.stmt(StmtKind::Declaration(declaration), span)
    }

    pub fn labeled(&mut self, labels: Vec<Label>, body: Box<Stmt>) -> Box<Stmt> {
        let (Label::Named(Ident { span, .. }) | Label::Case { span, .. } | Label::Default(span)) = labels[0];
        let span = span.to(body.span);
        self.stmt(StmtKind::Labeled { labels, body }, span)
    }

    pub fn if_statement(&mut self, head: (Span, Expr), then: Box<Stmt>, otherwise: Option<Box<Stmt>>) -> Box<Stmt> {
        let span = head.0.to(otherwise.as_ref().unwrap_or(&then).span);
        if otherwise.is_none() && matches!(then.kind, StmtKind::Empty) {
            self.check_empty_body(head.0, then.span);
        }
        self.leave().stmt(StmtKind::If { condition: head.1, then, otherwise }, span)
    }

    /// Warns of `if (condition);`, unless the `;` stands apart or a macro wrote it.
    fn check_empty_body(&mut self, head: Span, body: Span) {
        if head.end == body.start && !body.is_in_macro() {
            self.report(
                Diagnostic::warning(Warning::EmptyBody, body, "the body of this 'if' is empty").help("remove the ';'"),
            );
        }
    }

    /// Warns of `for (...);` before a block.
    fn check_empty_loop(&mut self, statement: &Stmt, next: &Stmt) {
        if let StmtKind::While { body, .. } | StmtKind::For { body, .. } = &statement.kind
            && matches!((&body.kind, &next.kind), (StmtKind::Empty, StmtKind::Block(_)))
            && !body.span.is_in_macro()
        {
            self.report(
                Diagnostic::warning(Warning::EmptyBody, body.span, "the body of this loop is empty")
                    .help("remove the ';'"),
            );
        }
    }

    pub fn headed(&mut self, (start, head): (Span, Box<Head>), body: Box<Stmt>) -> Box<Stmt> {
        let span = start.to(body.span);
        let kind = match *head {
            Head::Switch(value) => StmtKind::Switch { value, body },
            Head::While(condition) => StmtKind::While { condition, body },
            Head::For { scope, init, condition, step } => {
                self.scopes.borrow_mut().restore(scope);
                StmtKind::For { init, condition, step, body }
            }
        };
        self.leave().stmt(kind, span)
    }

    pub fn comma(&mut self, operands: Vec<Expr>) -> Expr {
        match <[Expr; 1]>::try_from(operands) {
            Ok([only]) => only,
            Err(operands) => {
                let span = operands[0].span.to(operands[operands.len() - 1].span);
                self.expr(ExprKind::Comma(operands), span)
            }
        }
    }

    pub fn assign(&mut self, target: Expr, operator: Lexeme, value: Expr) -> Expr {
        let op = self.spelling(operator).strip_suffix('=').and_then(BinaryOp::from_spelling);
        let span = target.span.to(value.span);
        let (target, value) = (Box::new(target), Box::new(value));
        self.leave().expr(ExprKind::Assign { op, op_span: operator.span, target, value }, span)
    }

    pub fn conditional(&mut self, condition: Expr, then: Option<Expr>, otherwise: Expr) -> Expr {
        let span = condition.span.to(otherwise.span);
        let (condition, otherwise) = (Box::new(condition), Box::new(otherwise));
        self.leave().expr(ExprKind::Conditional { condition, then: then.map(Box::new), otherwise }, span)
    }

    /// Adds an operand and the operator after it. The operators that stay waiting rise in precedence.
    pub fn add_operand(&mut self, mut waiting: Operands, operand: Expr, operator: Lexeme) -> Operands {
        let op = BinaryOp::from_spelling(self.spelling(operator)).expect("infix terminals are binary operators");
        let operand = self.apply_waiting(&mut waiting, operand, op.precedence());
        waiting.push((operand, op, operator.span));
        waiting
    }

    pub fn finish_binary(&mut self, mut waiting: Operands, last: Expr) -> Expr {
        self.apply_waiting(&mut waiting, last, 0)
    }

    fn apply_waiting(&mut self, waiting: &mut Operands, mut right: Expr, precedence: u8) -> Expr {
        while let Some((left, op, op_span)) = waiting.pop_if(|(_, op, _)| op.precedence() >= precedence) {
            let span = left.span.to(right.span);
            right = self.expr(ExprKind::Binary { op, op_span, left: Box::new(left), right: Box::new(right) }, span);
        }
        right
    }

    pub fn prefix(&mut self, operator: Lexeme, operand: Expr) -> Expr {
        let op = match self.spelling(operator) {
            "+" => UnaryOp::Plus,
            "-" => UnaryOp::Negate,
            "!" => UnaryOp::Not,
            "~" => UnaryOp::Complement,
            "*" => UnaryOp::Deref,
            "&" => UnaryOp::AddressOf,
            "++" => UnaryOp::PreIncrement,
            _ => UnaryOp::PreDecrement,
        };
        let span = operator.span.to(operand.span);
        self.leave().expr(ExprKind::Unary(op, Box::new(operand)), span)
    }

    pub fn postfix(&mut self, operand: Expr, operator: Lexeme) -> Expr {
        let op = if self.spelling(operator) == "++" { UnaryOp::PostIncrement } else { UnaryOp::PostDecrement };
        let span = operand.span.to(operator.span);
        self.expr(ExprKind::Unary(op, Box::new(operand)), span)
    }

    pub fn member_access(&mut self, base: Expr, name: Ident, arrow: bool) -> Expr {
        let span = base.span.to(name.span);
        self.expr(ExprKind::Member { base: Box::new(base), name, arrow }, span)
    }

    pub fn measure_expr(&mut self, word: Lexeme, operand: Expr) -> Expr {
        let kind = if self.spelling(word) == "sizeof" { ExprKind::SizeOfExpr } else { ExprKind::AlignOfExpr };
        let span = word.span.to(operand.span);
        self.leave().expr(kind(Box::new(operand)), span)
    }

    pub fn measure_type(&mut self, word: Lexeme, (ty, span): (Box<TypeName>, Span)) -> Expr {
        let kind = if self.spelling(word) == "sizeof" { ExprKind::SizeOfType } else { ExprKind::AlignOfType };
        self.leave().leave().expr(kind(ty), word.span.to(span))
    }

    pub fn constant(&mut self, constant: Lexeme) -> Expr {
        let kind = match self.spelling(constant) {
            "" => Ok(ExprKind::Error),
            quoted if quoted.ends_with('\'') => literal::character(quoted).map(ExprKind::Char),
            digits => literal::number(digits).map(|number| match number {
                Number::Int(literal) => ExprKind::Int(literal),
                Number::Float(literal) => ExprKind::Float(literal),
            }),
        };
        match &kind {
            Err(message) => self.error(constant.span, message),
            Ok(ExprKind::Float(literal)) if literal.value.is_infinite() => {
                let ty = if literal.is_float { "float" } else { "double" };
                let message = format!("floating constant is too large for '{ty}', and becomes infinity");
                self.report(Diagnostic::warning(Warning::LiteralRange, constant.span, message));
            }
            Ok(_) => {}
        }
        self.expr(kind.unwrap_or(ExprKind::Error), constant.span)
    }

    pub fn string(&mut self, pieces: &[Lexeme]) -> Expr {
        let bytes = self.string_bytes(pieces);
        self.expr(ExprKind::String(bytes.into()), pieces[0].to(pieces[pieces.len() - 1]))
    }

    pub(super) fn string_bytes(&mut self, pieces: &[Lexeme]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for &piece in pieces {
            match literal::string(self.spelling(piece)) {
                Ok(decoded) => bytes.extend(decoded),
                Err(message) => self.error(piece.span, message),
            }
        }
        bytes
    }
}
