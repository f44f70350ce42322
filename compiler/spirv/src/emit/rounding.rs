//! Correctly rounded `f32` division and square root, from the approximations that Vulkan promises.
//!
//! Each takes an estimate, finds its exact residual with a fused multiply-add, and corrects it (Markstein, "Computation
//! of elementary functions on the IBM RISC System/6000 processor", 1990). Operands are first scaled away from the ends
//! of the range, where hardware flushes a reciprocal or a residual to zero. There are no branches, so the work for a
//! thread's several cells interleaves, and whatever depends on the divisor alone is shared among them.
//!
//! An `Fma` that rounds twice would spoil a good estimate, so such a device keeps its own result.

use super::module::Id;
use super::writer::ShaderWriter;
use rsc_ir::{Scalar, Value};
use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

const F32: Scalar = Scalar::F32;

/// Divisors further than this factor from 1 are scaled by it.
const SCALE: f64 = (1_u64 << 32) as f64;

impl ShaderWriter<'_> {
    pub(super) fn rounded_division(&mut self, dividend: Value, divisor: Value) -> Id {
        let constant = self.function.constant_bits(divisor).map(|bits| f32::from_bits(bits as u32));
        let (a, b, estimate, reciprocal) = match constant {
            Some(divisor) if (1.0 / SCALE..=SCALE).contains(&divisor.abs().into()) => {
                let (a, b) = (self.value(dividend), self.float(F32, divisor.into()));
                let reciprocal = self.float(F32, divisor.recip().into());
                (a, b, reciprocal, reciprocal)
            }
            _ => {
                let (a, b) = self.scaled_operands(dividend, divisor);
                let one = self.float(F32, 1.0);
                let estimate = self.op(Spv::FDiv, F32, &[one, b]);
                let minus_b = self.op(Spv::FNegate, F32, &[b]);
                let error = self.fused(minus_b, estimate, one);
                (a, b, estimate, self.fused(estimate, error, estimate))
            }
        };

        // In this form, a zero over a positive divisor keeps its sign.
        let quotient = self.multiply(a, reciprocal);
        let minus_a = self.op(Spv::FNegate, F32, &[a]);
        let excess = self.fused(b, quotient, minus_a);
        let minus_excess = self.op(Spv::FNegate, F32, &[excess]);
        let corrected = self.fused(minus_excess, reciprocal, quotient);

        let range = self.function.bounds(dividend).float();
        let finite = range.min.is_finite() && range.max.is_finite();
        if self.on_nvidia() && finite && constant.is_some_and(|divisor| (1.0..=SCALE).contains(&divisor.into())) {
            return corrected;
        }
        // An infinity, a zero divisor or an overflow has turned into NaN by now, and a zero may have the wrong sign.
        let (magnitude, zero) = (self.glsl(Glsl::FAbs, F32, &[corrected]), self.float(F32, 0.0));
        let ordinary = self.test(Spv::FOrdGreaterThan, &[magnitude, zero]);
        if self.on_nvidia() {
            let plain = if estimate == reciprocal { quotient } else { self.multiply(a, estimate) };
            return self.select(F32, ordinary, corrected, plain);
        }
        let plain = self.op(Spv::FDiv, F32, &[a, b]);
        self.corrected_if_fused(ordinary, corrected, plain)
    }

    /// Both operands times one power of two. The dividend overflows or vanishes only where the quotient does.
    fn scaled_operands(&mut self, dividend: Value, divisor: Value) -> (Id, Id) {
        let range = self.function.bounds(divisor).float();
        let may_be_huge = range.min < -SCALE || range.max > SCALE;
        let may_be_tiny = range.min < 1.0 / SCALE && range.max > -1.0 / SCALE;
        let (a, b) = (self.precise_operand(dividend), self.precise_operand(divisor));
        if !may_be_huge && !may_be_tiny {
            return (a, b);
        }
        let (up, down) = (self.float(F32, SCALE), self.float(F32, 1.0 / SCALE));
        let magnitude = self.glsl(Glsl::FAbs, F32, &[b]);
        let mut factor = self.float(F32, 1.0);
        if may_be_huge {
            let huge = self.test(Spv::FOrdGreaterThan, &[magnitude, up]);
            factor = self.select(F32, huge, down, factor);
        }
        if may_be_tiny {
            let tiny = self.test(Spv::FOrdLessThan, &[magnitude, down]);
            factor = self.select(F32, tiny, up, factor);
        }
        (self.multiply(a, factor), self.multiply(b, factor))
    }

    pub(super) fn rounded_square_root(&mut self, value: Value) -> Id {
        let original = self.value(value);
        let (mut x, mut unscale) = (original, None);
        let threshold = 1.0 / (SCALE * SCALE);
        if self.function.bounds(value).float().min < threshold {
            let [threshold, one, up, down] =
                [threshold, 1.0, SCALE * SCALE, 1.0 / SCALE].map(|constant| self.float(F32, constant));
            let tiny = self.test(Spv::FOrdLessThan, &[x, threshold]);
            let factor = self.select(F32, tiny, up, one);
            x = self.multiply(x, factor);
            unscale = Some(self.select(F32, tiny, down, one));
        }

        let (inverse, half) = (self.glsl(Glsl::InverseSqrt, F32, &[x]), self.float(F32, 0.5));
        let (root, slope) = (self.multiply(x, inverse), self.multiply(inverse, half));
        let minus_root = self.op(Spv::FNegate, F32, &[root]);
        let residual = self.fused(minus_root, root, x);
        let mut corrected = self.fused(residual, slope, root);
        if let Some(factor) = unscale {
            corrected = self.multiply(corrected, factor);
        }

        // The zeros and positive infinity, which are their own roots, have turned into NaN by now.
        if self.on_nvidia() {
            let magnitude = self.glsl(Glsl::FAbs, F32, &[x]);
            let doubled = self.op(Spv::FAdd, F32, &[magnitude, magnitude]);
            self.precise(doubled);
            let own_root = self.test(Spv::FOrdEqual, &[doubled, x]);
            return self.select(F32, own_root, x, corrected);
        }
        let zero = self.float(F32, 0.0);
        let ordinary = self.test(Spv::FOrdGreaterThan, &[corrected, zero]);
        let plain = self.glsl(Glsl::Sqrt, F32, &[original]);
        self.corrected_if_fused(ordinary, corrected, plain)
    }

    fn corrected_if_fused(&mut self, ordinary: Id, corrected: Id, plain: Id) -> Id {
        self.precise(plain);
        let fuses = self.fma_fuses.unwrap_or_else(|| self.probe_fma());
        let trusted = self.test(Spv::LogicalAnd, &[ordinary, fuses]);
        self.select(F32, trusted, corrected, plain)
    }

    /// Asks, at the start of the function, whether `Fma` keeps the last bit of (1 + 2⁻¹²)² = 1 + 2⁻¹¹ + 2⁻²⁴.
    fn probe_fma(&mut self) -> Id {
        // A driver may fold constants in another way than it computes.
        let operand = self.hidden_constant(F32, (1.0 + 1.0 / 4096.0_f32).to_bits());
        let fuses = self.in_prologue(|writer| {
            let (rounded, zero) = (writer.float(F32, -1.0 - 1.0 / 2048.0), writer.float(F32, 0.0));
            let last_bit = writer.fused(operand, operand, rounded);
            writer.test(Spv::FOrdGreaterThan, &[last_bit, zero])
        });
        *self.fma_fuses.insert(fuses)
    }

    fn multiply(&mut self, a: Id, b: Id) -> Id {
        let product = self.op(Spv::FMul, F32, &[a, b]);
        self.precise(product)
    }

    fn fused(&mut self, a: Id, b: Id, c: Id) -> Id {
        let result = self.glsl(Glsl::Fma, F32, &[a, b, c]);
        self.precise(result)
    }
}
