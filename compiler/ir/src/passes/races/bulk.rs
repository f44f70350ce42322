//! Finds the updates that pass through a copy, which no atomic can stand for: that of a struct in memory, or the loop
//! of `memcpy` or of the untyped `rsSetElementAt`.
//!
//! Values are not followed through memory, so any store to a region that the cell has read is taken to build on it.

use super::CellOrder;
use super::places::{Place, Places};
use super::updates;
use crate::inspect::{LoopShape, MemoryAccess, accesses};
use crate::{Function, Inst, KnownRegion, Op, Query, Type};
use rustc_hash::FxHashSet;

/// The order that keeps every such update.
pub(super) fn order(places: &Places<'_>) -> Option<CellOrder> {
    let (function, copying) = (places.function, copying(places.function));
    let is_bulk = |access: &MemoryAccess<'_>| copying.contains(&std::ptr::from_ref(access.inst));
    let mut all = accesses(function);
    all.retain(|it| places.is_shared(it.region_value) && !matches!(it.inst.op, Op::Atomic(_)));
    all.iter().find(|it| is_bulk(it))?;
    let (singled_out, mut order) = (updates::find(places).singled_out, None);
    for (position, store) in all.iter().enumerate().filter(|it| it.1.writes) {
        let (reach, region) = (store.reach(function), function.op_of(store.region_value));
        let overlaps = |it: &&MemoryAccess<'_>| {
            // Each branch loads a handle for itself.
            (it.region_value == store.region_value || region.is_some() && function.op_of(it.region_value) == region)
                && it.reach(function).start < reach.end
                && reach.start < it.reach(function).end
        };
        // What a cell reads of a global after storing to it is scratch memory.
        let is_global = matches!(store.region, KnownRegion::Global(_));
        let mut earlier = all[..position].iter().filter(overlaps).take_while(|it| !(is_global && it.writes));
        if earlier.any(|it| !it.writes && !std::ptr::eq(it.inst, store.inst) && (is_bulk(it) || is_bulk(store)))
            && !singled_out.contains(&std::ptr::from_ref(store.inst))
        {
            let axes = places.shared_along(Place::of(store), &[]).unwrap_or([true; 2]);
            CellOrder::require(&mut order, axes, store.inst.span);
        }
    }
    order
}

/// The instructions that make such copies.
fn copying(function: &Function) -> FxHashSet<*const Inst> {
    let (mut found, mut moves) = (FxHashSet::<*const Inst>::default(), FxHashSet::default());
    function.walk(Function::BODY, &mut |inst| match inst.op {
        Op::Copy(_) => _ = found.insert(inst),
        Op::Loop => found.extend(byte_copy(function, inst).into_iter().flatten().map(std::ptr::from_ref)),
        // A piece of a smaller struct goes back where it came from. An index keeps such a copy in memory.
        Op::Store if let Some((Op::Load, &[region, offset])) = function.op_of(inst.args[2]) => {
            let (from, to) = ([region, offset], [inst.args[0], inst.args[1]]);
            if matches!(function.region_of(region), KnownRegion::Local(_)) && moves.contains(&(to, from)) {
                found.insert(inst);
            }
            moves.insert((from, to));
        }
        _ => {}
    });
    found
}

/// The load and the store of a loop that copies one object or one cell, byte by byte.
fn byte_copy<'f>(function: &'f Function, repeat: &Inst) -> Option<[&'f Inst; 2]> {
    let store = function.insts(repeat.blocks[0]).find(|it| it.op == Op::Store)?;
    let load = function.inst_of(store.args[2]).filter(|it| it.op == Op::Load && it.args[0] != store.args[0])?;
    (function.ty(store.args[2]) == Type::I8).then_some(())?;
    let count = LoopShape::of(function, repeat).test?.limit;
    let is_cell_size = matches!(function.op_of(count), Some((Op::Query(Query::CellBytes), _)));
    (is_cell_size || function.constant(count).is_some()).then_some([load, store])
}
