//! Operators and conversions on values that have been computed.

use rsc_ir::{self as ir, Comparison, Conversion, FloatOp, Type, Value};

use super::{Lowering, ir_type};
use crate::ast::BinaryOp;
use crate::sema::scalar::Scalar;
use crate::sema::types::Ty;

fn is_signed(ty: Ty) -> bool {
    ty.lane().is_some_and(Scalar::is_signed)
}

impl Lowering<'_, '_> {
    pub(super) fn arithmetic(&mut self, op: BinaryOp, left: Value, right: Value, ty: Ty) -> Value {
        let scalar = ir_type(ty).scalar;
        if scalar.is_float() {
            let op = match op {
                BinaryOp::Add => FloatOp::Add,
                BinaryOp::Sub => FloatOp::Sub,
                BinaryOp::Mul => FloatOp::Mul,
                _ => FloatOp::Div,
            };
            return self.b.float_op(op, self.precision, &[left, right]);
        }
        let op = match (op, is_signed(ty)) {
            (BinaryOp::Add, _) => ir::BinaryOp::Add,
            (BinaryOp::Sub, _) => ir::BinaryOp::Sub,
            (BinaryOp::Mul, _) => ir::BinaryOp::Mul,
            (BinaryOp::Div, true) => ir::BinaryOp::SDiv,
            (BinaryOp::Div, false) => ir::BinaryOp::UDiv,
            (BinaryOp::Rem, true) => ir::BinaryOp::SRem,
            (BinaryOp::Rem, false) => ir::BinaryOp::URem,
            (BinaryOp::Shl, _) => ir::BinaryOp::Shl,
            (BinaryOp::Shr, true) => ir::BinaryOp::AShr,
            (BinaryOp::Shr, false) => ir::BinaryOp::LShr,
            (BinaryOp::BitAnd, _) => ir::BinaryOp::And,
            (BinaryOp::BitXor, _) => ir::BinaryOp::Xor,
            _ => ir::BinaryOp::Or,
        };
        // Only the count of a shift has a type of its own.
        let right = self.b.resize_int(right, scalar, false);
        self.b.binary(op, left, right)
    }

    pub(super) fn compare(&mut self, op: BinaryOp, left: Value, right: Value, ty: Ty) -> Value {
        let (left, right) = if matches!(op, BinaryOp::Gt | BinaryOp::Ge) { (right, left) } else { (left, right) };
        if ty.is_pointer() {
            return self.compare_pointers(op, left, right);
        }
        let [equal, unequal, less, at_most] = match ir_type(ty).scalar.is_float() {
            true => [Comparison::FEq, Comparison::FNe, Comparison::FLt, Comparison::FLe],
            false if is_signed(ty) => [Comparison::Eq, Comparison::Ne, Comparison::SLt, Comparison::SLe],
            false => [Comparison::Eq, Comparison::Ne, Comparison::ULt, Comparison::ULe],
        };
        let comparison = match op {
            BinaryOp::Eq => equal,
            BinaryOp::Ne => unequal,
            BinaryOp::Lt | BinaryOp::Gt => less,
            _ => at_most,
        };
        self.b.compare(comparison, left, right)
    }

    fn compare_pointers(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let ([left_region, left], [right_region, right]) = (self.b.pointer_parts(left), self.b.pointer_parts(right));
        if !matches!(op, BinaryOp::Eq | BinaryOp::Ne) {
            // By their distance, so that a pointer which has stepped back past the start is still the lesser.
            let distance = self.b.sub(left, right);
            let comparison = if matches!(op, BinaryOp::Lt | BinaryOp::Gt) { Comparison::SLt } else { Comparison::SLe };
            return self.b.compare_int(comparison, distance, 0);
        }
        let (regions, offsets) =
            (self.b.compare(Comparison::Eq, left_region, right_region), self.b.compare(Comparison::Eq, left, right));
        let equal = self.b.and(regions, offsets);
        if op == BinaryOp::Eq { equal } else { self.b.not(equal) }
    }

    pub(super) fn is_nonzero(&mut self, value: Value, ty: Ty) -> Value {
        let zero = self.b.zero(ir_type(ty));
        self.compare(BinaryOp::Ne, value, zero, ty)
    }

    /// A `Bool` as C has it: 1 in a scalar, -1 in a vector's lane.
    pub(super) fn truth(&mut self, holds: Value, ty: Ty) -> Value {
        let (yes, no) = (self.b.int(ir_type(ty), if ty.is_vector() { -1 } else { 1 }), self.b.zero(ir_type(ty)));
        self.b.select(holds, yes, no)
    }

    fn stride(&mut self, pointer: Ty) -> Value {
        self.size_of(self.program.types.pointee(pointer).unwrap_or(Ty::VOID))
    }

    /// A pointer plus or minus an integer.
    pub(super) fn step_pointer(&mut self, op: BinaryOp, pointer: (Value, Ty), steps: (Value, Ty)) -> Value {
        let (steps, stride) = (self.convert(steps.0, steps.1, Ty::INT), self.stride(pointer.1));
        let ([region, offset], bytes) = (self.b.pointer_parts(pointer.0), self.b.mul(steps, stride));
        let offset = self.arithmetic(op, offset, bytes, Ty::INT);
        self.b.pointer(region, offset)
    }

    /// One pointer minus another, as a `long`.
    pub(super) fn distance(&mut self, left: Value, right: Value, ty: Ty) -> Value {
        let ([_, left], [_, right]) = (self.b.pointer_parts(left), self.b.pointer_parts(right));
        let (bytes, stride) = (self.b.sub(left, right), self.stride(ty));
        let steps = self.b.binary(ir::BinaryOp::SDiv, bytes, stride);
        self.convert(steps, Ty::INT, Ty::LONG)
    }

    pub(super) fn convert(&mut self, value: Value, from: Ty, to: Ty) -> Value {
        match (from.lanes(), to.lanes()) {
            _ if to.is_void() => self.nothing(),
            _ if from.kind == to.kind => value,
            _ if to.is_bool() => {
                let holds = self.is_nonzero(value, from);
                self.truth(holds, to)
            }
            (Some((from, count)), Some((to, lanes))) => {
                let value = self.convert_lanes(value, from, to);
                if count == lanes { value } else { self.b.splat(value, lanes) }
            }
            // As an integer, a pointer has its offset in the low half and its region in the high.
            (None, Some((to, _))) if to.size() == 8 => self.b.bitcast(value, Type::I64),
            (None, Some((to, _))) => {
                let [_, offset] = self.b.pointer_parts(value);
                self.convert_lanes(offset, Scalar::UInt, to)
            }
            (Some((from, _)), None) if from.size() == 8 => self.b.bitcast(value, Type::POINTER),
            (Some((from, _)), None) => {
                let offset = self.convert_lanes(value, from, Scalar::Int);
                let region =
                    if from.is_signed() { self.b.binary_int(ir::BinaryOp::AShr, offset, 31) } else { self.b.u32(0) };
                self.b.pointer(region, offset)
            }
            (None, None) => value,
        }
    }

    fn convert_lanes(&mut self, value: Value, from: Scalar, to: Scalar) -> Value {
        let ty = self.b.ty(value).with_scalar(to.in_ir());
        let conversion = match (from.is_float(), to.is_float()) {
            (false, false) => return self.b.resize_int(value, to.in_ir(), from.is_signed()),
            (false, true) if from.is_signed() => Conversion::SignedToFloat,
            (false, true) => Conversion::UnsignedToFloat,
            (true, true) => Conversion::FloatResize,
            (true, false) if to.size() < 4 => {
                let word = self.convert_lanes(value, from, Scalar::Int);
                return self.convert_lanes(word, Scalar::Int, to);
            }
            (true, false) if to.is_signed() => Conversion::FloatToSigned,
            (true, false) => Conversion::FloatToUnsigned,
        };
        self.b.convert(conversion, value, ty)
    }
}
