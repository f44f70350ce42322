//! Conversions that keep a value, as nearly as the new type allows.

use super::float_bits::{round_to_half, round_to_odd};
use super::wide::Wide;
use super::words::Words;
use super::{Lane, Legalizer, narrow};
use rsc_ir::{BinaryOp, Builder, Comparison, Conversion, FloatOp, Scalar, Type, UnaryOp, Value, Values};

impl Legalizer {
    pub(super) fn convert(&self, b: &mut Builder<'_>, op: Conversion, lane: Lane, to: Scalar) -> Values {
        use Conversion::*;
        let (legal, signed) = (self.legal(to), matches!(op, SignExtend | SignedToFloat | FloatToSigned));
        let value = match op {
            Truncate => lane.value,
            ZeroExtend | SignExtend => {
                let word = narrow::extend(b, lane, signed);
                if to == Scalar::I64 {
                    return Wide::extend(b, word, signed).parts();
                }
                word
            }
            FloatToSigned | FloatToUnsigned if to == Scalar::I64 => {
                return float_to_wide(b, lane.value, signed).parts();
            }
            FloatResize if to == Scalar::F16 && b.ty(lane.value) == Type::F64 => round_to_odd(b, lane.value),
            FloatResize | FloatToSigned | FloatToUnsigned => b.convert(op, lane.value, legal),
            SignedToFloat | UnsignedToFloat if lane.scalar == Scalar::I64 => wide_to_float(b, lane, signed, legal),
            SignedToFloat | UnsignedToFloat => {
                let word = narrow::extend(b, lane, signed);
                b.convert(op, word, legal)
            }
            Bitcast => unreachable!("a cast of bits does not go lane by lane"),
        };
        // An integer that an `f32` rounds is past every `f16`, so nothing is rounded twice.
        let rounds = to == Scalar::F16 && lane.scalar != Scalar::I8;
        Values::from_slice(&[if rounds { round_to_half(b, value) } else { value }])
    }
}

fn wide_to_float(b: &mut Builder<'_>, lane: Lane, signed: bool, to: Type) -> Value {
    let x = lane.wide();
    let of_high = if signed { Conversion::SignedToFloat } else { Conversion::UnsignedToFloat };
    if lane.fits_word(false) {
        return b.convert(Conversion::UnsignedToFloat, x.low, to);
    }
    if signed && lane.fits_word(true) {
        return b.convert(Conversion::SignedToFloat, x.low, to);
    }
    if to == Type::F64 {
        let (low, high) = (b.convert(Conversion::UnsignedToFloat, x.low, to), b.convert(of_high, x.high, to));
        let high = b.scale(high, 32);
        return b.exactly(FloatOp::Add, high, low);
    }

    // The top 32 bits round as the whole does, if their last one tells whether any bit below is set.
    let negative = if signed { x.is_negative(b) } else { b.bool(false) };
    let magnitude = x.negate_if(b, negative);
    let zeros = b.unary(UnaryOp::LeadingZeros, magnitude.high);
    let raised = magnitude.shift(b, BinaryOp::Shl, zeros);
    let sticky = b.with(BinaryOp::UMin, raised.low, 1);
    let top = b.or(raised.high, sticky);
    let top = b.convert(Conversion::UnsignedToFloat, top, to);

    let (sign, unshifted) = (b.one_if(negative), b.i32(127 + 32));
    let exponent = b.sub(unshifted, zeros);
    let (sign, exponent) = (b.shl(sign, 31), b.shl(exponent, 23));
    let factor = b.or(sign, exponent);
    let factor = b.bitcast(factor, to);
    b.exactly(FloatOp::Mul, top, factor)
}

/// Truncates and saturates; NaN gives 0.
fn float_to_wide(b: &mut Builder<'_>, x: Value, signed: bool) -> Wide {
    let (ty, range) = (b.ty(x), b.bounds(x).float());
    let (word_limit, limit) = if signed { (2_f64.powi(31), 2_f64.powi(63)) } else { (2_f64.powi(32), 2_f64.powi(64)) };
    if range.max < word_limit && (!signed || range.min >= -word_limit) {
        let op = if signed { Conversion::FloatToSigned } else { Conversion::FloatToUnsigned };
        let word = b.convert(op, x, Type::I32);
        return Wide::extend(b, word, signed);
    }

    // Every step is exact.
    let magnitude = if signed { b.unary(UnaryOp::FAbs, x) } else { x };
    let upper = b.scale(magnitude, -32);
    let high = b.convert(Conversion::FloatToUnsigned, upper, Type::I32);
    let upper = b.convert(Conversion::UnsignedToFloat, high, ty);
    let upper = b.scale(upper, 32);
    let lower = b.exactly(FloatOp::Sub, magnitude, upper);
    let exact = Wide { low: b.convert(Conversion::FloatToUnsigned, lower, Type::I32), high };

    let (zero, limit) = (b.zero(ty), b.float(ty, limit));
    let negative = if signed { b.compare(Comparison::FLt, x, zero) } else { b.bool(false) };
    let (least, greatest) = (Wide::constant(b, 1 << 63), Wide::constant(b, u64::MAX >> u32::from(signed)));
    let (saturated, exact) = (Wide::select(b, negative, least, greatest), exact.negate_if(b, negative));
    let too_big = b.compare(Comparison::FLe, limit, magnitude);
    Wide::select(b, too_big, saturated, exact)
}
