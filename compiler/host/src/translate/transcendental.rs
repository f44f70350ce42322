//! What a GPU has instructions for, as polynomials in SIMD registers: right to within 3 ULP, and exact where the result
//! is a power of two, a whole logarithm, or the sine or cosine of zero. The coefficients are least-squares fits at
//! Chebyshev nodes.

use super::Translator;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32X4, I32X4};
use cranelift_codegen::ir::{self, InstBuilder};
use rsc_ir::UnaryOp;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2};

/// Adding this leaves a whole number in a float's low bits.
const ROUNDER: f64 = 12_582_912.0;
const FRACTION_BITS: i64 = 23;

impl Translator<'_> {
    /// Of an `f32`, or of four.
    pub(super) fn transcendental(&mut self, op: UnaryOp, x: ir::Value) -> ir::Value {
        if !self.type_of(x).is_vector() {
            let lanes = self.ins().splat(F32X4, x);
            let results = self.transcendental(op, lanes);
            return self.ins().extractlane(results, 0);
        }
        match op {
            UnaryOp::Exp2 => self.exp2(x),
            UnaryOp::Log2 => self.log2(x),
            _ => self.sine(x, op == UnaryOp::Cos),
        }
    }

    fn multiply_add(&mut self, a: ir::Value, b: ir::Value, c: ir::Value) -> ir::Value {
        if self.isa().has_native_fma() {
            return self.ins().fma(a, b, c);
        }
        let product = self.ins().fmul(a, b);
        self.ins().fadd(product, c)
    }

    /// The lowest power's coefficient comes first.
    fn polynomial(&mut self, x: ir::Value, coefficients: &[f64]) -> ir::Value {
        let coefficient = self.float(F32X4, coefficients[0]);
        if coefficients.len() == 1 {
            return coefficient;
        }
        let higher = self.polynomial(x, &coefficients[1..]);
        self.multiply_add(higher, x, coefficient)
    }

    fn exp2(&mut self, x: ir::Value) -> ir::Value {
        // The power of two is two floats, so that it can reach past their range. The rounder holds both their biases.
        let [least, most, rounder] = [-151.0, 129.0, ROUNDER + 254.0].map(|number| self.float(F32X4, number));
        let capped = self.lesser(most, x);
        let x = self.greater(least, capped);
        let rounded = self.ins().fadd(x, rounder);
        let whole = self.ins().fsub(rounded, rounder);
        let rest = self.ins().fsub(x, whole);
        let near_one =
            self.polynomial(rest, &[1.0, LN_2, 0.2402265, 0.055503335, 0.009618039, 0.0013398574, 1.5466499e-4]);
        let exponents = self.reinterpret(I32X4, rounded);
        let half = self.ins().ushr_imm_u(exponents, 1);
        [half, self.ins().isub(exponents, half)].into_iter().fold(near_one, |product, exponent| {
            let bits = self.ins().ishl_imm_u(exponent, FRACTION_BITS);
            let power = self.reinterpret(F32X4, bits);
            self.ins().fmul(product, power)
        })
    }

    fn log2(&mut self, x: ir::Value) -> ir::Value {
        let numbers = [0.0, 1.0, f32::MIN_POSITIVE.into(), (1 << 24).into(), 24.0, FRAC_1_SQRT_2, f64::INFINITY];
        let [zero, one, least_normal, scale, scale_log, root_half, infinity] = numbers.map(|it| self.float(F32X4, it));
        let (is_tiny, scaled) = (self.ins().fcmp(FloatCC::LessThan, x, least_normal), self.ins().fmul(x, scale));
        let normal = self.choose(is_tiny, scaled, x);
        let [bits, root_half] = [normal, root_half].map(|floats| self.reinterpret(I32X4, floats));
        let above = self.ins().isub(bits, root_half);
        let exponent = self.ins().sshr_imm_u(above, FRACTION_BITS);
        let in_place = self.ins().ishl_imm_u(exponent, FRACTION_BITS);
        let mantissa = self.ins().isub(bits, in_place);
        let mantissa = self.reinterpret(F32X4, mantissa);
        let (less, more) = (self.ins().fsub(mantissa, one), self.ins().fadd(mantissa, one));
        let ratio = self.ins().fdiv(less, more);
        let square = self.ins().fmul(ratio, ratio);
        let factor = self.polynomial(square, &[2.88539, 0.96179885, 0.57671446, 0.43173492]);
        let (exponent, is_tiny) = (self.ins().fcvt_from_sint(F32X4, exponent), self.reinterpret(F32X4, is_tiny));
        let added = self.ins().band(is_tiny, scale_log);
        let exponent = self.ins().fsub(exponent, added);
        let mut result = self.multiply_add(ratio, factor, exponent);
        for (edge, value) in [(zero, self.float(F32X4, f64::NEG_INFINITY)), (infinity, infinity)] {
            let is_edge = self.ins().fcmp(FloatCC::Equal, x, edge);
            result = self.choose(is_edge, value, result);
        }
        // All ones is a NaN.
        let has_none = self.ins().fcmp(FloatCC::LessThanOrEqual, zero, x);
        let has_none = self.ins().bnot(has_none);
        let has_none = self.reinterpret(F32X4, has_none);
        self.ins().bor(result, has_none)
    }

    /// The library brings angles within half a turn; this is as precise for hundreds.
    fn sine(&mut self, x: ir::Value, is_cosine: bool) -> ir::Value {
        const QUARTER_TURN: [f64; 3] = [1.5703125, 4.837512969970703e-4, FRAC_PI_2 - 1.5703125 - 4.837512969970703e-4];
        let rounder = self.float(F32X4, ROUNDER + f64::from(u8::from(is_cosine)));
        let per_radian = self.float(F32X4, FRAC_2_PI);
        let rounded = self.multiply_add(x, per_radian, rounder);
        let quarters = self.ins().fsub(rounded, rounder);
        let rest = QUARTER_TURN.into_iter().fold(x, |rest, part| {
            let part = self.float(F32X4, part);
            let part = self.ins().fmul(quarters, part);
            self.ins().fsub(rest, part)
        });
        let square = self.ins().fmul(rest, rest);
        let factor = self.polynomial(square, &[1.0, -0.16666655, 0.008332192, -1.9518404e-4]);
        let sine = self.ins().fmul(rest, factor);
        let cosine = self.polynomial(square, &[1.0, -0.5, 0.041666623, -0.0013886802, 2.4393097e-5]);
        let quadrant = self.reinterpret(I32X4, rounded);
        let is_odd = self.ins().ishl_imm_u(quadrant, 31);
        let is_odd = self.ins().sshr_imm_u(is_odd, 31);
        let magnitude = self.choose(is_odd, cosine, sine);
        let half_turns = self.ins().ushr_imm_u(quadrant, 1);
        let sign = self.ins().ishl_imm_u(half_turns, 31);
        let sign = self.reinterpret(F32X4, sign);
        self.ins().bxor(magnitude, sign)
    }
}
