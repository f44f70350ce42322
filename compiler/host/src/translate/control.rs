//! Structured control flow, as blocks and branches.

use super::Translator;
use super::values::parts;
use cranelift_codegen::ir::{self, BlockArg, InstBuilder};
use cranelift_frontend::Switch;
use rsc_ir::{BinaryOp, BlockId, Comparison, Effect, ExitKind, Fault, Function, Inst, Op, Type, UnaryOp, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// How far a condition is taken apart.
const MAX_CONDITION_DEPTH: u32 = 4;

/// Where exits lead.
#[derive(Default)]
pub(super) struct Targets<'a> {
    /// By the body of a loop or a scope. A return is a break from the function's.
    breaks: FxHashMap<BlockId, ir::Block>,
    continues: FxHashMap<BlockId, ir::Block>,
    /// See [`Translator::instructions`].
    put_off: Vec<&'a Inst>,
}

impl Targets<'_> {
    pub fn end_of(&self, label: BlockId) -> ir::Block {
        self.breaks[&label]
    }
}

impl<'a> Translator<'a> {
    /// Translates the function's body, and gives the block that takes its results.
    pub(super) fn body(&mut self) -> ir::Block {
        let end = self.block_taking(self.function.results.iter().copied());
        self.targets.breaks.insert(Function::BODY, end);
        self.clear_locals();
        self.block(Function::BODY, end);
        end
    }

    pub(super) fn construct_blocks(&mut self, inst: &'a Inst) {
        let function = self.function;
        let after = self.block_taking(inst.results.iter().map(|&result| function.ty(result)));
        let starts: Vec<_> = inst.blocks.iter().map(|&block| self.start_of(block)).collect();
        match inst.op {
            Op::If => self.branch_into(inst, [starts[0], starts[1]]),
            Op::Switch => {
                let mut switch = Switch::new();
                let mut seen = FxHashSet::default();
                for (&block, &start) in inst.blocks.iter().zip(&starts) {
                    let cases = function[block].cases.iter().filter(|&&case| seen.insert(case));
                    cases.for_each(|&case| switch.set_entry(case.into(), start));
                }
                let selector = self.scalar(inst.args[0]);
                switch.emit(&mut self.builder, selector, starts[starts.len() - 1]);
            }
            _ => {
                self.targets.breaks.insert(inst.blocks[0], after);
                self.targets.continues.insert(inst.blocks[0], starts[0]);
                let initial = self.flatten(&inst.args);
                self.jump(starts[0], &initial);
                if inst.op == Op::Loop {
                    self.enter_loop(inst.blocks[0]);
                }
            }
        }
        self.loop_depth += u32::from(inst.op == Op::Loop);
        for (&block, start) in inst.blocks.iter().zip(starts) {
            self.enter(start, &function[block].params);
            self.block(block, after);
        }
        self.loop_depth -= u32::from(inst.op == Op::Loop);
        self.enter(after, &inst.results);
    }

    fn branch_into(&mut self, branch: &Inst, starts: [ir::Block; 2]) {
        let leaves = matches!(self.function[branch.blocks[0]].exit.kind, ExitKind::Break(_) | ExitKind::Return);
        self.branch_on(branch.args[0], starts, !leaves, MAX_CONDITION_DEPTH);
    }

    /// Branches on a condition that nearly always holds.
    pub(super) fn expect(&mut self, condition: Value, holds: ir::Block, fails: ir::Block) {
        self.branch_on(condition, [holds, fails], true, MAX_CONDITION_DEPTH);
    }

    /// Branches on each comparison of a condition in turn, as the source did. Cranelift lays out a branch's second
    /// target next, so the condition is turned round if it is `expected` to hold.
    fn branch_on(&mut self, condition: Value, [then, otherwise]: [ir::Block; 2], expected: bool, depth: u32) {
        let function = self.function;
        if let Some(parts) = self.targets.put_off.pop_if(|parts| parts.results[0] == condition) {
            let starts = [(); 2].map(|()| self.builder.create_block());
            self.branch_into(parts, starts);
            for (&arm, start) in parts.blocks.iter().zip(starts) {
                self.builder.switch_to_block(start);
                let (mark, yielded) = (self.known.mark(), function[arm].exit.args[0]);
                self.instructions(arm, Some(yielded));
                match function.constant_bits(yielded) {
                    Some(holds) => self.jump(if holds != 0 { then } else { otherwise }, &[]),
                    None => self.branch_on(yielded, [then, otherwise], expected, depth),
                }
                self.known.forget_since(mark);
            }
            return;
        }
        // One that was settled before the loop takes a single test.
        match function.op_of(condition).filter(|_| depth > 0 && self.depths[condition.index()] == self.loop_depth) {
            Some((Op::Unary(UnaryOp::Not), &[a])) => self.branch_on(a, [otherwise, then], !expected, depth - 1),
            Some((Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[a, b])) => {
                let (rest, both) = (self.builder.create_block(), op == BinaryOp::And);
                self.branch_on(a, if both { [rest, otherwise] } else { [then, rest] }, both, depth - 1);
                self.builder.switch_to_block(rest);
                self.branch_on(b, [then, otherwise], expected, depth - 1);
            }
            Some((Op::Compare(comparison), &[a, b])) if expected => {
                let operands = [a, b].map(|operand| self.scalar(operand));
                let fails = self.compare(comparison, true, function.ty(a).scalar, operands);
                self.branch(fails, otherwise, &[], then, &[]);
            }
            _ => {
                let holds = self.scalar(condition);
                self.branch(holds, then, &[], otherwise, &[]);
            }
        }
    }

    fn start_of(&mut self, block: BlockId) -> ir::Block {
        let function = self.function;
        self.block_taking(function[block].params.iter().map(|&param| function.ty(param)))
    }

    /// Goes on in `block`, whose parameters are `values`.
    pub(super) fn enter(&mut self, block: ir::Block, values: &[Value]) {
        self.builder.switch_to_block(block);
        let params = self.builder.block_params(block).to_vec();
        self.bind(values, &params);
    }

    /// An `if` that only gives the condition of the next branch, as for `a && b`, is put off, so that its arms can
    /// go straight where that would. `last_condition` is that of a branch that follows the block.
    fn instructions(&mut self, block: BlockId, last_condition: Option<Value>) {
        let function = self.function;
        let mut insts = function.insts(block).enumerate().peekable();
        while let Some((index, inst)) = insts.next() {
            let condition = insts.peek().map_or(last_condition, |(_, next)| (next.op == Op::If).then(|| next.args[0]));
            let yields = |&arm: &BlockId| function[arm].exit.kind == ExitKind::Yield;
            self.clear_locals_before(inst);
            if inst.op == Op::If
                && condition.is_some_and(|it| inst.results[..] == [it] && self.uses[it.index()] == 1)
                && inst.blocks.iter().all(yields)
            {
                self.targets.put_off.push(inst);
            } else if !is_implied(function, inst, function.insts(block).skip(index + 1)) {
                self.instruction(inst);
            }
        }
    }

    fn block(&mut self, block: BlockId, after: ir::Block) {
        let function = self.function;
        let mark = self.known.mark();
        self.instructions(block, None);
        self.known.forget_since(mark);
        let exit = &function[block].exit;
        let target = match exit.kind {
            ExitKind::Yield => after,
            ExitKind::Break(label) => self.targets.breaks[&label],
            ExitKind::Continue(label) => self.targets.continues[&label],
            ExitKind::Return => self.targets.breaks[&Function::BODY],
            ExitKind::Unreachable => {
                // No branch leads here, so Cranelift drops the block.
                self.ins().trap(ir::TrapCode::unwrap_user(1));
                return;
            }
        };
        let arguments = self.flatten(&exit.args);
        self.jump(target, &arguments);
    }

    pub(super) fn block_taking(&mut self, types: impl IntoIterator<Item = Type>) -> ir::Block {
        let block = self.builder.create_block();
        for part in types.into_iter().flat_map(parts) {
            self.builder.append_block_param(block, part);
        }
        block
    }

    pub(super) fn append_param_like(&mut self, block: ir::Block, value: ir::Value) -> ir::Value {
        self.builder.append_block_param(block, self.type_of(value))
    }

    pub(super) fn cold_block(&mut self) -> ir::Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    /// Marks the blocks that `work` makes as cold. Otherwise the usual path would have to jump over them.
    pub(super) fn coldly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, first) = (self.known.mark(), self.builder.func.dfg.num_blocks() as u32);
        let result = work(self);
        self.known.forget_since(mark);
        let blocks = first..self.builder.func.dfg.num_blocks() as u32;
        blocks.for_each(|block| self.builder.set_cold_block(ir::Block::from_u32(block)));
        result
    }

    pub(super) fn jump(&mut self, to: ir::Block, arguments: &[ir::Value]) {
        self.ins().jump(to, &block_args(arguments));
    }

    pub(super) fn branch(
        &mut self,
        condition: ir::Value,
        then: ir::Block,
        then_arguments: &[ir::Value],
        otherwise: ir::Block,
        other_arguments: &[ir::Value],
    ) {
        self.ins().brif(condition, then, &block_args(then_arguments), otherwise, &block_args(other_arguments));
    }
}

/// Whether an instruction checks that a region is not null, and what follows fails alike by loading from it.
fn is_implied<'f>(function: &Function, check: &Inst, mut following: impl Iterator<Item = &'f Inst>) -> bool {
    check.op == Op::Check(Fault::Null)
        && matches!(function.op_of(check.args[0]), Some((Op::Compare(Comparison::Ne), &[region, null]))
            if function.constant_bits(null) == Some(0)
                && following
                    .find(|inst| inst.op.effect() != Effect::Pure || inst.op.is_construct())
                    .is_some_and(|next| next.op == Op::Load && next.args[0] == region && next.span == check.span))
}

fn block_args(values: &[ir::Value]) -> Vec<BlockArg> {
    values.iter().copied().map(BlockArg::Value).collect()
}
