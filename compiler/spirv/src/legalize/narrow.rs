//! 8- and 16-bit integers in the low bits of a word.

use super::Lane;
use super::words::Words;
use rsc_ir::{BinaryOp, Builder, Comparison, Op, UnaryOp, Value};

/// The word that equals an integer of at most 32 bits.
pub(super) fn extend(b: &mut Builder<'_>, lane: Lane, signed: bool) -> Value {
    let mask = lane.scalar.mask() as u32;
    if !signed || lane.bounds.non_negative() {
        return b.mask(lane.value, mask);
    }
    if is_sign_extended(b, lane) {
        return lane.value;
    }
    let spare = 32 - lane.scalar.bits();
    // A lane that was shifted down from a word goes straight from there to the top.
    let lowered = match b.function().op_of(lane.value) {
        Some((Op::Binary(BinaryOp::LShr), &[word, count])) => Some(word).zip(b.function().constant_bits(count)),
        _ => None,
    };
    let (word, count) = lowered.filter(|&(_, count)| count <= spare.into()).unwrap_or((lane.value, 0));
    let raised = b.shl(word, spare - count as u32);
    b.with(BinaryOp::AShr, raised, spare)
}

fn is_sign_extended(b: &Builder<'_>, lane: Lane) -> bool {
    let greatest = (lane.scalar.mask() >> 1) as i64;
    b.bounds(lane.value).int().within(!greatest, greatest)
}

/// A unary or binary operation, or a comparison.
pub(super) fn operation(b: &mut Builder<'_>, op: Op, args: &[Lane]) -> Value {
    use BinaryOp::*;
    let bits = args[0].scalar.bits();
    let both = |b: &mut Builder<'_>, signed| (extend(b, args[0], signed), extend(b, args[1], signed));
    match op {
        Op::Unary(UnaryOp::LeadingZeros) => {
            let word = extend(b, args[0], false);
            let zeros = b.unary(UnaryOp::LeadingZeros, word);
            b.with(Sub, zeros, 32 - bits)
        }
        Op::Unary(op) => b.unary(op, args[0].value),
        Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor)) => b.binary(op, args[0].value, args[1].value),
        Op::Binary(op @ (Shl | LShr | AShr)) => {
            let shifted = if op == Shl { args[0].value } else { extend(b, args[0], op == AShr) };
            let count = b.mask(args[1].value, bits - 1);
            b.binary(op, shifted, count)
        }
        Op::Binary(op) => {
            let (x, y) = both(b, matches!(op, SDiv | SRem | SMin | SMax));
            b.binary(op, x, y)
        }
        Op::Compare(op) => {
            let signed = match op {
                Comparison::Eq | Comparison::Ne => is_sign_extended(b, args[0]),
                _ => op.is_signed(),
            };
            let (x, y) = both(b, signed);
            b.compare(op, x, y)
        }
        _ => unreachable!("{op:?} takes no integer"),
    }
}
