//! A kernel that only copies moves its row in one call of `memmove`, which has wider registers than Cranelift.

use super::lanes::Lanes;
use super::{Result, Vectorizer};
use rsc_ir::{BinaryOp, Function, HostOp, Inst, KnownRegion, Op, Scalar, Value};

impl<'a> Vectorizer<'a> {
    /// Stores for every group that is allowed, if that is all that the kernel does. Says whether it did.
    pub(super) fn copy_row(&mut self, store: &Inst) -> Result<bool> {
        let Some(load) = self.copied_load(store) else { return Ok(false) };
        let bytes = self.source.access_bytes(store) as usize;
        let touches = self.touches.len();
        let [to, from] = [self.steady_run(store, bytes)?, self.steady_run(load, bytes)?];
        let (Some(to), Some(from), false) = (to, from, self.guards.tests_each_group) else {
            self.touches.truncate(touches);
            return Ok(false);
        };
        let groups = self.allowed_groups();
        let length = self.b.binary_int(BinaryOp::Mul, groups, (bytes * self.cells()) as i64);
        // It lies within a region.
        let length = self.b.resize_int(length, Scalar::I32, false);
        self.b.emit_many(Op::Host(HostOp::Move), &[to, from, length], &[]);
        self.has_copied_row = true;
        Ok(true)
    }

    /// The load that a store takes its value from, in a kernel with no branch that ends with this, its only write.
    fn copied_load(&self, store: &Inst) -> Option<&'a Inst> {
        let source = self.source;
        let load = source.inst_of(store.args[2]).filter(|inst| inst.op == Op::Load)?;
        let mut insts = source.insts(Function::BODY);
        let is_inert = |inst: &Inst| !inst.op.is_construct() && inst.op.effect() != rsc_ir::Effect::Writes;
        let is_alone = std::ptr::eq(insts.next_back()?, store) && insts.all(is_inert);
        (is_alone && !matches!(source.region_of(load.args[0]), KnownRegion::Local(_))).then_some(load)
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
