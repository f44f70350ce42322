//! Labels, and the way that each jump takes to its label.
//!
//! A jump leaves blocks until it is in the one that also holds its label, then enters statements until it is there.
//! This fills in each block's [`Landing`](crate::sema::tree::Landing) with what lowering needs for that.

use std::collections::BTreeMap;
use std::mem;

use rustc_hash::FxHashMap;

use super::Checker;
use crate::ast::Ident;
use crate::diagnostic::Diagnostic;
use crate::sema::tree::{BlockId, Jump, LabelNumber};
use crate::source::Span;
use crate::symbol::Symbol;

/// A statement of a block.
#[derive(Clone, Copy)]
pub struct Position {
    pub block: BlockId,
    pub index: usize,
}

#[derive(Clone, Copy)]
pub struct PlacedLabel {
    pub number: LabelNumber,
    pub position: Position,
    pub span: Span,
}

#[derive(Clone, Copy)]
struct Nesting {
    /// The statement that holds the block.
    parent: Option<Position>,
    depth: usize,
    is_expression: bool,
}

/// The labels and jumps of one function.
#[derive(Default)]
pub struct Labels {
    count: LabelNumber,
    blocks: FxHashMap<BlockId, Nesting>,
    named: FxHashMap<Symbol, PlacedLabel>,
    gotos: Vec<(Ident, Position)>,
    /// The body and the cases of each switch.
    switches: Vec<(BlockId, Vec<PlacedLabel>)>,
    /// For each block, the statements that declare a variable-length array.
    variable_arrays: FxHashMap<BlockId, BTreeMap<usize, Span>>,
}

impl Labels {
    pub fn next_number(&mut self) -> LabelNumber {
        self.count += 1;
        self.count
    }

    pub fn add_block(&mut self, id: BlockId, parent: Option<Position>, is_expression: bool) {
        let depth = parent.map_or(0, |parent| self.blocks[&parent.block].depth + 1);
        self.blocks.insert(id, Nesting { parent, depth, is_expression });
    }

    pub fn add_switch(&mut self, body: BlockId, cases: Vec<PlacedLabel>) {
        self.switches.push((body, cases));
    }

    /// The statements of the innermost common block that hold `a` and `b`.
    fn meet(&self, mut a: Position, mut b: Position) -> (Position, Position) {
        while a.block != b.block {
            let deeper = if self.blocks[&a.block].depth > self.blocks[&b.block].depth { &mut a } else { &mut b };
            *deeper = self.blocks[&deeper.block].parent.expect("a function's blocks lie in its body");
        }
        (a, b)
    }
}

impl Checker<'_> {
    pub(super) fn define_label(&mut self, name: Ident, number: LabelNumber) {
        let Some(position) = self.body.flow.position() else { return };
        if let Some(previous) =
            self.body.labels.named.insert(name.symbol, PlacedLabel { number, position, span: name.span })
        {
            self.redefinition(name, ", a label", previous.span);
        }
    }

    pub(super) fn add_goto(&mut self, name: Ident) {
        self.body.labels.gotos.extend(self.body.flow.position().map(|position| (name, position)));
    }

    /// Records that the next statement declares a variable-length array.
    pub(super) fn note_variable_array(&mut self, span: Span) {
        if let Some(Position { block, index }) = self.body.flow.position() {
            self.body.labels.variable_arrays.entry(block).or_default().insert(index, span);
        }
    }

    /// Refuses a jump from `start` that would skip the making of a variable-length array and land in its scope.
    fn check_skips(&mut self, labels: &Labels, start: Position, label: PlacedLabel, jump: Span) {
        let mut way = Some(label.position).filter(|_| !labels.variable_arrays.is_empty());
        while let Some(Position { block, index }) = way {
            let first = if block == start.block { start.index.min(index) } else { 0 };
            if let Some((_, &array)) = labels.variable_arrays.get(&block).and_then(|all| all.range(first..index).next())
            {
                let error = Diagnostic::error(jump, "cannot jump into the scope of a variable-length array");
                return self.report(error.note_at(array, "it is declared here"));
            }
            way = labels.blocks[&block].parent.filter(|_| block != start.block);
        }
    }

    pub(super) fn resolve_jumps(&mut self) {
        let labels = mem::take(&mut self.body.labels);
        for &(name, position) in &labels.gotos {
            let Some(&label) = labels.named.get(&name.symbol) else {
                let text = self.name(name.symbol);
                let known = labels.named.keys().filter(|_| !self.has_stopped).map(|&symbol| self.session.name(symbol));
                self.report(
                    Diagnostic::error(name.span, format!("use of undeclared label '{text}'")).suggest(&text, known),
                );
                continue;
            };
            let (from, to) = labels.meet(position, label.position);
            let jump = Jump { label: label.number, within: to.block, is_backward: to.index <= from.index };
            self.program.landings[position.block].gotos.insert(position.index, jump);
            self.program.landings[to.block].repeats |= jump.is_backward;
            self.program.landings[to.block].skips |= !jump.is_backward;
            self.add_way(&labels, to.block, label, name.span);
            self.check_skips(&labels, from, label, name.span);
        }
        for (body, cases) in &labels.switches {
            for &case in cases {
                self.check_skips(&labels, Position { block: *body, index: 0 }, case, case.span);
            }
            // A plain switch goes straight to its cases. Any other reaches them as `goto` does.
            if !self.program.landings[*body].entries.is_empty() || cases.iter().any(|case| case.position.block != *body)
            {
                cases.iter().for_each(|&case| self.add_way(&labels, *body, case, case.span));
            }
        }
    }

    /// Marks the statements that lead from the block `start` down to `label`.
    fn add_way(&mut self, labels: &Labels, start: BlockId, label: PlacedLabel, jump: Span) {
        let mut position = label.position;
        loop {
            let last = self.program.landings[position.block].entries.entry(position.index).or_default();
            *last = label.number.max(*last);
            match labels.blocks[&position.block] {
                _ if position.block == start => return,
                Nesting { parent: Some(parent), is_expression: false, .. } => position = parent,
                _ => return self.error(jump, "cannot jump into a statement expression"),
            }
        }
    }
}
