//! Makes updates atomic.

use super::CellOrder;
use super::places::{Place, Places};
use super::updates::{Update, Updates, accumulates, extreme_of, stores_more};
use super::words::{native, swap_until_unchanged};
use crate::inspect::{MemoryAccess, accesses};
use crate::rewrite::Rewriter;
use crate::{
    AtomicOp, Axis, BinaryOp, Builder, Comparison, Conversion, Effect, ExitKind, FloatOp, Function, Inst, Op, Scalar,
    Type, Value, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// What an update does to what it finds.
enum Change {
    /// It adds the difference between what it stores and what was there.
    Adds,
    /// It takes each step in turn.
    Folds(Vec<Step>),
    /// It computes these values, in order, from what it finds.
    Computes(Vec<Value>),
}

/// An operation on a total, with a further operand.
struct Step {
    op: Op,
    operand: Value,
    /// The total, where it stays if it is a NaN, as in `v > most ? v : most`.
    kept_if_nan: Option<Value>,
}

impl Step {
    /// `fmax` drops a NaN unless both operands are one.
    fn operand(&self, to: &mut Rewriter<'_>) -> Value {
        let operand = to.value(self.operand);
        let Some(total) = self.kept_if_nan.map(|it| to.value(it)) else { return operand };
        let is_nan = to.b.compare(Comparison::FNe, total, total);
        to.b.select(is_nan, total, operand)
    }
}

struct Plan<'u, 'f> {
    update: &'u Update<'f>,
    change: Change,
    /// The axis along which a launch must have several cells for any to meet, if there is only one.
    only_along: Option<Axis>,
}

/// Gives the function with its updates made atomic, if any is. One that cannot be calls for an order instead.
pub(super) fn convert(places: &Places<'_>, updates: &Updates<'_>, order: &mut Option<CellOrder>) -> Option<Function> {
    let source = places.function;
    let neighbours: Vec<_> = updates.all.iter().map(|it| it.place).collect();
    let all = accesses(source);
    let reads = all.iter().filter(|it| it.inst.op == Op::Load && places.is_shared(it.region_value));
    let reads: Vec<_> = reads.filter(|it| !updates.blind.contains(&it.inst.results[0])).collect();
    let (mut plans, mut tickets) = (FxHashMap::default(), FxHashMap::default());
    let mut left_alone = FxHashSet::default();
    for update in &updates.all {
        let (place, ty) = (update.place, source.ty(update.loaded));
        let (axes, is_fixed) = (places.shared_along(place, &neighbours), places.is_fixed(place));
        let is_blind = updates.blind.contains(&update.loaded);
        let change =
            (!update.is_stale && axes != Some([false; 2])).then(|| change_of(source, updates, update)).flatten();
        let reads_along = || {
            let mut elsewhere = reads.iter().filter(|it| it.region_value == place.region && it.offset != place.offset);
            elsewhere.any(|it| places.varying.value(it.offset) && moves_with_loop(source, updates, it))
        };
        if matches!(change, Some(Change::Computes(_))) && places.walks_numbered_line(place) && reads_along() {
            // It is a filter in place, which would be wrong anyway if two cells had one line.
            left_alone.insert(update.loaded);
            continue;
        }
        let is_native = change.as_ref().is_some_and(|change| is_native(change, ty));
        let is_extreme = matches!(&change, Some(Change::Folds(steps)) if steps.iter().all(|it| is_idempotent(it.op)));
        let is_watched = is_fixed
            && reads.iter().any(|it| {
                let read = Place::of(it);
                it.inst.results[0] != update.loaded && read.region == place.region && places.may_overlap(read, place)
            });
        let has_company = update.test.is_some_and(|test| stores_more(source, test.branch, update.store));
        let only_along = match axes {
            Some([true, false]) => Some(Axis::X),
            Some([false, true]) => Some(Axis::Y),
            _ => None,
        };
        let ticket = ticket_step(places, updates, update).filter(|_| !is_blind && !is_watched && change.is_some());
        if let Some(step) = ticket {
            tickets.insert(update.loaded, (update.store, step));
            continue;
        }
        // Cells that all change one word would take time that grows with the square of their number. A maximum or a
        // flag soon stops changing.
        let is_flag = ty == Type::I8 && source.bounds(update.store.args[2]).int().within(0, 1);
        let is_calm = is_extreme || is_flag || !is_fixed && only_along.is_none();
        let may_swap = ty.bytes().is_power_of_two() && ty.bytes() <= 4 && is_calm;
        let is_whole = is_blind && !is_watched || is_fixed && is_extreme;
        match change {
            Some(change) if (is_native || may_swap) && is_whole && !has_company => {
                plans.insert(std::ptr::from_ref(update.store), Plan { update, change, only_along });
            }
            _ => {
                left_alone.insert(update.loaded);
                // Elsewhere it is most likely a step of a sort or a transform, in which no two cells meet.
                let is_total = matches!(change, Some(Change::Adds | Change::Folds(_)));
                let meets = is_fixed || is_blind && (axes.is_some() || is_total);
                if meets && !update.is_singled_out {
                    CellOrder::require(order, axes.unwrap_or([true; 2]), update.store.span);
                }
            }
        }
    }
    if plans.is_empty() && tickets.is_empty() {
        return None;
    }
    // A sum that starts from zero leaves just what is added, and needs no load.
    let adds = |plan: &&Plan<'_, '_>| matches!(plan.change, Change::Adds);
    left_alone.extend(plans.values().filter(|it| !adds(it)).map(|it| it.update.loaded));
    let mut zeroed: FxHashSet<_> = plans.values().filter(adds).map(|it| it.update.loaded).collect();
    zeroed.retain(|loaded| !left_alone.contains(loaded));
    let needless_tests: FxHashMap<_, _> = plans.values().filter_map(|it| needless_test(source, updates, it)).collect();
    let dropped: FxHashSet<_> = tickets.values().map(|&(store, _)| std::ptr::from_ref(store)).collect();

    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let replacement = match inst.results.first() {
            Some(result) if let Some(&(_, step)) = tickets.get(result) => {
                let args = to.values(&[inst.args[0], inst.args[1], step]);
                to.b.emit(Op::Atomic(AtomicOp::Add), &args, Type::I32)
            }
            Some(result) if zeroed.contains(result) => to.b.zero(source.ty(*result)),
            Some(result) if let Some(&outcome) = needless_tests.get(result) => to.b.bool(outcome),
            None if let Some(plan) = plans.get(&std::ptr::from_ref(inst)) => return plan.write(to, places),
            None if dropped.contains(&std::ptr::from_ref(inst)) => return,
            _ => return to.copy(inst),
        };
        to.define(inst.results[0], &[replacement]);
    };
    Some(Rewriter::new(source, Builder::like(source).assuming(places.assumptions)).run(pass))
}

fn moves_with_loop(function: &Function, updates: &Updates<'_>, access: &MemoryAccess<'_>) -> bool {
    let leads_there = |&param: &Value| updates.between(function, param, &[access.offset]).contains(&access.offset);
    access.within_loop.is_some_and(|body| function[body].params.iter().any(leads_there))
}

/// For `slot = count++`, what is added. The load itself can then be the atomic.
fn ticket_step(places: &Places<'_>, updates: &Updates<'_>, update: &Update<'_>) -> Option<Value> {
    let function = places.function;
    let (Op::Binary(BinaryOp::Add), &[a, b]) = function.op_of(update.store.args[2])? else { return None };
    let step = [(a, b), (b, a)].into_iter().find(|it| it.0 == update.loaded)?.1;
    let is_ready = step < update.loaded || function.constant(step).is_some();
    let is_only = updates.all.iter().filter(|it| it.loaded == update.loaded).count() == 1;
    let is_word = function.ty(step) == Type::I32 && places.is_aligned(update.place.offset, 4);
    (is_ready && is_only && is_word && update.follows_at_once).then_some(step)
}

/// The comparison in `if (v > most) most = v`, with the value that lets the store through, if it does nothing else.
fn needless_test(function: &Function, updates: &Updates<'_>, plan: &Plan<'_, '_>) -> Option<(Value, bool)> {
    let test = plan.update.test.filter(|_| function.ty(plan.update.loaded) == Type::I32)?;
    let is_inert = |inst: &Inst| inst.op.effect() <= Effect::Reads && !inst.op.is_construct();
    let does_nothing_else = test.branch.blocks.iter().all(|&arm| {
        function[arm].exit.kind == ExitKind::Yield
            && function.insts(arm).all(|inst| is_inert(inst) || std::ptr::eq(inst, plan.update.store))
    });
    let is_whole_test = test.branch.args[0] == test.comparison && updates.uses[test.comparison.index()] == 1;
    (does_nothing_else && is_whole_test && test.branch.results.is_empty()).then_some((test.comparison, test.outcome))
}

fn change_of(function: &Function, updates: &Updates<'_>, update: &Update<'_>) -> Option<Change> {
    let stored = update.store.args[2];
    if let Some(test) = update.test {
        return Some(Change::Folds(vec![Step { op: Op::Binary(test.op), operand: stored, kept_if_nan: None }]));
    }
    let way = updates.between(function, update.loaded, &[stored, update.before]);
    let ty = function.ty(stored);
    // Each value on the way is what was loaded, plus something else.
    let is_sum = |&value: &Value| {
        let on_way: Vec<_> = updates.operands(function, value).iter().map(|it| way.contains(it)).collect();
        let own = function.ty(value);
        (own.scalar.is_int() && own.scalar.bits() >= ty.scalar.bits() && own.lanes == ty.lanes)
            && match function.op_of(value).map(|it| it.0) {
                _ if value == update.loaded => true,
                Some(Op::Binary(BinaryOp::Add)) => on_way[0] != on_way[1],
                Some(Op::Binary(BinaryOp::Sub)) => !on_way[1],
                Some(Op::Select) => on_way == [false, true, true],
                Some(Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend | Conversion::Truncate)) => true,
                Some(op) if !op.is_construct() => false,
                _ => !on_way.contains(&false),
            }
    };
    // As when `cell.x++` is done to a copy, which is then stored whole.
    let adds_to_lane = |(lane, &value): (u8, &Value)| {
        let is_old = |value| function.op_of(value) == Some((Op::Extract(lane), &[update.loaded]));
        is_old(value)
            || matches!(function.op_of(value), Some((Op::Binary(BinaryOp::Add), &[a, b] | &[b, a]))
                if is_old(a) && !way.contains(&b))
    };
    let adds_to_lanes = (ty.scalar == Scalar::I32 && update.before == update.loaded)
        && matches!(function.op_of(stored), Some((Op::Construct, lanes)) if (0..).zip(lanes).all(adds_to_lane));
    if adds_to_lanes || way.iter().all(is_sum) {
        return Some(Change::Adds);
    }
    if let Some(steps) = fold_steps(function, &way, stored, update.before) {
        return Some(Change::Folds(steps));
    }
    let mut values: Vec<_> = updates.between(function, update.before, &[stored]).into_iter().collect();
    values.sort_unstable();
    let can_repeat = |value: &Value| {
        function.op_of(*value).is_some_and(|(op, args)| {
            let is_fresh = |arg: &Value| !way.contains(arg) || values.binary_search(arg).is_ok();
            op.effect() == Effect::Pure && !op.is_construct() && args.iter().all(is_fresh)
        })
    };
    (values.last() == Some(&stored) && values[1..].iter().all(can_repeat)).then(|| Change::Computes(values[1..].into()))
}

/// The steps from `start` to `end`, if each joins one further value to the total.
fn fold_steps(function: &Function, way: &FxHashSet<Value>, mut end: Value, start: Value) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while end != start {
        let (op, [total, operand]) = match function.op_of(end)? {
            (Op::Select, &[test, a, b]) => {
                let (held, new) = if way.contains(&a) { (a, b) } else { (b, a) };
                (Op::Binary(extreme_of(function, test, new == a, held, new)?), [held, new])
            }
            (op @ Op::Float(FloatOp::Sub, _), &[a, b]) => (op, [a, b]),
            (op, &[a, b]) if accumulates(op) => (op, if way.contains(&a) { [a, b] } else { [b, a] }),
            _ => return None,
        };
        if way.contains(&operand) {
            return None;
        }
        let compares_floats = function.op_of(end)?.0 == Op::Select && function.ty(end).scalar.is_float();
        steps.insert(0, Step { op, operand, kept_if_nan: compares_floats.then_some(total) });
        end = total;
    }
    Some(steps)
}

fn is_idempotent(op: Op) -> bool {
    matches!(op, Op::Binary(op) if op != BinaryOp::Xor)
}

/// Whether a change takes no loop of compare-and-swap.
fn is_native(change: &Change, ty: Type) -> bool {
    match (change, ty.scalar) {
        (Change::Adds, Scalar::I32 | Scalar::I64) | (Change::Folds(_), Scalar::I32 | Scalar::F32) => true,
        (Change::Folds(steps), Scalar::I64) => {
            steps.iter().all(|it| matches!(it.op, Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)))
        }
        _ => false,
    }
}

impl Plan<'_, '_> {
    fn write(&self, to: &mut Rewriter<'_>, places: &Places<'_>) {
        let (source, update) = (to.source, self.update);
        let (args, ty) = (to.values(&update.store.args), source.ty(update.loaded));
        let steps: Vec<_> = match &self.change {
            Change::Adds => {
                let before = to.value(update.before);
                vec![(Op::Binary(BinaryOp::Add), to.b.sub(args[2], before))]
            }
            Change::Folds(steps) => steps.iter().map(|step| (step.op, step.operand(to))).collect(),
            Change::Computes(_) => Vec::new(),
        };
        let computed = if let Change::Computes(values) = &self.change { &values[..] } else { &[] };
        let insts: Vec<_> = computed.iter().filter_map(|&value| source.inst_of(value)).collect();
        let operands = insts.iter().flat_map(|inst| &inst.args);
        let known: FxHashMap<_, _> = operands.map(|&arg| (arg, to.value(arg))).collect();
        let apply = |b: &mut Builder<'_>, found: Value| {
            let mut values = known.clone();
            values.insert(update.before, found);
            let folded = steps.iter().fold(found, |total, &(op, operand)| b.emit(op, &[total, operand], ty));
            insts.iter().fold(folded, |_, inst| {
                let args: Values = inst.args.iter().map(|arg| values[arg]).collect();
                let value = b.emit(inst.op, &args, source.ty(inst.results[0]));
                values.insert(inst.results[0], value);
                value
            })
        };

        let (b, alignment) = (&mut to.b, ty.bytes().next_power_of_two().min(4));
        let low_bits = if places.is_aligned(update.place.offset, alignment) { 0 } else { alignment - 1 };
        let misalignment = b.binary_int(BinaryOp::And, args[1], low_bits.into());
        let mut is_atomic = b.compare_int(Comparison::Eq, misalignment, 0);
        if let Some(axis) = self.only_along {
            let (one, cells) = (b.i32(1), b.emit(Op::Launch(axis), &[], Type::I32));
            let has_several = b.compare(Comparison::SLt, one, cells);
            is_atomic = b.and(is_atomic, has_several);
        }
        let atomically = |b: &mut Builder<'_>| {
            if is_native(&self.change, ty) {
                steps.iter().for_each(|&(op, operand)| native(b, [args[0], args[1]], op, operand));
            } else {
                swap_until_unchanged(b, [args[0], args[1]], ty, apply);
            }
            Values::new()
        };
        b.choose(is_atomic, &[], atomically, |b| {
            let found = b.emit(Op::Load, &args[..2], ty);
            let new = apply(b, found);
            b.emit_many(Op::Store, &[args[0], args[1], new], &[])
        });
    }
}
