//! 64-bit integers as pairs of words.

use super::words::Words;
use rsc_ir::{BinaryOp, Builder, Comparison, Scalar, Type, UnaryOp, Value, Values};

/// A 64-bit integer, or the bits of an `f64`.
#[derive(Clone, Copy)]
pub(super) struct Wide {
    pub low: Value,
    pub high: Value,
}

impl Wide {
    pub fn constant(b: &mut Builder<'_>, bits: u64) -> Self {
        Self { low: b.u32(bits as u32), high: b.u32((bits >> 32) as u32) }
    }

    pub fn extend(b: &mut Builder<'_>, word: Value, signed: bool) -> Self {
        Self { low: word, high: if signed { b.with(BinaryOp::AShr, word, 31) } else { b.i32(0) } }
    }

    /// The words of a native 64-bit value.
    pub fn split(b: &mut Builder<'_>, native: Value) -> Self {
        let words = b.bitcast(native, Type::new(Scalar::I32, 2));
        Self { low: b.extract(words, 0), high: b.extract(words, 1) }
    }

    /// The native 64-bit value with these words.
    pub fn join(self, b: &mut Builder<'_>, ty: Type) -> Value {
        let words = b.construct(&[self.low, self.high]);
        b.bitcast(words, ty)
    }

    pub fn parts(self) -> Values {
        Values::from_slice(&[self.low, self.high])
    }

    pub fn select(b: &mut Builder<'_>, condition: Value, x: Self, y: Self) -> Self {
        Self { low: b.select(condition, x.low, y.low), high: b.select(condition, x.high, y.high) }
    }

    pub fn add(self, b: &mut Builder<'_>, other: Self) -> Self {
        let (low, high) = (b.add(self.low, other.low), b.add(self.high, other.high));
        let carry = b.compare(Comparison::ULt, low, self.low);
        let carry = b.one_if(carry);
        Self { low, high: b.add(high, carry) }
    }

    pub fn sub(self, b: &mut Builder<'_>, other: Self) -> Self {
        let (low, high) = (b.sub(self.low, other.low), b.sub(self.high, other.high));
        let borrow = b.compare(Comparison::ULt, self.low, other.low);
        let borrow = b.one_if(borrow);
        Self { low, high: b.sub(high, borrow) }
    }

    pub fn mul(self, b: &mut Builder<'_>, other: Self) -> Self {
        let carried = b.binary(BinaryOp::MulHigh, self.low, other.low);
        let crossed = [b.mul(self.low, other.high), b.mul(self.high, other.low)];
        Self { low: b.mul(self.low, other.low), high: crossed.into_iter().fold(carried, |sum, term| b.add(sum, term)) }
    }

    pub fn is_negative(self, b: &mut Builder<'_>) -> Value {
        b.compare_int(Comparison::SLt, self.high, 0)
    }

    pub fn negate_if(self, b: &mut Builder<'_>, condition: Value) -> Self {
        let negated = Self::constant(b, 0).sub(b, self);
        Self::select(b, condition, negated, self)
    }

    /// `Shl`, `LShr` or `AShr`, by a count modulo 64.
    pub fn shift(self, b: &mut Builder<'_>, op: BinaryOp, count: Value) -> Self {
        // Bits pass from the `source` word to the `sink`.
        let (source, sink, along, against) = match op {
            BinaryOp::Shl => (self.low, self.high, BinaryOp::Shl, BinaryOp::LShr),
            _ => (self.high, self.low, BinaryOp::LShr, BinaryOp::Shl),
        };
        let far = b.mask(count, 32);
        let (near, count) = (b.is(far, 0), b.mask(count, 31));
        let passing = match b.function().constant_bits(count) {
            Some(0) => b.i32(0),
            Some(known) => b.with(against, source, 32 - known as u32),
            // In two steps, since the count may be 0 and a word cannot be shifted by 32.
            None => {
                let (once, rest) = (b.with(against, source, 1), b.with(BinaryOp::Xor, count, 31));
                b.binary(against, once, rest)
            }
        };
        let (shifted, kept) = (b.binary(op, source, count), b.binary(along, sink, count));
        let merged = b.or(kept, passing);
        let vacated = Self::extend(b, source, op == BinaryOp::AShr).high;
        let (source, sink) = (b.select(near, shifted, vacated), b.select(near, merged, shifted));
        if op == BinaryOp::Shl { Self { low: source, high: sink } } else { Self { low: sink, high: source } }
    }

    pub fn leading_zeros(self, b: &mut Builder<'_>) -> Value {
        let [low, high] = [self.low, self.high].map(|word| b.unary(UnaryOp::LeadingZeros, word));
        let (short, past_high) = (b.is(self.high, 0), b.add_i32(low, 32));
        b.select(short, past_high, high)
    }

    pub fn compare(self, b: &mut Builder<'_>, op: Comparison, other: Self) -> Value {
        use Comparison::*;
        let of_low = match op {
            SLt => ULt,
            SLe => ULe,
            _ => op,
        };
        let (low, high) = (b.compare(of_low, self.low, other.low), b.compare(op, self.high, other.high));
        match op {
            Eq => b.and(low, high),
            Ne => b.or(low, high),
            _ => {
                let tied = b.compare(Eq, self.high, other.high);
                b.select(tied, low, high)
            }
        }
    }
}
