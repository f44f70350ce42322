//! Integer minima and maxima, written so that NVIDIA's driver gets them right.
//!
//! On an H100 it joins `max(a, max(b, -c))` into one instruction and can lose the negation. It finds negations in other
//! arithmetic, makes maxima of branches, and nests them by unrolling. So every negation, and every operand that could
//! turn into one, has a zero added that is known only at run time. That addition mostly joins the one before it.

use super::module::Id;
use super::writer::ShaderWriter;
use rsc_ir::{BinaryOp, Op, Scalar, Value};
use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

impl ShaderWriter<'_> {
    pub(super) fn integer_extreme(&mut self, op: BinaryOp, scalar: Scalar, [a, b]: [Value; 2]) -> Id {
        let is_opposite = |of, value| match self.function.op_of(value) {
            Some((Op::Binary(BinaryOp::Sub), &[zero, operand])) => {
                operand == of && self.is_negation(BinaryOp::Sub, zero, operand)
            }
            _ => false,
        };
        let absolute = [(a, b), (b, a)].into_iter().find(|&(of, value)| op == BinaryOp::SMax && is_opposite(of, value));
        if let Some((operand, _)) = absolute {
            let operand = self.value(operand);
            return self.glsl(Glsl::SAbs, scalar, &[operand]);
        }
        let operands = [a, b].map(|operand| {
            let id = self.value(operand);
            if self.may_become_negation(operand) { self.disguise(scalar, id) } else { id }
        });
        let op = match op {
            BinaryOp::SMin => Glsl::SMin,
            BinaryOp::SMax => Glsl::SMax,
            BinaryOp::UMin => Glsl::UMin,
            _ => Glsl::UMax,
        };
        self.glsl(op, scalar, &operands)
    }

    /// Whether an operation is `0 - b`, or `a` times a negative power of two, which is a negated shift.
    pub(super) fn is_negation(&self, op: BinaryOp, a: Value, b: Value) -> bool {
        match op {
            BinaryOp::Sub => self.function.constant_bits(a) == Some(0),
            BinaryOp::Mul => {
                self.function.constant_bits(b).is_some_and(|by| (by as u32).wrapping_neg().is_power_of_two())
            }
            _ => false,
        }
    }

    fn may_become_negation(&self, value: Value) -> bool {
        use BinaryOp::*;
        match self.function.op_of(value) {
            Some((Op::Binary(op), &[a, b])) if self.is_negation(op, a, b) => false,
            Some((Op::Binary(And | LShr | AShr | SMin | SMax | UMin | UMax) | Op::Gpu(_) | Op::Convert(_), _)) => false,
            _ => self.function.constant(value).is_none(),
        }
    }

    /// The same number, in a form that the driver cannot see through.
    pub(super) fn disguise(&mut self, scalar: Scalar, id: Id) -> Id {
        if scalar != Scalar::I32 || self.device.vendor.is_some() && !self.on_nvidia() {
            return id;
        }
        let zero = self.hidden_constant(scalar, 0);
        self.op(Spv::IAdd, scalar, &[id, zero])
    }
}
