//! Integer and Boolean operations, with guards for the operands that SPIR-V leaves undefined.

use super::module::{Id, TypeKey};
use super::writer::ShaderWriter;
use rsc_ir::{BinaryOp, IntBounds, Scalar, UnaryOp, Value};
use spirv::{GlslStd450Op as Glsl, Op as Spv};

impl ShaderWriter<'_> {
    pub(super) fn integer_unary(&mut self, op: UnaryOp, scalar: Scalar, a: Value) -> Id {
        let a = self.value(a);
        match op {
            UnaryOp::LeadingZeros => {
                // The highest bit of zero is -1.
                let (top, highest) = (self.int(scalar, 31), self.glsl(Glsl::FindUMsb, scalar, &[a]));
                self.op(Spv::ISub, scalar, &[top, highest])
            }
            _ if scalar == Scalar::Bool => self.test(Spv::LogicalNot, &[a]),
            _ => self.op(Spv::Not, scalar, &[a]),
        }
    }

    pub(super) fn integer_binary(&mut self, op: BinaryOp, scalar: Scalar, a: Value, b: Value) -> Id {
        let logical = scalar == Scalar::Bool;
        let args = self.values(&[a, b]);
        match op {
            BinaryOp::Add => self.op(Spv::IAdd, scalar, &args),
            BinaryOp::Sub => self.op(Spv::ISub, scalar, &args),
            BinaryOp::Mul => self.op(Spv::IMul, scalar, &args),
            BinaryOp::MulHigh => {
                let product = self.shaped(Spv::UMulExtended, TypeKey::WordPair, &args);
                self.extract(product, 1)
            }
            BinaryOp::And => self.op(if logical { Spv::LogicalAnd } else { Spv::BitwiseAnd }, scalar, &args),
            BinaryOp::Or => self.op(if logical { Spv::LogicalOr } else { Spv::BitwiseOr }, scalar, &args),
            BinaryOp::Xor => self.op(if logical { Spv::LogicalNotEqual } else { Spv::BitwiseXor }, scalar, &args),
            BinaryOp::Shl => self.shift(Spv::ShiftLeftLogical, scalar, args[0], b),
            BinaryOp::LShr => self.shift(Spv::ShiftRightLogical, scalar, args[0], b),
            BinaryOp::AShr => self.shift(Spv::ShiftRightArithmetic, scalar, args[0], b),
            BinaryOp::SMin | BinaryOp::SMax | BinaryOp::UMin | BinaryOp::UMax => {
                self.integer_extreme(op, scalar, [a, b])
            }
            BinaryOp::UDiv | BinaryOp::URem => self.unsigned_division(op == BinaryOp::URem, scalar, a, b),
            BinaryOp::SDiv | BinaryOp::SRem => self.signed_division(op == BinaryOp::SRem, scalar, a, b),
            BinaryOp::FMin | BinaryOp::FMax => unreachable!("{op:?} is of floats"),
        }
    }

    fn shift(&mut self, op: Spv, scalar: Scalar, value: Id, count: Value) -> Id {
        let mask = u64::from(scalar.bits() - 1);
        let mut masked = self.value(count);
        if self.function.bounds(count).int().unsigned(scalar).1 > mask {
            let mask = self.int(scalar, mask);
            masked = self.op(Spv::BitwiseAnd, scalar, &[masked, mask]);
        }
        self.op(op, scalar, &[value, masked])
    }

    fn unsigned_division(&mut self, remainder: bool, scalar: Scalar, a: Value, b: Value) -> Id {
        let op = if remainder { Spv::UMod } else { Spv::UDiv };
        let (dividend, divisor) = (self.value(a), self.value(b));
        if !self.may_be_zero(b) {
            return self.op(op, scalar, &[dividend, divisor]);
        }
        let (zero, one) = (self.int(scalar, 0), self.int(scalar, 1));
        let by_zero = self.test(Spv::IEqual, &[divisor, zero]);
        let divisor = self.select(scalar, by_zero, one, divisor);
        let result = self.op(op, scalar, &[dividend, divisor]);
        self.select(scalar, by_zero, if remainder { dividend } else { zero }, result)
    }

    /// Vulkan leaves `OpSRem` and `OpSMod` undefined for negative operands, so the remainder comes from the quotient.
    fn signed_division(&mut self, remainder: bool, scalar: Scalar, a: Value, b: Value) -> Id {
        let (a_range, b_range) = (self.function.bounds(a).int(), self.function.bounds(b).int());
        if a_range.non_negative() && b_range.non_negative() {
            return self.unsigned_division(remainder, scalar, a, b);
        }
        let (dividend, divisor) = (self.value(a), self.value(b));
        let least = IntBounds::full(scalar).min;

        let mut safe_divisor = divisor;
        if a_range.contains(least) && b_range.contains(-1) {
            let (least, minus_one) = (self.int(scalar, least as u64), self.int(scalar, u64::MAX));
            let both = [self.test(Spv::IEqual, &[dividend, least]), self.test(Spv::IEqual, &[divisor, minus_one])];
            let (overflows, one) = (self.test(Spv::LogicalAnd, &both), self.int(scalar, 1));
            safe_divisor = self.select(scalar, overflows, one, safe_divisor);
        }
        let mut by_zero = None;
        if self.may_be_zero(b) {
            let (zero, one) = (self.int(scalar, 0), self.int(scalar, 1));
            let condition = self.test(Spv::IEqual, &[divisor, zero]);
            safe_divisor = self.select(scalar, condition, one, safe_divisor);
            by_zero = Some((condition, zero));
        }

        let quotient = self.op(Spv::SDiv, scalar, &[dividend, safe_divisor]);
        if remainder {
            let multiple = self.op(Spv::IMul, scalar, &[quotient, divisor]);
            return self.op(Spv::ISub, scalar, &[dividend, multiple]);
        }
        by_zero.map_or(quotient, |(condition, zero)| self.select(scalar, condition, zero, quotient))
    }

    fn may_be_zero(&self, value: Value) -> bool {
        self.function.bounds(value).int().contains(0)
    }
}
