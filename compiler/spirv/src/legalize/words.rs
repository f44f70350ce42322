//! Short names for what the rest of this module does to words and floats over and over.

use rsc_ir::{BinaryOp, Builder, Comparison, FloatOp, Precision, Type, Value};

pub(super) const SIGN_BIT: u32 = 1 << 31;

/// Operations on a value and a constant, and a few others.
pub(super) trait Words {
    fn with(&mut self, op: BinaryOp, word: Value, constant: u32) -> Value;
    fn shl(&mut self, word: Value, count: u32) -> Value;
    fn lshr(&mut self, word: Value, count: u32) -> Value;
    fn mask(&mut self, word: Value, bits: u32) -> Value;
    fn is(&mut self, word: Value, constant: u32) -> Value;
    /// Unsigned.
    fn below(&mut self, word: Value, constant: u32) -> Value;
    /// 1 if the condition holds, else 0.
    fn one_if(&mut self, condition: Value) -> Value;
    fn bits_of(&mut self, float: Value) -> Value;
    /// An operation that the driver may neither fuse nor rearrange.
    fn exactly(&mut self, op: FloatOp, x: Value, y: Value) -> Value;
    /// A float times 2 to this power.
    fn scale(&mut self, float: Value, exponent: i32) -> Value;
}

impl Words for Builder<'_> {
    fn with(&mut self, op: BinaryOp, word: Value, constant: u32) -> Value {
        self.binary_int(op, word, constant.into())
    }

    fn shl(&mut self, word: Value, count: u32) -> Value {
        self.with(BinaryOp::Shl, word, count)
    }

    fn lshr(&mut self, word: Value, count: u32) -> Value {
        self.with(BinaryOp::LShr, word, count)
    }

    fn mask(&mut self, word: Value, bits: u32) -> Value {
        self.with(BinaryOp::And, word, bits)
    }

    fn is(&mut self, word: Value, constant: u32) -> Value {
        self.compare_int(Comparison::Eq, word, constant.into())
    }

    fn below(&mut self, word: Value, constant: u32) -> Value {
        self.compare_int(Comparison::ULt, word, constant.into())
    }

    fn one_if(&mut self, condition: Value) -> Value {
        let (one, zero) = (self.i32(1), self.i32(0));
        self.select(condition, one, zero)
    }

    fn bits_of(&mut self, float: Value) -> Value {
        self.bitcast(float, Type::I32)
    }

    fn exactly(&mut self, op: FloatOp, x: Value, y: Value) -> Value {
        self.float_op(op, Precision::Full, &[x, y])
    }

    fn scale(&mut self, float: Value, exponent: i32) -> Value {
        let factor = self.float(self.ty(float), 2_f64.powi(exponent));
        self.exactly(FloatOp::Mul, float, factor)
    }
}
