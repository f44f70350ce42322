//! Copies loops: drops invariant parameters, bounds counters, and unrolls wholly or in part.

use super::{Frame, Simplifier, Tail, Target, split, split_types};
use crate::inspect::{Counter, ExitTest, LoopShape};
use crate::rewrite::Parts;
use crate::{
    BlockId, Bounds, Comparison, ExitKind, Fault, Function, Inst, IntBounds, KnownRegion, Op, Type, Value, Values,
};
use smallvec::SmallVec;

/// A loop of more rounds gains little from losing its counter.
const MAX_UNROLLED_ROUNDS: usize = 128;
const LEAST_ROW_LOADS: usize = 7;

/// How far loops that wait for memory do several rounds at a time.
#[derive(Clone, Copy, Debug)]
pub struct AtOnce {
    /// The most rounds.
    pub rounds: usize,
    /// The most instructions in those rounds together.
    pub size: usize,
    /// Whether loops that store do so too.
    pub despite_stores: bool,
}

/// A loop being copied.
struct Loop {
    body: BlockId,
    /// The scope that its breaks leave.
    leave: BlockId,
    /// The parameters that change, and their types with pointers split.
    params: Values,
    types: Parts,
    /// By parameter of the source, whether it changes and what is known of it on every round.
    kept: SmallVec<[bool; 16]>,
    bounds: Vec<Option<IntBounds>>,
}

impl AtOnce {
    /// How many rounds a loop should do at a time, if it counts toward its limit and waits for memory.
    pub(super) fn rounds_of(self, function: &Function, inst: &Inst) -> Option<usize> {
        let shape = LoopShape::of(function, inst);
        let test = shape.test.filter(|test| test.offset == 0 && (1..1 << 16).contains(&test.step.unsigned_abs()))?;
        let counts = test.limit_first == (test.step < 0)
            && !matches!(test.goes_on, Comparison::Eq | Comparison::Ne)
            && function.ty(test.limit) == Type::I32;
        let count = (self.size / shape.size).min(self.rounds);
        let is_allowed = self.despite_stores || !function.may_write(inst.blocks[0]);
        let is_far_store =
            &mut |it: &Inst| it.op == Op::Store && matches!(function.region_of(it.args[0]), KnownRegion::Bound(_));
        let waits = shape.streams || function.find(inst.blocks[0], is_far_store).is_some();
        (counts && waits && !shape.nests && count > 1 && is_allowed).then(|| 1 << count.ilog2())
    }
}

/// Whether a loop's body has many loads of allocations, no store, and no branch but its test.
fn reads_a_row(function: &Function, body: BlockId) -> bool {
    let (mut loads, mut branches) = (0, 0);
    function.walk(body, &mut |inst| match inst.op {
        Op::Load => loads += usize::from(matches!(function.region_of(inst.args[0]), KnownRegion::Bound(_))),
        Op::If | Op::Switch => branches += 1,
        _ => {}
    });
    loads >= LEAST_ROW_LOADS && branches == 1 && !function.may_write(body)
}

/// Whether a loop's body writes locals alone, and its counted loops, whose ends are not constant, read nothing else, as
/// in a sort. Those unroll once it has, and the locals then leave memory.
fn is_triangle(function: &Function, body: BlockId) -> bool {
    let is_local = |inst: &Inst| matches!(function.region_of(inst.args[0]), KnownRegion::Local(_));
    let is_other = &mut |inst: &Inst| match inst.op {
        Op::Loop => {
            let shape = LoopShape::of(function, inst);
            let ends = shape.test.map(|test| [inst.args[test.parameter], test.limit]);
            let is_far = &mut |inst: &Inst| !inst.op.accesses().is_empty() && !is_local(inst);
            (shape.nests || function.find(inst.blocks[0], is_far).is_some())
                || ends.is_none_or(|ends| ends.iter().all(|&end| function.constant(end).is_some()))
        }
        Op::Call(_) => true,
        Op::Load => false,
        op => !op.accesses().is_empty() && !is_local(inst),
    };
    function.may_write(body) && function.find(body, is_other).is_none()
}

impl<'f> Simplifier<'_, '_, 'f> {
    pub(super) fn any_loop(&mut self, frame: &mut Frame<'f>, inst: &'f Inst, types: &[Type]) -> Values {
        let (source, body) = (frame.source, inst.blocks[0]);
        let shape = LoopShape::of(source, inst);
        if shape.is_endless && self.stops_endless_loops {
            return self.fail_and_return(frame);
        }
        let kept: SmallVec<_> = shape.counters.iter().map(|&counter| counter != Counter::Invariant).collect();
        for (param, &initial) in source[body].params.iter().zip(&inst.args) {
            frame.values[param.index()] = Some(self.value(frame, initial));
        }
        let params: Values = source[body].params.iter().zip(&kept).filter(|it| *it.1).map(|it| *it.0).collect();
        self.progress |= params.len() < kept.len();
        let limit = shape.test.map(|test| test.limit).filter(|&limit| !source.is_defined_in(body, limit));
        let limit = limit.map(|limit| self.value(frame, limit));
        let rounds = self.rounds_to_unroll(frame, inst, &shape, limit);
        self.progress |= rounds > 0;

        // Peeling is right however many rounds there turn out to be: what is left of the loop follows.
        let bounds: Vec<_> = (0..kept.len()).map(|i| self.counter_bounds(frame, inst, &shape, i, limit)).collect();
        let copy = Loop { body, leave: self.b.open_block(), types: split_types(source, &params), params, kept, bounds };
        let count = self.at_once.filter(|_| rounds == 0).and_then(|at_once| at_once.rounds_of(source, inst));
        let at_once = count.zip(shape.test.zip(limit));
        let outer_repeats = frame.repeats;
        frame.repeats |= shape.repeats && rounds > 0 || at_once.is_some();
        (0..rounds).for_each(|_| self.peel(frame, &copy));
        if let Some((count, (test, limit))) = at_once {
            self.several_at_once(frame, &copy, &shape, count, (test, limit));
        }
        let mut results = Values::new();
        if !self.b.is_dead() {
            let label = self.open_loop(frame, &copy);
            let target = Target { leave: label, repeat: ExitKind::Continue(label), kept: copy.kept };
            frame.targets[body.index()] = Some(target);
            self.block(frame, body, 0, None);
            self.b.set_span(inst.span.or(frame.call_span));
            results = self.b.close_loop(types);
        }
        frame.repeats = outer_repeats;
        self.b.close_scope(&results, types)
    }

    /// Stands for a loop that never ends. A GPU's driver would drop it or cut it short, and go on as if it had ended.
    fn fail_and_return(&mut self, frame: &Frame<'f>) -> Values {
        let never = self.b.bool(false);
        self.b.check(Fault::EndlessLoop, never);
        let zeros: Values = split(frame.source.results.iter().copied()).into_iter().map(|ty| self.b.zero(ty)).collect();
        let function = frame.targets[Function::BODY.index()].as_ref().expect("a function's body is open");
        self.b.exit(ExitKind::Break(function.leave), &zeros);
        Values::new()
    }

    /// Opens a loop that starts from the parameters' present values.
    fn open_loop(&mut self, frame: &mut Frame<'f>, copy: &Loop) -> BlockId {
        let initial = self.halves(frame, copy.params.iter().copied());
        let (label, params) = self.b.open_loop(&initial, frame.source.may_write(copy.body));
        self.define(frame, &copy.params, &params);
        for (param, &bounds) in frame.source[copy.body].params.iter().zip(&copy.bounds) {
            if let Some((new, bounds)) = frame.values[param.index()].zip(bounds) {
                self.b.assume(new, Bounds::Int(bounds));
            }
        }
        label
    }

    /// Writes one round, and leaves the parameters with their values for the next.
    fn peel(&mut self, frame: &mut Frame<'f>, copy: &Loop) {
        let repeat = ExitKind::Break(self.b.open_block());
        frame.targets[copy.body.index()] = Some(Target { leave: copy.leave, repeat, kept: copy.kept.clone() });
        let tail = Tail { exit: ExitKind::Continue(copy.body), types: &copy.types, depth: 0 };
        let values = self.block(frame, copy.body, 0, Some(tail));
        let next = self.b.close_scope(&values, &copy.types);
        self.define(frame, &copy.params, &next);
    }

    /// Writes a loop that runs `count` rounds without their tests for as long as that many are left.
    fn several_at_once(
        &mut self,
        frame: &mut Frame<'f>,
        copy: &Loop,
        shape: &LoopShape,
        count: usize,
        (test, limit): (ExitTest, Value),
    ) {
        // Counters whose steps are all alike now take longer ones, and may so keep the alignment that they start with.
        let source = frame.source;
        let mut aligned = Vec::new();
        for (&param, counter) in source[copy.body].params.iter().zip(&shape.counters) {
            if let (&Counter::Steps(step), Type::I32) = (counter, source.ty(param))
                && !source.is_defined_in(copy.body, step)
            {
                let (start, step) = (self.value(frame, param), source.bounds(step).int().trailing_zeros());
                aligned.push((param, self.b.bounds(start).int().trailing_zeros().min(step + count.ilog2()).min(31)));
            }
        }
        let label = self.open_loop(frame, copy);
        for (param, zeros) in aligned {
            let counter = self.value(frame, param);
            let IntBounds { min, max, .. } = self.b.bounds(counter).int();
            self.b.assume(counter, Bounds::i32(min as i32, max as i32, zeros));
        }
        let counter = self.value(frame, frame.source[copy.body].params[test.parameter]);
        let is_strict = matches!(test.goes_on, Comparison::SLt | Comparison::ULt);
        let (low, high) = if test.limit_first { (limit, counter) } else { (counter, limit) };
        let (goes_on, left) = (self.b.compare(test.goes_on, low, high), self.b.sub(high, low));
        let too_few =
            self.b.compare_int(Comparison::ULt, left, (count as i64 - 1) * test.step.abs() + i64::from(is_strict));
        let (ends, present) = (self.b.not(goes_on), self.halves(frame, copy.params.iter().copied()));
        let stops = self.b.or(ends, too_few);
        self.b.when(stops, |b| b.exit(ExitKind::Break(label), &present));
        frame.passed = Some(test.passed);
        (0..count).for_each(|_| self.peel(frame, copy));
        frame.passed = None;
        let next = self.halves(frame, copy.params.iter().copied());
        self.b.exit(ExitKind::Continue(label), &next);
        let rest = self.b.close_loop(&copy.types);
        self.define(frame, &copy.params, &rest);
    }

    /// The copies of the body that would leave no loop, if they fit the budget; else 0.
    fn rounds_to_unroll(&self, frame: &Frame<'f>, inst: &Inst, shape: &LoopShape, limit: Option<Value>) -> usize {
        let counted = || {
            let (test, limit, function) = (shape.test?, limit?, self.b.function());
            let start = frame.values[frame.source[inst.blocks[0]].params[test.parameter].index()]?;
            self.b.decide_comparison(test.goes_on, start, limit)?;
            let ((base, start), (limit_base, limit)) = (function.linear_parts(start), function.linear_parts(limit));
            let is_simple = !shape.nests || is_triangle(frame.source, inst.blocks[0]);
            let fits = base == limit_base && is_simple && function.inst_count() < self.size_limit;
            let most = if reads_a_row(frame.source, inst.blocks[0]) { self.window_budget } else { usize::MAX };
            let copies = self.unroll_budget.min(most) / shape.size.max(1);
            test.passes(start, limit, if shape.nests { (2 * copies).isqrt() } else { copies }.min(MAX_UNROLLED_ROUNDS))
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
