//! Integer operations that WGSL lacks.

use super::words::Words;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{AtomicOp, BinaryOp, Builder, Comparison, ExitKind, Function, GpuOp, Inst, MemoryId, Op, Type, Value};

/// Rewrites a legal function without them.
pub(crate) fn for_translators(function: &mut Function) {
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let (args, b) = (to.values(&inst.args), &mut to.b);
        let result = match inst.op {
            Op::Binary(BinaryOp::MulHigh) => multiply_high(b, args[0], args[1]),
            Op::Gpu(GpuOp::Atomic(memory, AtomicOp::SMin)) => update(b, memory, BinaryOp::SMin, args[0], args[1]),
            Op::Gpu(GpuOp::Atomic(memory, AtomicOp::SMax)) => update(b, memory, BinaryOp::SMax, args[0], args[1]),
            _ => return to.copy(inst),
        };
        to.define(inst.results[0], &[result]);
    };
    *function = rsc_ir::passes::apply(pass, function, None);
}

fn multiply_high(b: &mut Builder<'_>, x: Value, y: Value) -> Value {
    let [(x0, x1), (y0, y1)] = [x, y].map(|word| (b.mask(word, 0xffff), b.lshr(word, 16)));
    let [lowest, left, right, highest] = [(x0, y0), (x1, y0), (x0, y1), (x1, y1)].map(|(x, y)| b.mul(x, y));
    let carried = b.lshr(lowest, 16);
    let partial = b.add(left, carried);
    let kept = b.mask(partial, 0xffff);
    let middle = b.add(right, kept);
    [partial, middle].into_iter().fold(highest, |sum, term| {
        let carried = b.lshr(term, 16);
        b.add(sum, carried)
    })
}

/// An atomic has the sign of its memory's type there, and memory is unsigned. Gives the old value.
fn update(b: &mut Builder<'_>, memory: MemoryId, op: BinaryOp, index: Value, operand: Value) -> Value {
    let guess = b.emit(Op::Gpu(GpuOp::Read(memory)), &[index], Type::I32);
    let (label, expected) = b.open_loop(&[guess], true);
    let new = b.binary(op, expected[0], operand);
    let found = b.emit(Op::Gpu(GpuOp::Atomic(memory, AtomicOp::CompareSwap)), &[index, new, expected[0]], Type::I32);
    let swapped = b.compare(Comparison::Eq, found, expected[0]);
    b.when(swapped, |b| b.exit(ExitKind::Break(label), &[found]));
    b.exit(ExitKind::Continue(label), &[found]);
    b.close_loop(&[Type::I32])[0]
}
