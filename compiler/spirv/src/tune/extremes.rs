//! Takes minima and maxima of pixels two lanes to a word, as 16-bit floats, which a GPU compares in pairs.
//!
//! A byte in the significand of 1024 is that number plus the byte, so the order is the bytes' own.

use super::conversions::in_register;
use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, BinaryOp, Builder, Function, GpuOp, Inst, Op, Scalar, Type, Value, Values};
use rustc_hash::FxHashMap;

const EVEN_BYTES: i64 = 0x00ff_00ff;
const EXPONENTS: u32 = 0x6400_6400;
/// With fewer, taking the result apart costs what they save.
const LEAST_OPERATIONS: usize = 3;

fn paired(function: &Function, inst: &Inst) -> Option<GpuOp> {
    let op = match inst.op {
        Op::Binary(BinaryOp::UMin) => GpuOp::LesserHalves,
        Op::Binary(BinaryOp::UMax) => GpuOp::GreaterHalves,
        _ => return None,
    };
    let ty = function.ty(inst.results[0]);
    (ty.scalar == Scalar::I8 && ty.lanes >= 3).then_some(op)
}

/// Gives the function with its minima and maxima paired, if it has enough of them.
pub(crate) fn pair_extremes(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    let mut count = 0;
    source.walk(Function::BODY, &mut |inst| count += usize::from(paired(source, inst).is_some()));
    if count < LEAST_OPERATIONS {
        return None;
    }
    // Lanes 0 and 2, and lanes 1 and 3.
    let mut pairs: FxHashMap<Value, [Value; 2]> = FxHashMap::default();
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let Some(op) = paired(source, inst) else { return to.copy(inst) };
        let [left, right] = [0, 1].map(|position| {
            let old = inst.args[position];
            pairs.get(&old).copied().unwrap_or_else(|| split(to.value(old), &mut to.b))
        });
        let (b, result) = (&mut to.b, inst.results[0]);
        let halves = [0, 1].map(|half| b.emit(Op::Gpu(op), &[left[half], right[half]], Type::I32));
        pairs.insert(result, halves);
        let [even, odd] = halves.map(|it| b.binary_int(BinaryOp::And, it, EVEN_BYTES));
        let odd = b.binary_int(BinaryOp::Shl, odd, 8);
        let word = b.or(even, odd);
        let pixel = b.bitcast(word, Type::new(Scalar::I8, 4));
        let lanes = b.lanes(pixel);
        let whole = b.construct(&lanes[..source.ty(result).lanes.into()]);
        to.define(result, &[whole]);
    };
    Some(apply(pass, source, Some(assumptions)))
}

fn split(pixel: Value, b: &mut Builder<'_>) -> [Value; 2] {
    let mut lanes: Values = b.lanes(pixel);
    lanes.resize(4, b.zero(Scalar::I8.into()));
    let (pixel, exponents) = (b.construct(&lanes), in_register(b, EXPONENTS));
    let word = b.bitcast(pixel, Type::I32);
    [0, 8].map(|shift| {
        let moved = b.binary_int(BinaryOp::LShr, word, shift);
        let bytes = b.binary_int(BinaryOp::And, moved, EVEN_BYTES);
        b.or(bytes, exponents)
    })
}
