//! Moves loads above the stores that cannot reach them, so that a thread has several in flight.
//!
//! A driver seldom does so itself, since each store to an allocation sits in a test of its range.

use super::Target;
use rsc_ir::analysis::UnreadAtomics;
use rsc_ir::{BinaryOp, BlockId, Def, Effect, ExitKind, Function, Inst, InstId, KnownRegion, Op, Value};
use rustc_hash::FxHashSet;

/// How deep two addresses are compared.
const MAX_DEPTH: u32 = 4;
/// The most writes that a load moves past.
const MAX_WRITES: usize = 128;

/// Moves up to `registers` words of loads in each stretch of a block that has no way out.
pub(super) fn hoist_loads(target: &Target<'_, '_>, function: &mut Function, registers: u32) {
    let (mut orders, unread) = (Vec::new(), UnreadAtomics::of(function));
    function.walk_blocks(Function::BODY, &mut |block| {
        let stretches = function[block].insts.split_inclusive(|&id| may_leave(function, &function[id]));
        let order: Vec<_> = stretches.flat_map(|insts| hoisted(target, function, &unread, insts, registers)).collect();
        orders.push((block, order));
    });
    orders.into_iter().for_each(|(block, order)| function.reorder(block, order));
}

/// Whether a construct loops or may be left by a jump.
fn may_leave(function: &Function, inst: &Inst) -> bool {
    let mut jumps = false;
    let note = &mut |block: BlockId| jumps |= function[block].exit.kind != ExitKind::Yield;
    inst.blocks.iter().for_each(|&block| function.walk_blocks(block, note));
    jumps
}

fn hoisted(
    target: &Target<'_, '_>,
    function: &Function,
    unread: &UnreadAtomics,
    insts: &[InstId],
    mut registers: u32,
) -> Vec<InstId> {
    let (mut writes, mut first_write) = (Vec::new(), insts.len());
    // Of what follows the first write: what must stay there, what could move, and the loads that will.
    let (mut stays, mut could_move, mut pending) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
    let maker = |value: &Value| if let Def::Result(id, _) = function.def(*value) { Some(id) } else { None };
    for (position, &id) in insts.iter().enumerate() {
        let inst = &function[id];
        let mut note = |inst| writes.extend(Some(inst).filter(|it: &&Inst| it.op.effect() == Effect::Writes));
        note(inst);
        inst.blocks.iter().for_each(|&block| function.walk(block, &mut note));
        if writes.is_empty() {
            continue;
        }
        first_write = first_write.min(position);
        let is_ready = inst.args.iter().filter_map(maker).all(|it| !stays.contains(&it));
        let words = if inst.op == Op::Load { function.access_bytes(inst).div_ceil(4) } else { 0 };
        let is_far = inst.op == Op::Load && matches!(function.region_of(inst.args[0]), KnownRegion::Bound(_));
        // An atomic whose result is used orders what follows it.
        let may_move = match inst.op {
            Op::Load => {
                (!is_far || words <= registers)
                    && writes.len() <= MAX_WRITES
                    && writes.iter().all(|write| {
                        (write.op == Op::Store || unread.op(write).is_some())
                            && is_clear_of(target, function, inst, write)
                    })
            }
            op => op.effect() == Effect::Pure && !op.is_construct(),
        };
        if !(is_ready && may_move) {
            stays.insert(id);
            continue;
        }
        could_move.insert(id);
        if is_far {
            registers -= words;
            pending.push(id);
        }
    }
    let mut moves = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if could_move.contains(&id) && moves.insert(id) {
            pending.extend(function[id].args.iter().filter_map(maker));
        }
    }
    let (before, after) = insts.split_at(first_write);
    let (early, late): (Vec<InstId>, Vec<InstId>) = after.iter().partition(|id| moves.contains(id));
    [before, &early, &late].concat()
}

/// Whether a write leaves a load's bytes alone.
fn is_clear_of(target: &Target<'_, '_>, function: &Function, load: &Inst, write: &Inst) -> bool {
    match (function.region_of(load.args[0]), function.region_of(write.args[0])) {
        (KnownRegion::Unknown, _) | (_, KnownRegion::Unknown) => false,
        (KnownRegion::Bound(a), KnownRegion::Bound(b)) if a != b => !target.spaces.may_alias(a, b),
        (a, b) if a != b || write.op != Op::Store => a != b,
        _ => {
            let ((base, first), (other, second)) =
                (function.linear_parts(load.args[1]), function.linear_parts(write.args[1]));
            let bytes = [load, write].map(|it| i64::from(function.access_bytes(it)));
            match base.zip(other).filter(|(a, b)| a != b) {
                None => base == other && (first + bytes[0] <= second || second + bytes[1] <= first),
                Some((a, b)) => {
                    first == second
                        && bytes[0].max(bytes[1]) <= 16
                        && in_other_rows(target, function, [a, b], MAX_DEPTH)
                }
            }
        }
    }
}

/// Whether two offsets differ only by a few rows. A row has at least 16 bytes.
fn in_other_rows(target: &Target<'_, '_>, function: &Function, [a, b]: [Value; 2], depth: u32) -> bool {
    let (Some((Op::Binary(op), &[a0, a1])), Some((Op::Binary(other), &[b0, b1]))) =
        (function.op_of(a), function.op_of(b))
    else {
        return false;
    };
    let pairings = [(a0, b0, [a1, b1]), (a0, b1, [a1, b0]), (a1, b0, [a0, b1]), (a1, b1, [a0, b0])];
    let Some((common, _, rest)) = pairings.into_iter().find(|it| it.0 == it.1 && op == other) else { return false };
    match op {
        BinaryOp::Add => depth > 0 && in_other_rows(target, function, rest, depth - 1),
        BinaryOp::Mul => {
            let [(row, first), (other_row, second)] = rest.map(|it| function.linear_parts(it));
            target.is_row_pitch(function, common) && row == other_row && (1..=64).contains(&first.abs_diff(second))
        }
        _ => false,
    }
}
