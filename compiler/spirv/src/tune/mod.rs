//! What a person porting a kernel rarely does, and a compiler can, since a kernel says nothing about threads.
//!
//! All of it rests on one rule: the cells of a launch are unordered, so any interleaving of them is right as long as
//! each cell's own accesses keep their order.

mod conversions;
mod counters;
mod gather;
mod output;
mod shaping;
mod target;
mod tile;
mod widen;

pub(crate) use conversions::convert_bytes_by_arithmetic;
pub(crate) use counters::count_atomically;
pub(crate) use gather::Gathering;
pub(crate) use output::keep_output_in_registers;
pub(crate) use target::Target;
pub(crate) use widen::widen;

use crate::cell::CellFunction;
use rsc_ir::analysis::{Interior, accesses};
use rsc_ir::passes::unroll_partly;
use rsc_ir::{Assumptions, AtomicOp, Function, Op};

/// How a thread runs a cell function.
pub(crate) struct Tuning {
    /// The cells in its tile, along x and y.
    pub cells: [u32; 2],
    /// See [`crate::abi::Entry::max_width_log2`].
    pub max_width_log2: u32,
    /// A simpler function for tiles that are away from the edges.
    pub interior: Option<Interior>,
}

impl Tuning {
    pub(crate) const ONE_CELL: Self = Self { cells: [1, 1], max_width_log2: 5, interior: None };

    /// With `in_sequence`, the cells of a tile run one after another.
    pub(crate) fn choose(
        target: &mut Target<'_, '_>,
        cell: &mut CellFunction,
        assumptions: &Assumptions<'_>,
        in_sequence: bool,
    ) -> Self {
        target.plan.shaping_words = shaping::words_of(&cell.function, assumptions);
        // A cell that spins on a lock would wait for ever for its neighbour in the same thread.
        let may_spin = cell.function.find(Function::BODY, &mut |inst| inst.op == Op::Atomic(AtomicOp::CompareSwap));
        if cell.is_opaque() || may_spin.is_some() {
            return Self::ONE_CELL;
        }
        if let Some(unrolled) = unroll_partly(&cell.function, assumptions) {
            cell.function = unrolled;
        }
        let interior = Interior::of(&cell.function, assumptions);
        let function = interior.as_ref().map_or(&cell.function, |interior| &interior.function);
        let (cells, max_width_log2) = tile::choose(target, cell, function, in_sequence);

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
        Self { cells, max_width_log2, interior: interior.filter(|_| cells != [1, 1]) }
    }
}
