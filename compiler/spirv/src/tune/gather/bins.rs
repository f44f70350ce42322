//! The plain way to gather: workgroup memory mirrors the start of each table.

use super::{Table, WORKGROUP_BYTES, apply, for_each_offset};
use crate::cell::{Space, pointer, region};
use crate::tune::Target;
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{AtomicOp, Builder, Comparison, Inst, KnownRegion, Type, Value, Values};
use rustc_hash::FxHashMap;

/// How much of a table that does not fit is gathered; atomics past that go straight to it.
const PARTIAL_BYTES: u32 = 4 << 10;

/// A region whose first bytes are gathered.
pub(super) struct Bins {
    counted: KnownRegion,
    op: AtomicOp,
    bytes: u32,
    /// Where they are gathered.
    space: u32,
}

/// Sends atomics to their bins.
pub(super) struct Pass {
    pub bins: Vec<Bins>,
    /// By an atomic's result, the position of its bins.
    positions: FxHashMap<Value, usize>,
}

pub(super) fn gather(target: &mut Target<'_, '_>, tables: &[Table<'_>]) -> Pass {
    let (mut pass, mut room) = (Pass { bins: Vec::new(), positions: FxHashMap::default() }, WORKGROUP_BYTES);
    for &Table { counted, op, ref atomics, bytes } in tables {
        let bytes = if bytes <= room.into() { bytes as u32 } else { PARTIAL_BYTES.min(room) };
        if bytes > 0 {
            room -= bytes;
            let position = pass.bins.len();
            pass.positions.extend(atomics.iter().map(|it| (it.inst.results[0], position)));
            pass.bins.push(Bins {
                counted,
                op,
                bytes,
                space: target.spaces.number(Space::Workgroup(position as u32, bytes)),
            });
        }
    }
    pass
}

impl Rewrite for Pass {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        let Some(&position) = inst.results.first().and_then(|result| self.positions.get(result)) else {
            return to.copy(inst);
        };
        let (bins, args) = (&self.bins[position], to.values(&inst.args));
        let is_gathered = to.b.compare_int(Comparison::ULt, args[1], bins.bytes.into());
        let update = |b: &mut Builder<'_>, region| {
            b.emit(inst.op, &[region, args[1], args[2]], Type::I32);
            Values::new()
        };
        let nearby = region(&mut to.b, bins.space);
        to.b.choose(is_gathered, &[], |b| update(b, nearby), |b| update(b, args[0]));
    }
}

impl Bins {
    pub(super) fn clear(&self, b: &mut Builder<'_>, threads: u32) {
        for_each_offset(b, threads, [self.bytes, 4], |b, offset| {
            let (bin, identity) = (pointer(b, self.space, offset), b.i32(self.op.identity().unwrap_or(0)));
            b.store(bin, identity);
        });
    }

    pub(super) fn pass_on(&self, b: &mut Builder<'_>, threads: u32) {
        for_each_offset(b, threads, [self.bytes, 4], |b, offset| {
            let bin = pointer(b, self.space, offset);
            let gathered = b.load(bin, Type::I32);
            apply(b, self.counted, self.op, offset, gathered);
        });
    }
}
