//! `half`, which registers hold as the `f32` of the same value. Loading and storing it keeps every bit, even a NaN's.

use super::Translator;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, I32X4};
use cranelift_codegen::ir::{self, InstBuilder};

const LARGEST: f64 = 65_504.0;
const LEAST_NORMAL: f64 = 1.0 / 16_384.0;
const LEAST_SUBNORMAL: f64 = LEAST_NORMAL / 1_024.0;
/// The bits of fraction that an `f32` has beyond a `half`'s.
const SPARE_BITS: i64 = 13;
/// What turns a `half`'s exponent, moved into place, into an `f32`'s.
const BIAS_CHANGE: u64 = (127 - 15) << 23;
const F32_INFINITY: u64 = 0x7f80_0000;

/// The bits of the `f32` that stands for a `half`.
pub(super) fn widen(bits: u16) -> u32 {
    let number = half::f16::from_bits(bits);
    let bits = u32::from(bits);
    if number.is_nan() {
        bits >> 15 << 31 | F32_INFINITY as u32 | bits << SPARE_BITS
    } else {
        number.to_f32().to_bits()
    }
}

impl Translator<'_> {
    /// Rounds floats of any type to the nearest `half`, by adding a number whose last digit is that `half`'s.
    pub(super) fn round_to_half(&mut self, value: ir::Value) -> ir::Value {
        let ty = self.type_of(value);
        let spare_bits = if ty.lane_type() == F32 { SPARE_BITS } else { 52 - 10 };
        let constants = [f64::INFINITY, LEAST_NORMAL, LARGEST, (1u64 << spare_bits) as f64, -0.0];
        let [infinity, least, largest, scale, sign_bit] = constants.map(|number| self.float(ty, number));
        let magnitude = self.ins().fabs(value);
        let normal = self.greater(magnitude, least);
        let finite = self.lesser(normal, largest);
        let power_of_two = self.ins().band(finite, infinity);
        let addend = self.ins().fmul(power_of_two, scale);
        let sum = self.ins().fadd(magnitude, addend);
        let rounded = self.ins().fsub(sum, addend);
        let overflows = self.ins().fcmp(FloatCC::GreaterThan, rounded, largest);
        let rounded = self.choose(overflows, infinity, rounded);
        let sign = self.ins().band(value, sign_bit);
        self.ins().bor(rounded, sign)
    }

    /// From an `i32x4` of `half`s' bits.
    pub(super) fn decode_halves(&mut self, bits: ir::Value) -> ir::Value {
        let [unsigned, least_normal, largest, bias_change, infinity] =
            [0x7fff, 0x0400, 0x7bff, BIAS_CHANGE, F32_INFINITY].map(|bits| self.uniform(I32X4, bits));
        let magnitude = self.ins().band(bits, unsigned);
        let in_place = self.ins().ishl_imm_u(magnitude, SPARE_BITS);
        let normal = self.ins().iadd(in_place, bias_change);
        let special = self.ins().bor(in_place, infinity);
        let (steps, step) = (self.ins().fcvt_from_sint(F32X4, magnitude), self.float(F32X4, LEAST_SUBNORMAL));
        let subnormal = self.ins().fmul(steps, step);
        let subnormal = self.reinterpret(I32X4, subnormal);
        let magnitude_bits = self.by_range(magnitude, [least_normal, largest], [subnormal, normal, special]);
        let sign = self.ins().bxor(bits, magnitude);
        let sign = self.ins().ishl_imm_u(sign, 16);
        let result = self.ins().bor(magnitude_bits, sign);
        self.reinterpret(F32X4, result)
    }

    /// To an `i32x4` of `half`s' bits.
    pub(super) fn encode_halves(&mut self, halves: ir::Value) -> ir::Value {
        let [least_normal, largest] = [LEAST_NORMAL, LARGEST].map(|number| u64::from((number as f32).to_bits()));
        let [least_normal, largest, bias_change, unsigned] =
            [least_normal, largest, BIAS_CHANGE, 0x7fff].map(|bits| self.uniform(I32X4, bits));
        let (absolute, per_step) = (self.ins().fabs(halves), self.float(F32X4, LEAST_SUBNORMAL.recip()));
        let [bits, magnitude] = [halves, absolute].map(|floats| self.reinterpret(I32X4, floats));
        let steps = self.ins().fmul(absolute, per_step);
        let subnormal = self.ins().fcvt_to_sint_sat(I32X4, steps);
        let rebased = self.ins().isub(magnitude, bias_change);
        let normal = self.ins().ushr_imm_u(rebased, SPARE_BITS);
        let special = self.ins().ushr_imm_u(magnitude, SPARE_BITS);
        let special = self.ins().band(special, unsigned);
        let magnitude_bits = self.by_range(magnitude, [least_normal, largest], [subnormal, normal, special]);
        let sign = self.ins().bxor(bits, magnitude);
        let sign = self.ins().ushr_imm_u(sign, 16);
        self.ins().bor(magnitude_bits, sign)
    }

    /// Chooses by whether each lane of `key` is below a range, in it or above it.
    fn by_range(&mut self, key: ir::Value, [least, greatest]: [ir::Value; 2], choices: [ir::Value; 3]) -> ir::Value {
        let below = self.ins().icmp(IntCC::SignedLessThan, key, least);
        let above = self.ins().icmp(IntCC::SignedGreaterThan, key, greatest);
        let upper = self.choose(above, choices[2], choices[1]);
        self.choose(below, choices[0], upper)
    }
}
