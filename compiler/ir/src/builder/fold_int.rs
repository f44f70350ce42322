//! Rules for integers. Constants move outward through sums and products, so that neighbouring addresses come out as
//! one base plus different constants.

use super::Builder;
use crate::{BinaryOp, Comparison, Function, IntBounds, Op, Scalar, Value};

/// The largest constant that moves out of a product.
const NEAR: u64 = 1 << 24;

impl Function {
    /// The operands of a value that is `op` of another and a constant, which is the same in every lane.
    pub fn with_constant(&self, value: Value, op: BinaryOp) -> Option<(Value, u64)> {
        match self.op_of(value)? {
            (Op::Binary(found), &[left, right]) if found == op => Some((left, self.constant_bits(right)?)),
            _ => None,
        }
    }

    /// An integer as another plus a constant, which is 0 if it is no such sum.
    pub fn base_and_offset(&self, value: Value) -> (Value, i64) {
        match self.op_of(value) {
            Some((Op::Binary(BinaryOp::Add), &[base, offset])) => match self.constant_bits(offset) {
                Some(bits) => (base, self.ty(value).scalar.signed(bits)),
                None => (value, 0),
            },
            _ => (value, 0),
        }
    }

    /// As [`base_and_offset`](Self::base_and_offset), but a constant has no base.
    pub fn linear_parts(&self, value: Value) -> (Option<Value>, i64) {
        match (self.constant_bits(value), self.base_and_offset(value)) {
            (Some(bits), _) => (None, self.ty(value).scalar.signed(bits)),
            (None, (base, offset)) => (Some(base), offset),
        }
    }
}

impl Builder<'_> {
    pub(super) fn fold_int(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        use BinaryOp::*;
        let ty = self.ty(a);
        match op {
            And | Or | SMin | SMax | UMin | UMax if a == b => return Some(a),
            Sub | Xor if a == b => return Some(self.zero(ty)),
            _ => {}
        }
        if let Some(folded) = self.function.constant_bits(b).and_then(|bits| self.fold_with_constant(op, a, bits)) {
            return Some(folded);
        }
        let (first, second) = (self.bounds(a).int(), self.bounds(b).int());
        match op {
            Or if let (Some((word, left)), Some((other, right))) =
                (self.function.with_constant(a, And), self.function.with_constant(b, And))
                && word == other =>
            {
                Some(self.binary_int(And, word, (left | right) as i64))
            }
            And | Or | Xor => {
                let ([left, set, clear], right) = self.like_truth_values(a, b)?;
                let condition = self.binary(op, left, right);
                Some(self.select(condition, set, clear))
            }
            Add | Sub if self.function.constant(b).is_none() => {
                let ((a, left), (b, right)) = (self.function.base_and_offset(a), self.function.base_and_offset(b));
                (left != 0 || right != 0).then(|| {
                    let bases = self.binary(op, a, b);
                    self.binary_int(
                        Add,
                        bases,
                        if op == Add { left.wrapping_add(right) } else { left.wrapping_sub(right) },
                    )
                })
            }
            SDiv | SRem if first.non_negative() && second.non_negative() => {
                Some(self.binary(if op == SDiv { UDiv } else { URem }, a, b))
            }
            URem => (first.unsigned(ty.scalar).1 < second.unsigned(ty.scalar).0).then_some(a),
            AShr if first.non_negative() => Some(self.binary(LShr, a, b)),
            SMin | SMax | UMin | UMax => {
                let at_most = if matches!(op, SMin | SMax) { Comparison::SLe } else { Comparison::ULe };
                let (least, most) = match self.decide_comparison(at_most, a, b) {
                    Some(true) => (a, b),
                    _ if self.decide_comparison(at_most, b, a)? => (b, a),
                    _ => return None,
                };
                Some(if matches!(op, SMin | UMin) { least } else { most })
            }
            _ => None,
        }
    }

    /// Two comparisons that C has turned into integers alike: the first as its condition, its value for true and zero,
    /// and the second's condition.
    pub(super) fn like_truth_values(&self, a: Value, b: Value) -> Option<([Value; 3], Value)> {
        let (first, second) = (self.choice_of_constants(a)?, self.choice_of_constants(b)?);
        let alike = first[1..] == second[1..] && self.ty(first[0]) == self.ty(second[0]);
        let is_truth =
            self.function.constant_bits(first[2]) == Some(0) && self.function.constant_bits(first[1]).is_some();
        (alike && is_truth).then_some((first, second[0]))
    }

    fn fold_with_constant(&mut self, op: BinaryOp, a: Value, bits: u64) -> Option<Value> {
        use BinaryOp::*;
        let ty = self.ty(a);
        let (constant, ones) = (ty.scalar.signed(bits), self.bounds(a).int().ones);
        let (base, offset) = self.function.base_and_offset(a);
        let count = bits % u64::from(ty.scalar.bits());
        Some(match op {
            Add | Sub | Or | Xor if bits == 0 => a,
            Shl | LShr | AShr if count == 0 => a,
            Mul | SDiv | UDiv if bits == 1 => a,
            And if ones & !bits == 0 => a,
            And if bits == 0 => self.zero(ty),
            Or if bits == ty.scalar.mask() => self.bits(ty, bits),
            Xor if bits == ty.scalar.mask() => self.not(a),
            Sub => self.binary_int(Add, a, constant.wrapping_neg()),
            UDiv if bits.is_power_of_two() => self.binary_int(LShr, a, bits.ilog2().into()),
            URem if bits.is_power_of_two() => self.binary_int(And, a, constant.wrapping_sub(1)),
            Add if offset != 0 => self.binary_int(Add, base, offset.wrapping_add(constant)),
            // Most of a large constant stays inside, so that an index which did not wrap does not become two terms that do.
            Mul | Shl if offset != 0 => {
                let factor = if op == Mul { constant } else { 1 << count };
                let near = |part: i64| Some((part, part.checked_mul(factor).filter(|it| it.unsigned_abs() <= NEAR)?));
                let (part, moved) = near(offset).or_else(|| near(offset & 255)).filter(|it| it.0 != 0)?;
                let rest = self.binary_int(Add, base, offset - part);
                let scaled = self.binary_int(op, rest, constant);
                self.binary_int(Add, scaled, moved)
            }
            // Neighbours in one block have one quotient: low bits that neither the base nor the divisor has cannot matter.
            UDiv | LShr
                if let zeros = if op == LShr { count as u32 } else { bits.trailing_zeros() }
                    && let low = (1 << zeros.min(self.bounds(base).int().trailing_zeros()).min(31)) - 1
                    && offset & low != 0 =>
            {
                let aligned = self.binary_int(Add, base, offset & !low);
                self.binary_int(op, aligned, constant)
            }
            // Where the constant lies wholly within the base's low zeros, or wholly above the cut, no carry crosses.
            And | LShr if offset != 0 => return self.split_aligned_sum(op, base, offset, bits),
            // A field that goes back to where it came from.
            Shl => {
                let (field, mask) = self.function.with_constant(a, And).unwrap_or((a, u64::MAX));
                let (word, _) = self.function.with_constant(field, LShr).filter(|&(_, lowered)| lowered == count)?;
                self.binary_int(And, word, (mask << count) as i64)
            }
            // The shift cancels part of a product that cannot wrap.
            LShr => {
                let (inner, factor) = self.function.with_constant(a, Mul)?;
                let most = (IntBounds::full(ty.scalar).max as u64).checked_div(factor)? as i64;
                let cancels = u64::from(factor.trailing_zeros()) >= count && self.bounds(inner).int().within(0, most);
                cancels.then(|| self.binary_int(Mul, inner, (factor >> count) as i64))?
            }
            Mul | And | Or | Xor => {
                let inner =
                    self.defined_by(a, Op::Binary(op)).filter(|args| self.function.constant(args[1]).is_some())?;
                let merged = self.binary_int(op, inner[1], constant);
                self.binary(op, inner[0], merged)
            }
            _ => return None,
        })
    }

    /// `(base + offset) & bits` or `(base + offset) >> bits`, where the base's alignment decides it.
    fn split_aligned_sum(&mut self, op: BinaryOp, base: Value, offset: i64, bits: u64) -> Option<Value> {
        let (ty, bounds) = (self.ty(base), self.bounds(base).int());
        let zeros = bounds.trailing_zeros().min(31);
        if op == BinaryOp::And {
            let low = (1 << zeros) - 1;
            if bits <= low {
                return Some(self.bits(ty, offset as u64 & bits));
            }
            return (bits | low == ty.scalar.mask())
                .then(|| self.binary_int(BinaryOp::Add, base, offset & bits as i64));
        }
        let sum = self.sum_bounds(ty.scalar, base, offset)?;
        (bits <= zeros.into() && bits < ty.scalar.bits().into() && sum.0 >= 0 && bounds.non_negative()).then(|| {
            let shifted = self.binary_int(op, base, bits as i64);
            self.binary_int(BinaryOp::Add, shifted, offset >> bits)
        })
    }

    /// The range of `base + offset`, unless it may wrap as a signed integer.
    fn sum_bounds(&self, ty: Scalar, base: Value, offset: i64) -> Option<(i64, i64)> {
        let bounds = self.bounds(base).int();
        let (min, max) = (bounds.min.checked_add(offset)?, bounds.max.checked_add(offset)?);
        (IntBounds::full(ty).contains(min) && IntBounds::full(ty).contains(max)).then_some((min, max))
    }

    /// The outcome of comparing integers, if their bounds or a common base settle it.
    pub fn decide_comparison(&self, op: Comparison, a: Value, b: Value) -> Option<bool> {
        use Comparison::*;
        let ty = self.ty(a).scalar;
        let (first, second) = (self.bounds(a).int(), self.bounds(b).int());
        let unsigned = matches!(op, ULt | ULe);
        let range = |bounds: IntBounds| match bounds.unsigned(ty) {
            (least, most) if unsigned => (i128::from(least), i128::from(most)),
            _ => (bounds.min.into(), bounds.max.into()),
        };
        let (mut left, mut right) = (range(first), range(second));
        let ((base, x), (other, y)) = (self.function.base_and_offset(a), self.function.base_and_offset(b));
        let in_order = |offset| self.sum_bounds(ty, base, offset).is_some_and(|(min, _)| min >= 0 || !unsigned);
        if base == other && (x == y || matches!(op, Eq | Ne) || in_order(x) && in_order(y)) {
            (left, right) = ((x.into(), x.into()), (y.into(), y.into()));
        }
        match op {
            Eq | Ne if left.1 < right.0 || right.1 < left.0 => Some(op == Ne),
            Eq | Ne if left.0 == right.1 && left.1 == right.0 => Some(op == Eq),
            SLt | ULt if left.1 < right.0 || left.0 >= right.1 => Some(left.1 < right.0),
            SLe | ULe if left.1 <= right.0 || left.0 > right.1 => Some(left.1 <= right.0),
            _ => None,
        }
    }
}
