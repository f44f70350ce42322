//! What a person porting a kernel rarely does, and a compiler can, since a kernel says nothing about threads.
//!
//! All of it rests on one rule: the cells of a launch are unordered, so any interleaving of them is right as long as
//! each cell's own accesses keep their order.

mod conversions;
mod counters;
mod gather;
mod hoist;
mod output;
mod pack;
mod shaping;
mod spread;
mod target;
mod tile;
mod widen;

pub(crate) use conversions::convert_bytes_by_arithmetic;
pub(crate) use counters::count_atomically;
pub(crate) use gather::Gathering;
pub(crate) use output::keep_output_in_registers;
pub(crate) use pack::pack_lanes;
pub(crate) use target::Target;
pub(crate) use widen::widen;

use crate::abi::Tiling;
use crate::cell::CellFunction;
use rsc_ir::analysis::{Interior, accesses};
use rsc_ir::passes::{AtOnce, unroll_partly};
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, Builder, Function, GpuOp, Inst, Op};

/// How a thread runs a cell function.
pub(crate) struct Tuning {
    pub tiling: Tiling,
    /// See [`crate::abi::Entry::is_spread`].
    pub is_spread: bool,
    /// A simpler function for tiles that are away from the edges.
    pub interior: Option<Interior>,
}

/// How far loops do several rounds at a time, where there are enough threads.
fn at_once_in_a_crowd(target: &Target<'_, '_>) -> AtOnce {
    AtOnce { rounds: (target.device.family().registers as usize / 12).min(8), size: 256, despite_stores: false }
}

/// Keeps several loads in flight in each thread: far more of them if there are too few threads to do that.
fn overlap_loads(target: &Target<'_, '_>, function: &mut Function, assumptions: &Assumptions<'_>) {
    let (family, is_lonely) = (target.device.family(), target.facts.has_few_cells(target.device));
    let mut assumptions = assumptions.clone();
    let at_once = if is_lonely {
        let all = accesses(function);
        let written: Vec<_> = all.iter().filter(|it| it.writes).filter_map(|it| it.space()).collect();
        let is_steady = |&space: &u32| written.iter().all(|&it| it != space && !target.spaces.may_alias(it, space));
        assumptions.speculated = all.iter().filter_map(|it| it.space()).filter(is_steady).collect();
        AtOnce { rounds: (family.registers as usize / 8).min(16), size: family.unrolled_size / 2, despite_stores: true }
    } else {
        at_once_in_a_crowd(target)
    };
    if let Some(unrolled) = unroll_partly(function, &assumptions, at_once) {
        *function = unrolled;
    }
    hoist::hoist_loads(target, function, family.registers / if is_lonely { 4 } else { 16 });
}

/// Leaves a thread that runs alone no branch between its stores, so that they can share one test of their ranges.
fn store_without_branches(target: &Target<'_, '_>, cell: &mut CellFunction, assumptions: &Assumptions<'_>) {
    let source = &cell.function;
    // Only these are checked as they are stored to.
    let is_checked =
        |&space: &u32| target.spaces.object(space).is_some() && cell.operands.iter().all(|it| it.space != space);
    let dropped =
        accesses(source).iter().filter(|it| it.writes).filter_map(|it| it.space()).filter(is_checked).collect();
    let assumptions = Assumptions { dropped, ..assumptions.clone() };
    let copy = &mut |to: &mut Rewriter<'_>, inst: &Inst| to.copy(inst);
    cell.function = Rewriter::new(source, Builder::like(source).assuming(&assumptions)).run(copy);
}

impl Tuning {
    pub(crate) fn one_cell(target: &Target<'_, '_>) -> Self {
        Self {
            tiling: Tiling { cells: [1, 1], max_width_log2: 5, workgroup_size: target.workgroup_size() },
            is_spread: false,
            interior: None,
        }
    }

    /// With `in_sequence`, the cells of a tile run one after another.
    pub(crate) fn choose(
        target: &mut Target<'_, '_>,
        cell: &mut CellFunction,
        assumptions: &Assumptions<'_>,
        in_sequence: bool,
    ) -> Self {
        target.plan.shaping_words = shaping::words_of(&cell.function, assumptions);
        let is_fenced = cell.function.find(Function::BODY, &mut |inst| inst.op == Op::Gpu(GpuOp::Fence)).is_some();
        if cell.is_opaque() || is_fenced {
            return Self::one_cell(target);
        }
        if let Some(packed) = pack_lanes(&cell.function, assumptions) {
            cell.function = packed;
        }
        if let Some(spread) = (!in_sequence).then(|| spread::spread(target, &cell.function, assumptions)).flatten() {
            cell.function = unroll_partly(&spread, assumptions, at_once_in_a_crowd(target)).unwrap_or(spread);
            let tiling = Tiling { cells: [1, 1], max_width_log2: 0, workgroup_size: spread::THREADS };
            return Self { tiling, is_spread: true, interior: None };
        }
        overlap_loads(target, &mut cell.function, assumptions);
        if target.facts.has_few_cells(target.device) {
            store_without_branches(target, cell, assumptions);
        }
        let interior = Interior::of(&cell.function, assumptions);
        let function = interior.as_ref().map_or(&cell.function, |interior| &interior.function);
        let tiling = tile::choose(target, cell, function, in_sequence);

        // If a store might change what a load reads, the load cannot be moved, shared or served by a read-only cache.
        // Knowing what aliases then helps, unless the load is of an input and comes before every store anyway.
        let all = accesses(function);
        let mut first_writes: Vec<_> =
            all.iter().filter(|it| it.writes).filter_map(|it| Some((it, it.space()?))).collect();
        first_writes.dedup_by_key(|it| it.1);
        let is_held_back = all.iter().filter(|it| !it.writes).any(|read| {
            let Some(space) = read.space() else { return false };
            let is_input = cell.operands.iter().any(|operand| operand.space == space);
            let reaches = |&(write, other): &(_, u32)| {
                target.spaces.may_alias(space, other) && (!is_input || read.may_follow(write))
            };
            first_writes.iter().any(reaches)
        });
        if is_held_back {
            target.wish_for_aliases();
        }
        Self { tiling, is_spread: false, interior: interior.filter(|_| tiling.cells != [1, 1]) }
    }
}
