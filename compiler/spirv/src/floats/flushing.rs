//! Finds the `f32` operations in which flushing a subnormal to zero could change what a script stores.
//!
//! A value's *tolerance* is an exponent: its users do the same whatever it is, as long as it stays under that power of
//! two. A conversion to an integer cannot tell fractions apart, for one, so few kernels of pixels need any care.

use super::format::Format;
use super::scale::{Scale, Scales};
use rsc_ir::{BinaryOp, Conversion, FloatOp, Function, Inst, Op, Precision, Scalar, UnaryOp, Value};
use rustc_hash::FxHashSet;

const LEAST_NORMAL: i64 = Format::SINGLE.least_normal();

/// The tolerance of a value that must be right.
const NONE: i64 = -1000;

/// A term that is this many places below another does not move their sum.
const NEGLIGIBLE: i64 = Format::SINGLE.digits + 2;

/// The results of those operations.
pub(super) fn spoilt_by_flushing(function: &Function, scales: &Scales<'_>) -> FxHashSet<Value> {
    let mut tolerances = vec![0; function.value_count()];
    function.walk_blocks(Function::BODY, &mut |block| {
        function[block].exit.args.iter().for_each(|arg| tolerances[arg.index()] = NONE);
    });
    let mut insts = Vec::new();
    function.walk(Function::BODY, &mut |inst| insts.push(inst));

    let is_single = |value: Value| function.ty(value).scalar == Scalar::F32;
    let is_lost = |value, tolerance| {
        tolerance < LEAST_NORMAL && is_single(value) && scales.get(value).may_be_subnormal(Format::SINGLE)
    };
    let mut spoilt = FxHashSet::default();
    for inst in insts.into_iter().rev() {
        let result = inst.results.first().copied();
        let own = result.map_or(NONE, |result| tolerances[result.index()]);
        let mut loses = result.is_some_and(|result| is_lost(result, own)) && !is_polynomial_step(inst, scales);
        for (position, &arg) in inst.args.iter().enumerate().filter(|&(_, &arg)| is_single(arg)) {
            let tolerance = operand_tolerance(inst, position, own, scales).max(NONE);
            tolerances[arg.index()] = tolerances[arg.index()].min(tolerance);
            loses |= is_lost(arg, tolerance);
        }
        spoilt.extend(result.filter(|_| loses && may_flush(inst.op)));
    }
    spoilt
}

/// Whether a script can expect the operation to keep subnormals, and a device may not.
fn may_flush(op: Op) -> bool {
    use UnaryOp::*;
    let is_exact = matches!(op, Op::Unary(FNeg | FAbs | Floor | Ceil) | Op::Binary(_) | Op::Clamp | Op::Compare(_));
    is_exact || matches!(op, Op::Float(_, Precision::Full) | Op::Convert(Conversion::FloatResize))
}

/// Only the library writes `MulAdd`. Where its addend is never small, its factors are never huge.
fn is_polynomial_step(inst: &Inst, scales: &Scales<'_>) -> bool {
    matches!(inst.op, Op::Float(FloatOp::MulAdd, _)) && scales.get(inst.args[2]).floor() > Some(-40)
}

/// What an instruction tolerates in one operand, given the tolerance of its result.
fn operand_tolerance(inst: &Inst, position: usize, own: i64, scales: &Scales<'_>) -> i64 {
    let other = || scales.get(inst.args[1 - position]);
    let of_term = |other: Scale| (own - NEGLIGIBLE - 1).max(other.floor().map_or(NONE, |floor| floor - NEGLIGIBLE));
    match inst.op {
        Op::Convert(Conversion::FloatToSigned | Conversion::FloatToUnsigned) => 0,
        Op::Unary(UnaryOp::FNeg | UnaryOp::FAbs) | Op::Binary(BinaryOp::FMin | BinaryOp::FMax) => own,
        Op::Clamp | Op::Select | Op::Construct | Op::Extract(_) => own,
        Op::Unary(UnaryOp::Trunc | UnaryOp::RoundEven) if own >= LEAST_NORMAL => -1,
        Op::Compare(_) => other().floor().unwrap_or(NONE),
        Op::Float(FloatOp::Add | FloatOp::Sub, _) => of_term(other()),
        Op::Float(FloatOp::Mul, _) if !other().may_be_special => own - other().most.max(0) - 1,
        Op::Float(FloatOp::Div, _) if position == 0 => other().floor().map_or(NONE, |floor| own + floor.min(0) - 1),
        _ if position < 2 && is_polynomial_step(inst, scales) => LEAST_NORMAL,
        _ => NONE,
    }
}
