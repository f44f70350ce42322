//! Statements. A flat stretch of source stays flat in the IR, however long it is.

use std::ops::Range;

use rsc_ir::{Comparison, ExitKind, Type, Value, Values};
use rustc_hash::FxHashMap;

use super::{Lowering, ir_type};
use crate::sema::tree::{Block, Case, Expr, Loop, Stmt, StmtKind, Switch};

/// Case labels that stand together, and the statements up to the next.
#[derive(Default)]
struct Section {
    selectors: Vec<u32>,
    is_default: bool,
    /// Indices in the body of the switch.
    statements: Range<usize>,
}

impl Lowering<'_, '_> {
    /// Lowers the statements of a block that have these indices.
    pub(super) fn statements(&mut self, block: &Block, indices: Range<usize>) {
        // Where a block is lowered in parts, one part cannot see the values of another.
        let is_whole = indices.len() == block.statements.len() && !self.is_entered(block);
        for index in indices {
            let statement = &block.statements[index];
            self.at(statement.span, |this| match statement.kind {
                StmtKind::Declare(id, ref initializer) if is_whole => this.declare_or_name(id, initializer),
                StmtKind::Label(_) => this.arrive(block, index),
                StmtKind::Goto => this.goto(block, index),
                _ => this.statement(statement),
            });
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Expr(expr) => drop(self.value(expr)),
            StmtKind::Declare(id, initializer) => self.declare(*id, initializer),
            StmtKind::Block(block) => self.block(block),
            StmtKind::If(arms, otherwise) => self.if_chain(arms, otherwise.as_ref()),
            StmtKind::Loop(repetition) => self.repetition(repetition),
            StmtKind::Switch(switch) => self.switch(switch),
            StmtKind::Break => self.b.exit(self.breaks[self.breaks.len() - 1], &[]),
            StmtKind::Continue => self.b.exit(self.continues[self.continues.len() - 1], &[]),
            StmtKind::Return(value) => {
                let value = value.as_ref().map(|value| self.value(value));
                self.leave(value);
            }
            StmtKind::Label(_) | StmtKind::Goto => unreachable!("these need their place in the block"),
        }
    }

    fn if_chain(&mut self, arms: &[(Expr, Block)], otherwise: Option<&Block>) {
        let is_entered = arms.iter().map(|(_, block)| block).chain(otherwise).any(|block| self.is_entered(block));
        let test = |this: &mut Self, (condition, block): &(Expr, Block)| match is_entered {
            true => this.test_or_seek(condition, block),
            false => this.condition(condition),
        };
        let run = |this: &mut Self, block: Option<&Block>| {
            block.inspect(|block| this.block(block));
            Values::new()
        };
        self.first_of(arms, &[], &test, &|this, arm| run(this, Some(&arm.1)), &|this| run(this, otherwise));
    }

    fn repetition(&mut self, repetition: &Loop) {
        let Loop { condition, tests_first, step, body, has_continue } = repetition;
        let (label, _) = self.b.open_loop(&[], true);
        let leave_unless = |this: &mut Self, holds: Value| {
            let fails = this.b.not(holds);
            this.b.when(fails, |b| b.exit(ExitKind::Break(label), &[]));
        };
        if let Some(condition) = condition.as_ref().filter(|_| *tests_first) {
            let holds =
                if self.is_entered(body) { self.test_or_seek(condition, body) } else { self.condition(condition) };
            leave_unless(self, holds);
        }
        let late_condition = condition.as_ref().filter(|_| !tests_first);
        let round = (*has_continue && (step.is_some() || late_condition.is_some())).then(|| self.b.open_block());
        self.breaks.push(ExitKind::Break(label));
        self.continues.push(round.map_or(ExitKind::Continue(label), ExitKind::Break));
        self.block(body);
        self.breaks.pop();
        self.continues.pop();
        if round.is_some() {
            self.b.close_scope(&[], &[]);
        }
        if let Some(step) = step {
            self.value(step);
        }
        if let Some(condition) = late_condition {
            let holds = self.condition(condition);
            leave_unless(self, holds);
        }
        self.b.exit(ExitKind::Continue(label), &[]);
        self.b.close_loop(&[]);
    }

    fn switch(&mut self, switch: &Switch) {
        let done = self.b.open_block();
        let is_plain = !self.is_entered(&switch.body);
        let value = is_plain.then(|| self.value(&switch.value));
        if !is_plain {
            self.seek_case(switch, done);
        }
        self.breaks.push(ExitKind::Break(done));
        match value {
            Some(value) => self.plain_switch(switch, value),
            None => self.block(&switch.body),
        }
        self.breaks.pop();
        self.b.close_scope(&[], &[]);
    }

    /// The number of the label of the case that `value` matches, else `otherwise`.
    pub(super) fn matching_label(&mut self, cases: &[Case], value: Value, otherwise: u32) -> Value {
        let (ty, mut label) = (self.b.ty(value), self.b.u32(otherwise));
        for (case, (first, last)) in cases.iter().filter_map(|case| Some((case, case.range?))) {
            let first_value = self.b.bits(ty, first as u64);
            let distance = self.b.sub(value, first_value);
            let matches = self.b.compare_int(Comparison::ULe, distance, (last - first) as i64);
            let number = self.b.u32(case.label);
            label = self.b.select(matches, number, label);
        }
        label
    }

    /// A switch whose cases stand directly in its body. Sections that fall into one another share an arm.
    fn plain_switch(&mut self, switch: &Switch, value: Value) {
        let is_direct = ir_type(switch.value.ty) == Type::I32
            && switch.cases.iter().filter_map(|case| case.range).all(|(first, last)| first == last);
        let selector = if is_direct { value } else { self.matching_label(&switch.cases, value, 0) };
        let cases: FxHashMap<_, _> = switch.cases.iter().map(|case| (case.label, case)).collect();

        let mut chains: Vec<Vec<Section>> = Vec::new();
        for (index, statement) in switch.body.statements.iter().enumerate() {
            let case = if let StmtKind::Label(number) = statement.kind { cases.get(&number) } else { None };
            if case.is_some_and(|case| !case.is_fallen_into || chains.is_empty()) {
                chains.push(Vec::new());
            }
            let Some(chain) = chains.last_mut() else { continue };
            if case.is_some() && chain.last().is_none_or(|section| !section.statements.is_empty()) {
                chain.push(Section::default());
            }
            let Some(section) = chain.last_mut() else { continue };
            section.statements.end = index + 1;
            if let Some(case) = case {
                section.statements.start = index + 1;
                section.is_default |= case.range.is_none();
                section
                    .selectors
                    .extend(case.range.map(|(first, _)| if is_direct { first as u32 } else { case.label }));
            }
        }

        let (mut arms, mut default) = (Vec::new(), None);
        for chain in &chains {
            let arm = self.arm(|this| {
                this.chain(&switch.body, chain, selector);
                Values::new()
            });
            match chain.iter().any(|section| section.is_default) {
                true => default = Some(arm),
                false => arms.push((chain.iter().flat_map(|section| section.selectors.iter().copied()).collect(), arm)),
            }
        }
        let default = default.unwrap_or_else(|| self.arm(|_| Values::new()));
        self.b.switch(selector, arms, default, &[]);
    }

    /// Runs the sections of an arm from the one that `selector` leads to.
    fn chain(&mut self, body: &Block, sections: &[Section], selector: Value) {
        let default = sections.iter().position(|section| section.is_default).unwrap_or(sections.len() - 1);
        // A section before the default runs if it or an earlier one matches; any other, unless a later one does.
        let never = self.b.bool(false);
        let (mut runs, mut matches) = (vec![never; sections.len()], never);
        for at in 0..default {
            matches = self.or_matches(matches, &sections[at], selector);
            runs[at] = matches;
        }
        matches = never;
        for at in (default..sections.len()).rev() {
            runs[at] = self.b.not(matches);
            if at > default {
                matches = self.or_matches(matches, &sections[at], selector);
            }
        }
        for (section, runs) in sections.iter().zip(runs) {
            self.when(runs, |this| this.statements(body, section.statements.clone()));
        }
    }

    fn or_matches(&mut self, earlier: Value, section: &Section, selector: Value) -> Value {
        section.selectors.iter().fold(earlier, |earlier, &case| {
            let matches = self.b.compare_int(Comparison::Eq, selector, case.into());
            self.b.or(earlier, matches)
        })
    }
}
