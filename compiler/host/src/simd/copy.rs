//! A kernel that only copies or clears does its row in one call of `memmove` or `memset`, which have wider registers
//! than Cranelift.

use super::lanes::Lanes;
use super::{Result, Vectorizer};
use rsc_ir::{BinaryOp, Function, HostOp, Inst, KnownRegion, Op, Scalar, Value};

impl Vectorizer<'_> {
    /// Stores for every group that is allowed, if that is all that the kernel does. Says whether it did.
    pub(super) fn copy_row(&mut self, store: &Inst) -> Result<bool> {
        let (source, touches) = (self.source, self.touches.len());
        let mut insts = source.insts(Function::BODY);
        let is_inert = |inst: &Inst| !inst.op.is_construct() && inst.op.effect() != rsc_ir::Effect::Writes;
        if !(insts.next_back().is_some_and(|last| std::ptr::eq(last, store)) && insts.all(is_inert)) {
            return Ok(false);
        }
        let bytes = source.access_bytes(store) as usize;
        let (op, from) = match (source.inst_of(store.args[2]), source.constant(store.args[2])) {
            (Some(load), _)
                if load.op == Op::Load && !matches!(source.region_of(load.args[0]), KnownRegion::Local(_)) =>
            {
                (HostOp::Move, self.steady_run(load, bytes)?)
            }
            (_, Some(value)) if (1..bytes as u32).all(|at| value.byte(at) == value.byte(0)) => {
                (HostOp::Fill, Some(self.b.u32(value.byte(0).into())))
            }
            _ => return Ok(false),
        };
        let (Some(to), Some(from), false) = (self.steady_run(store, bytes)?, from, self.guards.tests_each_group) else {
            self.touches.truncate(touches);
            return Ok(false);
        };
        let groups = self.allowed_groups();
        let length = self.b.binary_int(BinaryOp::Mul, groups, (bytes * self.cells()) as i64);
        // It lies within a region.
        let length = self.b.resize_int(length, Scalar::I32, false);
        self.b.emit_many(Op::Host(op), &[to, from, length], &[]);
        self.has_copied_row = true;
        Ok(true)
    }

    /// The group's first address, if the row's cells touch bytes that follow one another.
    fn steady_run(&mut self, access: &Inst, bytes: usize) -> Result<Option<Value>> {
        let (region, length) = (self.object(access.args[0])?, (bytes * self.cells()) as i64);
        let offset @ Lanes::Stepped(base, _) = self.lanes(access.args[1]) else { return Ok(None) };
        let is_steady = self.first_in_row(base).is_some_and(|(_, rate)| rate == length);
        if !(is_steady && self.is_run(&offset, bytes) && self.is_fixed_for_row(region)) {
            return Ok(None);
        }
        let (extent, _) = self.locate(access)?;
        Ok(self.address(extent, base, [0, length]))
    }
}
