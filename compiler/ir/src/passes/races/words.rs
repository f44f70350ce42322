//! Changes a value in shared memory in one step, with atomics on its words.

use crate::{AtomicOp, BinaryOp, Builder, Comparison, ExitKind, FloatOp, Op, Scalar, Type, UnaryOp, Value, Values};

/// Joins an operand to what a place holds, word by word.
pub(super) fn native(b: &mut Builder<'_>, [region, start]: [Value; 2], op: Op, operand: Value) {
    let (is_long, mut carry) = (b.ty(operand).scalar == Scalar::I64, b.i32(0));
    let operand = if matches!(op, Op::Float(FloatOp::Sub, _)) { b.unary(UnaryOp::FNeg, operand) } else { operand };
    for (position, word) in b.split_units(operand, Scalar::I32).into_iter().enumerate() {
        let offset = b.add_i32(start, 4 * position as i32);
        let atomic = |b: &mut Builder<'_>, op, word| b.emit(Op::Atomic(op), &[region, offset, word], Type::I32);
        let op = match op {
            Op::Binary(BinaryOp::Add) if is_long && position % 2 == 0 => {
                let found = atomic(b, AtomicOp::Add, word);
                let (sum, one, zero) = (b.add(found, word), b.i32(1), b.i32(0));
                let wraps = b.compare(Comparison::ULt, sum, word);
                carry = b.select(wraps, one, zero);
                continue;
            }
            Op::Binary(BinaryOp::Add) if is_long => {
                let high = b.add(word, carry);
                let matters = b.compare_int(Comparison::Ne, high, 0);
                b.when(matters, |b| _ = atomic(b, AtomicOp::Add, high));
                continue;
            }
            Op::Binary(op @ (BinaryOp::FMin | BinaryOp::FMax)) => {
                // Floats are ordered as their bits are, but backwards below zero. Few cells get past the test.
                let (new, held) = (b.bitcast(word, Type::F32), b.emit(Op::Load, &[region, offset], Type::F32));
                let ([less, more], ops) = match op {
                    BinaryOp::FMax => ([held, new], [AtomicOp::SMax, AtomicOp::UMin]),
                    _ => ([new, held], [AtomicOp::SMin, AtomicOp::UMax]),
                };
                let (improves, is_negative) =
                    (b.compare(Comparison::FLt, less, more), b.compare_int(Comparison::SLt, word, 0));
                let is_unset = b.compare(Comparison::FNe, held, held);
                b.when(is_unset, |b| {
                    let expected = b.bitcast(held, Type::I32);
                    b.emit(Op::Atomic(AtomicOp::CompareSwap), &[region, offset, word, expected], Type::I32);
                });
                let is_number = b.compare(Comparison::FEq, new, new);
                let follows_nan = b.and(is_unset, is_number);
                let matters = b.or(improves, follows_nan);
                b.when(matters, |b| {
                    let by = |op| move |b: &mut Builder<'_>| Values::from_elem(atomic(b, op, word), 0);
                    b.choose(is_negative, &[], by(ops[1]), by(ops[0]));
                });
                continue;
            }
            Op::Binary(BinaryOp::Add) => AtomicOp::Add,
            Op::Binary(BinaryOp::And) => AtomicOp::And,
            Op::Binary(BinaryOp::Or) => AtomicOp::Or,
            Op::Binary(BinaryOp::Xor) => AtomicOp::Xor,
            Op::Binary(BinaryOp::SMin) => AtomicOp::SMin,
            Op::Binary(BinaryOp::SMax) => AtomicOp::SMax,
            Op::Binary(BinaryOp::UMin) => AtomicOp::UMin,
            Op::Binary(BinaryOp::UMax) => AtomicOp::UMax,
            _ => AtomicOp::FAdd,
        };
        atomic(b, op, word);
    }
}

/// Replaces an aligned value of at most a word with what `change` makes of it, in one step.
pub(super) fn swap_until_unchanged(
    b: &mut Builder<'_>,
    [region, offset]: [Value; 2],
    ty: Type,
    change: impl FnOnce(&mut Builder<'_>, Value) -> Value,
) {
    let (unit, word_offset) = (Scalar::int(ty.bytes()), b.binary_int(BinaryOp::And, offset, !3));
    let byte = b.binary_int(BinaryOp::And, offset, (4 - ty.bytes()).into());
    let (shift, mask) = (b.binary_int(BinaryOp::Shl, byte, 3), b.u32(unit.mask() as u32));
    // The rest of the word may lie past the region's end, so only the swap may look at it.
    let guess = b.emit(Op::Load, &[region, offset], unit.into());
    let guess = b.resize_int(guess, Scalar::I32, false);
    let guess = b.binary(BinaryOp::Shl, guess, shift);
    let (label, expected) = b.open_loop(&[guess], true);
    let own = b.binary(BinaryOp::LShr, expected[0], shift);
    let own = b.resize_int(own, unit, false);
    let own = b.bitcast(own, ty);
    let new = change(b, own);
    let new = b.bitcast(new, unit.into());
    let new = b.resize_int(new, Scalar::I32, false);
    let (new, mask) = (b.binary(BinaryOp::Shl, new, shift), b.binary(BinaryOp::Shl, mask, shift));
    let others = b.not(mask);
    let kept = b.and(expected[0], others);
    let word = b.or(kept, new);
    let is_there = b.compare(Comparison::Eq, word, expected[0]);
    b.when(is_there, |b| b.exit(ExitKind::Break(label), &[]));
    let found = b.emit(Op::Atomic(AtomicOp::CompareSwap), &[region, word_offset, word, expected[0]], Type::I32);
    let is_done = b.compare(Comparison::Eq, found, expected[0]);
    b.when(is_done, |b| b.exit(ExitKind::Break(label), &[]));
    b.exit(ExitKind::Continue(label), &[found]);
    b.close_loop(&[]);
}
