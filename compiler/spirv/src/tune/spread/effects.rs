//! Finds a loop whose rounds a team may share out, as far as the cell's reads and writes go.

use crate::tune::Target;
use crate::tune::rounds::within;
use rsc_ir::analysis::{MemoryAccess, UnreadAtomics, accesses};
use rsc_ir::{Effect, Function, Inst, Op};

/// The first loop of a cell that stores only once it has done with loading and looping.
pub(super) fn summing_loop(source: &Function) -> Option<&Inst> {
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
    first.filter(|_| is_plain)
}

/// The first loop with atomics, if they commute and the cell reads nothing that it writes. With it come the spaces that
/// the cell writes both inside it and outside.
pub(super) fn voting_loop<'f>(target: &mut Target<'_, '_>, source: &'f Function) -> Option<(&'f Inst, Vec<u32>)> {
    let (all, unread) = (accesses(source), UnreadAtomics::of(source));
    // A sum of floats depends on its order.
    let commutes = |inst: &Inst| unread.op(inst).is_some_and(|op| op.binary().is_some());
    let is_unusual = &mut |inst: &Inst| {
        !matches!(inst.op, Op::Load | Op::Store) && inst.op.effect() != Effect::Pure && !commutes(inst)
    };
    let has_atomics = |inst: &Inst| within(source, inst).into_iter().any(commutes);
    let repeat = source.find(Function::BODY, &mut |inst| inst.op == Op::Loop && has_atomics(inst))?;
    let (inside, outside): (Vec<&MemoryAccess<'_>>, Vec<_>) =
        all.iter().filter(|it| it.writes).partition(|it| it.within_loop == Some(repeat.blocks[0]));
    let objects = |writes: &[&MemoryAccess<'_>]| -> Option<Vec<u32>> {
        writes.iter().map(|it| it.space().filter(|&space| target.spaces.object(space).is_some())).collect()
    };
    let op = inside.first()?.inst.op;
    if source.find(Function::BODY, is_unusual).is_some() || inside.iter().any(|it| it.inst.op != op) {
        return None;
    }
    let (mut voted, others) = (objects(&inside)?, objects(&outside)?);
    let mut read = all.iter().filter(|it| !it.writes).filter_map(MemoryAccess::space);
    if read.any(|space| target.spaces.meets(space, &voted) || target.spaces.meets(space, &others)) {
        target.wish_for_aliases();
        return None;
    }
    voted.retain(|&space| target.spaces.meets(space, &others));
    Some((repeat, voted))
}
