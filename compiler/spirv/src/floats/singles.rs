//! `f32` arithmetic at full precision, from what a device has: rounded division and square root, and subnormals.
//!
//! With an `Fma` that rounds once, an estimate is corrected by its exact residual (Markstein, "Computation of
//! elementary functions on the IBM RISC System/6000 processor", 1990). Operands near the ends of the range, which real
//! data seldom has, branch off to [arithmetic in integers](super::soft).

use super::flushing::spoilt_by_flushing;
use super::format::{Float, Format};
use super::scale::{Scale, Scales};
use super::soft;
use super::term::{Term, compute};
use crate::abi::{Arithmetic, Division};
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{BinaryOp, Builder, Comparison, Conversion, FloatOp, Function, Inst, Op, Precision, Type, UnaryOp};

const SINGLE: Format = Format::SINGLE;
const LEAST_NORMAL: i64 = SINGLE.least_normal();

/// From 2 to this power up, the difference of two floats, and the residual of a root, is normal or zero.
const SAFELY_NORMAL: i64 = -100;
/// Operands within this many binades of 1 have a quotient and a residual that are normal or zero.
const MODERATE: i64 = 60;
/// The binades by which tiny operands are moved up.
const LIFT: i64 = 64;

/// Rewrites a legal function so that each `f32` operation at full precision is one that the device gets right.
pub(crate) fn complete_singles(function: &mut Function, arithmetic: Arithmetic) {
    let source = &*function;
    let needs_rounding = |inst: &Inst| {
        matches!(inst.op, Op::Float(FloatOp::Div | FloatOp::Sqrt, Precision::Full))
            && source.ty(inst.results[0]) == Type::F32
            && arithmetic.division != Division::Exact
    };
    let scales = Scales::of(source);
    let is_changed = &mut |inst: &Inst| needs_rounding(inst) || scales.is_vain_test(inst);
    if !arithmetic.flushes_subnormals && source.find(Function::BODY, is_changed).is_none() {
        return;
    }
    let spoilt = if arithmetic.flushes_subnormals { spoilt_by_flushing(source, &scales) } else { Default::default() };
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        if scales.is_vain_test(inst) {
            let never = to.b.bool(false);
            to.define(inst.results[0], &[never]);
        } else if inst.results.first().is_some_and(|result| spoilt.contains(result)) || needs_rounding(inst) {
            let args = to.values(&inst.args);
            let result = compute(&mut to.b, &args, |args| {
                if args[0].ty() == Type::F64 {
                    return from_double(args[0]);
                }
                let float = |(term, &arg): (_, &_)| Float { bits: Term::cast(term, Type::I32), scale: scales.get(arg) };
                operation(inst.op, &args.iter().copied().zip(&inst.args).map(float).collect::<Vec<_>>(), arithmetic)
            });
            to.define(inst.results[0], &[result]);
        } else {
            to.copy(inst);
        }
        // The builder cannot see ranges through bits.
        for &result in inst.results.iter().filter(|&&result| source.ty(result) == Type::F32) {
            to.b.assume(to.value(result), source.bounds(result));
        }
    };
    *function = rsc_ir::passes::apply(pass, source, None);
}

/// Suits a function to NVIDIA's driver when it keeps subnormals. Its `Fma` then still flushes them, so a product and a
/// sum stand in where that matters; and it rounds every division, so a rough one is quicker by way of a root.
pub(crate) fn suit_subnormal_mode(function: &mut Function) {
    const FUSED: Op = Op::Float(FloatOp::MulAdd, Precision::Full);
    const ROUGH: Op = Op::Float(FloatOp::Div, Precision::Relaxed);
    let source = &*function;
    if source.find(Function::BODY, &mut |inst| matches!(inst.op, FUSED | ROUGH)).is_none() {
        return;
    }
    let scales = Scales::of(source);
    let spoilt = spoilt_by_flushing(source, &scales);
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let args = to.values(&inst.args);
        let result = match inst.op {
            FUSED if spoilt.contains(&inst.results[0]) => compute(&mut to.b, &args, |args| args[0] * args[1] + args[2]),
            ROUGH if source.ty(inst.args[1]) == Type::F32 && scales.get(inst.args[1]).is_moderate() => {
                compute(&mut to.b, &args, |args| {
                    let root = args[1].unary(UnaryOp::Rsqrt);
                    let estimate = root * root;
                    let error = (-args[1]).rounded(FloatOp::MulAdd, &[estimate, root.like(1.0)]);
                    args[0] * error.rounded(FloatOp::MulAdd, &[estimate, estimate])
                })
            }
            _ => return to.copy(inst),
        };
        to.define(inst.results[0], &[result]);
    };
    *function = Rewriter::new(source, Builder::like(source)).run(pass);
}

fn float(bits: Term<'_>) -> Term<'_> {
    bits.cast(Type::F32)
}

fn bits(float: Term<'_>) -> Term<'_> {
    float.cast(Type::I32)
}

fn operation<'s>(op: Op, args: &[Float<'s>], arithmetic: Arithmetic) -> Term<'s> {
    let x = args[0];
    match op {
        Op::Float(FloatOp::Add, _) => add(x, args[1]),
        Op::Float(FloatOp::Sub, _) => add(x, args[1].negated()),
        Op::Float(FloatOp::Mul, _) => multiply(x, args[1]),
        Op::Float(FloatOp::MulAdd, _) => {
            let scale = Scale::of_arithmetic(FloatOp::Mul, SINGLE, &[x.scale, args[1].scale]);
            add(Float { bits: bits(multiply(x, args[1])), scale }, args[2])
        }
        Op::Float(FloatOp::Div, _) if arithmetic.division != Division::Estimated => divide(x, args[1], arithmetic),
        Op::Float(FloatOp::Sqrt, _) if arithmetic.division != Division::Estimated => square_root(x, arithmetic),
        // A normal number of the same sign rounds to the same whole one.
        Op::Unary(op @ (UnaryOp::Floor | UnaryOp::Ceil)) => {
            float(x.bits.unless(x.is_tiny(LEAST_NORMAL), x.bits | SINGLE.hidden_bit())).unary(op)
        }
        Op::Convert(op) => {
            let lowered = || lifted(x).convert(op, Type::F64) * 2_f64.powi(-LIFT as i32);
            float(x.bits).convert(op, Type::F64).unless_rarely(x.is_tiny(LEAST_NORMAL), lowered)
        }
        Op::Compare(_) => soft::operation(op, args),
        _ => float(soft::operation(op, args)),
    }
}

/// A small float times 2 to the power [`LIFT`], with no arithmetic on a subnormal. Zero loses its sign.
fn lifted(x: Float<'_>) -> Term<'_> {
    let hidden = (LIFT + 1) * SINGLE.hidden_bit();
    let subnormal = float(x.bits + hidden) - float(x.sign() | hidden);
    float(x.bits + LIFT * SINGLE.hidden_bit()).unless(x.exponent_field().is(0), subnormal)
}

/// The inverse of [`lifted`].
fn lowered(x: Term<'_>) -> Term<'_> {
    let least = SINGLE.power(LEAST_NORMAL + LIFT);
    let (sign, magnitude) = (bits(x) & SINGLE.sign_bit(), bits(x) & !SINGLE.sign_bit());
    let subnormal = bits(float(magnitude) + float(magnitude.like(least))) - least;
    float((magnitude - LIFT * SINGLE.hidden_bit()).unless(magnitude.below(least), subnormal) | sign)
}

fn add<'s>(a: Float<'s>, b: Float<'s>) -> Term<'s> {
    let larger = Float { bits: a.magnitude().binary(BinaryOp::UMax, b.magnitude()), scale: a.scale.union(b.scale) };
    (float(a.bits) + float(b.bits)).unless_rarely(larger.is_tiny(SAFELY_NORMAL), || lowered(lifted(a) + lifted(b)))
}

fn multiply<'s>(a: Float<'s>, b: Float<'s>) -> Term<'s> {
    // The two limits multiply to the least normal number. One that an operand never passes needs no test.
    let half = LEAST_NORMAL / 2;
    let limit = if a.scale.least > half { a.scale.least.min(0) } else { LEAST_NORMAL - b.scale.least.clamp(half, 0) };
    let is_rare = a.is_tiny(limit) | b.is_tiny(LEAST_NORMAL - limit);
    (float(a.bits) * float(b.bits)).unless_rarely(is_rare, || float(soft::arithmetic(FloatOp::Mul, &[a, b]).bits))
}

fn fused<'s>(a: Term<'s>, b: Term<'s>, c: Term<'s>) -> Term<'s> {
    a.rounded(FloatOp::MulAdd, &[b, c])
}

fn divide<'s>(a: Float<'s>, b: Float<'s>, arithmetic: Arithmetic) -> Term<'s> {
    let (x, y) = (float(a.bits), float(b.bits));
    let usual = if arithmetic.division == Division::Exact {
        x.rounded(FloatOp::Div, &[y])
    } else {
        let estimate = y.like(1.0).rounded(FloatOp::Div, &[y]);
        let reciprocal =
            if y.is_constant() { estimate } else { fused(estimate, fused(-y, estimate, y.like(1.0)), estimate) };
        let quotient = x * reciprocal;
        // In this form a zero keeps its sign, unless the divisor is negative.
        let corrected = fused(-fused(y, quotient, -x), reciprocal, quotient);
        let may_lose_sign = a.scale.may_be_zero && b.scale.may_be_negative;
        float(bits(corrected) | bits(quotient) & if may_lose_sign { SINGLE.sign_bit() } else { 0 })
    };
    let is_extreme = |operand: Float<'s>| operand.is_tiny(-MODERATE) | operand.is_huge(MODERATE);
    let is_rare = is_extreme(a) | (is_extreme(b) | b.is_zero());
    usual.unless_rarely(is_rare, || float(soft::arithmetic(FloatOp::Div, &[a, b]).bits))
}

fn square_root(a: Float<'_>, arithmetic: Arithmetic) -> Term<'_> {
    let (original, is_tiny) = (float(a.bits), a.is_tiny(SAFELY_NORMAL));
    let raised = if arithmetic.flushes_subnormals { lifted(a) } else { original * 2_f64.powi(LIFT as i32) };
    let x = original.unless(is_tiny, raised);
    let root = if arithmetic.division == Division::Exact {
        x.rounded(FloatOp::Sqrt, &[])
    } else {
        let inverse = x.unary(UnaryOp::Rsqrt);
        let estimate = x * inverse;
        // The zeros and positive infinity are their own roots, but would turn into NaN.
        let is_own_root = (x.unary(UnaryOp::FAbs) * 2.0).compare(Comparison::FEq, x);
        fused(fused(-estimate, estimate, x), inverse * 0.5, estimate).unless(is_own_root, x)
    };
    root.unless(is_tiny, root * 2_f64.powi(-LIFT as i32 / 2))
}

/// Rounds the device's own `f64`.
fn from_double(x: Term<'_>) -> Term<'_> {
    let (magnitude, nearest) = (x.unary(UnaryOp::FAbs), x.convert(Conversion::FloatResize, Type::F32));
    nearest.unless_rarely(magnitude.compare(Comparison::FLt, f64::from(f32::MIN_POSITIVE)), || {
        let units = (magnitude * f64::from(f32::from_bits(1)).recip()).unary(UnaryOp::RoundEven);
        float(units.convert(Conversion::FloatToUnsigned, Type::I32) | bits(nearest) & SINGLE.sign_bit())
    })
}
