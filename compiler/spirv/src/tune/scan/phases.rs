//! Splits a loop's body into what feeds its recurrence, the recurrence, and what drains it.

use crate::tune::Target;
use crate::tune::rounds::{Counted, Role, Roles, loops, operands, overlap, reached, writes};
use rsc_ir::analysis::{MemoryAccess, Varying, accesses};
use rsc_ir::{BinaryOp, Function, Inst, KnownRegion, Op, Value};
use rustc_hash::FxHashSet;

/// How deep an offset is taken apart.
const MAX_DEPTH: u32 = 8;

/// What one round adds to an offset: a sum of products of a number and uniform values.
pub(super) type Stride = Vec<(i64, Vec<Value>)>;

/// A loop that a team can share. Instructions are in source order.
pub(super) struct Scan<'f> {
    pub counted: Counted<'f>,
    pub feed: Vec<&'f Inst>,
    /// What the recurrence takes from `feed`.
    pub inputs: Vec<Value>,
    pub recurrence: Vec<&'f Inst>,
    /// What `drain` takes from the leader.
    pub outputs: Vec<Value>,
    /// What may be computed for a round in vain, and then the rest.
    pub drain: [Vec<&'f Inst>; 2],
    /// For each region that `drain` stores to, its stride and the bytes that one round spans.
    pub strides: Vec<(Stride, i64)>,
    /// The spaces that are written, and that the team reaches in this loop and the cell elsewhere.
    pub exchanged: Vec<u32>,
}

impl<'f> Scan<'f> {
    /// Takes a counted loop apart, if that leaves its recurrence no load to wait for.
    pub(super) fn of(target: &Target<'_, '_>, roles: &mut Roles<'f>, repeat: &'f Inst) -> Option<Self> {
        let (function, body, counted) = (roles.function, repeat.blocks[0], Counted::of(roles, repeat)?);
        let stride_of = |offset| stride(roles, &counted, offset, MAX_DEPTH);
        let objects = accesses(function).into_iter().filter(|it| it.space().is_some());
        let (inside, outside): (Vec<_>, Vec<_>) = objects.partition(|it| it.within_loop == Some(body));
        let (mut strides, mut in_order) = (Vec::new(), Vec::new());
        let mut seen = FxHashSet::default();
        for store in inside.iter().filter(|it| it.writes && seen.insert(it.region)) {
            let near: Vec<_> = inside.iter().filter(|it| overlap(target, it.region, store.region)).collect();
            match span(function, &near).and_then(|bytes| Some((stride_of(store.offset)?, bytes))) {
                Some(stride) if !stride.0.is_empty() => strides.push(stride),
                _ => in_order.push(store.region),
            }
        }

        let is_pinned =
            |inst| reached(function, inst).iter().any(|it| roles.is_serial(it.0, true) || in_order.contains(&it.0));
        let mut wanted: FxHashSet<_> = counted.next.iter().copied().collect();
        let recurrence = counted
            .slice(function, &mut wanted, |inst, role, is_wanted| is_pinned(inst) || is_wanted && role == Role::Serial);
        let is_serial = |inst: &Inst| recurrence.iter().any(|&it| std::ptr::eq(it, inst));
        let is_fed = |value: &Value| roles.get(*value) == Some(Role::Round) && !function[body].params.contains(value);
        let made_in_order: Vec<_> = recurrence.iter().flat_map(|inst| &inst.results).collect();
        let inputs = sorted(wanted.into_iter().filter(|it| is_fed(it) && !made_in_order.contains(&it)));
        let feed = counted.slice(function, &mut inputs.iter().copied().collect(), |_, role, is_wanted| {
            is_wanted && role == Role::Round
        });
        let mut wanted = FxHashSet::default();
        let drain = counted.slice(function, &mut wanted, |inst, _, is_wanted| {
            !is_serial(inst) && (is_wanted || writes(function, inst))
        });
        let is_drained = |value: &Value| drain.iter().any(|inst| inst.results.contains(value));
        let is_leaders =
            |it: &Value| made_in_order.contains(&it) || roles.get(*it) == Some(Role::Serial) && !is_drained(it);
        let outputs = sorted(wanted.into_iter().filter(is_leaders));

        let regions = |insts: &[&Inst]| -> Vec<_> {
            let all = insts.iter().flat_map(|inst| reached(function, inst));
            all.filter(|it| matches!(it.0, KnownRegion::Bound(_))).collect()
        };
        let shared = [regions(&feed), regions(&drain)].concat();
        let is_apart = |&(region, writes): &(_, bool)| writes && shared.iter().all(|it| !overlap(target, it.0, region));
        let is_free = |inst: &&Inst| !is_serial(inst) && !writes(function, inst);
        if shared.is_empty() || !regions(&recurrence).iter().all(is_apart) || !feed.iter().all(is_free) {
            return None;
        }
        // What all cells load, a thread for each does as well.
        let varying = Varying::across_cells(function, function.params().iter().copied());
        inside.iter().find(|it| varying.value(it.offset))?;
        let meets = |own: &&MemoryAccess<'_>| {
            outside.iter().any(|it| overlap(target, it.region, own.region) && (it.writes || own.writes))
        };
        Some(Self {
            exchanged: inside.iter().filter(meets).filter_map(MemoryAccess::space).collect(),
            drain: harmless_first(function, drain),
            counted,
            feed,
            inputs,
            recurrence,
            outputs,
            strides,
        })
    }
}

fn sorted(values: impl Iterator<Item = Value>) -> Vec<Value> {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values
}

/// Sets apart the stores, the loops, and what depends on them.
fn harmless_first<'f>(function: &Function, insts: Vec<&'f Inst>) -> [Vec<&'f Inst>; 2] {
    let mut late: FxHashSet<Value> = FxHashSet::default();
    let (first, rest) = insts.into_iter().partition(|inst| {
        let is_late = writes(function, inst)
            || loops(function, inst)
            || operands(function, inst).iter().any(|it| late.contains(it));
        late.extend(inst.results.iter().filter(|_| is_late));
        !is_late
    });
    [first, rest]
}

/// The bytes that some accesses cover, if they lie at fixed distances from each other and no load follows a store.
fn span(function: &Function, accesses: &[&MemoryAccess<'_>]) -> Option<i64> {
    let base = |access: &MemoryAccess<'_>| (access.region, function.linear_parts(access.offset).0);
    let start = |access: &&MemoryAccess<'_>| function.linear_parts(access.offset).1;
    let is_plain = accesses.is_sorted_by_key(|it| it.writes) && accesses.iter().all(|it| base(it) == base(accesses[0]));
    let end = accesses.iter().map(|it| start(it) + i64::from(it.bytes)).max()?;
    Some(end - accesses.iter().map(start).min()?).filter(|&bytes| is_plain && bytes < 1 << 24)
}

/// Exactly what each round adds to a value, if that is the same for every round and cell.
fn stride(roles: &Roles<'_>, counted: &Counted<'_>, value: Value, depth: u32) -> Option<Stride> {
    let function = roles.function;
    if roles.is_at_most(value, Role::Cell) {
        return Some(Vec::new());
    }
    if let Some(&[.., step]) = counted.counters.iter().find(|it| it[0] == value) {
        return roles.is_at_most(step, Role::Uniform).then(|| vec![(1, vec![step])]);
    }
    let (Op::Binary(op), &[a, b]) = function.op_of(value)? else { return None };
    let scaled = |value, number: i64, factor: Option<Value>| {
        let mut terms = stride(roles, counted, value, depth.checked_sub(1)?)?;
        for term in &mut terms {
            term.0 = term.0.wrapping_mul(number);
            term.1.extend(factor);
        }
        Some(terms)
    };
    match op {
        BinaryOp::Add => Some([scaled(a, 1, None)?, scaled(b, 1, None)?].concat()),
        BinaryOp::Sub => Some([scaled(a, 1, None)?, scaled(b, -1, None)?].concat()),
        BinaryOp::Shl => scaled(a, 1 << (function.constant_bits(b)? & 31), None),
        BinaryOp::Mul if roles.is_at_most(b, Role::Uniform) => scaled(a, 1, Some(b)),
        BinaryOp::Mul if roles.is_at_most(a, Role::Uniform) => scaled(b, 1, Some(a)),
        _ => None,
    }
}
