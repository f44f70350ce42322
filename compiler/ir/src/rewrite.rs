//! Copies a function through a builder, letting a pass replace instructions on the way.

use crate::{BlockId, Builder, Effect, ExitKind, Function, Inst, Op, Type, Value, Values};
use smallvec::SmallVec;

/// The types that stand for one type of the source.
pub type Parts = SmallVec<[Type; 8]>;

/// What a pass does with each instruction of the source. Constructs and exits are copied for it.
pub trait Rewrite {
    /// Writes what replaces an instruction that is no construct, and defines its results.
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst);

    /// May write what replaces a switch, and give its results, which have `types`.
    fn switch(&mut self, _to: &mut Rewriter<'_>, _inst: &Inst, _types: &[Type]) -> Option<Values> {
        None
    }

    /// May write what replaces an `if`, and give its results.
    fn conditional(&mut self, _to: &mut Rewriter<'_>, _inst: &Inst) -> Option<Values> {
        None
    }

    /// Writes whatever the pass has held back: a construct or an exit comes next.
    fn catch_up(&mut self, _b: &mut Builder<'_>) {}

    /// May write something in front of a construct.
    fn before(&mut self, _to: &mut Rewriter<'_>, _construct: &Inst) {}

    /// The types of the values that stand for a value of the source.
    fn parts(&self, ty: Type) -> Parts {
        Parts::from_slice(&[ty])
    }

    /// The values that stand for a constant of the source.
    fn constant(&mut self, b: &mut Builder<'_>, constant: crate::Constant) -> Values {
        Values::from_slice(&[b.constant(constant)])
    }

    /// The present values of the pass's own variables that change within the construct whose first block this is.
    /// They become further results of it, and further parameters of a loop.
    fn carried(&mut self, _b: &mut Builder<'_>, _construct: BlockId) -> Values {
        Values::new()
    }

    /// Gives those variables new values.
    fn resume(&mut self, _construct: BlockId, _values: &[Value]) {}

    /// May change what a loop starts from, and says whether it did. What was known of its parameters is then dropped.
    fn reshapes(&mut self, _b: &mut Builder<'_>, _repeat: &Inst, _initial: &mut [Value]) -> bool {
        false
    }

    /// May change the results of such a loop.
    fn after_reshaped(&mut self, _b: &mut Builder<'_>, _results: &mut [Value]) {}
}

impl<F: FnMut(&mut Rewriter<'_>, &Inst)> Rewrite for F {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        self(to, inst);
    }
}

fn unchanged(to: &mut Rewriter<'_>, inst: &Inst) {
    to.copy(inst);
}

/// A copy in progress. Each value of the source is stood for by one or more new ones.
pub struct Rewriter<'a> {
    /// The function being copied.
    pub source: &'a Function,
    /// The copy.
    pub b: Builder<'a>,
    values: Vec<Values>,
    labels: Vec<BlockId>,
}

impl<'a> Rewriter<'a> {
    /// Starts to copy `source` into `b`, which has the same parameters and no locals: it gets the source's.
    pub fn new(source: &'a Function, mut b: Builder<'a>) -> Self {
        b.function_mut().locals = source.locals.clone();
        let mut values = vec![Values::new(); source.value_count()];
        for (&old, new) in source.params().iter().zip(b.params()) {
            values[old.index()].push(new);
        }
        Self { source, b, values, labels: vec![Function::BODY; source.block_count()] }
    }

    /// Copies the whole function. Instructions that the pass leaves unused remain.
    pub fn run(mut self, pass: &mut dyn Rewrite) -> Function {
        self.define_constants(pass);
        self.block(pass, Function::BODY);
        self.b.finish()
    }

    /// Lets a pass lay the function out itself, from such instructions of the source as it pleases.
    pub fn run_with(mut self, body: impl FnOnce(&mut Self)) -> Function {
        self.define_constants(&mut unchanged);
        body(&mut self);
        self.b.finish()
    }

    fn define_constants(&mut self, pass: &mut dyn Rewrite) {
        for index in 0..self.source.value_count() {
            if let Some(constant) = self.source.constant(Value(index as u32)) {
                self.values[index] = pass.constant(&mut self.b, constant);
            }
        }
    }

    /// Writes any instruction of the source through a pass.
    pub fn write(&mut self, pass: &mut dyn Rewrite, inst: &Inst) {
        self.b.set_span(inst.span);
        if inst.op.is_construct() { self.construct(pass, inst) } else { pass.instruction(self, inst) }
    }

    /// Copies any instruction, with all that it holds.
    pub fn copy_whole(&mut self, inst: &Inst) {
        self.write(&mut unchanged, inst);
    }

    /// The values that stand for one of the source.
    pub fn parts(&self, old: Value) -> &[Value] {
        &self.values[old.index()]
    }

    /// The one value that stands for one of the source.
    pub fn value(&self, old: Value) -> Value {
        self.values[old.index()][0]
    }

    /// All that stands for several values of the source, in order.
    pub fn values(&self, old: &[Value]) -> Values {
        old.iter().flat_map(|&value| self.parts(value)).copied().collect()
    }

    /// Says what stands for a value of the source.
    pub fn define(&mut self, old: Value, parts: &[Value]) {
        self.values[old.index()] = parts.into();
    }

    /// Copies an instruction whose operands and results are each stood for by one value.
    pub fn copy(&mut self, inst: &Inst) {
        self.copy_with(inst, &self.values(&inst.args));
    }

    /// As [`copy`](Self::copy), with these operands.
    pub fn copy_with(&mut self, inst: &Inst, args: &[Value]) {
        let types = self.source.types_of(&inst.results);
        let results = self.b.emit_many(inst.op, args, &types);
        for (&old, new) in inst.results.iter().zip(results) {
            self.define(old, &[new]);
            self.b.inherit_bounds(inst.op, new, self.source.bounds(old));
        }
    }

    /// Copies a block's instructions, and takes its exit or gives what it yields.
    pub(crate) fn block(&mut self, pass: &mut dyn Rewrite, block: BlockId) -> Values {
        let source = self.source;
        for inst in source.insts(block) {
            if self.b.is_dead() {
                break;
            }
            self.write(pass, inst);
        }
        pass.catch_up(&mut self.b);
        let exit = &source[block].exit;
        let mut values = self.values(&exit.args);
        if let ExitKind::Break(label) | ExitKind::Continue(label) = exit.kind {
            values.extend(pass.carried(&mut self.b, label));
        }
        self.take_exit(block, &values);
        values
    }

    /// Leaves as a block of the source does, unless it yields.
    pub(crate) fn take_exit(&mut self, block: BlockId, values: &[Value]) {
        let kind = self.source[block].exit.kind;
        if kind != ExitKind::Yield {
            self.b.exit(kind.relabelled(|label| self.labels[label.index()]), values);
        }
    }

    /// Copies one block of a construct, which the pass's variables enter with `entering`.
    fn nested(&mut self, pass: &mut dyn Rewrite, inst: &Inst, block: BlockId, entering: &[Value]) -> Values {
        pass.resume(inst.blocks[0], entering);
        let mut values = self.block(pass, block);
        values.extend(pass.carried(&mut self.b, inst.blocks[0]));
        self.b.set_span(inst.span);
        values
    }

    fn arm(&mut self, pass: &mut dyn Rewrite, inst: &Inst, block: BlockId, entering: &[Value]) -> BlockId {
        self.b.open_block();
        let values = self.nested(pass, inst, block, entering);
        self.b.close_block(&values)
    }

    fn construct(&mut self, pass: &mut dyn Rewrite, inst: &Inst) {
        let source = self.source;
        pass.before(self, inst);
        pass.catch_up(&mut self.b);
        let (mut args, body) = (self.values(&inst.args), inst.blocks[0]);
        let entering = pass.carried(&mut self.b, body);
        let mut types: Parts = inst.results.iter().flat_map(|&result| pass.parts(source.ty(result))).collect();
        types.extend(entering.iter().map(|&value| self.b.ty(value)));
        let results = match (inst.op, args.first().and_then(|&arg| self.b.function().constant_bits(arg))) {
            (Op::If | Op::Switch, Some(known)) => self.nested(pass, inst, source.arm_taken(inst, known), &entering),
            (Op::Switch, None) if let Some(results) = pass.switch(self, inst, &types) => results,
            (Op::If, None) if let Some(results) = pass.conditional(self, inst) => results,
            (Op::If | Op::Switch, None) => {
                let arms: Vec<_> = inst.blocks.iter().map(|&arm| self.arm(pass, inst, arm, &entering)).collect();
                self.b.branch_like(source, inst, args[0], &arms, &types)
            }
            (Op::Scope, _) => {
                self.labels[body.index()] = self.b.open_block();
                let values = self.nested(pass, inst, body, &entering);
                self.b.close_scope(&values, &types)
            }
            _ => {
                let is_reshaped = pass.reshapes(&mut self.b, inst, &mut args);
                args.extend(entering);
                let (label, params) = self.b.open_loop(&args, source.may_write(body));
                self.labels[body.index()] = label;
                let entering = self.define_all(pass, &source[body].params, &params);
                for &old in &source[body].params {
                    for new in self.values(&[old]) {
                        if !is_reshaped && self.b.ty(new).scalar == source.ty(old).scalar {
                            self.b.assume(new, source.bounds(old));
                        }
                    }
                }
                let values = self.nested(pass, inst, body, entering);
                self.b.exit(ExitKind::Yield, &values);
                let mut results = self.b.close_loop(&types);
                if is_reshaped {
                    pass.after_reshaped(&mut self.b, &mut results);
                }
                results
            }
        };
        if !self.b.is_dead() {
            let leaving = self.define_all(pass, &inst.results, &results);
            pass.resume(body, leaving);
        }
    }

    /// Shares `new` out among `old`, and gives what is left over.
    fn define_all<'v>(&mut self, pass: &dyn Rewrite, old: &[Value], mut new: &'v [Value]) -> &'v [Value] {
        for &value in old {
            let (parts, rest) = new.split_at(pass.parts(self.source.ty(value)).len());
            self.define(value, parts);
            new = rest;
        }
        new
    }
}

impl ExitKind {
    /// The same exit, to the label that `new` gives for its own.
    pub fn relabelled(self, new: impl FnOnce(BlockId) -> BlockId) -> Self {
        match self {
            Self::Break(label) => Self::Break(new(label)),
            Self::Continue(label) => Self::Continue(new(label)),
            other => other,
        }
    }
}

impl Function {
    /// The block that an `if` or a `switch` runs for a condition or a selector.
    pub fn arm_taken(&self, inst: &Inst, selector: u64) -> BlockId {
        let last = inst.blocks[inst.blocks.len() - 1];
        match inst.op {
            Op::If if selector != 0 => inst.blocks[0],
            _ => inst.blocks.iter().copied().find(|&arm| self[arm].cases.contains(&(selector as u32))).unwrap_or(last),
        }
    }

    /// Visits each way that a value enters a loop's parameter or a construct's result, as receiver and value.
    pub fn for_each_flow(&self, visit: &mut dyn FnMut(Value, Value)) {
        let mut owners: Vec<Option<&Inst>> = vec![None; self.block_count()];
        self.walk_blocks(Self::BODY, &mut |block| {
            let mut flow = |receivers: &[Value], values: &[Value]| {
                receivers.iter().zip(values).for_each(|(&receiver, &value)| visit(receiver, value));
            };
            for inst in self.insts(block) {
                inst.blocks.iter().for_each(|nested| owners[nested.index()] = Some(inst));
                if inst.op == Op::Loop {
                    flow(&self[inst.blocks[0]].params, &inst.args);
                }
            }
            let exit = &self[block].exit;
            let results = |block: BlockId| owners[block.index()].map_or(&[][..], |inst| &inst.results);
            match exit.kind {
                ExitKind::Yield => flow(results(block), &exit.args),
                ExitKind::Break(label) => flow(results(label), &exit.args),
                ExitKind::Continue(label) => flow(&self[label].params, &exit.args),
                ExitKind::Return | ExitKind::Unreachable => {}
            }
        });
    }

    /// The bytes that a load, a store or another access touches at each of its regions.
    pub fn access_bytes(&self, inst: &Inst) -> u32 {
        match inst.op {
            Op::Load => self.ty(inst.results[0]).bytes(),
            Op::Store => self.ty(inst.args[2]).bytes(),
            Op::Copy(bytes) | Op::Zero(bytes) => bytes,
            _ => 4,
        }
    }

    /// The bytes of an access that must lie in its region. An atomic's word may reach into a variable's padding.
    pub fn bytes_in_range(&self, inst: &Inst) -> u32 {
        if matches!(inst.op, Op::Atomic(_)) { 1 } else { self.access_bytes(inst) }
    }

    /// Whether anything in or under a block may write memory.
    pub fn may_write(&self, block: BlockId) -> bool {
        self.find(block, &mut |inst| inst.op.effect() == Effect::Writes).is_some()
    }
}
