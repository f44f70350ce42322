//! Values with Rust's operators, so that a long piece of bit twiddling reads as the formula that it writes.

use rsc_ir::{BinaryOp, Builder, Comparison, Conversion, FloatOp, Op, Precision, Type, UnaryOp, Value};
use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

/// A shared builder. As a trait object, it keeps the builder's lifetimes out of every signature.
trait Sink {
    fn lend(&self, work: &mut dyn FnMut(&mut Builder<'_>));
}

impl Sink for RefCell<&mut Builder<'_>> {
    fn lend(&self, work: &mut dyn FnMut(&mut Builder<'_>)) {
        work(&mut self.borrow_mut());
    }
}

/// A scalar. Integers wrap and are unsigned unless a method says otherwise; floats have full precision.
#[derive(Clone, Copy)]
pub(super) struct Term<'s> {
    sink: &'s dyn Sink,
    value: Value,
}

/// Writes a formula of some values.
pub(super) fn compute(
    b: &mut Builder<'_>,
    args: &[Value],
    formula: impl for<'s> FnOnce(&[Term<'s>]) -> Term<'s>,
) -> Value {
    let sink = RefCell::new(b);
    formula(&args.iter().map(|&value| Term { sink: &sink, value }).collect::<Vec<_>>()).value
}

/// A term, or a constant that takes the type of the term beside it.
pub(super) trait Operand<'s> {
    fn beside(self, other: Term<'s>) -> Term<'s>;
}

impl<'s> Operand<'s> for Term<'s> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'s> Operand<'s> for i64 {
    fn beside(self, other: Term<'s>) -> Term<'s> {
        other.write(|b| b.int(b.ty(other.value), self))
    }
}

impl<'s> Operand<'s> for f64 {
    fn beside(self, other: Term<'s>) -> Term<'s> {
        other.write(|b| b.float(b.ty(other.value), self))
    }
}

impl<'s> Term<'s> {
    fn with_builder<T>(self, mut work: impl FnMut(&mut Builder<'_>) -> T) -> T {
        let mut result = None;
        self.sink.lend(&mut |b| result = Some(work(b)));
        result.expect("a sink does the work at once")
    }

    fn write(self, work: impl FnMut(&mut Builder<'_>) -> Value) -> Self {
        Self { value: self.with_builder(work), ..self }
    }

    pub fn ty(self) -> Type {
        self.with_builder(|b| b.ty(self.value))
    }

    pub fn is_constant(self) -> bool {
        self.with_builder(|b| b.function().constant(self.value).is_some())
    }

    /// A constant of this term's type.
    pub fn like(self, constant: impl Operand<'s>) -> Self {
        constant.beside(self)
    }

    /// A condition that is known to hold, or known not to.
    pub fn known(self, holds: bool) -> Self {
        self.write(|b| b.bool(holds))
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        self.write(|b| b.unary(op, self.value))
    }

    pub fn binary(self, op: BinaryOp, other: impl Operand<'s>) -> Self {
        let other = other.beside(self);
        self.write(|b| b.binary(op, self.value, other.value))
    }

    /// An operation on this and the other operands, with a result of this one's type.
    pub fn apply(self, op: Op, others: &[Self]) -> Self {
        let args: Vec<_> = [self].iter().chain(others).map(|term| term.value).collect();
        self.write(|b| b.emit(op, &args, b.ty(self.value)))
    }

    pub fn rounded(self, op: FloatOp, others: &[Self]) -> Self {
        self.apply(Op::Float(op, Precision::Full), others)
    }

    pub fn convert(self, op: Conversion, ty: Type) -> Self {
        self.write(|b| b.convert(op, self.value, ty))
    }

    pub fn cast(self, ty: Type) -> Self {
        self.convert(Conversion::Bitcast, ty)
    }

    /// Truncates, or extends with zeros.
    pub fn resize(self, ty: Type) -> Self {
        self.write(|b| b.resize_int(self.value, ty.scalar, false))
    }

    /// Truncates, or extends with the sign.
    pub fn resize_signed(self, ty: Type) -> Self {
        self.write(|b| b.resize_int(self.value, ty.scalar, true))
    }

    /// As an `i32`.
    pub fn leading_zeros(self) -> Self {
        self.unary(UnaryOp::LeadingZeros).resize(Type::I32)
    }

    pub fn compare(self, op: Comparison, other: impl Operand<'s>) -> Self {
        let other = other.beside(self);
        self.write(|b| b.compare(op, self.value, other.value))
    }

    pub fn is(self, other: impl Operand<'s>) -> Self {
        self.compare(Comparison::Eq, other)
    }

    pub fn below(self, other: impl Operand<'s>) -> Self {
        self.compare(Comparison::ULt, other)
    }

    pub fn above(self, other: impl Operand<'s>) -> Self {
        self.like(other).below(self)
    }

    /// Signed.
    pub fn less(self, other: impl Operand<'s>) -> Self {
        self.compare(Comparison::SLt, other)
    }

    /// This, or `other` where a condition holds.
    pub fn unless(self, condition: Self, other: impl Operand<'s>) -> Self {
        let other = other.beside(self);
        self.write(|b| b.select(condition.value, other.value, self.value))
    }

    /// As [`unless`](Self::unless), for a value that is too costly to compute when it is not wanted.
    pub fn unless_rarely(self, condition: Self, other: impl FnOnce() -> Self) -> Self {
        if let Some(holds) = self.with_builder(|b| b.function().constant_bits(condition.value)) {
            return if holds == 0 { self } else { other() };
        }
        self.with_builder(|b| b.open_block());
        let other = other();
        self.write(|b| {
            let rare = b.close_block(&[other.value]);
            b.open_block();
            let usual = b.close_block(&[self.value]);
            b.if_else(condition.value, rare, usual, &[b.ty(self.value)])[0]
        })
    }

    /// Sets the lowest bit where a condition holds, to stand for set bits that were dropped.
    pub fn sticky(self, condition: Self) -> Self {
        self | self.like(0).unless(condition, 1)
    }

    /// Shifts right by less than the width, and sets the lowest bit if that drops any.
    pub fn shift_sticky(self, count: impl Operand<'s> + Copy) -> Self {
        let shifted = self >> count;
        shifted.sticky(!(shifted << count).is(self))
    }

    fn arithmetic(self, of_integers: BinaryOp, of_floats: FloatOp, other: Self) -> Self {
        if self.ty().scalar.is_float() { self.rounded(of_floats, &[other]) } else { self.binary(of_integers, other) }
    }
}

macro_rules! operators {
    ($($name:ident $method:ident |$left:ident, $right:ident| $body:expr,)+) => {$(
        impl<'s, T: Operand<'s>> $name<T> for Term<'s> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let ($left, $right) = (self, other.beside(self));
                $body
            }
        }
    )+};
}

operators! {
    Add add |a, b| a.arithmetic(BinaryOp::Add, FloatOp::Add, b),
    Sub sub |a, b| a.arithmetic(BinaryOp::Sub, FloatOp::Sub, b),
    Mul mul |a, b| a.arithmetic(BinaryOp::Mul, FloatOp::Mul, b),
    BitAnd bitand |a, b| a.binary(BinaryOp::And, b),
    BitOr bitor |a, b| a.binary(BinaryOp::Or, b),
    BitXor bitxor |a, b| a.binary(BinaryOp::Xor, b),
    Shl shl |a, b| a.binary(BinaryOp::Shl, b.resize(a.ty())),
    Shr shr |a, b| a.binary(BinaryOp::LShr, b.resize(a.ty())),
}

impl Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty().scalar.is_float() { self.unary(UnaryOp::FNeg) } else { self.like(0) - self }
    }
}
