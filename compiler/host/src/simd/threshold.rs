//! Choices by a comparison of integers, in the lanes of [`narrow`](super::narrow).

use super::Vectorizer;
use super::lanes::WORDS;
use super::narrow::Narrowing;
use rsc_ir::{BinaryOp, Comparison, HostOp, NarrowOp, Op, Scalar, Value, Values};

impl Vectorizer<'_> {
    pub(super) fn narrow_threshold(&mut self, narrowing: &mut Narrowing, values: &[Value]) -> Option<Value> {
        use Comparison::*;
        let (mut operands, mut comparison): ([Values; 4], Option<Comparison>) = Default::default();
        for &value in values {
            let function = self.b.function();
            let (Op::Select, &[condition, yes, no]) = function.op_of(value)? else { return None };
            let (Op::Compare(op), &[a, b]) = function.op_of(condition)? else { return None };
            let are_ints = self.b.ty(a) == WORDS && self.b.ty(yes).scalar.is_int();
            (are_ints && *comparison.get_or_insert(op) == op).then_some(())?;
            let [a, b] = [self.near(op, a, b), self.near(op, b, a)];
            operands.iter_mut().zip([a, b, yes, no]).for_each(|(list, operand)| list.push(operand));
        }
        let ([a, b, yes, no], op) = (operands, comparison?);
        let is_natural = a.iter().chain(&b).all(|&value| self.b.bounds(value).int().non_negative());
        let signed = !is_natural && !matches!(op, ULt | ULe);
        let [a, b] = [self.exact(narrowing, &a, signed)?, self.exact(narrowing, &b, signed)?];
        let [yes, no] = [self.narrow(narrowing, &yes)?, self.narrow(narrowing, &no)?];

        let bytes = 4 / values.len() as u32;
        let [zero, ones] = [0, u32::MAX / Scalar::int(bytes).mask() as u32].map(|bits| self.b.bits(WORDS, bits.into()));
        let mut emit = |op, a, b| self.b.emit(Op::Host(HostOp::Narrow(bytes as u8, op)), &[a, b], WORDS);
        // This is 0 where the comparison holds, or for a strict one where it fails.
        let distance = match op {
            Eq | Ne => emit(NarrowOp::Sub, a, b),
            _ => {
                let least = emit(if signed { NarrowOp::SMin } else { NarrowOp::UMin }, a, b);
                emit(NarrowOp::Sub, if matches!(op, SLt | ULt) { b } else { a }, least)
            }
        };
        let is_apart = emit(NarrowOp::UMin, distance, ones);
        let mask = emit(NarrowOp::Sub, zero, is_apart);
        let [apart, together] = if matches!(op, Ne | SLt | ULt) { [yes, no] } else { [no, yes] };
        let change = self.b.binary(BinaryOp::Xor, apart, together);
        let change = self.b.and(change, mask);
        Some(self.b.binary(BinaryOp::Xor, together, change))
    }

    /// A threshold that the row shares, moved to just outside the range of what it is compared with if it lies further.
    fn near(&mut self, op: Comparison, threshold: Value, other: Value) -> Value {
        let (bounds, unsigned) = (self.b.bounds(other).int(), matches!(op, Comparison::ULt | Comparison::ULe));
        if !self.is_fixed_for_row(threshold)
            || self.is_fixed_for_row(other)
            || !bounds.within(if unsigned { 0 } else { -0x7fff }, 0x7ffe)
        {
            return threshold;
        }
        if unsigned {
            return self.b.binary_int(BinaryOp::UMin, threshold, bounds.max + 1);
        }
        let raised = self.b.binary_int(BinaryOp::SMax, threshold, bounds.min - 1);
        self.b.binary_int(BinaryOp::SMin, raised, bounds.max + 1)
    }
}
