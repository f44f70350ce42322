//! `f16`, by way of an `f32`'s bits.
//!
//! Vulkan leaves open how `PackHalf2x16` and `QuantizeToF16` round, and lets them flush subnormals, so neither is used.

use super::words::{SIGN_BIT, Words};
use rsc_ir::{BinaryOp, Builder, Comparison, Conversion, FloatOp, Type, UnaryOp, Value};

const INFINITY: u32 = 0x7f80_0000;
const HALF_INFINITY: u32 = 0x7c00;
const HALF_MAX: f64 = 65504.0;
/// The difference between the formats' exponent biases.
const HALF_BIAS: u32 = 127 - 15;
/// The fraction bits that an `f32` has and an `f16` lacks.
const EXTRA_BITS: u32 = 13;

/// The bits of the `f32` that is 2 to this power.
const fn power_of_two(exponent: i32) -> u32 {
    ((127 + exponent) as u32) << 23
}

fn sign_and_magnitude(b: &mut Builder<'_>, bits: Value) -> (Value, Value) {
    (b.mask(bits, SIGN_BIT), b.mask(bits, !SIGN_BIT))
}

fn signed_float(b: &mut Builder<'_>, sign: Value, magnitude: Value) -> Value {
    let bits = b.or(sign, magnitude);
    b.bitcast(bits, Type::F32)
}

/// The `f16` nearest to an `f32`, ties to even.
pub(super) fn round_to_half(b: &mut Builder<'_>, x: Value) -> Value {
    // Beside a number whose last place is the `f16`'s last place, addition does the rounding.
    let bits = b.bits_of(x);
    let binade = b.mask(bits, INFINITY);
    let binade = b.with(BinaryOp::UMax, binade, power_of_two(-14));
    let binade = b.with(BinaryOp::UMin, binade, power_of_two(16));
    let companion = b.with(BinaryOp::Add, binade, EXTRA_BITS << 23);
    let (companion, magnitude) = (b.bitcast(companion, Type::F32), b.unary(UnaryOp::FAbs, x));
    let sum = b.exactly(FloatOp::Add, magnitude, companion);
    let mut rounded = b.exactly(FloatOp::Sub, sum, companion);

    let range = b.bounds(x).float();
    if range.min < -HALF_MAX || range.max > HALF_MAX {
        let (greatest, infinity) = (b.float(Type::F32, HALF_MAX), b.float(Type::F32, f64::INFINITY));
        let overflows = b.compare(Comparison::FLt, greatest, rounded);
        rounded = b.select(overflows, infinity, rounded);
    }
    let (sign, rounded) = (b.mask(bits, SIGN_BIT), b.bits_of(rounded));
    signed_float(b, sign, rounded)
}

/// The `f32` for an `f64` that rounds to the same `f16`: if inexact, the neighbour whose last bit is set.
pub(super) fn round_to_odd(b: &mut Builder<'_>, x: Value) -> Value {
    let nearest = b.convert(Conversion::FloatResize, x, Type::F32);
    let back = b.convert(Conversion::FloatResize, nearest, Type::F64);
    let [exact, rounded] = [x, back].map(|value| b.unary(UnaryOp::FAbs, value));
    let (grew, inexact) = (b.compare(Comparison::FLt, exact, rounded), b.compare(Comparison::FNe, exact, rounded));
    let (bits, grew, inexact) = (b.bits_of(nearest), b.one_if(grew), b.one_if(inexact));
    let truncated = b.sub(bits, grew);
    let odd = b.or(truncated, inexact);
    b.bitcast(odd, Type::F32)
}

/// The value of the `f16` in a word's low bits.
pub(super) fn half_from_bits(b: &mut Builder<'_>, bits: Value) -> Value {
    let (sign, magnitude) = (b.mask(bits, 0x8000), b.mask(bits, 0x7fff));
    let aligned = b.shl(magnitude, EXTRA_BITS);
    let (normal, special) = (b.with(BinaryOp::Add, aligned, HALF_BIAS << 23), b.with(BinaryOp::Or, aligned, INFINITY));
    let units = b.convert(Conversion::UnsignedToFloat, magnitude, Type::F32);
    let subnormal = b.scale(units, -24);
    let subnormal = b.bits_of(subnormal);

    let (is_subnormal, is_finite) = (b.below(magnitude, 0x400), b.below(magnitude, HALF_INFINITY));
    let finite = b.select(is_subnormal, subnormal, normal);
    let (sign, magnitude) = (b.shl(sign, 16), b.select(is_finite, finite, special));
    signed_float(b, sign, magnitude)
}

/// The bits of the `f16` that an `f32` equals.
pub(super) fn half_to_bits(b: &mut Builder<'_>, x: Value) -> Value {
    let bits = b.bits_of(x);
    let (sign, magnitude) = sign_and_magnitude(b, bits);
    let aligned = b.lshr(magnitude, EXTRA_BITS);
    let (normal, special) = (b.with(BinaryOp::Sub, aligned, HALF_BIAS << 10), aligned);
    // The last place of one half is the least `f16`.
    let (absolute, one_half) = (b.unary(UnaryOp::FAbs, x), b.float(Type::F32, 0.5));
    let subnormal = b.exactly(FloatOp::Add, absolute, one_half);
    let subnormal = b.bits_of(subnormal);

    let (is_subnormal, is_finite) = (b.below(magnitude, power_of_two(-14)), b.below(magnitude, INFINITY));
    let finite = b.select(is_subnormal, subnormal, normal);
    // A NaN may have all its set bits among those that are dropped.
    let is_infinite = b.is(magnitude, INFINITY);
    let quiet = b.with(BinaryOp::Or, special, 0x200);
    let special = b.select(is_infinite, special, quiet);
    let magnitude = b.select(is_finite, finite, special);
    let (sign, magnitude) = (b.lshr(sign, 16), b.mask(magnitude, 0x7fff));
    b.or(sign, magnitude)
}
