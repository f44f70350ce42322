//! IEEE 754's binary formats, taken apart and put together in integers.

use super::scale::Scale;
use super::term::Term;
use rsc_ir::{BinaryOp, Scalar, Type};

/// A binary format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Format {
    /// The integer of the same width.
    pub int: Type,
    /// The bits of a significand, the hidden one included.
    pub digits: i64,
    /// Also the greatest exponent.
    pub bias: i64,
}

impl Format {
    pub const SINGLE: Self = Self { int: Type::I32, digits: 24, bias: 127 };
    pub const DOUBLE: Self = Self { int: Type::I64, digits: 53, bias: 1023 };

    pub fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::F16 => Self { int: Type::I16, digits: 11, bias: 15 },
            Scalar::F32 => Self::SINGLE,
            _ => Self::DOUBLE,
        }
    }

    pub fn width(self) -> i64 {
        self.int.scalar.bits().into()
    }

    /// The exponent of the least normal number.
    pub const fn least_normal(self) -> i64 {
        1 - self.bias
    }

    /// The bits below a significand that is waiting to be rounded; see [`pack`](Self::pack).
    pub fn spare_bits(self) -> i64 {
        self.width() - 1 - self.digits
    }

    pub fn sign_bit(self) -> i64 {
        1 << (self.width() - 1)
    }

    pub fn hidden_bit(self) -> i64 {
        1 << (self.digits - 1)
    }

    /// The bits of 2 to this power, which is normal.
    pub fn power(self, exponent: i64) -> i64 {
        (self.bias + exponent) * self.hidden_bit()
    }

    pub fn infinity(self) -> i64 {
        self.power(self.bias + 1)
    }

    pub fn nan(self) -> i64 {
        self.infinity() | self.hidden_bit() >> 1
    }

    /// The bits of a magnitude whose significand has its hidden bit in place, and so adds one to the exponent.
    pub fn assemble<'s>(self, exponent: Term<'s>, significand: Term<'s>) -> Term<'s> {
        ((exponent - 1).resize(self.int) << (self.digits - 1)) + significand
    }

    /// The magnitude nearest to a significand that is zero or has its leading bit just under the sign's place. The
    /// exponent is biased. `scale` is that of the result.
    pub fn pack<'s>(self, mut exponent: Term<'s>, significand: Term<'s>, scale: Scale) -> Term<'s> {
        let (mut aligned, spare) = (significand, self.spare_bits());
        if scale.may_be_subnormal(self) {
            let raised = exponent.binary(BinaryOp::SMax, 1);
            aligned = aligned.shift_sticky((raised - exponent).binary(BinaryOp::UMin, self.width() - 1));
            exponent = raised;
        }
        let rounded = (aligned + (aligned >> spare & 1) + ((1 << (spare - 1)) - 1)) >> spare;
        let overflows = !exponent.less(2 * self.bias + 1) & exponent.known(scale.most > self.bias);
        let is_zero = significand.is(0) & exponent.known(scale.may_be_zero);
        self.assemble(exponent, rounded).unless(overflows, self.infinity()).unless(is_zero, 0)
    }
}

/// The bits of a float, with what is known of it. Tests that the scale settles cost nothing.
#[derive(Clone, Copy)]
pub(super) struct Float<'s> {
    pub bits: Term<'s>,
    pub scale: Scale,
}

impl<'s> Float<'s> {
    pub fn format(self) -> Format {
        if self.bits.ty() == Type::I32 { Format::SINGLE } else { Format::DOUBLE }
    }

    fn only_if(self, possible: bool, test: Term<'s>) -> Term<'s> {
        test & self.bits.known(possible)
    }

    /// The sign bit, in its place.
    pub fn sign(self) -> Term<'s> {
        self.bits & if self.scale.may_be_negative { self.format().sign_bit() } else { 0 }
    }

    pub fn magnitude(self) -> Term<'s> {
        self.bits & !self.format().sign_bit()
    }

    pub fn negated(self) -> Self {
        Self { bits: self.bits ^ self.format().sign_bit(), scale: Scale { may_be_negative: true, ..self.scale } }
    }

    /// The biased exponent as it is stored, as an `i32`.
    pub fn exponent_field(self) -> Term<'s> {
        (self.magnitude() >> (self.format().digits - 1)).resize(Type::I32)
    }

    pub fn is_negative(self) -> Term<'s> {
        self.only_if(self.scale.may_be_negative, self.bits.less(0))
    }

    pub fn is_zero(self) -> Term<'s> {
        self.only_if(self.scale.may_be_zero, self.magnitude().is(0))
    }

    /// Whether it is infinite or NaN.
    pub fn is_special(self) -> Term<'s> {
        self.only_if(self.scale.may_be_special, self.exponent_field().is(2 * self.format().bias + 1))
    }

    pub fn is_nan(self) -> Term<'s> {
        self.only_if(self.scale.may_be_special, self.magnitude().above(self.format().infinity()))
    }

    /// Whether its magnitude is under 2 to this power, and not zero.
    pub fn is_tiny(self, exponent: i64) -> Term<'s> {
        self.only_if(self.scale.least < exponent, (self.magnitude() - 1).below(self.format().power(exponent) - 1))
    }

    /// Whether its magnitude is over 2 to this power, or NaN.
    pub fn is_huge(self, exponent: i64) -> Term<'s> {
        let possible = self.scale.may_be_special || self.scale.most > exponent;
        self.only_if(possible, self.magnitude().above(self.format().power(exponent)))
    }

    /// The biased exponent and the significand, which lacks the hidden bit for zero or a subnormal.
    pub fn parts(self) -> (Term<'s>, Term<'s>) {
        let (format, field) = (self.format(), self.exponent_field());
        let is_small = self.only_if(self.scale.may_be_zero || self.scale.may_be_subnormal(format), field.is(0));
        let hidden = self.bits.like(format.hidden_bit()).unless(is_small, 0);
        (field.unless(is_small, 1), self.bits & (format.hidden_bit() - 1) | hidden)
    }

    /// As [`parts`](Self::parts), with a subnormal's leading bit moved to the hidden bit's place.
    pub fn normal_parts(self) -> (Term<'s>, Term<'s>) {
        let (format, (exponent, significand)) = (self.format(), self.parts());
        if !self.scale.may_be_subnormal(format) {
            return (exponent, significand);
        }
        let shift = significand.leading_zeros() - (format.width() - format.digits);
        (exponent - shift, significand << shift)
    }
}
