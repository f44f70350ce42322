//! Blocks, exits and constructs, and the simplifications that need only a construct's finished blocks.

use super::{Builder, KnownRegion};
use crate::{BlockId, Bounds, Def, Effect, Exit, ExitKind, FloatOp, GpuOp, Op, Type, UnaryOp, Value, Values};

/// The most work in the two arms of an `if` that is cheaper to do than to branch round.
const SELECT_BUDGET: usize = 10;

#[derive(Default)]
pub(super) struct BlockState {
    /// Its position among the open blocks, while it is open.
    depth: Option<usize>,
    /// The block that took over its instructions.
    spliced_into: Option<BlockId>,
    /// Whether nothing more can run in it.
    dead: bool,
    /// The values of each `Yield` from it and each `Break` that names it.
    departures: Vec<Values>,
    broken_to: bool,
    /// For a loop's body, the initial values.
    initial: Values,
}

impl Builder<'_> {
    /// The innermost open block.
    pub fn current(&self) -> BlockId {
        self.open[self.open.len() - 1]
    }

    /// How many blocks are open.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Whether a loop's body is open.
    pub fn in_loop(&self) -> bool {
        !self.open_loops.is_empty()
    }

    /// Whether a value is in sight, and was defined outside an open block.
    pub fn is_invariant(&self, value: Value, block: BlockId) -> bool {
        self.depth_of(value).zip(self.depth_of_block(block)).is_some_and(|(defined, depth)| defined < depth)
    }

    /// Whether control cannot reach this point.
    pub fn is_dead(&self) -> bool {
        self.blocks[self.current().index()].dead
    }

    /// Opens an arm of an `if` or a `switch`, or the body of a scope, whose label is the result.
    pub fn open_block(&mut self) -> BlockId {
        self.open_with(&[])
    }

    /// Opens the body of a loop; gives its label and parameters. `writes` is whether anything in it may write memory.
    pub fn open_loop(&mut self, initial: &[Value], writes: bool) -> (BlockId, Values) {
        let types = self.function.types_of(initial);
        self.open_loops.push(self.open.len());
        let body = self.open_with(&types);
        self.blocks[body.index()].initial = initial.into();
        if writes {
            self.writes.anywhere();
        }
        (body, self.function[body].params.clone())
    }

    /// Ends the current block; it stays open, but dead.
    pub fn exit(&mut self, kind: ExitKind, args: &[Value]) {
        let block = self.current();
        if std::mem::replace(&mut self.blocks[block.index()].dead, true) {
            return;
        }
        let kind = if kind == ExitKind::Break(block) { ExitKind::Yield } else { kind };
        match kind {
            ExitKind::Yield => self.blocks[block.index()].departures.push(args.into()),
            ExitKind::Break(label) => {
                self.blocks[label.index()].departures.push(args.into());
                self.blocks[label.index()].broken_to = true;
            }
            ExitKind::Continue(_) | ExitKind::Return | ExitKind::Unreachable => {}
        }
        self.function.blocks[block.index()].exit = Exit { kind, args: args.into() };
    }

    /// Closes the current block. If control reaches its end, it yields `values`.
    pub fn close_block(&mut self, values: &[Value]) -> BlockId {
        self.exit(ExitKind::Yield, values);
        let block = self.current();
        self.open.pop();
        self.blocks[block.index()].depth = None;
        block
    }

    /// Adds an `if` over two closed blocks, which yield values of `types`.
    pub fn if_else(&mut self, condition: Value, then: BlockId, otherwise: BlockId, types: &[Type]) -> Values {
        if self.is_dead() {
            return self.zeros(types);
        }
        if let Some((Op::Unary(UnaryOp::Not), &[opposite])) = self.function.op_of(condition) {
            return self.if_else(opposite, otherwise, then, types);
        }
        let yields = [then, otherwise].map(|arm| self.function[arm].exit.kind == ExitKind::Yield);
        if yields[0] != yields[1] {
            // With one arm leaving, the other is simply what comes next.
            let staying = if yields[0] { then } else { otherwise };
            self.open_block();
            let empty = self.close_block(&[]);
            let arms = if yields[0] { [empty, otherwise] } else { [then, empty] };
            self.append(self.current(), Op::If, &[condition], std::iter::empty(), &arms);
            return self.splice(staying);
        }
        if yields[0]
            && let Some(results) = self.store_after_branch(condition, [then, otherwise], types)
        {
            return results;
        }
        if yields[0]
            && let Some(results) = self.store_or_stray(condition, then, otherwise)
        {
            return results;
        }
        let budget =
            SELECT_BUDGET * if self.assumptions.is_none_or(|known| known.speculated.is_empty()) { 1 } else { 4 };
        if yields[0] && self.cost_to_speculate(then).saturating_add(self.cost_to_speculate(otherwise)) <= budget {
            let (if_true, if_false) = (self.splice(then), self.splice(otherwise));
            return if_true.into_iter().zip(if_false).map(|(a, b)| self.select(condition, a, b)).collect();
        }
        self.add_construct(Op::If, &[condition], &[then, otherwise], types)
    }

    /// Adds a short `if` whose only effect is a store to one of [`Assumptions::dropped`](super::Assumptions::dropped),
    /// with no branch.
    fn store_or_stray(&mut self, condition: Value, then: BlockId, otherwise: BlockId) -> Option<Values> {
        let (function, known) = (&self.function, self.assumptions.filter(|known| !known.dropped.is_empty())?);
        let all =
            [then, otherwise].into_iter().flat_map(|arm| function.insts(arm).enumerate().map(move |it| (arm, it)));
        let has_effect = |inst: &crate::Inst| inst.op.effect() != Effect::Pure || inst.op.is_construct();
        let effects: Vec<_> = all.filter(|it| has_effect(it.1.1)).take(2).collect();
        let [(arm, (position, store @ crate::Inst { op: Op::Store, .. }))] = effects[..] else { return None };
        let size = function[then].insts.len() + function[otherwise].insts.len();
        if !matches!(function.region_of(store.args[0]), KnownRegion::Bound(space) if known.dropped.contains(&space))
            || size > 4 * SELECT_BUDGET
        {
            return None;
        }
        let args = store.args.clone();
        self.function.blocks[arm.index()].insts.remove(position);
        let (if_true, if_false, stray) =
            (self.splice(then), self.splice(otherwise), self.i32(super::Assumptions::STRAY));
        let [first, second] = if arm == then { [args[1], stray] } else { [stray, args[1]] };
        let offset = self.select(condition, first, second);
        self.emit_many(Op::Store, &[args[0], offset, args[2]], &[]);
        Some(if_true.into_iter().zip(if_false).map(|(a, b)| self.select(condition, a, b)).collect())
    }

    /// Adds a further value to what a closed arm yields.
    pub(super) fn also_yield(&mut self, arm: BlockId, value: Value) {
        self.function.blocks[arm.index()].exit.args.push(value);
        self.blocks[arm.index()].departures.iter_mut().for_each(|values| values.push(value));
    }

    /// Adds an `if` with no else and no results.
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.choose(
            condition,
            &[],
            |b| {
                then(b);
                Values::new()
            },
            |_| Values::new(),
        );
    }

    /// Adds an `if` whose arms the closures write; each gives values of `types`.
    pub fn choose(
        &mut self,
        condition: Value,
        types: &[Type],
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        Self::choose_for(self, |b| b, condition, types, then, otherwise)
    }

    /// As [`Self::choose`], for closures that need the whole `owner` of the builder.
    pub fn choose_for<T>(
        owner: &mut T,
        builder: fn(&mut T) -> &mut Self,
        condition: Value,
        types: &[Type],
        then: impl FnOnce(&mut T) -> Values,
        otherwise: impl FnOnce(&mut T) -> Values,
    ) -> Values {
        match builder(owner).function.constant_bits(condition) {
            Some(0) => otherwise(owner),
            Some(_) => then(owner),
            None => {
                builder(owner).open_block();
                let values = then(owner);
                let then = builder(owner).close_block(&values);
                builder(owner).open_block();
                let values = otherwise(owner);
                let otherwise = builder(owner).close_block(&values);
                builder(owner).if_else(condition, then, otherwise, types)
            }
        }
    }

    /// Adds a `switch` over closed blocks, each with its selectors, and a default.
    pub fn switch(
        &mut self,
        selector: Value,
        arms: Vec<(Vec<u32>, BlockId)>,
        default: BlockId,
        types: &[Type],
    ) -> Values {
        let mut blocks = Vec::with_capacity(arms.len() + 1);
        for (cases, block) in arms {
            self.function.blocks[block.index()].cases = cases;
            blocks.push(block);
        }
        blocks.push(default);
        self.add_construct(Op::Switch, &[selector], &blocks, types)
    }

    /// Adds an `if` or a `switch` like one of another function, over closed copies of its blocks.
    pub fn branch_like(
        &mut self,
        source: &crate::Function,
        inst: &crate::Inst,
        selector: Value,
        arms: &[BlockId],
        types: &[Type],
    ) -> Values {
        if inst.op == Op::If {
            return self.if_else(selector, arms[0], arms[1], types);
        }
        for (&old, new) in inst.blocks.iter().zip(arms) {
            self.function.blocks[new.index()].cases.clone_from(&source[old].cases);
        }
        self.add_construct(Op::Switch, &[selector], arms, types)
    }

    /// Closes the current block as the body of a scope. If control reaches its end, it yields `values`; they and the
    /// values of each `Break` have `types`.
    pub fn close_scope(&mut self, values: &[Value], types: &[Type]) -> Values {
        let body = self.close_block(values);
        if self.is_dead() || self.blocks[body.index()].broken_to {
            return self.add_construct(Op::Scope, &[], &[body], types);
        }
        let values = self.splice(body);
        if self.is_dead() { self.zeros(types) } else { values }
    }

    /// Closes the body of a loop, which must have ended; each `Break` has values of `types`.
    pub fn close_loop(&mut self, types: &[Type]) -> Values {
        let body = self.close_loop_body();
        self.add_loop(body, types)
    }

    /// The first half of [`close_loop`](Self::close_loop). What is written before the second runs before the loop.
    pub fn close_loop_body(&mut self) -> BlockId {
        debug_assert!(self.is_dead(), "a loop's body must end in an exit");
        self.open_loops.pop();
        self.close_block(&[])
    }

    /// Adds the loop that has this closed body.
    pub fn add_loop(&mut self, body: BlockId, types: &[Type]) -> Values {
        let initial = std::mem::take(&mut self.blocks[body.index()].initial);
        self.add_construct(Op::Loop, &initial, &[body], types)
    }

    /// Adds a loop over `start`, `start + step`, ... while below `end`, unsigned. `body` takes the counter and the
    /// carried values, and gives those for the next round; the last ones are the result.
    pub fn count(
        &mut self,
        [start, end, step]: [Value; 3],
        carried: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Values,
    ) -> Values {
        let types = self.function.types_of(carried);
        let (label, params) = self.open_loop(&[&[start], carried].concat(), true);
        let done = self.compare(crate::Comparison::ULe, end, params[0]);
        self.when(done, |b| b.exit(ExitKind::Break(label), &params[1..]));
        let mut next = body(self, params[0], &params[1..]);
        next.insert(0, self.add(params[0], step));
        self.exit(ExitKind::Continue(label), &next);
        self.close_loop(&types)
    }

    pub(super) fn open_with(&mut self, params: &[Type]) -> BlockId {
        let dead = !self.open.is_empty() && self.is_dead();
        let block = self.function.add_block(params, Vec::new(), ExitKind::Unreachable);
        self.blocks.push(BlockState { depth: Some(self.open.len()), dead, ..BlockState::default() });
        self.open.push(block);
        block
    }

    /// The position of the open block that holds what was written in `block`, if one does.
    pub(super) fn depth_of_block(&self, mut block: BlockId) -> Option<usize> {
        while let Some(outer) = self.blocks[block.index()].spliced_into {
            block = outer;
        }
        self.blocks[block.index()].depth
    }

    /// The position of the open block that defines a value; `None` if it is out of sight.
    pub(super) fn depth_of(&self, value: Value) -> Option<usize> {
        match self.function.def(value) {
            Def::Constant(_) => Some(0),
            Def::Result(inst, _) => self.depth_of_block(self.homes[inst.index()]),
            Def::Parameter(block, _) => self.depth_of_block(block),
        }
    }

    /// Moves a closed block's instructions to the current one, and takes its exit or gives what it yields.
    fn splice(&mut self, block: BlockId) -> Values {
        let current = self.current();
        let insts = std::mem::take(&mut self.function.blocks[block.index()].insts);
        self.function.blocks[current.index()].insts.extend(insts);
        self.blocks[block.index()].spliced_into = Some(current);
        let Exit { kind, args } = self.function[block].exit.clone();
        if kind != ExitKind::Yield {
            self.exit(kind, &args);
        }
        args
    }

    fn cost_to_speculate(&self, block: BlockId) -> usize {
        let cost = |inst: &crate::Inst| match inst.op {
            op if op.is_construct() => usize::MAX,
            Op::Load
                if self.may_move_load(inst.args[0], inst.args[1], self.ty(inst.results[0]))
                    && self.function.constant(inst.args[1]).is_some() =>
            {
                1
            }
            Op::Load
                if let (KnownRegion::Bound(space), Some(known)) =
                    (self.function.region_of(inst.args[0]), self.assumptions)
                    && known.speculated.contains(&space) =>
            {
                1
            }
            op if op.effect() != Effect::Pure => usize::MAX,
            Op::Gpu(GpuOp::Fetch(_)) if self.function.constant(inst.args[0]).is_none() => usize::MAX,
            Op::Construct | Op::Extract(_) | Op::Local(_) | Op::Global(_) => 0,
            Op::Float(FloatOp::Div | FloatOp::Sqrt, _) => SELECT_BUDGET + 1,
            Op::Binary(
                crate::BinaryOp::SDiv | crate::BinaryOp::UDiv | crate::BinaryOp::SRem | crate::BinaryOp::URem,
            ) => 6,
            Op::Unary(UnaryOp::Exp2 | UnaryOp::Log2 | UnaryOp::Sin | UnaryOp::Cos) => {
                if self.assumptions.is_some_and(|known| known.slow_transcendentals) { SELECT_BUDGET + 1 } else { 6 }
            }
            _ => 1,
        };
        self.function.insts(block).map(cost).fold(0, usize::saturating_add)
    }

    /// Adds a construct. A result that is the same outer value on every way out is that value.
    fn add_construct(&mut self, op: Op, args: &[Value], blocks: &[BlockId], types: &[Type]) -> Values {
        if self.is_dead() {
            return self.zeros(types);
        }
        let departures: Vec<Values> =
            blocks.iter().flat_map(|block| std::mem::take(&mut self.blocks[block.index()].departures)).collect();
        let bounds = |i: usize| departures.iter().map(|values| self.bounds(values[i])).reduce(Bounds::union);
        let typed: Vec<_> =
            types.iter().enumerate().map(|(i, &ty)| (ty, bounds(i).unwrap_or(Bounds::full(ty.scalar)))).collect();
        let mut results = self.append(self.current(), op, args, typed.into_iter(), blocks);
        let Some(first) = departures.first() else {
            self.exit(ExitKind::Unreachable, &[]);
            return results;
        };
        for (i, result) in results.iter_mut().enumerate() {
            if departures.iter().all(|values| values[i] == first[i]) && self.depth_of(first[i]).is_some() {
                *result = first[i];
            }
        }
        results
    }
}
