//! `f64` on a device without Float64: its bits in an `i64`, and [arithmetic in integers](super::soft).

use super::format::{Float, Format};
use super::scale::{Scale, Scales};
use super::soft;
use super::term::{Term, compute};
use rsc_ir::rewrite::{Parts, Rewrite, Rewriter};
use rsc_ir::{Builder, Constant, Conversion, Function, Inst, Op, Scalar, Type, Value, Values};

const SINGLE: Format = Format::SINGLE;
const DOUBLE: Format = Format::DOUBLE;

/// The bits of fraction that an `f64` has and an `f32` lacks.
const EXTRA_DIGITS: i64 = DOUBLE.digits - SINGLE.digits;

/// Whether an instruction computes with doubles, as against moving them.
pub(super) fn computes_with_doubles(function: &Function, inst: &Inst) -> bool {
    let computes = match inst.op {
        Op::Convert(op) => op != Conversion::Bitcast,
        op => matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Float(..) | Op::Clamp | Op::Compare(_)),
    };
    computes && inst.args.iter().chain(&inst.results).any(|&value| function.ty(value).scalar == Scalar::F64)
}

/// The same function with no `f64` in it, unless it has none already.
pub(crate) fn emulate_doubles(function: &Function) -> Option<Function> {
    (0..function.value_count() as u32).find(|&index| function.ty(Value(index)).scalar == Scalar::F64)?;
    Some(rsc_ir::passes::apply(&mut Emulation(Scales::of(function)), function, None))
}

struct Emulation<'f>(Scales<'f>);

fn as_bits(ty: Type) -> Type {
    if ty.scalar == Scalar::F64 { ty.with_scalar(Scalar::I64) } else { ty }
}

impl Rewrite for Emulation<'_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        let (source, args) = (to.source, to.values(&inst.args));
        if matches!(inst.op, Op::Gpu(_)) {
            return to.copy(inst);
        }
        let (result, ty) = (inst.results[0], source.ty(inst.results[0]));
        if !computes_with_doubles(source, inst) {
            let moved = to.b.emit(inst.op, &args, as_bits(ty));
            return to.define(result, &[moved]);
        }
        let lanes = (0..ty.lanes).map(|lane| {
            let args: Values = args.iter().map(|&arg| to.b.extract(arg, lane)).collect();
            compute(&mut to.b, &args, |args| {
                let operands = args.iter().zip(&inst.args).map(|(&bits, &arg)| Float { bits, scale: self.0.get(arg) });
                let (operands, from): (Vec<_>, _) = (operands.collect(), source.ty(inst.args[0]).scalar);
                match inst.op {
                    Op::Convert(op) => convert(op, operands[0], from, ty.scalar, self.0.get(result)),
                    op => soft::operation(op, &operands),
                }
            })
        });
        let lanes: Values = lanes.collect();
        let vector = to.b.construct(&lanes);
        to.define(result, &[vector]);
    }

    fn parts(&self, ty: Type) -> Parts {
        Parts::from_slice(&[as_bits(ty)])
    }

    fn constant(&mut self, b: &mut Builder<'_>, constant: Constant) -> Values {
        Values::from_slice(&[b.constant(Constant::from_fn(as_bits(constant.ty), |lane| constant.lanes()[lane]))])
    }
}

/// `scale` is that of the result, if it is a float. Only an `f64` operand comes as bits.
fn convert(op: Conversion, x: Float<'_>, from: Scalar, to: Scalar, scale: Scale) -> Term<'_> {
    use Conversion::*;
    match (op, to) {
        (FloatToSigned | FloatToUnsigned, _) => to_integer(x, to.into(), op == FloatToSigned),
        (FloatResize, Scalar::F32) => to_single(x),
        (FloatResize, Scalar::F16) => {
            // With a sticky last bit, the `f32` rounds to the same `f16` as the `f64` does.
            let bits = x.bits.shift_sticky(EXTRA_DIGITS) << EXTRA_DIGITS;
            to_single(Float { bits, scale: Scale::any(DOUBLE) }).convert(FloatResize, Type::F16)
        }
        _ if from.is_float() || scale.fits(SINGLE) => {
            from_single(Float { bits: x.bits.convert(op, Type::F32).cast(Type::I32), scale })
        }
        _ => from_integer(x.bits, scale),
    }
}

fn from_single(x: Float<'_>) -> Term<'_> {
    let (exponent, significand) = x.normal_parts();
    let exponent = (exponent + (DOUBLE.bias - SINGLE.bias)).unless(x.is_special(), 2 * DOUBLE.bias + 1);
    let fraction = (significand & (SINGLE.hidden_bit() - 1)).resize(Type::I64) << EXTRA_DIGITS;
    exponent.unless(x.is_zero(), 0).resize(Type::I64) << (DOUBLE.digits - 1)
        | fraction
        | x.sign().resize(Type::I64) << 32
}

fn to_single(x: Float<'_>) -> Term<'_> {
    let (exponent, significand) = x.parts();
    let significand = significand.shift_sticky(EXTRA_DIGITS - SINGLE.spare_bits()).resize(Type::I32);
    let magnitude = SINGLE.pack(exponent - (DOUBLE.bias - SINGLE.bias), significand, x.scale.rounded(SINGLE));
    let magnitude = magnitude.unless(x.is_special(), SINGLE.infinity()).unless(x.is_nan(), SINGLE.nan());
    (magnitude | (x.sign() >> 32).resize(Type::I32)).cast(Type::F32)
}

/// From 32 or 64 bits; anything shorter fits in an `f32`.
fn from_integer(integer: Term<'_>, scale: Scale) -> Term<'_> {
    let is_negative = integer.less(0) & integer.known(scale.may_be_negative);
    let (magnitude, width) = (integer.unless(is_negative, -integer), i64::from(integer.ty().scalar.bits()));
    let zeros = magnitude.leading_zeros();
    let (exponent, raised) = (zeros.like(DOUBLE.bias + width - 1) - zeros, (magnitude << zeros).resize(Type::I64));
    let bits = match width {
        64 => DOUBLE.pack(exponent, raised.shift_sticky(1), scale),
        _ => DOUBLE.assemble(exponent, raised << (DOUBLE.digits - width)).unless(magnitude.is(0), 0),
    };
    bits | bits.like(0).unless(is_negative, DOUBLE.sign_bit())
}

/// Truncates and saturates; NaN gives 0.
fn to_integer(x: Float<'_>, ty: Type, signed: bool) -> Term<'_> {
    let (width, exponent) = (i64::from(ty.scalar.bits()), x.exponent_field() - DOUBLE.bias);
    let raised = x.bits << (64 - DOUBLE.digits) | DOUBLE.sign_bit();
    let magnitude = (raised >> (64 - width)).resize(ty) >> (exponent.like(width - 1) - exponent);
    let magnitude = magnitude.unless(exponent.less(0), 0);

    let (limit, greatest) = (width - i64::from(signed), (ty.scalar.mask() >> u32::from(signed)) as i64);
    let too_large = !exponent.less(limit) & exponent.known(x.scale.may_be_special || x.scale.most >= limit);
    let negative = if signed { (-magnitude).unless(too_large, !greatest) } else { magnitude.like(0) };
    magnitude.unless(too_large, greatest).unless(x.is_negative(), negative).unless(x.is_nan(), 0)
}
