//! What a person porting a kernel rarely does, and a compiler can, since a kernel says nothing about threads.
//!
//! All of it rests on one rule: the cells of a launch are unordered, so any interleaving of them is right as long as
//! each cell's own accesses keep their order.

mod channels;
mod contraction;
mod conversions;
mod counters;
mod divisions;
mod exponents;
mod extremes;
mod fields;
mod forward;
mod gather;
mod hoist;
mod origins;
mod output;
mod pack;
mod picks;
mod rebase;
mod rounds;
mod scan;
mod shaping;
mod sift;
mod spread;
mod stage;
mod target;
mod tile;
mod trim;
mod widen;

pub(crate) use channels::pair_channels;
pub(crate) use contraction::{contract, is_reproducible};
pub(crate) use conversions::balance_conversions;
pub(crate) use counters::count_atomically;
pub(crate) use divisions::share_divisions;
pub(crate) use exponents::scale_exponents;
pub(crate) use extremes::pair_extremes;
pub(crate) use gather::Gathering;
pub(crate) use output::keep_output_in_registers;
pub(crate) use pack::pack_lanes;
pub(crate) use picks::pick_in_registers;
pub(crate) use rebase::rebase_loops;
pub(crate) use sift::may_sift;
pub(crate) use target::Target;
pub(crate) use trim::trim_arrays;
pub(crate) use widen::widen;

use crate::abi::{Alternative, Tiling};
use crate::cell::CellFunction;
use fields::store_without_branches;
use rsc_ir::analysis::{Interior, accesses};
use rsc_ir::passes::{AtOnce, unroll_partly};
use rsc_ir::{Assumptions, Function, FunctionId, Op, Precision};

/// How a thread runs a cell function.
pub(crate) struct Tuning {
    pub tiling: Tiling,
    /// See [`crate::abi::Entry::team_log2`]. Teams past the launch's end run the function too, on another cell, and are
    /// told so by a last argument.
    pub team_log2: u32,
    /// What whole tiles run in place of the cell function, where every thread of a square workgroup must take part.
    pub staged: Option<Function>,
    /// A simpler function for tiles that are away from the edges.
    pub interior: Option<Interior>,
    /// What tiles run in place of the cell function, which then runs for the cells that they list.
    pub sifting: Option<sift::Sifting>,
}

/// What a wrapper has settled about a thread's cells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    Free,
    /// They run one after another.
    InSequence,
    /// See [`may_sift`].
    Sifted,
}

/// How far loops do several rounds at a time, where there are enough threads.
fn at_once_in_a_crowd(target: &Target<'_, '_>) -> AtOnce {
    AtOnce { rounds: (target.device.family().registers as usize / 12).min(8), size: 256, despite_stores: false }
}

/// Keeps several loads in flight in each thread: far more of them if there are too few threads to do that.
fn overlap_loads(target: &Target<'_, '_>, function: &mut Function, assumptions: &Assumptions<'_>) {
    let (family, is_lonely) = (target.device.family(), target.facts.has_few_cells(target.device));
    let mut assumptions = assumptions.clone();
    let all = accesses(function);
    let written: Vec<_> = all.iter().filter(|it| it.writes).filter_map(|it| it.space()).collect();
    let is_steady = |&space: &u32| !target.spaces.meets(space, &written);
    let at_once = if is_lonely {
        assumptions.speculated = all.iter().filter_map(|it| it.space()).filter(is_steady).collect();
        AtOnce { rounds: (family.registers as usize / 8).min(16), size: family.unrolled_size / 2, despite_stores: true }
    } else {
        let mut looped_loads =
            all.iter().filter(|it| !it.writes && it.within_loop.is_some()).filter_map(|it| it.space());
        AtOnce { despite_stores: looped_loads.all(|it| is_steady(&it)), ..at_once_in_a_crowd(target) }
    };
    if let Some(unrolled) = unroll_partly(function, &assumptions, at_once) {
        *function = unrolled;
    }
    hoist::hoist_loads(target, function, family.registers / if is_lonely { 4 } else { 16 });
}

/// Keeps as little as it can of a cell's arrays in memory.
fn shed_arrays(target: &Target<'_, '_>, function: &mut Function, assumptions: &Assumptions<'_>) {
    if let Some(trimmed) = trim_arrays(function, assumptions) {
        *function = trimmed;
    }
    if let Some(picked) = pick_in_registers(function, assumptions, target.device.family().registers / 4) {
        *function = picked;
    }
}

/// Runs the passes that make one cell cheaper, whatever the tile.
fn lighten(target: &Target<'_, '_>, function: &mut Function, assumptions: &Assumptions<'_>) {
    type Pass = fn(&Function, &Assumptions<'_>) -> Option<Function>;
    let passes: [(Pass, bool); _] = [
        (rebase_loops, true),
        (scale_exponents, true),
        (pack_lanes, true),
        (pair_channels, true),
        (pair_extremes, target.device.features.float16),
    ];
    for (pass, _) in passes.into_iter().filter(|it| it.1) {
        if let Some(lighter) = pass(function, assumptions) {
            *function = lighter;
        }
    }
}

/// Makes the plainest code that computes the same an alternative, since much of what a driver makes of the tuned code is
/// past foreseeing. Says whether that code is the one wanted.
fn offer_plain_code(target: &mut Target<'_, '_>, function: &mut Function, assumptions: &Assumptions<'_>) -> bool {
    // The source is asked, since unrolling may have made constants of what untuned code leaves to the hardware.
    let module = target.module;
    let approximates =
        |id: FunctionId| module[id].find(Function::BODY, &mut |inst| contraction::is_approximate(inst.op)).is_some();
    let is_exact = !module.reachable_from(module.entries_of(target.routine)).into_iter().any(approximates);
    // Only the runtime times alternatives, and only it knows the device's maker.
    let is_timed = target.device.vendor.is_some() && module.precision == Precision::Relaxed;
    if is_timed && let Some(contracted) = contract(function, assumptions) {
        *function = contracted;
    }
    // A few cells that loop take too long that way.
    let loops = function.find(Function::BODY, &mut |inst| inst.op == Op::Loop).is_some();
    if !(loops && target.facts.has_few_cells(target.device)) && (is_exact || is_reproducible(function)) {
        target.plan.alternatives.push(if is_exact { Alternative::Untuned } else { Alternative::Plain });
    }
    target.facts.alternative == Some(Alternative::Plain)
}

impl Tuning {
    pub(crate) fn one_cell(target: &Target<'_, '_>) -> Self {
        let tiling = Tiling { cells: [1, 1], max_width_log2: 5, workgroup_size: target.workgroup_size() };
        Self { tiling, team_log2: 0, staged: None, interior: None, sifting: None }
    }

    /// Several threads for each cell, if the launch has too few cells and their loops can be shared.
    fn in_teams(target: &mut Target<'_, '_>, cell: &mut CellFunction, assumptions: &Assumptions<'_>) -> Option<Self> {
        let mut spread = spread::spread(target, &cell.function, assumptions);
        if let Some((function, _)) = &mut spread {
            let at_once = AtOnce { despite_stores: true, ..at_once_in_a_crowd(target) };
            if let Some(unrolled) = unroll_partly(function, assumptions, at_once) {
                *function = unrolled;
            }
            hoist::hoist_loads(target, function, target.device.family().registers / 16);
        }
        let (function, [cells, threads]) = spread.or_else(|| scan::scan(target, &cell.function, assumptions))?;
        cell.function = store_without_branches(target, &cell.operands, &function, assumptions);
        let tiling = Tiling { cells: [1, 1], max_width_log2: cells.ilog2(), workgroup_size: cells * threads };
        Some(Self { tiling, team_log2: threads.ilog2(), ..Self::one_cell(target) })
    }

    /// Register tiles whose operands pass through workgroup memory, if the cell is one of a product.
    fn as_product(target: &mut Target<'_, '_>, cell: &CellFunction, assumptions: &Assumptions<'_>) -> Option<Self> {
        let has_room = target.device.family().has_fast_workgroup_memory && target.device.loop_limit.is_none();
        let product = stage::Product::of(target, &cell.function).filter(|_| has_room)?;
        target.plan.gains_from_breadth = true;
        let cells = target.facts.is_broad.then(|| tile::choose(target, cell, &cell.function, false).cells)?;
        target.plan.keep_to_one_tiling();
        let (function, tiling) = product.stage(target, cells, assumptions)?;
        Some(Self { tiling, staged: Some(function), ..Self::one_cell(target) })
    }

    pub(crate) fn choose(
        target: &mut Target<'_, '_>,
        cell: &mut CellFunction,
        assumptions: &Assumptions<'_>,
        order: Order,
    ) -> Self {
        let in_sequence = order == Order::InSequence;
        if let Some(split) = rsc_ir::passes::split_exits(&cell.function, assumptions) {
            cell.function = split;
        }
        target.plan.shaping_words = shaping::words_of(&cell.function, assumptions);
        if cell.is_opaque() || cell.is_fenced() {
            return Self::one_cell(target);
        }
        shed_arrays(target, &mut cell.function, assumptions);
        lighten(target, &mut cell.function, assumptions);
        if target.facts.has_few_cells(target.device)
            && let Some(forwarded) = forward::forward_store(target, &cell.function, assumptions)
        {
            cell.function = forwarded;
        }
        if !in_sequence && let Some(tuning) = Self::in_teams(target, cell, assumptions) {
            return tuning;
        }
        if !in_sequence && offer_plain_code(target, &mut cell.function, assumptions) {
            return Self::one_cell(target);
        }
        if order == Order::Sifted
            && let Some((sifting, tiling)) = sift::sift(target, &cell.function, assumptions)
        {
            overlap_loads(target, &mut cell.function, assumptions);
            target.wish_for_aliases();
            return Self { tiling, sifting: Some(sifting), ..Self::one_cell(target) };
        }
        let staged = (!in_sequence).then(|| Self::as_product(target, cell, assumptions)).flatten();
        let mut interior = staged.is_none().then(|| Interior::of(&cell.function, assumptions)).flatten();
        // Loops whose ends were clamped may now be unrolled.
        interior.iter_mut().for_each(|it| lighten(target, &mut it.function, assumptions));
        for function in interior.iter_mut().map(|it| &mut it.function).chain([&mut cell.function]) {
            overlap_loads(target, function, assumptions);
            if target.facts.has_few_cells(target.device) {
                *function = store_without_branches(target, &cell.operands, function, assumptions);
            }
        }
        if let Some(tuning) = staged {
            return tuning;
        }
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
        // A lone cell gains by its interior only if that frees several stores of their tests, so that they can merge.
        let has_gain = tiling.cells != [1, 1] || all.iter().filter(|it| it.writes && it.space().is_some()).count() > 1;
        interior = interior.filter(|_| has_gain);
        let function = interior.as_mut().map_or(&mut cell.function, |interior| &mut interior.function);
        if tiling.cells == [1, 1]
            && let Some(shared) = fields::share_tests(target, &cell.operands, function, assumptions)
        {
            *function = shared;
        }
        Self { tiling, interior, ..Self::one_cell(target) }
    }
}
