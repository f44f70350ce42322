//! Gives each cell its own copy of the globals that a kernel stores to and then reads back.
//!
//! The copy starts from the global, and the cell's stores reach the global too. So a load gives the cell's own latest
//! store, or else what was there when the cell began.

use super::CellOrder;
use super::places::{Place, Places};
use super::updates::Updates;
use crate::inspect::{MemoryAccess, accesses};
use crate::interface::DataType;
use crate::passes::inline_into;
use crate::rewrite::Rewriter;
use crate::{Assumptions, Builder, Comparison, Function, GlobalId, Inst, KnownRegion, Local, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// The most bytes of a global that a cell copies.
const MAX_COPY_BYTES: u32 = 16 << 10;
/// How far a choice among regions is followed.
const MAX_DEPTH: u32 = 6;

/// Part of a global that each cell copies.
pub(super) struct Copy {
    global: GlobalId,
    bytes: Range<u32>,
    /// If every offset is constant, those of the stores with their lengths. These reach the global when the cell ends.
    deferred: Option<Vec<(u32, u32)>>,
}

/// The parts of globals to copy. Scratch memory that cannot be copied calls for an order instead.
pub(super) fn find(places: &Places<'_>, updates: &Updates<'_>, order: &mut Option<CellOrder>) -> Vec<Copy> {
    let function = places.function;
    let mut all = accesses(function);
    all.retain(|it| places.is_shared(it.region_value));
    let has_pointer =
        all.iter().any(|it| it.region == KnownRegion::Unknown && !is_allocation(places, it.region_value, 0));
    all.sort_by_key(|it| (it.region_value, it.reach(function).start));
    let updating: FxHashSet<*const Inst> = updates.all.iter().map(|it| std::ptr::from_ref(it.store)).collect();
    let mut copies = Vec::new();
    let mut rest = &all[..];
    while let Some(first) = rest.first() {
        let (start, mut end) = (first.reach(function).start, first.reach(function).end);
        let overlaps = |it: &&MemoryAccess<'_>| {
            let joins = it.region_value == first.region_value && it.reach(function).start < end;
            end = if joins { end.max(it.reach(function).end) } else { end };
            joins
        };
        let cluster;
        (cluster, rest) = rest.split_at(rest.iter().take_while(overlaps).count().max(1));
        let is_global = matches!(first.region, KnownRegion::Global(_));
        let reads = || {
            let is_read =
                |it: &&MemoryAccess<'_>| !it.writes && it.inst.results.iter().all(|r| !updates.blind.contains(r));
            cluster.iter().filter(is_read).filter(|it| is_global || places.is_common(Place::of(it)))
        };
        let varies = |it: &MemoryAccess<'_>| it.inst.op != Op::Store || places.varying.value(it.inst.args[2]);
        // One store of what every cell would store, as when a table is filled on first use, harms no other cell.
        let is_alone = cluster.iter().filter(|it| it.writes).count() == 1;
        let Some(store) = cluster.iter().filter(|it| it.writes).find(|it| {
            (varies(it) || is_global && !is_alone)
                && !updating.contains(&std::ptr::from_ref(it.inst))
                && (places.is_common(Place::of(it)) || is_global && varies(it) && places.is_scattered(Place::of(it)))
                && reads().any(|read| read.may_follow(it))
        }) else {
            continue;
        };
        if cluster.iter().any(|it| matches!(it.inst.op, Op::Atomic(_))) {
            continue;
        }
        if let KnownRegion::Global(global) = first.region {
            let bytes = start as u32 & !15..end.min(places.assumptions.module[global].ty.size().into()) as u32;
            let is_reached_otherwise = has_pointer && places.globals.escaping[global.index()];
            if !bytes.is_empty() && bytes.end - bytes.start <= MAX_COPY_BYTES && !is_reached_otherwise {
                let constant = |it: &MemoryAccess<'_>| Some((function.constant_bits(it.offset)? as u32, it.bytes));
                let is_plain = cluster.iter().all(|it| constant(it).is_some()) && end == bytes.end.into();
                let mut stores: Vec<_> = cluster.iter().filter(|it| it.writes).filter_map(constant).collect();
                stores.sort_unstable();
                stores.dedup();
                copies.push(Copy { global, bytes: start as u32..bytes.end, deferred: is_plain.then_some(stores) });
                continue;
            }
        }
        if !updates.singled_out.contains(&std::ptr::from_ref(store.inst)) {
            CellOrder::require(order, [true; 2], store.inst.span);
        }
    }
    // An array's index may be one of the single values, and is better judged once that is a register.
    if copies.iter().any(|it| it.deferred.is_some()) {
        copies.retain(|it| it.deferred.is_some());
    }
    copies
}

/// Whether a region is sure to be no global, since it is loaded from one that holds handles or that only the host sets.
fn is_allocation(places: &Places<'_>, region: Value, depth: u32) -> bool {
    match places.function.op_of(region) {
        Some((Op::Extract(1), parts) | (Op::Select, [_, parts @ ..])) => {
            depth < MAX_DEPTH && parts.iter().all(|&part| is_allocation(places, part, depth + 1))
        }
        Some((Op::Load, &[holder, _]))
            if let KnownRegion::Global(id) = places.function.region_of(holder)
                && let Some(global) = places.assumptions.module.globals.get(id.index()) =>
        {
            let mut holds_handles = global.ty.holds_pointers();
            global.ty.for_each_pointer(0, &mut |_, ty| holds_handles &= matches!(ty, DataType::Object(_)));
            holds_handles || !places.globals.written[id.index()] && global.initial_targets().next().is_none()
        }
        _ => false,
    }
}

pub(super) fn give_copies(source: &Function, copies: &[Copy], assumptions: &Assumptions<'_>) -> Function {
    // The body takes each copy's region as a further parameter. After its bytes, a copy has a flag for each store,
    // and then what was stored once more: going by the copy, the global would seem to build on its own past.
    let types = [source.param_types(), vec![Type::I32; copies.len()]].concat();
    let b = Builder::new(&source.name, &types, &[]).assuming(assumptions);
    let regions = b.params()[source.params().len()..].to_vec();
    let flag_offset = |copy: &Copy, position: usize| (copy.bytes.len().next_multiple_of(4) + 4 * position) as u32;
    let stored_offset = |copy: &Copy, offset: u32| {
        flag_offset(copy, copy.deferred.as_ref().map_or(0, Vec::len)) + (offset - copy.bytes.start)
    };
    let mut homes: FxHashMap<(*const Inst, bool), usize> = FxHashMap::default();
    for access in accesses(source) {
        let start = access.reach(source).start;
        let holds = |it: &Copy| access.region == KnownRegion::Global(it.global) && it.bytes.contains(&(start as u32));
        homes.extend(copies.iter().position(holds).map(|at| ((std::ptr::from_ref(access.inst), access.writes), at)));
    }
    let body = Rewriter::new(source, b).run(&mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let mut args = to.values(&inst.args);
        for &(position, writes) in inst.op.accesses().iter().rev() {
            let Some(&home) = homes.get(&(std::ptr::from_ref(inst), writes)) else { continue };
            let copy = &copies[home];
            match (writes, &copy.deferred) {
                (false, _) => {}
                (true, None) => to.copy_with(inst, &args),
                (true, Some(stores)) => {
                    let own = (source.linear_parts(inst.args[1]).1 as u32, source.access_bytes(inst));
                    let flag = flag_offset(copy, stores.binary_search(&own).expect("every store is listed"));
                    let operands = [regions[home], to.b.u32(flag), to.b.i32(1)];
                    to.b.emit_many(Op::Store, &operands, &[]);
                    let mut args = args.clone();
                    (args[0], args[1]) = (regions[home], to.b.u32(stored_offset(copy, own.0)));
                    to.copy_with(inst, &args);
                }
            }
            args[position] = regions[home];
            args[position + 1] = to.b.add_i32(args[position + 1], -(copy.bytes.start as i32));
        }
        to.copy_with(inst, &args);
    });

    let mut b = Builder::like(source).assuming(assumptions);
    let mut args = b.params();
    let at = |b: &mut Builder<'_>, region: Value, offset: u32| {
        let offset = b.u32(offset);
        b.pointer(region, offset)
    };
    for copy in copies {
        let length = copy.bytes.len() as u32;
        let bytes = if copy.deferred.is_some() { stored_offset(copy, copy.bytes.end) } else { length };
        let local = b.add_local(Local { bytes, span: assumptions.module[copy.global].span, ..Local::default() });
        let (own, global) = (b.local_pointer(local), b.u32(copy.global.region()));
        let shared = at(&mut b, global, copy.bytes.start);
        b.copy(own, shared, length);
        args.push(b.pointer_parts(own)[0]);
    }
    inline_into(&mut b, &body, &args);
    for (copy, &region) in copies.iter().zip(&args[source.params().len()..]) {
        for (position, &(offset, bytes)) in copy.deferred.iter().flatten().enumerate() {
            let flag = at(&mut b, region, flag_offset(copy, position));
            let (flag, global) = (b.load(flag, Type::I32), b.u32(copy.global.region()));
            let is_stored = b.compare_int(Comparison::Ne, flag, 0);
            let (shared, own) = (at(&mut b, global, offset), at(&mut b, region, stored_offset(copy, offset)));
            b.set_span(assumptions.module[copy.global].span);
            b.when(is_stored, |b| b.copy(shared, own, bytes));
        }
    }
    b.finish()
}
