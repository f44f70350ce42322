//! The plain way to gather: workgroup memory mirrors the start of each table.
//!
//! A sum of floats is a loop of compare-and-swap, which goes round once for each thread that it meets. A small table of
//! them therefore has copies, up to one for each thread.

use super::{Table, WORKGROUP_BYTES, apply, for_each_offset};
use crate::cell::{Space, built_in, pointer, region};
use crate::tune::Target;
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{
    AtomicOp, BinaryOp, Builder, Comparison, FloatOp, GpuOp, Inst, KnownRegion, Precision, Type, Value, Values,
};
use rustc_hash::FxHashMap;

/// How much of a table that does not fit is gathered; atomics past that go straight to it.
const PARTIAL_BYTES: u32 = 4 << 10;

/// A region whose first bytes are gathered.
pub(super) struct Bins {
    counted: KnownRegion,
    op: AtomicOp,
    bytes: u32,
    /// The copies of each word, which lie side by side; a power of two.
    copies: u32,
    /// Where they are gathered.
    space: u32,
}

/// Sends atomics to their bins.
pub(super) struct Pass {
    pub bins: Vec<Bins>,
    /// By an atomic's result, the position of its bins.
    positions: FxHashMap<Value, usize>,
}

pub(super) fn gather(target: &mut Target<'_, '_>, tables: &[Table<'_>], threads: u32) -> Pass {
    let (mut pass, mut room) = (Pass { bins: Vec::new(), positions: FxHashMap::default() }, WORKGROUP_BYTES);
    for &Table { counted, op, ref atomics, bytes } in tables {
        let bytes = if bytes <= room.into() { bytes as u32 } else { PARTIAL_BYTES.min(room) };
        if let Some(fitting) = (room / tables.len() as u32).checked_div(bytes) {
            let most_copies = if op == AtomicOp::FAdd { fitting } else { 1 };
            let copies = 1 << most_copies.clamp(1, threads).ilog2();
            room -= bytes * copies;
            let position = pass.bins.len();
            pass.positions.extend(atomics.iter().map(|it| (it.inst.results[0], position)));
            let space = target.spaces.number(Space::Workgroup(position as u32, bytes * copies));
            pass.bins.push(Bins { counted, op, bytes, copies, space });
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
        let update = |b: &mut Builder<'_>, region, offset| {
            b.emit(inst.op, &[region, offset, args[2]], Type::I32);
            Values::new()
        };
        let (nearby, thread) = (region(&mut to.b, bins.space), built_in(&mut to.b, GpuOp::LocalIndex));
        let copy = to.b.binary_int(BinaryOp::And, thread, (bins.copies - 1).into());
        let own = bins.place(&mut to.b, args[1], copy);
        to.b.choose(is_gathered, &[], |b| update(b, nearby, own), |b| update(b, args[0], args[1]));
    }
}

impl Bins {
    /// Where one copy of a table's word is gathered.
    fn place(&self, b: &mut Builder<'_>, offset: Value, copy: Value) -> Value {
        let word = if self.copies > 1 { b.binary_int(BinaryOp::And, offset, !3) } else { offset };
        let terms = [b.binary_int(BinaryOp::Mul, word, self.copies.into()), b.binary_int(BinaryOp::Mul, copy, 4)];
        b.add(terms[0], terms[1])
    }

    pub(super) fn clear(&self, b: &mut Builder<'_>, threads: u32) {
        for_each_offset(b, threads, [self.bytes * self.copies, 4], |b, offset| {
            let (bin, identity) = (pointer(b, self.space, offset), b.i32(self.op.identity().unwrap_or(0)));
            b.store(bin, identity);
        });
    }

    pub(super) fn pass_on(&self, b: &mut Builder<'_>, threads: u32) {
        for_each_offset(b, threads, [self.bytes, 4], |b, offset| {
            let load = |b: &mut Builder<'_>, copy, ty| {
                let place = self.place(b, offset, copy);
                let bin = pointer(b, self.space, place);
                b.load(bin, ty)
            };
            let (first, others) = (b.i32(0), [b.i32(1), b.u32(self.copies), b.i32(1)]);
            let mut gathered = load(b, first, Type::I32);
            if self.copies > 1 {
                let start = b.bitcast(gathered, Type::F32);
                let sum = b.count(others, &[start], |b, copy, sum| {
                    let terms = [sum[0], load(b, copy, Type::F32)];
                    Values::from_slice(&[b.float_op(FloatOp::Add, Precision::Full, &terms)])
                });
                gathered = b.bitcast(sum[0], Type::I32);
            }
            apply(b, self.counted, self.op, offset, gathered);
        });
    }
}
