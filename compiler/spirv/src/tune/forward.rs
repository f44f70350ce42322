//! Keeps in a register what one round of a loop stores and the next loads, as in `a[i] += a[i - 1]`.
//!
//! A store may be skipped or dropped, so each round also loads what it is about to replace. That load waits for no
//! earlier round.

use super::Target;
use super::rounds::{overlap, within};
use crate::cell::intern;
use rsc_ir::analysis::{MemoryAccess, accesses};
use rsc_ir::passes::{Counter, LoopShape, apply};
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{Assumptions, BinaryOp, BlockId, Builder, Comparison, Function, Inst, Op, Query, Type, Value, Values};
use rustc_hash::FxHashSet;

/// How deep two offsets are compared, and how many values they may be made of.
const MAX_DEPTH: u32 = 8;
const MAX_LEAVES: usize = 16;

type Leaf<'l> = &'l mut dyn FnMut(&mut Builder<'_>, Value) -> Option<Value>;

/// A loop, with what changes in it.
struct Rounds<'f> {
    function: &'f Function,
    repeat: &'f Inst,
    /// The parameters that step by a constant, each with its start and that constant.
    counters: Vec<(Value, Value, i64)>,
    inner: FxHashSet<Value>,
}

struct Forward<'r, 'f> {
    rounds: &'r Rounds<'f>,
    load: &'f Inst,
    store: &'f Inst,
    /// The store, or the `if` whose first arm it is in.
    site: &'f Inst,
    /// What the load gives in this round, and in the next.
    now: Option<Value>,
    next: Option<Value>,
}

/// Gives the function with one such load replaced, if an outermost loop has one.
pub(super) fn forward_store(
    target: &Target<'_, '_>,
    source: &Function,
    assumptions: &Assumptions<'_>,
) -> Option<Function> {
    let all = accesses(source);
    all.iter().filter(|it| it.inst.op == Op::Store && it.space().is_some()).find_map(|store| {
        let body = store.within_loop?;
        let near: Vec<_> =
            all.iter().filter(|it| it.within_loop == Some(body) && overlap(target, it.region, store.region)).collect();
        let (_, loads) =
            near.split_last().filter(|(last, rest)| std::ptr::eq(**last, store) && rest.iter().all(|it| !it.writes))?;
        let rounds = Rounds::of(source, body).filter(|_| !loads.is_empty())?;
        let (load, site) =
            (loads.iter().find(|load| rounds.reads_back(load, store))?.inst, rounds.site_of(store.inst)?);
        let mut pass = Forward { rounds: &rounds, load, store: store.inst, site, now: None, next: None };
        Some(apply(&mut pass, source, Some(assumptions)))
    })
}

impl<'f> Rounds<'f> {
    /// `None` unless every round ends at the end of the body.
    fn of(function: &'f Function, body: BlockId) -> Option<Self> {
        let repeat = function.find(Function::BODY, &mut |inst| inst.blocks.first() == Some(&body))?;
        let shape = Some(LoopShape::of(function, repeat)).filter(|shape| shape.test.is_some())?;
        let counter = |(position, &counter): (usize, &Counter)| match counter {
            Counter::Steps(step) if let (None, step) = function.linear_parts(step) => {
                Some((function[body].params[position], repeat.args[position], step))
            }
            _ => None,
        };
        let mut inner = FxHashSet::default();
        function.walk_blocks(body, &mut |block| {
            inner.extend(function[block].params.iter().chain(function.insts(block).flat_map(|inst| &inst.results)));
        });
        Some(Self {
            function,
            repeat,
            counters: shape.counters.iter().enumerate().filter_map(counter).collect(),
            inner,
        })
    }

    fn reads_back(&self, load: &MemoryAccess<'_>, store: &MemoryAccess<'_>) -> bool {
        let function = self.function;
        // An aligned store lies wholly inside its region, or wholly outside.
        let is_aligned = store.bytes <= 1 << function.bounds(store.offset).int().trailing_zeros().min(4);
        (load.inst.op == Op::Load && load.region == store.region && is_aligned)
            && !self.inner.contains(&load.region_value)
            && function.ty(load.inst.results[0]) == function.ty(store.inst.args[2])
            && self.lags(load.offset, store.offset)
    }

    /// Whether one value is in each round what another was in the round before: a builder then makes one value of both.
    fn lags(&self, later: Value, earlier: Value) -> bool {
        let mut b = Builder::new("", &[Type::I32; MAX_LEAVES], &[]);
        let mut leaves = Vec::new();
        let [next, now] = [(later, 1), (earlier, 0)].map(|(value, rounds)| {
            self.recompute(&mut b, value, MAX_DEPTH, &mut |b, leaf| {
                let counter = self.counters.iter().find(|it| it.0 == leaf);
                let step = counter.map(|it| it.2).or((!self.inner.contains(&leaf)).then_some(0))?;
                let unknown = *b.params().get(intern(&mut leaves, leaf) as usize)?;
                Some(b.binary_int(BinaryOp::Add, unknown, rounds * step))
            })
        });
        next.is_some() && next == now
    }

    /// Writes a tree of sums and products again, with other leaves.
    fn recompute(&self, b: &mut Builder<'_>, value: Value, depth: u32, leaf: Leaf<'_>) -> Option<Value> {
        match (self.function.constant(value), self.function.op_of(value)) {
            (Some(constant), _) => Some(b.constant(constant)),
            (_, Some((Op::Binary(op @ (BinaryOp::Add | BinaryOp::Mul)), &[left, right]))) if depth > 0 => {
                let (left, right) =
                    (self.recompute(b, left, depth - 1, leaf)?, self.recompute(b, right, depth - 1, leaf)?);
                Some(b.binary(op, left, right))
            }
            _ => leaf(b, value),
        }
    }

    /// The instruction of the body that makes a store, if its operands are known before that.
    fn site_of(&self, store: &'f Inst) -> Option<&'f Inst> {
        let function = self.function;
        let is_store = |inst: &Inst| std::ptr::eq(inst, store);
        let only_guards = |inst: &Inst| {
            let is_inert =
                |it: &&Inst| it.op != Op::Load && it.results.iter().all(|result| !store.args.contains(result));
            let first = function.insts(inst.blocks[0]).find(|it| is_store(it) || it.op.is_construct());
            first.is_some_and(is_store) && within(function, inst).iter().all(is_inert)
        };
        function.insts(self.repeat.blocks[0]).find(|inst| is_store(inst) || inst.op == Op::If && only_guards(inst))
    }

    /// A value that [`lags`](Self::lags), as it is in the first round.
    fn at_start(&self, to: &mut Rewriter<'_>, value: Value) -> Value {
        match (self.counters.iter().find(|it| it.0 == value), self.function.op_of(value)) {
            (Some(&(_, start, _)), _) => to.value(start),
            (_, Some((op, args))) if self.inner.contains(&value) => {
                let args: Values = args.iter().map(|&arg| self.at_start(to, arg)).collect();
                to.b.emit(op, &args, Type::I32)
            }
            _ => to.value(value),
        }
    }
}

impl Forward<'_, '_> {
    /// Notes what the store's place is going to hold.
    fn foresee(&mut self, to: &mut Rewriter<'_>, is_made: Value) {
        let (args, b) = (to.values(&self.store.args), &mut to.b);
        let (old, bytes) =
            (b.emit(Op::Load, &args[..2], b.ty(args[2])), b.emit(Op::Query(Query::Bytes), &args[..1], Type::I32));
        let is_inside = b.compare(Comparison::ULt, args[1], bytes);
        let is_kept = b.and(is_made, is_inside);
        self.next = Some(b.select(is_kept, args[2], old));
    }
}

impl Rewrite for Forward<'_, '_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        if let Some(now) = self.now.filter(|_| std::ptr::eq(inst, self.load)) {
            return to.define(inst.results[0], &[now]);
        }
        if std::ptr::eq(inst, self.site) {
            let always = to.b.bool(true);
            self.foresee(to, always);
        }
        to.copy(inst);
    }

    fn before(&mut self, to: &mut Rewriter<'_>, construct: &Inst) {
        if std::ptr::eq(construct, self.site) {
            self.foresee(to, to.value(construct.args[0]));
        } else if std::ptr::eq(construct, self.rounds.repeat) {
            let place = [to.value(self.load.args[0]), self.rounds.at_start(to, self.load.args[1])];
            self.next = Some(to.b.emit(Op::Load, &place, to.source.ty(self.load.results[0])));
        }
    }

    fn carried(&mut self, _: &mut Builder<'_>, construct: BlockId) -> Values {
        self.next.into_iter().filter(|_| construct == self.rounds.repeat.blocks[0]).collect()
    }

    fn resume(&mut self, construct: BlockId, values: &[Value]) {
        if construct == self.rounds.repeat.blocks[0] {
            (self.now, self.next) = (Some(values[0]), Some(values[0]));
        }
    }
}
