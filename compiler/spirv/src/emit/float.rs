//! Float operations, and conversions from floats to integers.

use super::module::Id;
use super::writer::{Ids, ShaderWriter};
use rsc_ir::{BinaryOp, FloatOp, Precision, Scalar, UnaryOp, Value};
use spirv::{GlslStd450Op as Glsl, Op as Spv};

/// The least addend that is kept apart wherever there is relaxed arithmetic. It lies above the levels of a pixel,
/// whose constants are worth merging.
const LARGE_ADDEND: f64 = 1024.0;

impl ShaderWriter<'_> {
    pub(super) fn float_unary(&mut self, op: UnaryOp, scalar: Scalar, a: Value) -> Id {
        let a = self.value(a);
        let op = match op {
            UnaryOp::FNeg => return self.op(Spv::FNegate, scalar, &[a]),
            UnaryOp::FAbs => Glsl::FAbs,
            UnaryOp::Floor => Glsl::Floor,
            UnaryOp::Ceil => Glsl::Ceil,
            UnaryOp::Trunc => Glsl::Trunc,
            UnaryOp::RoundEven => Glsl::RoundEven,
            UnaryOp::Exp2 => Glsl::Exp2,
            UnaryOp::Log2 if self.on_nvidia() => Glsl::Log2,
            UnaryOp::Log2 => return self.logarithm(scalar, a),
            UnaryOp::Sin => Glsl::Sin,
            UnaryOp::Cos => Glsl::Cos,
            UnaryOp::Rsqrt => Glsl::InverseSqrt,
            UnaryOp::Not | UnaryOp::LeadingZeros => unreachable!("{op:?} is of integers"),
        };
        self.glsl(op, scalar, &[a])
    }

    /// Vulkan leaves the logarithm of zero undefined. NVIDIA's is minus infinity anyway.
    fn logarithm(&mut self, scalar: Scalar, a: Id) -> Id {
        let (zero, minus_infinity) = (self.float(scalar, 0.0), self.float(scalar, f64::NEG_INFINITY));
        let (is_zero, logarithm) = (self.test(Spv::FOrdEqual, &[a, zero]), self.glsl(Glsl::Log2, scalar, &[a]));
        self.select(scalar, is_zero, minus_infinity, logarithm)
    }

    /// `FMin` or `FMax`. SPIR-V's operations of those names are undefined for a NaN; `NMin` and `NMax` drop it.
    pub(super) fn float_extreme(&mut self, op: BinaryOp, scalar: Scalar, a: Value, b: Value) -> Id {
        let nan = self.function.bounds(a).float().nan || self.function.bounds(b).float().nan;
        let op = match (op == BinaryOp::FMin, nan) {
            (true, true) => Glsl::NMin,
            (true, false) => Glsl::FMin,
            (false, true) => Glsl::NMax,
            (false, false) => Glsl::FMax,
        };
        let args = self.values(&[a, b]);
        self.glsl(op, scalar, &args)
    }

    pub(super) fn float_arithmetic(&mut self, op: FloatOp, precision: Precision, args: &[Value], value: Value) -> Id {
        let scalar = self.function.ty(value).scalar;
        let mut is_precise = precision == Precision::Full;
        let is_exposed = is_precise && self.relaxed_operands.contains(&value);
        let operand = |(position, &arg)| {
            let is_addend = matches!((op, position), (FloatOp::Add | FloatOp::Sub, _) | (FloatOp::MulAdd, 2));
            match self.fragile_addend(arg, is_exposed).filter(|_| is_addend) {
                Some(bits) => {
                    is_precise = true;
                    self.hidden_constant(scalar, bits)
                }
                None if precision == Precision::Full => self.precise_operand(arg),
                None => self.value(arg),
            }
        };
        let mut ids: Ids = args.iter().enumerate().map(operand).collect();
        // With no `NoContraction`, a compiler takes `x - x` for 0 and `x / x` for 1.
        if self.device.translated && is_precise && matches!(op, FloatOp::Sub | FloatOp::Div) && args[0] == args[1] {
            ids[1] = self.opaque(ids[1]);
        }
        let result = match op {
            FloatOp::Add => self.op(Spv::FAdd, scalar, &ids),
            FloatOp::Sub => self.op(Spv::FSub, scalar, &ids),
            FloatOp::Mul => self.op(Spv::FMul, scalar, &ids),
            FloatOp::Div => self.op(Spv::FDiv, scalar, &ids),
            FloatOp::Sqrt => self.glsl(Glsl::Sqrt, scalar, &ids),
            FloatOp::MulAdd => self.glsl(Glsl::Fma, scalar, &ids),
        };
        if is_precise { self.precise(result) } else { result }
    }

    /// The bits of a constant that the driver must not merge with others. Drivers turn a relaxed `(x - a) * b + c` into
    /// `x * b + (c - a * b)`, which loses as many bits as `a` cancels, and NVIDIA's does so even if the subtraction is
    /// marked `NoContraction`. `is_exposed` says that the sum is so marked, and that relaxed arithmetic takes it.
    fn fragile_addend(&self, value: Value, is_exposed: bool) -> Option<u32> {
        let constant = self.function.ty(value).scalar.float(self.function.constant_bits(value)?);
        let least = if is_exposed { f64::MIN_POSITIVE } else { LARGE_ADDEND };
        let is_fragile =
            !self.relaxed_operands.is_empty() && constant.abs() >= least && f64::from(constant as f32) == constant;
        is_fragile.then_some((constant as f32).to_bits())
    }

    /// An operand of full-precision arithmetic. Whatever the decorations say, lavapipe takes `x * 0` for 0 and `x + 0`
    /// for `x`, so a zero is kept out of the driver's sight.
    fn precise_operand(&mut self, value: Value) -> Id {
        match self.function.constant_bits(value) {
            Some(0) if !self.on_nvidia() => self.hidden_constant(self.function.ty(value).scalar, 0),
            _ => self.value(value),
        }
    }

    pub(super) fn clamp(&mut self, scalar: Scalar, value: Value, low: Value, high: Value) -> Id {
        let [value, low, high] = [value, low, high].map(|operand| self.value(operand));
        let above = self.test(Spv::FOrdGreaterThan, &[value, high]);
        let capped = self.select(scalar, above, high, value);
        let below = self.test(Spv::FOrdLessThan, &[value, low]);
        self.select(scalar, below, low, capped)
    }

    /// Truncates and saturates; NaN gives 0.
    pub(super) fn float_to_integer(&mut self, signed: bool, to: Scalar, value: Value) -> Id {
        let op = if signed { Spv::ConvertFToS } else { Spv::ConvertFToU };
        let (from, range, x) = (self.function.ty(value).scalar, self.function.bounds(value).float(), self.value(value));
        let greatest = to.mask() >> u32::from(signed);
        let limit = 2_f64.powi(greatest.count_ones() as i32);
        let (too_high, too_low) = (range.max >= limit, range.min < if signed { -limit } else { 0.0 });

        // NVIDIA's conversion from `f32` is the IR's. From `f64` it gives another result for NaN.
        let native = self.on_nvidia() && from == Scalar::F32;
        if native || !(too_high || too_low || range.nan) {
            return self.op(op, to, &[x]);
        }

        // No operand out of range may reach the conversion, even if its result goes unused.
        let (zero, upper) = (self.float(from, 0.0), self.float(from, limit));
        let mut operand = x;
        if signed {
            let magnitude = self.glsl(Glsl::FAbs, from, &[x]);
            let fits = self.test(Spv::FOrdLessThan, &[magnitude, upper]);
            operand = self.select(from, fits, x, zero);
        } else {
            if too_high {
                let fits = self.test(Spv::FOrdLessThan, &[x, upper]);
                operand = self.select(from, fits, x, zero);
            }
            if too_low || !too_high {
                operand = self.glsl(Glsl::NMax, from, &[operand, zero]);
            }
        }
        let mut result = self.op(op, to, &[operand]);
        if too_high {
            let (above, greatest) = (self.test(Spv::FOrdGreaterThanEqual, &[x, upper]), self.int(to, greatest));
            result = self.select(to, above, greatest, result);
        }
        if signed && range.min <= -limit {
            let lower = self.float(from, -limit);
            let (below, least) = (self.test(Spv::FOrdLessThanEqual, &[x, lower]), self.int(to, !greatest));
            result = self.select(to, below, least, result);
        }
        result
    }
}
