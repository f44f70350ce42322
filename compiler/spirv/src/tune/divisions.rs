//! Divides once by a number that several divisions share, as in `r / n, g / n, b / n`, and then multiplies.
//!
//! A GPU has no divider, and a driver writes out a dozen instructions or more for each division.

use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{BinaryOp, Builder, Comparison, Function, Inst, Op, Type, Value};
use rustc_hash::FxHashMap;

/// Whether a division of words by a number that is not constant is signed, and whether it gives the remainder.
fn division(function: &Function, inst: &Inst) -> Option<(bool, bool)> {
    let kind = match inst.op {
        Op::Binary(BinaryOp::UDiv) => (false, false),
        Op::Binary(BinaryOp::URem) => (false, true),
        Op::Binary(BinaryOp::SDiv) => (true, false),
        Op::Binary(BinaryOp::SRem) => (true, true),
        _ => return None,
    };
    (function.ty(inst.args[1]) == Type::I32 && function.constant(inst.args[1]).is_none()).then_some(kind)
}

/// The inverse falls short by at most 1, and so does the estimate. Division by 0 gives 0.
fn quotient(b: &mut Builder<'_>, dividend: Value, divisor: Value) -> Value {
    let (all_ones, greatest_rest) = (b.i32(-1), b.add_i32(divisor, -1));
    let inverse = b.binary(BinaryOp::UDiv, all_ones, divisor);
    let estimate = b.binary(BinaryOp::MulHigh, dividend, inverse);
    let multiple = b.mul(estimate, divisor);
    let (rest, more) = (b.sub(dividend, multiple), b.add_i32(estimate, 1));
    let is_short = b.compare(Comparison::ULt, greatest_rest, rest);
    b.select(is_short, more, estimate)
}

/// `sign` is -1 or 0.
fn negate_if(b: &mut Builder<'_>, value: Value, sign: Value) -> Value {
    let flipped = b.binary(BinaryOp::Xor, value, sign);
    b.sub(flipped, sign)
}

/// Rewrites a legal function.
pub(crate) fn share_divisions(function: &mut Function) {
    let (source, mut counts) = (&*function, FxHashMap::<Value, u32>::default());
    source.walk(Function::BODY, &mut |inst| {
        if division(source, inst).is_some() {
            *counts.entry(inst.args[1]).or_default() += 1;
        }
    });
    if counts.values().all(|&count| count < 2) {
        return;
    }
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let Some((is_signed, is_rest)) = division(source, inst).filter(|_| counts[&inst.args[1]] >= 2) else {
            return to.copy(inst);
        };
        let (args, b) = (to.values(&inst.args), &mut to.b);
        let signs = [0, 1].map(|i| if is_signed { b.binary_int(BinaryOp::AShr, args[i], 31) } else { b.i32(0) });
        let [dividend, divisor] = [0, 1].map(|i| negate_if(b, args[i], signs[i]));
        let (magnitude, sign) = (quotient(b, dividend, divisor), b.binary(BinaryOp::Xor, signs[0], signs[1]));
        let mut result = negate_if(b, magnitude, sign);
        if is_rest {
            let multiple = b.mul(result, args[1]);
            result = b.sub(args[0], multiple);
        }
        b.assume(result, source.bounds(inst.results[0]));
        to.define(inst.results[0], &[result]);
    };
    *function = apply(pass, source, None);
}
