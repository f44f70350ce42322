//! `goto`, and cases that lie deep in a switch, in an IR that has only structured control.
//!
//! One variable holds the number of the label that is sought, or 0. A block that a jump lands in is cut into segments,
//! each starting at a statement that leads to a label, and a segment runs unless the label sought lies beyond it.
//! Labels are numbered in the order of the text, so that is one comparison. An `if` or a loop on the way to a label
//! skips its test, and the label clears the variable. A jump forward leaves its segment; a jump back starts a new
//! round of a loop around the block. So nothing is copied, and only the blocks involved pay.

use rsc_ir::{self as ir, Comparison, ExitKind, Type, Value, Values};

use super::Lowering;
use crate::sema::tree::{Block, BlockId, Expr, LabelNumber, Switch};

/// A block that jumps land in, while one of its segments is being lowered.
pub struct OpenLanding {
    block: BlockId,
    /// The loop around the block.
    back: Option<ir::BlockId>,
    /// The scope around the segment.
    forward: ir::BlockId,
}

impl Lowering<'_, '_> {
    fn sought_pointer(&mut self) -> Value {
        let local =
            *self.sought.get_or_insert_with(|| self.b.add_local(ir::Local { bytes: 4, ..ir::Local::default() }));
        self.b.local_pointer(local)
    }

    /// Whether no label is sought, or one up to `last`.
    fn seeks_at_most(&mut self, last: LabelNumber) -> Value {
        let pointer = self.sought_pointer();
        let sought = self.b.load(pointer, Type::I32);
        self.b.compare_int(Comparison::ULe, sought, last.into())
    }

    fn seek(&mut self, label: Value) {
        let pointer = self.sought_pointer();
        self.b.store(pointer, label);
    }

    /// Whether any jump lands in the block.
    pub(super) fn is_entered(&self, block: &Block) -> bool {
        !self.program.landings[block.id].entries.is_empty()
    }

    pub(super) fn block(&mut self, block: &Block) {
        let landing = &self.program.landings[block.id];
        if landing.entries.is_empty() {
            return self.statements(block, 0..block.statements.len());
        }
        let back = landing.repeats.then(|| self.b.open_loop(&[], true).0);
        let first = (!landing.entries.contains_key(&0)).then_some((&0, &0));
        let mut segments = first.into_iter().chain(&landing.entries).peekable();
        while let Some((&start, &last_label)) = segments.next() {
            let end = segments.peek().map_or(block.statements.len(), |&(&next, _)| next);
            let runs = self.seeks_at_most(last_label);
            self.when(runs, |this| {
                let forward = this.b.open_block();
                this.landings.push(OpenLanding { block: block.id, back, forward });
                this.statements(block, start..end);
                this.landings.pop();
                this.b.close_scope(&[], &[]);
            });
        }
        if let Some(back) = back {
            self.b.exit(ExitKind::Break(back), &[]);
            self.b.close_loop(&[]);
        }
    }

    /// Lowers the label that is statement `index` of `block`.
    pub(super) fn arrive(&mut self, block: &Block, index: usize) {
        if self.program.landings[block.id].entries.contains_key(&index) {
            let none = self.b.u32(0);
            self.seek(none);
        }
    }

    /// Lowers the `goto` that is statement `index` of `block`.
    pub(super) fn goto(&mut self, block: &Block, index: usize) {
        let jump = self.program.landings[block.id].gotos[&index];
        let label = self.b.u32(jump.label);
        self.seek(label);
        let landing =
            self.landings.iter().rfind(|landing| landing.block == jump.within).expect("a jump lands in an open block");
        let exit =
            landing.back.filter(|_| jump.is_backward).map_or(ExitKind::Break(landing.forward), ExitKind::Continue);
        self.b.exit(exit, &[]);
    }

    /// Whether to enter `block`: by `condition`, unless a label is sought, and then by whether it lies there.
    pub(super) fn test_or_seek(&mut self, condition: &Expr, block: &Block) -> Value {
        let last = self.program.landings[block.id].entries.values().next_back().copied().unwrap_or(0);
        let is_running = self.seeks_at_most(0);
        let test = |this: &mut Self| Values::from_slice(&[this.condition(condition)]);
        self.choose(is_running, &[Type::BOOL], test, |this| Values::from_slice(&[this.seeks_at_most(last)]))[0]
    }

    /// Starts a switch as a jump to one of its cases, or out of the scope `done`.
    pub(super) fn seek_case(&mut self, switch: &Switch, done: ir::BlockId) {
        let is_running = self.seeks_at_most(0);
        self.when(is_running, |this| {
            let default = switch.cases.iter().find(|case| case.range.is_none()).map_or(0, |case| case.label);
            let value = this.value(&switch.value);
            let label = this.matching_label(&switch.cases, value, default);
            this.seek(label);
            let is_unmatched = this.b.compare_int(Comparison::Eq, label, 0);
            this.b.when(is_unmatched, |b| b.exit(ExitKind::Break(done), &[]));
        });
    }
}
