//! Divides by what the row shares through a product with its reciprocal, since no SIMD unit divides integers.

use super::Vectorizer;
use super::lanes::{Lanes, Steps, WORDS, across};
use rsc_ir::{BinaryOp, Bounds, Comparison, Conversion, FloatOp, Precision, Scalar, Type, Value};

/// A reciprocal is raised by this share: by more than it and the product are rounded, so that a whole quotient is not
/// cut down, and by too little for any other to reach the next. These are for a `double`, and for a `float`.
const EXCESS: [f64; 2] = [1.0 / (1u64 << 40) as f64, 1.0 / (1 << 22) as f64];
/// The greatest dividend for a `float`.
const MAX_SMALL_DIVIDEND: i64 = 1 << 21;
const MAX_SMALL_DIVISOR: u64 = 1 << 12;

impl Vectorizer<'_> {
    /// `None` for any other operation, and where a divisor that is not positive cannot be given up on.
    pub(super) fn divide(&mut self, op: BinaryOp, dividend: &Lanes, divisor: &Lanes) -> Option<Lanes> {
        use BinaryOp::*;
        let &Lanes::Uniform(divisor) = divisor else { return None };
        (matches!(op, SDiv | UDiv | SRem | URem) && self.b.ty(divisor) == Type::I32).then_some(())?;
        if let Some(bits) = self.b.function().constant_bits(divisor) {
            return (1..MAX_SMALL_DIVISOR).contains(&bits).then(|| self.divide_coordinate(op, dividend, divisor))?;
        }
        self.is_fixed_for_row(divisor).then_some(())?;
        let (signed, zero) = (matches!(op, SDiv | SRem), self.b.i32(0));
        let is_positive = self.b.compare(Comparison::SLt, zero, divisor);
        self.require(is_positive).then_some(())?;
        let divisor = self.b.binary_int(SMax, divisor, 1);
        let divisors = self.b.splat(divisor, WORDS.lanes);
        let parts = self.vectors(dividend).into_iter().map(|dividend| {
            let bounds = self.b.bounds(dividend).int();
            let is_small = bounds.within(if signed { -MAX_SMALL_DIVIDEND } else { 0 }, MAX_SMALL_DIVIDEND);
            let scalar = if is_small { Scalar::F32 } else { Scalar::F64 };
            let raised = self.b.float(scalar.into(), 1.0 + EXCESS[usize::from(is_small)]);
            let below = self.b.convert(Conversion::SignedToFloat, divisor, scalar.into());
            let reciprocal = self.b.float_op(FloatOp::Div, Precision::Full, &[raised, below]);
            let reciprocal = self.b.splat(reciprocal, WORDS.lanes);
            let [to_float, to_int] = match signed || bounds.non_negative() {
                true => [Conversion::SignedToFloat, Conversion::FloatToSigned],
                false => [Conversion::UnsignedToFloat, Conversion::FloatToUnsigned],
            };
            let float = self.b.convert(to_float, dividend, across(scalar));
            let product = self.b.float_op(FloatOp::Mul, Precision::Full, &[float, reciprocal]);
            let mut result = self.b.convert(to_int, product, WORDS);
            if matches!(op, SRem | URem) {
                let whole = self.b.mul(result, divisors);
                result = self.b.sub(dividend, whole);
            }
            if bounds.non_negative() {
                self.b.assume(result, Bounds::i32(0, bounds.max as i32, 0));
            }
            result
        });
        Some(Lanes::Varying(parts.collect()))
    }

    /// Divides the first cell's number by itself. What is left for the others is small, and so quick to divide.
    fn divide_coordinate(&mut self, op: BinaryOp, dividend: &Lanes, divisor: Value) -> Option<Lanes> {
        use BinaryOp::*;
        let &Lanes::Stepped(base, steps @ Steps { scale: None, .. }) = dividend else { return None };
        let (bounds, [least, most]) = (self.b.bounds(base).int(), steps.reach());
        (least == 0 && bounds.within(0, i64::from(i32::MAX) - most)).then_some(())?;
        let [whole, rest] = [UDiv, URem].map(|op| self.b.binary(op, base, divisor));
        let [rest, divisor] =
            [Lanes::Stepped(rest, steps), Lanes::Uniform(divisor)].map(|it| Lanes::Varying(self.vectors(&it)));
        if matches!(op, SRem | URem) {
            return Some(self.binary(URem, &rest, &divisor));
        }
        let further = self.binary(UDiv, &rest, &divisor);
        Some(self.binary(Add, &Lanes::Uniform(whole), &further))
    }
}
