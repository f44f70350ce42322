//! Lists what a function reads and writes.

use crate::{BlockId, Function, Inst, KnownRegion, Op, Scalar, Value};
use std::ops::Range;

/// One access of a function to one region.
#[derive(Clone, Copy)]
pub struct MemoryAccess<'f> {
    /// The load, store, copy, clearing or atomic.
    pub inst: &'f Inst,
    /// What is known of the region.
    pub region: KnownRegion,
    /// The operand that names the region.
    pub region_value: Value,
    /// The operand that gives the offset.
    pub offset: Value,
    /// How many bytes it touches.
    pub bytes: u32,
    /// Whether it may change them.
    pub writes: bool,
    /// Its place in source order.
    order: usize,
    /// The outermost loop around it.
    pub within_loop: Option<BlockId>,
}

impl MemoryAccess<'_> {
    /// Whether this access may run after another.
    pub fn may_follow(&self, other: &Self) -> bool {
        self.order > other.order || self.within_loop.is_some() && self.within_loop == other.within_loop
    }

    /// The bytes of its region that it may touch.
    pub fn reach(&self, function: &Function) -> Range<u64> {
        let (least, most) = function.bounds(self.offset).int().unsigned(Scalar::I32);
        match self.inst.op {
            Op::Atomic(_) => least & !3..(most & !3) + 4,
            _ => least..most + u64::from(self.bytes),
        }
    }

    /// The number of its region, if that is one that a shader binds.
    pub fn space(&self) -> Option<u32> {
        match self.region {
            KnownRegion::Bound(space) => Some(space),
            _ => None,
        }
    }
}

/// Every access of a function, in source order.
pub fn accesses(function: &Function) -> Vec<MemoryAccess<'_>> {
    fn collect<'f>(
        function: &'f Function,
        block: BlockId,
        within_loop: Option<BlockId>,
        all: &mut Vec<MemoryAccess<'f>>,
    ) {
        for inst in function.insts(block) {
            for &(position, writes) in inst.op.accesses().iter().rev() {
                let (region_value, offset) = (inst.args[position], inst.args[position + 1]);
                let region = function.region_of(region_value);
                let (bytes, order) = (function.access_bytes(inst), all.len());
                all.push(MemoryAccess { inst, region, region_value, offset, bytes, writes, order, within_loop });
            }
            for &nested in &inst.blocks {
                collect(function, nested, within_loop.or((inst.op == Op::Loop).then_some(nested)), all);
            }
        }
    }
    let mut all = Vec::new();
    collect(function, Function::BODY, None, &mut all);
    all
}
