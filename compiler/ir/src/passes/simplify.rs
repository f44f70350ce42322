//! Copies a function through the builder while inlining calls, unrolling counted loops, turning early exits into
//! `else` arms, and splitting the pointers that cross constructs into region and offset.

use super::loops::{Counter, LoopShape};
use crate::rewrite::Parts;
use crate::{
    Assumptions, BlockId, Bounds, Builder, Comparison, ExitKind, Function, FunctionId, Inst, IntBounds, LocalId, Op,
    Span, Type, Value, Values,
};
use smallvec::SmallVec;

/// The most early exits in a row that become nested arms.
const MAX_TAIL_DEPTH: u32 = 48;
/// A loop of more rounds gains little from losing its counter.
const MAX_UNROLLED_ROUNDS: usize = 128;
/// The largest run-time-sized array that becomes an ordinary local when its size is known.
const MAX_FIXED_BYTES: u64 = 1 << 16;
/// Past this depth of blocks nothing is inlined. SPIR-V allows 1,023.
const MAX_INLINE_DEPTH: usize = 700;
/// Past this many instructions a function takes in no more calls, and unrolls no more loops.
const MAX_GROWTH: usize = 150_000;

/// Gives the body to inline for a call, if it should be.
pub(super) type Callees<'c, 'f> = &'c mut dyn FnMut(FunctionId) -> Option<&'f Function>;

/// Gives the simplified function, and whether another round would find more.
pub(super) fn simplify<'f>(
    source: &'f Function,
    assumptions: &Assumptions<'_>,
    callees: Callees<'_, 'f>,
) -> (Function, bool) {
    let mut b = Builder::like(source).assuming(assumptions);
    let args = b.params();
    let unroll_budget = assumptions.unroll_budget;
    let size_limit = MAX_GROWTH + source.inst_count();
    let mut pass = Simplifier { b: &mut b, callees, active: Vec::new(), unroll_budget, size_limit, progress: false };
    let results = pass.body(source, &args);
    let progress = pass.progress;
    b.exit(ExitKind::Return, &results);
    (b.finish(), progress)
}

/// Writes the body of a function where the builder stands, and gives what it returns.
pub fn inline_into(b: &mut Builder<'_>, function: &Function, args: &[Value]) -> Values {
    let callees = &mut |_| None;
    Simplifier { b, callees, active: Vec::new(), unroll_budget: 0, size_limit: 0, progress: false }.body(function, args)
}

struct Simplifier<'s, 'b, 'f> {
    b: &'s mut Builder<'b>,
    callees: Callees<'s, 'f>,
    /// The calls being inlined, to leave recursion alone.
    active: Vec<FunctionId>,
    unroll_budget: usize,
    size_limit: usize,
    progress: bool,
}

/// One function being copied.
struct Frame<'f> {
    source: &'f Function,
    values: Vec<Option<Value>>,
    /// By block, for the bodies of the function, its scopes and its loops.
    targets: Vec<Option<Target>>,
    first_local: u32,
    call_span: Span,
    /// Whether a loop is being peeled, so that one instruction may be copied several times.
    repeats: bool,
}

/// What the exits that name a block become.
#[derive(Clone)]
struct Target {
    leave: BlockId,
    repeat: ExitKind,
    /// By parameter of a loop, whether it is still one.
    kept: SmallVec<[bool; 16]>,
}

impl Target {
    fn scope(label: BlockId) -> Self {
        Self { leave: label, repeat: ExitKind::Unreachable, kept: SmallVec::new() }
    }
}

/// Says that the end of what is being written leads where an exit of the source does, so that exit can be a yield.
#[derive(Clone, Copy)]
struct Tail<'t> {
    exit: ExitKind,
    types: &'t [Type],
    depth: u32,
}

fn split_types(source: &Function, values: &[Value]) -> Parts {
    split(values.iter().map(|&value| source.ty(value)))
}

fn split(types: impl Iterator<Item = Type>) -> Parts {
    types.flat_map(|ty| if ty == Type::POINTER { [Some(Type::I32); 2] } else { [Some(ty), None] }).flatten().collect()
}

impl<'f> Simplifier<'_, '_, 'f> {
    fn body(&mut self, source: &'f Function, args: &[Value]) -> Values {
        let mut frame = Frame {
            source,
            values: vec![None; source.value_count()],
            targets: vec![None; source.block_count()],
            first_local: self.b.function().locals.len() as u32,
            call_span: self.b.span(),
            repeats: false,
        };
        source.params().iter().zip(args).for_each(|(param, &arg)| frame.values[param.index()] = Some(arg));
        if let Some(span) = source.spells_double.filter(|_| source.span != Span::NONE) {
            self.b.function_mut().spells_double.get_or_insert(span);
        }
        for local in &source.locals {
            let id = self.b.add_local(local.clone());
            if self.b.in_loop() && local.bytes > 0 {
                let pointer = self.b.local_pointer(id);
                self.b.clear(pointer, local.bytes);
            }
        }
        let types = split(source.results.iter().copied());
        frame.targets[Function::BODY.index()] = Some(Target::scope(self.b.open_block()));
        let values =
            self.block(&mut frame, Function::BODY, 0, Some(Tail { exit: ExitKind::Return, types: &types, depth: 0 }));
        let results = self.b.close_scope(&values, &types);
        self.b.set_span(frame.call_span);
        self.join(source.results.iter().copied(), &results)
    }

    fn value(&mut self, frame: &mut Frame<'f>, old: Value) -> Value {
        let source = frame.source;
        *frame.values[old.index()]
            .get_or_insert_with(|| self.b.constant(source.constant(old).expect("a value is defined before its use")))
    }

    /// The new values for old ones, a pointer as its two halves.
    fn halves(&mut self, frame: &mut Frame<'f>, old: impl IntoIterator<Item = Value>) -> Values {
        let mut halves = Values::new();
        for old in old {
            let new = self.value(frame, old);
            if self.b.ty(new) == Type::POINTER { halves.extend(self.b.lanes(new)) } else { halves.push(new) }
        }
        halves
    }

    /// The inverse of [`halves`](Self::halves).
    fn join(&mut self, types: impl Iterator<Item = Type>, mut halves: &[Value]) -> Values {
        let mut next = |ty| {
            let (own, rest) = halves.split_at(if ty == Type::POINTER { 2 } else { 1 });
            halves = rest;
            self.b.construct(own)
        };
        types.map(&mut next).collect()
    }

    fn define(&mut self, frame: &mut Frame<'f>, old: &[Value], halves: &[Value]) {
        if !self.b.is_dead() {
            let source = frame.source;
            let new = self.join(old.iter().map(|&value| source.ty(value)), halves);
            old.iter().zip(new).for_each(|(old, new)| frame.values[old.index()] = Some(new));
        }
    }

    /// Copies a block from its `start`th instruction, and takes its exit or gives what it yields.
    fn block(&mut self, frame: &mut Frame<'f>, block: BlockId, start: usize, tail: Option<Tail<'_>>) -> Values {
        let source = frame.source;
        for (position, inst) in source.insts(block).enumerate().skip(start) {
            if self.b.is_dead() {
                break;
            }
            self.b.set_span(inst.span.or(frame.call_span));
            match (inst.op, tail) {
                (Op::If | Op::Switch, Some(tail)) if ends_in_tail(source, inst, tail) => {
                    let tail = Some(Tail { depth: tail.depth + 1, ..tail });
                    return self.branch(frame, inst, tail.map_or(&[], |it| it.types), |this, frame, arm| {
                        if source[arm].exit.kind != ExitKind::Yield {
                            return this.block(frame, arm, 0, tail);
                        }
                        let values = this.block(frame, arm, 0, None);
                        this.define(frame, &inst.results, &values);
                        this.block(frame, block, position + 1, tail)
                    });
                }
                _ => self.instruction(frame, inst),
            }
        }
        if self.b.is_dead() { Values::new() } else { self.exit(frame, block, tail) }
    }

    fn exit(&mut self, frame: &mut Frame<'f>, block: BlockId, tail: Option<Tail<'_>>) -> Values {
        let exit = &frame.source[block].exit;
        let is_labelled = frame.targets[block.index()].is_some();
        let kind = if exit.kind == ExitKind::Yield && is_labelled { ExitKind::Break(block) } else { exit.kind };
        let target = |label: BlockId| frame.targets[label.index()].clone().expect("an exit names an open block");
        let (new_kind, kept) = match kind {
            ExitKind::Break(label) => (ExitKind::Break(target(label).leave), None),
            ExitKind::Return => (ExitKind::Break(target(Function::BODY).leave), None),
            ExitKind::Continue(label) => (target(label).repeat, Some(target(label).kept)),
            ExitKind::Yield | ExitKind::Unreachable => (kind, None),
        };
        let passed = exit.args.iter().enumerate().filter(|&(i, _)| kept.as_ref().is_none_or(|kept| kept[i]));
        let values = self.halves(frame, passed.map(|(_, &arg)| arg));
        if kind != ExitKind::Yield && tail.is_none_or(|tail| tail.exit != kind) {
            self.b.exit(new_kind, &values);
        }
        values
    }

    fn instruction(&mut self, frame: &mut Frame<'f>, inst: &'f Inst) {
        let source = frame.source;
        if inst.op.is_construct() {
            let (body, types) = (inst.blocks[0], split_types(source, &inst.results));
            let results = match inst.op {
                Op::Loop => self.any_loop(frame, inst, &types),
                Op::Scope => {
                    frame.targets[body.index()] = Some(Target::scope(self.b.open_block()));
                    let values =
                        self.block(frame, body, 0, Some(Tail { exit: ExitKind::Break(body), types: &types, depth: 0 }));
                    self.b.close_scope(&values, &types)
                }
                _ => self.branch(frame, inst, &types, |this, frame, arm| this.block(frame, arm, 0, None)),
            };
            return self.define(frame, &inst.results, &results);
        }
        let args: Values = inst.args.iter().map(|&arg| self.value(frame, arg)).collect();
        let op = match inst.op {
            Op::Local(local) => Op::Local(LocalId(frame.first_local + local.0)),
            Op::Reserve(local) => Op::Reserve(LocalId(frame.first_local + local.0)),
            op => op,
        };
        if let (Op::Reserve(local), Some(bytes @ 1..=MAX_FIXED_BYTES)) = (op, args.first().and_then(|&it| self.b.function().constant_bits(it)))
            && !frame.repeats
        {
            // The size of a run-time-sized array has turned out to be constant.
            self.b.function_mut().locals[local.index()].bytes = bytes as u32;
            let pointer = self.b.local_pointer(local);
            return self.b.clear(pointer, bytes as u32);
        }
        let results = self.inlined(op, &args).unwrap_or_else(|| {
            let types: Parts = inst.results.iter().map(|&result| source.ty(result)).collect();
            self.b.emit_many(op, &args, &types)
        });
        for (old, new) in inst.results.iter().zip(results) {
            frame.values[old.index()] = Some(new);
            if matches!(op, Op::Gpu(_)) {
                self.b.assume(new, source.bounds(*old));
            }
        }
    }

    fn inlined(&mut self, op: Op, args: &[Value]) -> Option<Values> {
        let Op::Call(id) = op else { return None };
        let has_room = self.b.function().inst_count() < self.size_limit && self.b.depth() < MAX_INLINE_DEPTH;
        let callee = (self.callees)(id).filter(|_| has_room && !self.active.contains(&id))?;
        self.active.push(id);
        let results = self.body(callee, args);
        self.active.pop();
        Some(results)
    }

    /// Copies an `if` or a `switch`, or only the arm that it is known to take.
    fn branch(
        &mut self,
        frame: &mut Frame<'f>,
        inst: &'f Inst,
        types: &[Type],
        mut copy_arm: impl FnMut(&mut Self, &mut Frame<'f>, BlockId) -> Values,
    ) -> Values {
        let (source, selector, span) = (frame.source, self.value(frame, inst.args[0]), self.b.span());
        if let Some(known) = self.b.function().constant_bits(selector) {
            return copy_arm(self, frame, source.arm_taken(inst, known));
        }
        let mut copy = |&arm: &BlockId| {
            self.b.open_block();
            let values = copy_arm(self, frame, arm);
            self.b.close_block(&values)
        };
        let arms: Vec<_> = inst.blocks.iter().map(&mut copy).collect();
        self.b.set_span(span);
        self.b.branch_like(source, inst, selector, &arms, types)
    }

    fn any_loop(&mut self, frame: &mut Frame<'f>, inst: &'f Inst, types: &[Type]) -> Values {
        let (source, body) = (frame.source, inst.blocks[0]);
        let shape = LoopShape::of(source, inst);
        let kept: SmallVec<_> = shape.counters.iter().map(|&counter| counter != Counter::Invariant).collect();
        for (param, &initial) in source[body].params.iter().zip(&inst.args) {
            frame.values[param.index()] = Some(self.value(frame, initial));
        }
        let params: Values = source[body].params.iter().zip(&kept).filter(|it| *it.1).map(|it| *it.0).collect();
        self.progress |= params.len() < kept.len();
        // Only what is defined before the loop has a new value yet.
        let limit = shape.test.map(|test| test.limit).filter(|&limit| {
            source.constant(limit).is_some() || frame.values[limit.index()].is_some() && !params.contains(&limit)
        });
        let limit = limit.map(|limit| self.value(frame, limit));
        let rounds = self.rounds_to_unroll(frame, inst, &shape, limit);
        self.progress |= rounds > 0;

        // Peeling is right however many rounds there turn out to be: what is left of the loop follows.
        let leave = self.b.open_block();
        let param_types = split_types(source, &params);
        let outer_repeats = frame.repeats;
        frame.repeats |= shape.repeats && rounds > 0;
        for _ in 0..rounds {
            let repeat = ExitKind::Break(self.b.open_block());
            frame.targets[body.index()] = Some(Target { leave, repeat, kept: kept.clone() });
            let tail = Tail { exit: ExitKind::Continue(body), types: &param_types, depth: 0 };
            let values = self.block(frame, body, 0, Some(tail));
            let next = self.b.close_scope(&values, &param_types);
            self.define(frame, &params, &next);
        }
        if self.b.is_dead() {
            frame.repeats = outer_repeats;
            return self.b.close_scope(&[], types);
        }
        let bounds: Vec<_> = (0..kept.len()).map(|i| self.counter_bounds(frame, inst, &shape, i, limit)).collect();
        let initial = self.halves(frame, params.iter().copied());
        let (label, new_params) = self.b.open_loop(&initial, source.may_write(body));
        self.define(frame, &params, &new_params);
        for (param, bounds) in source[body].params.iter().zip(bounds) {
            if let Some((new, bounds)) = frame.values[param.index()].zip(bounds) {
                self.b.assume(new, Bounds::Int(bounds));
            }
        }
        frame.targets[body.index()] = Some(Target { leave: label, repeat: ExitKind::Continue(label), kept });
        self.block(frame, body, 0, None);
        self.b.set_span(inst.span.or(frame.call_span));
        frame.repeats = outer_repeats;
        let results = self.b.close_loop(types);
        self.b.close_scope(&results, types)
    }

    /// The copies of the body that would leave no loop, if they fit the budget; else 0.
    fn rounds_to_unroll(&self, frame: &Frame<'f>, inst: &Inst, shape: &LoopShape, limit: Option<Value>) -> usize {
        let counted = || {
            let (test, limit, function) = (shape.test?, limit?, self.b.function());
            let start = frame.values[frame.source[inst.blocks[0]].params[test.parameter].index()]?;
            self.b.decide_comparison(test.goes_on, start, limit)?;
            let ((base, start), (limit_base, limit)) = (function.linear_parts(start), function.linear_parts(limit));
            let fits = base == limit_base && !shape.nests && function.inst_count() < self.size_limit;
            test.passes(start, limit, (self.unroll_budget / shape.size.max(1)).min(MAX_UNROLLED_ROUNDS))
                .filter(|_| fits)
                .map(|passes| passes + 1)
        };
        if shape.repeats { counted().unwrap_or(0) } else { 1 }
    }

    /// The bounds of a parameter that steps: its alignment, and its range if the loop's test keeps it from wrapping.
    fn counter_bounds(
        &self,
        frame: &Frame<'f>,
        inst: &Inst,
        shape: &LoopShape,
        position: usize,
        limit: Option<Value>,
    ) -> Option<IntBounds> {
        let (source, param) = (frame.source, frame.source[inst.blocks[0]].params[position]);
        let (Counter::Steps(step), Type { scalar, lanes: 1 }) = (shape.counters[position], source.ty(param)) else {
            return None;
        };
        let start = self.b.bounds(frame.values[param.index()]?).int();
        let zeros = start.trailing_zeros().min(source.bounds(step).int().trailing_zeros()).min(31);
        let range = || {
            let test = shape.test.filter(|test| test.parameter == position && test.offset == 0)?;
            let (limit, step) = (self.b.bounds(limit?).int(), i128::from(test.step));
            let strict = match test.goes_on {
                Comparison::SLt => 1,
                Comparison::SLe => 0,
                Comparison::ULt if start.non_negative() && limit.non_negative() && step > 0 => 1,
                Comparison::ULe if start.non_negative() && limit.non_negative() && step > 0 => 0,
                _ => return None,
            };
            let (min, max) = (i128::from(start.min), i128::from(start.max));
            match (test.limit_first, step > 0) {
                (false, true) => Some((min, max.max(i128::from(limit.max) - strict + step))),
                (true, false) => Some((min.min(i128::from(limit.min) + strict + step), max)),
                _ => None,
            }
        };
        let (min, max) = range().unwrap_or((i128::MIN, i128::MAX));
        Some(IntBounds::new(scalar, min, max, !0 << zeros))
    }
}

/// Whether some arms take the tail's exit and at most one goes on, so that what follows can move into that one.
fn ends_in_tail(source: &Function, inst: &Inst, tail: Tail<'_>) -> bool {
    let exits = || inst.blocks.iter().map(|&arm| source[arm].exit.kind);
    tail.depth < MAX_TAIL_DEPTH
        && exits().filter(|&exit| exit == ExitKind::Yield).count() <= 1
        && exits().any(|exit| exit == tail.exit || exit == ExitKind::Unreachable)
}
