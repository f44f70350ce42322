//! Gives each cell a team of threads, where a launch has few cells and each one adds up a long run of memory.
//!
//! Every thread computes the cell, but takes only its share of the loop's rounds. The totals are then joined in a fixed
//! order, and the first thread stores.

use super::Target;
use super::rounds::{Team, is_closed, with_ownership};
use super::tile::{most_rounds, walks_columns};
use crate::cell::{Space, barrier, pointer};
use rsc_ir::analysis::{Varying, accesses, use_counts};
use rsc_ir::passes::{ExitTest, LoopShape, optimize};
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{
    Assumptions, BinaryOp, Builder, Comparison, Effect, ExitKind, FloatOp, Function, Inst, MAX_DIMENSION, Op,
    Precision, Type, Value, Values,
};
use rustc_hash::FxHashSet;

/// The threads of a cell that has a workgroup to itself. With more cells for each compute unit, a thread each is enough.
const THREADS: u32 = 64;
const MOST_CELLS_PER_UNIT: u32 = 64;
/// The cells of a workgroup where all load the same, so that a warp loads once for all its lanes.
const CELLS_ALIKE: u32 = 32;
/// From this many, cells that lie side by side in memory are better [scanned](super::scan), which loads them together.
const LEAST_COLUMNS_PER_UNIT: u32 = 8;
/// A loop that is known to be shorter is not worth a barrier.
const LEAST_ROUNDS: u32 = 4 * THREADS;
/// The most bytes of totals for each thread.
const MOST_BYTES: u32 = 128;

struct Spread<'f> {
    repeat: &'f Inst,
    /// The test of the counter, and its next value.
    counter: (ExitTest, Value),
    /// By result of the loop, the position of its parameter and what joins two shares of it.
    totals: Vec<(usize, Op)>,
    space: u32,
    team: Team,
    is_own: Value,
}

/// Gives the [cell function](with_ownership) with its first loop spread, if that is right and pays, and the cells of a
/// workgroup and the threads for each.
pub(super) fn spread(
    target: &mut Target<'_, '_>,
    source: &Function,
    assumptions: &Assumptions<'_>,
) -> Option<(Function, [u32; 2])> {
    let cells_per_unit = target
        .facts
        .cells_per_unit
        .filter(|_| target.facts.has_few_cells(target.device) && source.locals.is_empty())?;
    // Only the first thread stores, so no load may follow a store, and nothing else may have an effect.
    let (mut has_stored, mut is_plain, mut first) = (false, true, None);
    source.walk(Function::BODY, &mut |inst| {
        has_stored |= inst.op == Op::Store;
        is_plain &= match inst.op {
            Op::Store => true,
            Op::Load | Op::Loop => !has_stored,
            op => op.effect() == Effect::Pure,
        };
        if inst.op == Op::Loop {
            is_plain &= !source.may_write(inst.blocks[0]);
            first.get_or_insert(inst);
        }
    });
    let repeat = first.filter(|_| is_plain && most_rounds(source, Function::BODY) >= LEAST_ROUNDS)?;
    let [cells, threads] = if cells_per_unit >= CELLS_ALIKE && loads_alike(source, repeat) {
        [CELLS_ALIKE, target.workgroup_size() / CELLS_ALIKE]
    } else if cells_per_unit < if walks_columns(source) { LEAST_COLUMNS_PER_UNIT } else { MOST_CELLS_PER_UNIT } {
        [1, THREADS]
    } else {
        return None;
    };
    let (counter, totals) = totals_of(source, repeat)?;
    let bytes: u32 = repeat.results.iter().map(|&total| room(source.ty(total))).sum();
    if bytes > MOST_BYTES || bytes * cells * threads > target.device.workgroup_bytes {
        return None;
    }
    let space = target.spaces.number(Space::Workgroup(0, bytes * cells * threads));
    let function = with_ownership(source, assumptions, |to, is_own| {
        let mut pass = Spread { repeat, counter, totals, space, team: Team::new(&mut to.b, [cells, threads]), is_own };
        source.insts(Function::BODY).for_each(|inst| to.write(&mut pass, inst));
    });
    Some((optimize(&function, &Assumptions { unroll_budget: 0, ..assumptions.clone() }), [cells, threads]))
}

/// Whether every cell reaches a loop, and loads the same in it.
fn loads_alike(function: &Function, repeat: &Inst) -> bool {
    let varying = Varying::across_cells(function, function.params().iter().copied());
    let mut looped = accesses(function).into_iter().filter(|it| it.within_loop == Some(repeat.blocks[0]));
    let mut reached = function.insts(Function::BODY).take_while(|inst| is_closed(function, inst));
    reached.any(|inst| std::ptr::eq(inst, repeat)) && looped.all(|it| !varying.value(it.offset))
}

fn room(ty: Type) -> u32 {
    ty.bytes().next_power_of_two().max(4)
}

/// The counter and the totals of a loop that counts up, has no other way out, and carries nothing else.
#[expect(clippy::type_complexity, reason = "they are the fields of `Spread`")]
fn totals_of(function: &Function, repeat: &Inst) -> Option<((ExitTest, Value), Vec<(usize, Op)>)> {
    let (shape, body) = (LoopShape::of(function, repeat), repeat.blocks[0]);
    let test =
        shape.test.filter(|it| shape.streams && !it.limit_first && it.offset == 0 && (1..=64).contains(&it.step))?;
    let (params, next) = (&function[body].params, function[body].exit.args[test.parameter]);
    let (mut inner, mut ways_out) = (FxHashSet::default(), Vec::new());
    function.walk_blocks(body, &mut |block| {
        inner.insert(block);
        match function[block].exit.kind {
            ExitKind::Break(label) | ExitKind::Continue(label) if label != body && inner.contains(&label) => {}
            ExitKind::Yield | ExitKind::Unreachable => {}
            kind => ways_out.extend((kind != ExitKind::Continue(body)).then_some(&function[block].exit)),
        }
    });
    let [way_out] = ways_out[..] else { return None };
    let is_near = |value| function.bounds(value).int().within(-(1 << 20), MAX_DIMENSION.into());
    let is_invariant = !function.is_defined_in(body, test.limit);
    // A counter that starts low would have to run for billions of rounds before its longer step could wrap.
    let cannot_wrap = is_near(test.limit) || function.bounds(repeat.args[test.parameter]).int().within(0, 1 << 20);
    let suits = (way_out.kind == ExitKind::Break(body) && way_out.args.len() + 1 == params.len())
        && (function.ty(next) == Type::I32 && use_counts(function)[next.index()] == 1)
        && (is_invariant && cannot_wrap && !matches!(test.goes_on, Comparison::Eq | Comparison::Ne));
    let mut flows = Vec::new();
    function.for_each_flow(&mut |receiver, value| flows.push((receiver, value)));
    let total = |result: &Value| {
        let position = params.iter().position(|param| param == result).filter(|_| suits)?;
        Some((position, join_of(function, repeat, position, &flows)?))
    };
    let totals: Vec<_> = way_out.args.iter().map(total).collect::<Option<_>>()?;
    let positions: FxHashSet<_> = totals.iter().map(|it| it.0).chain([test.parameter]).collect();
    (suits && positions.len() == params.len()).then_some(((test, next), totals))
}

/// The one operation by which a loop joins further values to a parameter, if that is all that it does with it.
fn join_of(function: &Function, repeat: &Inst, position: usize, flows: &[(Value, Value)]) -> Option<Op> {
    use BinaryOp::*;
    let body = repeat.blocks[0];
    let param = function[body].params[position];
    let (mut carries, mut known) = (FxHashSet::from_iter([param]), 0);
    while known < carries.len() {
        known = carries.len();
        function.walk(body, &mut |inst| {
            if !inst.op.is_construct() && inst.args.iter().any(|arg| carries.contains(arg)) {
                carries.extend(&inst.results);
            }
        });
        for (receiver, value) in flows.iter().filter(|it| !repeat.results.contains(&it.0)) {
            if carries.contains(value) {
                carries.insert(*receiver);
            }
        }
    }
    let mut join = None;
    let misuse = function.find(body, &mut |inst| {
        let carried: Vec<_> = inst.args.iter().map(|arg| carries.contains(arg)).collect();
        match inst.op {
            _ if !carried.contains(&true) => false,
            Op::Loop => false,
            Op::Select => carried != [false, true, true],
            Op::Binary(Add | SMin | SMax | UMin | UMax | FMin | FMax | And | Or)
            | Op::Float(FloatOp::Add, Precision::Relaxed) => {
                carried[0] == carried[1] || *join.get_or_insert(inst.op) != inst.op
            }
            // What is taken from a total is a negative term.
            Op::Binary(Sub) | Op::Float(FloatOp::Sub, Precision::Relaxed) => {
                let sum = if inst.op == Op::Binary(Sub) {
                    Op::Binary(Add)
                } else {
                    Op::Float(FloatOp::Add, Precision::Relaxed)
                };
                carried != [true, false] || *join.get_or_insert(sum) != sum
            }
            _ => true,
        }
    });
    let keeps_to_itself = flows
        .iter()
        .all(|(receiver, value)| *receiver == param || !carries.contains(receiver) || carries.contains(value))
        && function[body].params.iter().all(|other| *other == param || !carries.contains(other))
        && carries.contains(&function[body].exit.args[position]);
    join.filter(|_| misuse.is_none() && keeps_to_itself && function.ty(param).scalar.bits() >= 8)
}

impl Rewrite for Spread<'_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        let (ExitTest { parameter: position, step, .. }, next) = self.counter;
        if inst.results.first() == Some(&next) {
            let counter = to.value(to.source[self.repeat.blocks[0]].params[position]);
            let further = to.b.binary_int(BinaryOp::Add, counter, step * i64::from(self.team.threads));
            return to.define(next, &[further]);
        }
        if inst.op != Op::Store {
            return to.copy(inst);
        }
        let (args, is_first) = (to.values(&inst.args), to.b.and(self.is_own, self.team.is_leader));
        to.b.when(is_first, |b| _ = b.emit_many(Op::Store, &args, &[]));
    }

    fn reshapes(&mut self, b: &mut Builder<'_>, repeat: &Inst, initial: &mut [Value]) -> bool {
        if !std::ptr::eq(repeat, self.repeat) {
            return false;
        }
        let ExitTest { parameter: position, step, .. } = self.counter.0;
        let (lead, is_first) = (b.binary_int(BinaryOp::Mul, self.team.member, step), self.team.is_leader);
        // A counter that starts past its limit, as an unsigned `x - 3` may, must not wrap round to below it.
        let (start, is_signed) =
            (initial[position], matches!(self.counter.0.goes_on, Comparison::SLt | Comparison::SLe));
        let (moved, greater) = (b.add(start, lead), if is_signed { BinaryOp::SMax } else { BinaryOp::UMax });
        initial[position] = b.binary(greater, start, moved);
        // Only a sum would count its first value more than once.
        for &(position, join) in &self.totals {
            let ty = b.ty(initial[position]);
            let nothing = match join {
                Op::Binary(BinaryOp::Add) => b.zero(ty),
                Op::Float(..) => b.float(ty, -0.0),
                _ => continue,
            };
            initial[position] = b.select(is_first, initial[position], nothing);
        }
        true
    }

    fn after_reshaped(&mut self, b: &mut Builder<'_>, results: &mut [Value]) {
        let types: Vec<_> = results.iter().map(|&total| b.ty(total)).collect();
        let Team { cells, threads, cell, member, .. } = self.team;
        let slot = |b: &mut Builder<'_>, total: usize, thread: Value| {
            let start: u32 = types[..total].iter().map(|&ty| room(ty) * cells * threads).sum();
            let row = b.binary_int(BinaryOp::Mul, thread, cells.into());
            let position = b.add(row, cell);
            let offset = b.binary_int(BinaryOp::Mul, position, room(types[total]).into());
            let offset = b.add_i32(offset, start as i32);
            pointer(b, self.space, offset)
        };
        let first = b.i32(0);
        for (total, &share) in results.iter().enumerate() {
            let own = slot(b, total, member);
            b.store(own, share);
        }
        barrier(b);
        let share = |b: &mut Builder<'_>, total: usize, thread: Value| {
            let theirs = slot(b, total, thread);
            b.load(theirs, types[total])
        };
        let firsts: Values = (0..types.len()).map(|total| share(b, total, first)).collect();
        let others = [b.i32(1), b.u32(threads), b.i32(1)];
        results.copy_from_slice(&b.count(others, &firsts, |b, thread, so_far| {
            let joined = |total: usize| {
                let theirs = share(b, total, thread);
                b.emit(self.totals[total].1, &[so_far[total], theirs], types[total])
            };
            (0..types.len()).map(joined).collect()
        }));
    }
}
