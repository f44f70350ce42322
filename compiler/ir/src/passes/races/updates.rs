//! Finds the stores to shared memory that build on what the cell loaded from the same place.

use super::places::{Place, Places};
use crate::inspect::{accesses, use_counts};
use crate::{
    BinaryOp, BlockId, Comparison, Conversion, Effect, ExitKind, FloatOp, Function, Inst, IntBounds, KnownRegion, Op,
    UnaryOp, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many of the latest loads a store is compared with: enough for the pieces of any struct that is not copied whole.
const MAX_LOADS: usize = 256;

/// A store that builds on a load.
pub(super) struct Update<'f> {
    pub store: &'f Inst,
    pub place: Place,
    /// The load's result.
    pub loaded: Value,
    /// What the place holds just before: that, or what an earlier update stored.
    pub before: Value,
    /// Whether another store of the cell may have come between.
    pub is_stale: bool,
    /// Whether the store surely follows the load, with no other look at the place.
    pub follows_at_once: bool,
    /// Whether a test of a coordinate or of an atomic's result picks the cell, as `x == 0` does.
    pub is_singled_out: bool,
    /// For `if (v > most) most = v`.
    pub test: Option<Test<'f>>,
}

/// A comparison that lets a store through only if it makes a place greater, or only if less.
#[derive(Clone, Copy)]
pub(super) struct Test<'f> {
    /// A minimum or a maximum.
    pub op: BinaryOp,
    pub comparison: Value,
    /// The comparison's value where the store runs.
    pub outcome: bool,
    pub branch: &'f Inst,
}

pub(super) struct Updates<'f> {
    pub all: Vec<Update<'f>>,
    /// The loads whose results serve nothing but their updates.
    pub blind: FxHashSet<Value>,
    /// The stores that a test singles out.
    pub singled_out: FxHashSet<*const Inst>,
    pub uses: Vec<u32>,
    /// What flows into each result of a construct and each parameter of a loop.
    incoming: FxHashMap<Value, Vec<Value>>,
}

/// What a cell knows of a place that it has loaded.
#[derive(Clone, Copy)]
struct Loaded {
    place: Place,
    loaded: Value,
    latest: Value,
    is_stale: bool,
    is_undisturbed: bool,
}

pub(super) fn find<'f>(places: &Places<'f>) -> Updates<'f> {
    let function = places.function;
    let mut incoming: FxHashMap<_, Vec<_>> = FxHashMap::default();
    function.for_each_flow(&mut |receiver, value| incoming.entry(receiver).or_default().push(value));
    let (blind, singled_out) = Default::default();
    let updates = Updates { all: Vec::new(), blind, singled_out, uses: use_counts(function), incoming };
    let stored = accesses(function).iter().filter(|it| it.writes).map(Place::of).collect();
    let mut search = Search { places, updates, stored, conditions: Vec::new() };
    search.block(Function::BODY, &mut Vec::new());
    let mut updates = search.updates;
    let mut by_load: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    for update in &updates.all {
        by_load.entry(update.loaded).or_default().push(update.test.map_or(update.store.args[2], |it| it.comparison));
    }
    let blind = by_load.iter().filter(|(loaded, ends)| updates.serves_only(function, **loaded, ends));
    updates.blind = blind.map(|(&loaded, _)| loaded).collect();
    updates
}

impl Updates<'_> {
    /// What a value is made from.
    pub(super) fn operands<'s>(&'s self, function: &'s Function, value: Value) -> &'s [Value] {
        match function.op_of(value) {
            Some((op, args)) if !op.is_construct() => args,
            _ => self.incoming.get(&value).map_or(&[], Vec::as_slice),
        }
    }

    /// The values on the ways from `start` to `ends`, all of those included if there is any way.
    pub(super) fn between(&self, function: &Function, start: Value, ends: &[Value]) -> FxHashSet<Value> {
        let (mut users, mut pending) = (FxHashMap::<Value, Vec<Value>>::default(), ends.to_vec());
        let mut seen = FxHashSet::default();
        // What is numbered before the start is made before it.
        while let Some(value) = pending.pop() {
            if value > start && seen.insert(value) {
                for &operand in self.operands(function, value) {
                    users.entry(operand).or_default().push(value);
                    pending.push(operand);
                }
            }
        }
        let (mut found, mut pending) = (FxHashSet::default(), vec![start]);
        while let Some(value) = pending.pop() {
            if found.insert(value) {
                pending.extend(users.get(&value).into_iter().flatten());
            }
        }
        found
    }

    /// Whether nothing comes of a value but `ends`, which are each used once for each time that they are listed.
    fn serves_only(&self, function: &Function, start: Value, ends: &[Value]) -> bool {
        let way = self.between(function, start, ends);
        let operands = way.iter().filter(|&&it| it != start).flat_map(|&value| self.operands(function, value));
        let within = operands.chain(ends).filter(|operand| way.contains(operand)).count();
        way.iter().map(|value| self.uses[value.index()] as usize).sum::<usize>() == within
    }
}

struct Search<'s, 'f> {
    places: &'s Places<'f>,
    updates: Updates<'f>,
    /// Only loads from these places are remembered, so that a window's many cannot crowd them out.
    stored: FxHashSet<Place>,
    /// The comparisons that lead here, each with its value and its branch.
    conditions: Vec<(Value, bool, &'f Inst)>,
}

impl<'f> Search<'_, 'f> {
    fn block(&mut self, block: BlockId, known: &mut Vec<Loaded>) {
        let (function, conditions) = (self.places.function, self.conditions.len());
        for inst in function.insts(block) {
            if inst.op.is_construct() {
                self.construct(inst, known);
                continue;
            }
            let update = (inst.op == Op::Store).then(|| self.store(inst, known)).flatten();
            self.disturb(inst, known);
            if inst.op == Op::Load
                && self.places.is_shared(inst.args[0])
                && let (place, loaded) = (place_of(function, inst, 0), inst.results[0])
                && self.stored.contains(&place)
            {
                known.push(Loaded { place, loaded, latest: loaded, is_stale: false, is_undisturbed: true });
            }
            known.extend(update);
            known.drain(..known.len().saturating_sub(MAX_LOADS));
        }
        self.conditions.truncate(conditions);
    }

    fn construct(&mut self, inst: &'f Inst, known: &mut [Loaded]) {
        let function = self.places.function;
        let mut after = known.to_vec();
        for &block in &inst.blocks {
            function.walk(block, &mut |inner| self.disturb(inner, &mut after));
            function.walk_blocks(block, &mut |inner| {
                after.iter_mut().for_each(|it| it.is_undisturbed &= function[inner].exit.kind == ExitKind::Yield);
            });
        }
        for (position, &block) in inst.blocks.iter().enumerate() {
            let conditions = self.conditions.len();
            if inst.op == Op::If {
                self.assume(inst.args[0], position == 0, inst);
            }
            let entering = if inst.op == Op::Loop { &after[..] } else { &known[..] };
            self.block(block, &mut entering.iter().map(|it| Loaded { is_undisturbed: false, ..*it }).collect());
            self.conditions.truncate(conditions);
        }
        known.copy_from_slice(&after);
        if let (Op::If, Some(left)) =
            (inst.op, inst.blocks.iter().position(|&arm| function[arm].exit.kind != ExitKind::Yield))
        {
            self.assume(inst.args[0], left == 1, inst);
        }
    }

    fn assume(&mut self, condition: Value, outcome: bool, branch: &'f Inst) {
        match (self.places.function.op_of(condition), outcome) {
            _ if self.conditions.iter().any(|known| known.0 == condition) => {}
            (Some((Op::Unary(UnaryOp::Not), &[opposite])), _) => self.assume(opposite, !outcome, branch),
            (Some((Op::Binary(BinaryOp::And), parts)), true) | (Some((Op::Binary(BinaryOp::Or), parts)), false) => {
                self.conditions.push((condition, outcome, branch));
                parts.iter().for_each(|&part| self.assume(part, outcome, branch));
            }
            _ => self.conditions.push((condition, outcome, branch)),
        }
    }

    /// Notes what an instruction may do to the places that are known.
    fn disturb(&self, inst: &Inst, known: &mut [Loaded]) {
        for &(position, writes) in inst.op.accesses() {
            let place = place_of(self.places.function, inst, position);
            for it in known.iter_mut().filter(|it| self.places.may_overlap(it.place, place)) {
                (it.is_stale, it.is_undisturbed) = (it.is_stale || writes, false);
            }
        }
        if inst.op.accesses().is_empty() && inst.op.effect() == Effect::Writes {
            known.iter_mut().for_each(|it| it.is_stale = true);
        }
    }

    /// Notes a store if it is an update, and gives what is then known of its place.
    fn store(&mut self, store: &'f Inst, known: &[Loaded]) -> Option<Loaded> {
        let function = self.places.function;
        let is_singled_out =
            self.conditions.iter().any(|&(condition, outcome, _)| self.singles_out(condition, outcome));
        if is_singled_out {
            self.updates.singled_out.insert(store);
        }
        let (place, value) = (place_of(function, store, 0), store.args[2]);
        let alike = known.iter().rev().filter(|it| it.place == place && function.ty(it.loaded) == function.ty(value));
        let (from, test) = alike.copied().find_map(|it| {
            let depends = self.updates.between(function, it.loaded, &[value]).contains(&value);
            if depends { Some((it, None)) } else { Some((it, Some(self.test_of(it.latest, value)?))) }
        })?;
        let Loaded { loaded, latest: before, is_stale, is_undisturbed: follows_at_once, .. } = from;
        self.updates.all.push(Update { store, place, loaded, before, is_stale, follows_at_once, is_singled_out, test });
        test.is_none().then_some(Loaded { latest: value, is_undisturbed: false, ..from })
    }

    fn singles_out(&self, condition: Value, outcome: bool) -> bool {
        let function = self.places.function;
        let Some((Op::Compare(op), &[a, b])) = function.op_of(condition) else { return false };
        let numbers_cells = |value| {
            let base = function.base_and_offset(value).0;
            let place = Place { region: base, offset: base, bytes: 0 };
            matches!(function.op_of(base), Some((Op::Atomic(_), _)))
                || self.places.shared_along(place, &[]).is_some_and(|axes| axes != [true; 2])
        };
        let is_first_only = |value, limit, most| function.constant_bits(limit) == Some(most) && numbers_cells(value);
        match (op, outcome) {
            (Comparison::Eq, true) | (Comparison::Ne, false) => {
                [(a, b), (b, a)].into_iter().any(|(a, b)| !self.places.varying.value(b) && numbers_cells(a))
            }
            (Comparison::SLt | Comparison::ULt, true) => is_first_only(a, b, 1),
            (Comparison::SLt | Comparison::ULt, false) => is_first_only(b, a, 0),
            _ => false,
        }
    }

    fn test_of(&self, held: Value, stored: Value) -> Option<Test<'f>> {
        self.conditions.iter().rev().find_map(|&(comparison, outcome, branch)| {
            let op = extreme_of(self.places.function, comparison, outcome, held, stored)?;
            Some(Test { op, comparison, outcome, branch })
        })
    }
}

pub(super) fn place_of(function: &Function, inst: &Inst, position: usize) -> Place {
    Place { region: inst.args[position], offset: inst.args[position + 1], bytes: function.access_bytes(inst) }
}

/// The minimum or maximum that results if `new` replaces `held` just when a comparison has this outcome.
pub(super) fn extreme_of(function: &Function, test: Value, outcome: bool, held: Value, new: Value) -> Option<BinaryOp> {
    use Comparison::*;
    let (Op::Compare(op), &[left, right]) = function.op_of(test)? else { return None };
    // C compares narrow integers as `int`.
    let extension = |wide: Value, narrow: Value| match function.op_of(wide) {
        Some((Op::Convert(op @ (Conversion::ZeroExtend | Conversion::SignExtend)), &[from])) if from == narrow => {
            Some(op)
        }
        _ => None,
    };
    let (held_first, (own, other)) = match () {
        () if left == held || extension(left, held).is_some() => (true, (left, right)),
        () if right == held || extension(right, held).is_some() => (false, (right, left)),
        () => return None,
    };
    let (widened, scalar) = (extension(own, held), function.ty(held).scalar);
    let is_unsigned = widened == Some(Conversion::ZeroExtend) || matches!(op, ULt | ULe);
    let fits = || {
        let (full, bounds) = (IntBounds::full(scalar), function.bounds(other).int());
        if is_unsigned { bounds.within(0, scalar.mask() as i64) } else { bounds.within(full.min, full.max) }
    };
    let is_new = match widened {
        None => other == new,
        Some(Conversion::SignExtend) if is_unsigned => false,
        _ => {
            extension(other, new) == widened
                || function.op_of(new) == Some((Op::Convert(Conversion::Truncate), &[other])) && fits()
        }
    };
    let [least, most] = match op {
        // A failed comparison of floats would let a NaN through.
        FLt | FLe if outcome => [BinaryOp::FMin, BinaryOp::FMax],
        SLt | SLe | ULt | ULe if is_unsigned => [BinaryOp::UMin, BinaryOp::UMax],
        SLt | SLe => [BinaryOp::SMin, BinaryOp::SMax],
        _ => return None,
    };
    is_new.then_some(if held_first == outcome { most } else { least })
}

/// Whether a branch stores to memory that outlives the cell, but for one store.
pub(super) fn stores_more(function: &Function, branch: &Inst, but: &Inst) -> bool {
    let is_other = &mut |inst: &Inst| {
        matches!(inst.op, Op::Store | Op::Copy(_))
            && !std::ptr::eq(inst, but)
            && !matches!(function.region_of(inst.args[0]), KnownRegion::Local(_))
    };
    branch.blocks.iter().any(|&arm| function.find(arm, is_other).is_some())
}

/// Whether an operation is one that totals are kept with.
pub(super) fn accumulates(op: Op) -> bool {
    use BinaryOp::*;
    matches!(op, Op::Float(FloatOp::Add | FloatOp::Sub, _))
        || matches!(op, Op::Binary(And | Or | Xor | SMin | SMax | UMin | UMax | FMin | FMax))
}
