//! Statements, and which of them control can reach.

use std::collections::BTreeMap;
use std::mem;

use super::Checker;
use super::convert::Context;
use super::label::{PlacedLabel, Position};
use crate::ast::{self, Label};
use crate::diagnostic::Diagnostic;
use crate::sema::limits;
use crate::sema::scalar::Scalar;
use crate::sema::tree::{Block, Case, Expr, ExprKind, Landing, LocalId, Loop, Stmt, StmtKind, Switch};
use crate::sema::types::Ty;
use crate::source::Span;
use crate::warning::Warning;

/// The statements that are open around the one at hand.
#[derive(Default)]
pub struct Flow {
    /// False only where control surely never comes.
    pub is_reachable: bool,
    blocks: Vec<Block>,
    /// The loops and switches, innermost last.
    targets: Vec<Target>,
}

/// What `break` may leave.
#[derive(Default)]
struct Target {
    /// `None` for a loop.
    cases: Option<Cases>,
    is_left: bool,
    has_continue: bool,
}

struct Cases {
    /// The type of the value that is switched on, unless that is wrong.
    scalar: Option<Scalar>,
    list: Vec<Case>,
    labels: Vec<PlacedLabel>,
    /// By the least value of each case, its greatest and its label.
    taken: BTreeMap<i128, (i128, Span)>,
    default: Option<Span>,
}

impl Flow {
    /// Where the next statement will stand.
    pub fn position(&self) -> Option<Position> {
        self.blocks.last().map(|block| Position { block: block.id, index: block.statements.len() })
    }
}

impl Checker<'_> {
    /// Opens a block and its scope. No jump may enter that of a statement expression.
    pub(super) fn open_block(&mut self, is_expression: bool) {
        let id = self.program.landings.alloc(Landing::default());
        self.body.labels.add_block(id, self.body.flow.position(), is_expression);
        self.body.flow.blocks.push(Block { id, statements: Vec::new() });
        self.scopes.open();
    }

    pub(super) fn close_block(&mut self) -> Block {
        self.scopes.close();
        let mut block = self.body.flow.blocks.pop().expect("a block is open");
        block.statements.shrink_to_fit();
        block
    }

    pub(super) fn push(&mut self, span: Span, kind: StmtKind) {
        if let Some(block) = self.body.flow.blocks.last_mut() {
            block.statements.push(Stmt { kind, span });
        }
    }

    /// Pushes a statement that control does not pass.
    fn push_jump(&mut self, span: Span, kind: StmtKind) {
        self.push(span, kind);
        self.body.flow.is_reachable = false;
    }

    /// Checks a statement as a block of its own.
    fn block(&mut self, statement: &ast::Stmt) -> Block {
        self.open_block(false);
        match &statement.kind {
            _ if self.body.flow.blocks.len() > limits::STATEMENT_DEPTH => {
                self.past_limit(
                    statement.span,
                    format!("statements are nested more than {} deep", limits::STATEMENT_DEPTH),
                );
            }
            ast::StmtKind::Block(block) => block.statements.iter().for_each(|statement| self.statement(statement)),
            _ => self.statement(statement),
        }
        self.close_block()
    }

    pub(super) fn statement(&mut self, statement: &ast::Stmt) {
        use ast::StmtKind as Syntax;
        let span = statement.span;
        match &statement.kind {
            _ if self.has_stopped => {}
            Syntax::Empty => {}
            // It may have been a `return`.
            Syntax::Error => self.body.flow.is_reachable = false,
            Syntax::Expr(expr) => {
                let expr = self.discarded(expr);
                self.push(span, StmtKind::Expr(expr));
            }
            Syntax::Declaration(declaration) => self.declaration(declaration),
            Syntax::StaticAssert(assertion) => self.static_assert(assertion),
            Syntax::Block(_) => {
                let block = self.block(statement);
                self.push(span, StmtKind::Block(block));
            }
            Syntax::If { .. } => self.if_chain(statement),
            Syntax::Switch { value, body } => self.switch(value, body, span),
            Syntax::While { condition, body } => self.repetition(Some(condition), None, body, true, span),
            Syntax::DoWhile { body, condition } => self.repetition(Some(condition), None, body, false, span),
            Syntax::For { init, condition, step, body } => {
                self.open_block(false);
                init.iter().for_each(|init| self.statement(init));
                self.repetition(condition.as_deref(), step.as_deref(), body, true, span);
                let block = self.close_block();
                self.push(span, StmtKind::Block(block));
            }
            Syntax::Labeled { labels, body } => {
                labels.iter().for_each(|label| self.label(label));
                self.statement(body);
            }
            Syntax::Goto(name) => {
                self.add_goto(*name);
                self.push_jump(span, StmtKind::Goto);
            }
            Syntax::Break => {
                let flow = &mut self.body.flow;
                match flow.targets.last_mut() {
                    Some(target) => target.is_left |= flow.is_reachable,
                    None => self.error(span, "'break' is not in a loop or a switch"),
                }
                self.push_jump(span, StmtKind::Break);
            }
            Syntax::Continue => {
                match self.body.flow.targets.iter_mut().rfind(|target| target.cases.is_none()) {
                    Some(target) => target.has_continue = true,
                    None => self.error(span, "'continue' is not in a loop"),
                }
                self.push_jump(span, StmtKind::Continue);
            }
            Syntax::Return(value) => self.return_statement(value.as_ref(), span),
        }
    }

    fn condition(&mut self, syntax: &ast::Expr) -> Expr {
        if let ast::ExprKind::Assign { op: None, op_span, .. } = syntax.kind {
            let warning =
                Diagnostic::warning(Warning::Parentheses, op_span, "using the result of an assignment as a condition");
            self.report(warning.help("use '==' to compare, or put the assignment in parentheses"));
        }
        let condition = self.value(syntax);
        self.test(condition)
    }

    fn if_chain(&mut self, first: &ast::Stmt) {
        let (mut arms, mut rest) = (Vec::new(), Some(first));
        let (mut is_entered, mut completes) = (self.body.flow.is_reachable, false);
        while let Some(ast::StmtKind::If { condition, then, otherwise }) = rest.map(|statement| &statement.kind) {
            let condition = self.condition(condition);
            is_entered = self.body.flow.is_reachable;
            arms.push((condition, self.block(then)));
            completes |= mem::replace(&mut self.body.flow.is_reachable, is_entered);
            rest = otherwise.as_deref();
        }
        self.body.flow.is_reachable = is_entered;
        let otherwise = rest.map(|statement| self.block(statement));
        self.body.flow.is_reachable |= completes;
        self.push(first.span, StmtKind::If(arms, otherwise));
    }

    fn repetition(
        &mut self,
        condition: Option<&ast::Expr>,
        step: Option<&ast::Expr>,
        body: &ast::Stmt,
        tests_first: bool,
        span: Span,
    ) {
        // A jump in a statement expression in the loop's own clauses would have no clear target.
        let clause = |this: &mut Self, syntax: Option<&ast::Expr>, check: fn(&mut Self, &ast::Expr) -> Expr| {
            let targets = mem::take(&mut this.body.flow.targets);
            let checked = syntax.map(|syntax| check(this, syntax));
            this.body.flow.targets = targets;
            checked
        };
        let early = clause(self, condition.filter(|_| tests_first), Self::condition);
        let step = clause(self, step, Self::discarded);
        // Even in a loop that is not entered at the top, a label may lead round to it.
        self.body.flow.is_reachable = true;
        self.body.flow.targets.push(Target::default());
        let body = self.block(body);
        let Target { is_left, has_continue, .. } = self.body.flow.targets.pop().unwrap_or_default();
        let condition = early.or(clause(self, condition.filter(|_| !tests_first), Self::condition));
        let condition = condition.filter(|condition| !self.program.fold(condition).is_ok_and(|value| value.is_true()));
        let is_tested = tests_first || has_continue || self.body.flow.is_reachable;
        self.body.flow.is_reachable = is_left || is_tested && condition.is_some();
        self.push(span, StmtKind::Loop(Box::new(Loop { condition, tests_first, step, body, has_continue })));
    }

    fn switch(&mut self, value: &ast::Expr, body: &ast::Stmt, span: Span) {
        let mut value = self.value(value);
        if !value.ty.is_integer() && !value.is_error() {
            value = self.invalid(value.span, format!("'switch' needs an integer, not '{}'", self.show(value.ty)));
        }
        let value = self.promote(value);
        let cases = Cases {
            scalar: value.ty.scalar(),
            list: Vec::new(),
            labels: Vec::new(),
            taken: BTreeMap::new(),
            default: None,
        };
        self.body.flow.targets.push(Target { cases: Some(cases), ..Target::default() });
        self.body.flow.is_reachable = false;
        let body = self.block(body);
        let Some(Target { cases: Some(cases), is_left, .. }) = self.body.flow.targets.pop() else { return };
        self.body.flow.is_reachable |= is_left || cases.default.is_none();
        self.body.labels.add_switch(body.id, cases.labels);
        self.push(span, StmtKind::Switch(Box::new(Switch { value, cases: cases.list, body })));
    }

    fn label(&mut self, label: &Label) {
        let (span, range) = match label {
            Label::Named(name) => (name.span, None),
            Label::Default(span) => (*span, Some(None)),
            Label::Case { first, last, span } => {
                let first = self.integer_constant(first, "the value of a case");
                let last = last.as_ref().map_or(first, |last| self.integer_constant(last, "the value of a case"));
                (*span, first.zip(last).map(Some))
            }
        };
        let number = self.body.labels.next_number();
        let is_fallen_into = mem::replace(&mut self.body.flow.is_reachable, true);
        if let Label::Named(name) = label {
            self.define_label(*name, number);
        } else if let Some(range) = range
            && let Err(problem) = self.add_case(Case { label: number, range, is_fallen_into }, span)
        {
            self.report(problem);
        }
        self.push(span, StmtKind::Label(number));
    }

    fn add_case(&mut self, mut case: Case, span: Span) -> Result<(), Diagnostic> {
        let position = self.body.flow.position();
        let Some(cases) = self.body.flow.targets.iter_mut().rev().find_map(|target| target.cases.as_mut()) else {
            let keyword = if case.range.is_some() { "case" } else { "default" };
            return Err(Diagnostic::error(span, format!("'{keyword}' is not in a switch")));
        };
        if let Some((first, last)) = case.range {
            let Some(scalar) = cases.scalar else { return Ok(()) };
            let (first, last) = (scalar.wrap(first), scalar.wrap(last));
            if first > last {
                return Err(Diagnostic::warning(Warning::EmptyRange, span, "the range of this case is empty"));
            }
            if let Some((&start, &(_, previous))) =
                cases.taken.range(..=last).next_back().filter(|(_, (end, _))| *end >= first)
            {
                let error = Diagnostic::error(span, format!("duplicate case value {}", start.max(first)));
                return Err(error.note_at(previous, "previous case is here"));
            }
            cases.taken.insert(first, (last, span));
            case.range = Some((first, last));
        } else if let Some(previous) = cases.default.replace(span) {
            return Err(
                Diagnostic::error(span, "a switch has two default labels").note_at(previous, "the first is here")
            );
        }
        cases.labels.extend(position.map(|position| PlacedLabel { number: case.label, position, span }));
        cases.list.push(case);
        Ok(())
    }

    fn return_statement(&mut self, value: Option<&ast::Expr>, span: Span) {
        let Some(function) = self.body.function.map(|id| &self.program.functions[id]) else { return };
        let (name, result) = (function.name.clone(), self.program.types.signature(function.signature).result);
        let value = match value.map(|value| self.value(value)) {
            Some(value) if result.is_void() => {
                if !value.ty.is_void() && !value.is_error() {
                    self.error(value.span, format!("'{name}' returns 'void', so it cannot return a value"));
                }
                Some(self.convert(value, Ty::VOID))
            }
            Some(value) => {
                let value = self.coerce(value, result, Context::Returning);
                self.check_escape(&value);
                Some(value)
            }
            None => {
                if !result.is_void() && !result.is_error() {
                    self.error(span, format!("'{name}' must return a value of type '{}'", self.show(result)));
                }
                None
            }
        };
        self.push_jump(span, StmtKind::Return(value));
    }

    pub(super) fn statement_expression(&mut self, syntax: &ast::Block, span: Span) -> Expr {
        if self.body.function.is_none() {
            return self.invalid(span, "a statement expression is not allowed outside a function");
        }
        let was_reachable = self.body.flow.is_reachable;
        let outer_lengths = mem::take(&mut self.body.lengths);
        self.open_block(true);
        let result = syntax.statements.split_last().and_then(|(last, others)| {
            others.iter().for_each(|statement| self.statement(statement));
            self.final_statement(last)
        });
        let block = self.close_block();
        self.body.lengths = outer_lengths;
        self.body.flow.is_reachable |= was_reachable;
        let ty = result.map_or(Ty::VOID, |local| self.program.locals[local].ty);
        Expr::new(ExprKind::Statements(block, result), ty, span)
    }

    /// Checks the last statement of a statement expression, and gives the variable that receives its value.
    ///
    /// The value goes through a variable, since jumps within the block may make it one of several parts.
    fn final_statement(&mut self, statement: &ast::Stmt) -> Option<LocalId> {
        match &statement.kind {
            ast::StmtKind::Labeled { labels, body } => {
                labels.iter().for_each(|label| self.label(label));
                self.final_statement(body)
            }
            ast::StmtKind::Expr(syntax) => {
                let (result, effect) = match self.value(syntax) {
                    value if value.ty.is_void() => (None, value),
                    value => {
                        let (local, assignment) = self.temporary(value);
                        (Some(local), assignment)
                    }
                };
                self.push(statement.span, StmtKind::Expr(effect));
                result
            }
            _ => {
                self.statement(statement);
                None
            }
        }
    }
}
