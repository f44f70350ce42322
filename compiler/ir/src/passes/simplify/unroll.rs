//! Copies loops: drops invariant parameters, bounds counters, and unrolls wholly or in part.

use super::super::loops::{Counter, ExitTest, LoopShape};
use super::{Frame, Simplifier, Tail, Target, split_types};
use crate::rewrite::Parts;
use crate::{BlockId, Bounds, Comparison, ExitKind, Function, Inst, IntBounds, Type, Value, Values};
use smallvec::SmallVec;

/// A loop of more rounds gains little from losing its counter.
const MAX_UNROLLED_ROUNDS: usize = 128;
/// The most instructions in a loop that does several rounds at a time, and the most rounds.
const MAX_SIZE_AT_ONCE: usize = 256;
const MAX_ROUNDS_AT_ONCE: usize = 8;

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

/// How many rounds a loop should do at a time, if it counts up, waits for memory and writes none.
pub(super) fn rounds_at_once(function: &Function, inst: &Inst) -> Option<usize> {
    let shape = LoopShape::of(function, inst);
    let test = shape.test.filter(|test| !test.limit_first && test.offset == 0 && (1..1 << 16).contains(&test.step))?;
    let counts_up = !matches!(test.goes_on, Comparison::Eq | Comparison::Ne) && function.ty(test.limit) == Type::I32;
    let count = (MAX_SIZE_AT_ONCE / shape.size).min(MAX_ROUNDS_AT_ONCE);
    let suits = counts_up && shape.streams && !shape.nests && count > 1 && !function.may_write(inst.blocks[0]);
    suits.then(|| 1 << count.ilog2())
}

impl<'f> Simplifier<'_, '_, 'f> {
    pub(super) fn any_loop(&mut self, frame: &mut Frame<'f>, inst: &'f Inst, types: &[Type]) -> Values {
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
        let bounds: Vec<_> = (0..kept.len()).map(|i| self.counter_bounds(frame, inst, &shape, i, limit)).collect();
        let copy = Loop { body, leave: self.b.open_block(), types: split_types(source, &params), params, kept, bounds };
        let at_once =
            rounds_at_once(source, inst).zip(shape.test.zip(limit)).filter(|_| self.unrolls_partly && rounds == 0);
        let outer_repeats = frame.repeats;
        frame.repeats |= shape.repeats && rounds > 0 || at_once.is_some();
        (0..rounds).for_each(|_| self.peel(frame, &copy));
        if let Some((count, (test, limit))) = at_once {
            self.several_at_once(frame, &copy, count, test, limit);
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
    fn several_at_once(&mut self, frame: &mut Frame<'f>, copy: &Loop, count: usize, test: ExitTest, limit: Value) {
        let label = self.open_loop(frame, copy);
        let counter = self.value(frame, frame.source[copy.body].params[test.parameter]);
        let is_strict = matches!(test.goes_on, Comparison::SLt | Comparison::ULt);
        let (goes_on, left) = (self.b.compare(test.goes_on, counter, limit), self.b.sub(limit, counter));
        let too_few = self.b.compare_int(Comparison::ULt, left, (count as i64 - 1) * test.step + i64::from(is_strict));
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
