//! The threads that compute one cell together.

use crate::cell::built_in;
use rsc_ir::{BinaryOp, Builder, Comparison, GpuOp, Value};

/// A thread's place in a workgroup of teams, as [`Entry::team_log2`](crate::abi::Entry::team_log2) has it. Neighbouring
/// threads have different cells.
#[derive(Clone, Copy)]
pub(in crate::tune) struct Team {
    /// The cells in a workgroup, and the threads for each.
    pub cells: u32,
    pub threads: u32,
    pub cell: Value,
    pub member: Value,
    pub is_leader: Value,
}

impl Team {
    pub(in crate::tune) fn new(b: &mut Builder<'_>, [cells, threads]: [u32; 2]) -> Self {
        let thread = built_in(b, GpuOp::LocalIndex);
        let cell = b.binary_int(BinaryOp::And, thread, (cells - 1).into());
        let member = b.binary_int(BinaryOp::LShr, thread, cells.ilog2().into());
        Self { cells, threads, cell, member, is_leader: b.compare_int(Comparison::Eq, member, 0) }
    }
}
