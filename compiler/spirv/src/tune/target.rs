//! What tuning knows of the device and the launch.

use crate::abi::{Device, Facts, Plan, Routine, Word};
use crate::cell::Spaces;
use rsc_ir::{Function, GpuOp, Module, Op, Query, Value};

/// The threads in a workgroup, where the device allows as many.
const WORKGROUP_SIZE: u32 = 256;

pub(crate) struct Target<'t, 'a> {
    pub module: &'a Module,
    pub routine: Routine,
    pub device: &'a Device,
    pub facts: &'a Facts,
    /// By [`GpuOp::Parameter`].
    pub words: &'t [Word],
    pub spaces: &'t mut Spaces<'a>,
    /// Where tuning says which further facts would give faster code.
    pub plan: &'t mut Plan,
}

impl Target<'_, '_> {
    pub(crate) fn workgroup_size(&self) -> u32 {
        self.workgroup_size_up_to(WORKGROUP_SIZE)
    }

    pub(super) fn workgroup_size_up_to(&self, threads: u32) -> u32 {
        threads.min(1 << self.device.max_workgroup_size.ilog2())
    }

    pub(super) fn is_row_pitch(&self, function: &Function, value: Value) -> bool {
        matches!(function.op_of(value), Some((Op::Gpu(GpuOp::Parameter(index)), _))
            if matches!(self.words[index as usize], Word::Query(_, Query::RowPitch)))
    }

    /// Notes that knowing what aliases would have allowed something better.
    pub(super) fn wish_for_aliases(&mut self) {
        self.plan.gains_from_aliases |= self.facts.aliases.is_none();
    }
}
