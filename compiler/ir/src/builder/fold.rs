//! Rules that replace a pure operation with something simpler: vectors, selections, conversions and floats.
//!
//! No rule changes a result, whatever the precision.

use super::Builder;
use crate::{
    BinaryOp, Comparison, Constant, Conversion, FloatOp, KnownRegion, Op, Scalar, Type, UnaryOp, Value, Values, region,
};
use smallvec::SmallVec;

/// Rules write their replacements through the builder, so one leads to another; this keeps the chain short.
const MAX_FOLD_DEPTH: u32 = 12;

impl Builder<'_> {
    /// Puts the operands of a commutative operation in one order, a constant last.
    pub(super) fn order_operands(&self, op: Op, args: &mut [Value]) {
        let commutes = match op {
            Op::Binary(op) => op.commutes(),
            Op::Float(op, _) => matches!(op, FloatOp::Add | FloatOp::Mul),
            Op::Compare(op) => matches!(op, Comparison::Eq | Comparison::Ne | Comparison::FEq | Comparison::FNe),
            _ => false,
        };
        let rank = |value: Value| (matches!(self.function.def(value), crate::Def::Constant(_)), value);
        if commutes && rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
        }
    }

    pub(super) fn fold(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        use UnaryOp::{Cos, Exp2, Log2, Rsqrt, Sin};
        if matches!(op, Op::Unary(Exp2 | Log2 | Sin | Cos | Rsqrt))
            && self.assumptions.is_some_and(|known| known.keeps_approximations)
        {
            return None;
        }
        let constants: Option<SmallVec<[Constant; 4]>> = args.iter().map(|&arg| self.function.constant(arg)).collect();
        if let Some(constant) = constants.and_then(|constants| Constant::evaluate(op, &constants, ty)) {
            return Some(self.constant(constant));
        }
        if self.folding == MAX_FOLD_DEPTH {
            return None;
        }
        self.folding += 1;
        let folded = match op {
            Op::Global(global) => {
                self.assumptions.filter(|known| !known.names_globals).map(|_| self.u32(global.region()))
            }
            Op::Query(_) => (self.function.constant_bits(args[0]) == Some(region::NULL.into())).then(|| self.i32(0)),
            Op::Unary(op) => self.fold_unary(op, args[0]),
            Op::Binary(op @ (BinaryOp::FMin | BinaryOp::FMax)) => self.fold_extreme(op, args[0], args[1]),
            Op::Binary(op) => self.fold_int(op, args[0], args[1]),
            Op::Float(..) => self.fold_float(op, args),
            Op::Clamp => self.fold_clamp(args, false),
            Op::Compare(op) => self.fold_comparison(op, args[0], args[1], ty),
            Op::Select => self.fold_select(args[0], args[1], args[2]),
            Op::Convert(op) => self.fold_conversion(op, args[0], ty),
            Op::Construct => self.fold_construct(args, ty),
            Op::Extract(lane) => self.defined_by(args[0], Op::Construct).map(|lanes| lanes[usize::from(lane)]),
            _ => None,
        };
        self.folding -= 1;
        folded
    }

    /// The operands of a value's definition, if that is `op`.
    pub(super) fn defined_by(&self, value: Value, op: Op) -> Option<Values> {
        self.function.op_of(value).filter(|&(defining, _)| defining == op).map(|(_, args)| args.into())
    }

    /// The condition and the arms of a selection between two constants, as C makes of a comparison.
    pub(super) fn choice_of_constants(&self, value: Value) -> Option<[Value; 3]> {
        let args = self.defined_by(value, Op::Select)?;
        self.function.constant(args[1]).and(self.function.constant(args[2])).map(|_| [args[0], args[1], args[2]])
    }

    fn fold_unary(&mut self, op: UnaryOp, a: Value) -> Option<Value> {
        let (inner, args) = self.function.op_of(a)?;
        match (op, inner, args) {
            (UnaryOp::Not | UnaryOp::FNeg, Op::Unary(inner), &[value]) if inner == op => Some(value),
            (UnaryOp::FAbs, Op::Unary(UnaryOp::FAbs | UnaryOp::FNeg), &[value]) => Some(self.unary(op, value)),
            (UnaryOp::Not, Op::Compare(comparison), &[a, b]) => Some(self.compare(comparison.opposite()?, b, a)),
            _ => None,
        }
    }

    fn fold_extreme(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let (first, second) = (self.bounds(a).float(), self.bounds(b).float());
        let decided = if op == BinaryOp::FMin { first.max <= second.min } else { first.min >= second.max };
        (a == b || decided && !first.nan).then_some(a)
    }

    fn fold_float(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        let (Op::Float(op, precision), &[a, b]) = (op, args) else { return None };
        let ty = self.ty(a);
        let constant = ty.scalar.float(self.function.constant_bits(b)?);
        let power_of_two = constant.to_bits() << 12 == 0 && (1.0 / 4096.0..=4096.0).contains(&constant.abs());
        match op {
            FloatOp::Mul | FloatOp::Div if constant == 1.0 => Some(a),
            FloatOp::Div if power_of_two => {
                let reciprocal = self.float(ty, constant.recip());
                Some(self.float_op(FloatOp::Mul, precision, &[a, reciprocal]))
            }
            _ => None,
        }
    }

    /// A clamp is a maximum and a minimum if no NaN comes in, or if the caller does not mind one becoming `low`.
    fn fold_clamp(&mut self, args: &[Value], nan_may_be_low: bool) -> Option<Value> {
        let [value, low, high] = [0, 1, 2].map(|i| self.bounds(args[i]).float());
        ((nan_may_be_low || !value.nan) && !low.nan && !high.nan && low.max <= high.min).then(|| {
            let raised = self.binary(BinaryOp::FMax, args[0], args[1]);
            self.binary(BinaryOp::FMin, raised, args[2])
        })
    }

    fn fold_comparison(&mut self, op: Comparison, a: Value, b: Value, ty: Type) -> Option<Value> {
        if let (Some([condition, x, y]), Some(_)) = (self.choice_of_constants(a), self.function.constant(b)) {
            let (x, y) = (self.compare(op, x, b), self.compare(op, y, b));
            return Some(self.select(condition, x, y));
        }
        if self.ty(a).scalar.is_float() {
            let (a, b) = self.as_floats(a).zip(self.as_floats(b))?;
            return Some(self.compare(op, a, b));
        }
        if let (Some(([left, ..], right)), Comparison::Eq | Comparison::Ne) = (self.like_truth_values(a, b), op)
            && self.ty(left) == ty
        {
            let differ = self.binary(BinaryOp::Xor, left, right);
            return Some(if op == Comparison::Ne { differ } else { self.not(differ) });
        }
        let regions = [a, b].map(|value| self.function.region_of(value));
        if let ([KnownRegion::Local(a), KnownRegion::Local(b)], Comparison::Eq | Comparison::Ne) = (regions, op) {
            return Some(self.bool((a == b) == (op == Comparison::Eq)));
        }
        self.decide_comparison(op, a, b).map(|holds| self.bits(ty, holds.into()))
    }

    /// The `f32` that an `f64` value exactly equals.
    fn as_floats(&mut self, value: Value) -> Option<Value> {
        let ty = self.ty(value);
        if ty.scalar != Scalar::F64 {
            return None;
        }
        if let Some(bits) = self.function.constant_bits(value) {
            let number = f64::from_bits(bits);
            let exact = f64::from(number as f32) == number && !(number as f32).is_subnormal();
            return exact.then(|| self.float(ty.with_scalar(Scalar::F32), number));
        }
        match self.function.op_of(value)? {
            (Op::Convert(Conversion::FloatResize), &[narrow]) if self.ty(narrow).scalar == Scalar::F32 => Some(narrow),
            (Op::Convert(op @ (Conversion::SignedToFloat | Conversion::UnsignedToFloat)), &[int]) => {
                let exact = self.bounds(value).float().within(-16_777_216.0, 16_777_216.0);
                exact.then(|| self.convert(op, int, ty.with_scalar(Scalar::F32)))
            }
            _ => None,
        }
    }

    fn fold_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        match self.function.constant_bits(condition) {
            Some(0) => return Some(b),
            Some(_) => return Some(a),
            None if a == b => return Some(a),
            None => {}
        }
        if ty == Type::POINTER {
            let halves = [0, 1].map(|lane| {
                let [condition, a, b] = [condition, a, b].map(|value| self.extract(value, lane));
                self.select(condition, a, b)
            });
            return Some(self.construct(&halves));
        }
        if ty == self.ty(condition) {
            match (self.function.constant_bits(a), self.function.constant_bits(b)) {
                (Some(1), _) => return Some(self.or(condition, b)),
                (_, Some(0)) => return Some(self.and(condition, a)),
                (Some(0), _) | (_, Some(1)) => {
                    let opposite = self.not(condition);
                    return Some(self.select(opposite, b, a));
                }
                _ => {}
            }
        }
        if let Some(merged) = self.merge_choices(condition, a, b) {
            return Some(merged);
        }
        match self.function.op_of(condition)? {
            (Op::Unary(UnaryOp::Not), &[opposite]) => Some(self.select(opposite, b, a)),
            (Op::Compare(op), &[left, right]) if (left, right) == (a, b) || (left, right) == (b, a) => {
                let (least, most) = match op {
                    Comparison::SLt | Comparison::SLe => (BinaryOp::SMin, BinaryOp::SMax),
                    Comparison::ULt | Comparison::ULe => (BinaryOp::UMin, BinaryOp::UMax),
                    _ => return None,
                };
                Some(self.binary(if left == a { least } else { most }, a, b))
            }
            _ => None,
        }
    }

    /// `c ? (d ? x : y) : y` is `c && d ? x : y`, and likewise for `||`: what `&&` and `||` on C's integers become.
    fn merge_choices(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (nested, other, is_then) = match (self.choice_of_constants(a), self.choice_of_constants(b)) {
            (Some(nested), None) => (nested, b, true),
            (None, Some(nested)) => (nested, a, false),
            _ => return None,
        };
        let [inner, x, y] = nested;
        if self.ty(inner) != self.ty(condition) || other != x && other != y {
            return None;
        }
        let outer = self.bits(self.ty(inner), (other == x).into());
        let merged = if is_then { self.select(condition, inner, outer) } else { self.select(condition, outer, inner) };
        Some(self.select(merged, x, y))
    }

    fn fold_conversion(&mut self, op: Conversion, value: Value, ty: Type) -> Option<Value> {
        use Conversion::*;
        if self.ty(value) == ty {
            return Some(value);
        }
        if let Some([condition, a, b]) = self.choice_of_constants(value).filter(|_| self.ty(value).lanes == ty.lanes) {
            let (a, b) = (self.convert(op, a, ty), self.convert(op, b, ty));
            return Some(self.select(condition, a, b));
        }
        if op == SignExtend && self.bounds(value).int().non_negative() {
            return Some(self.convert(ZeroExtend, value, ty));
        }
        let inst = self.function.inst_of(value)?;
        let (inner, args) = (inst.op, inst.args.clone());
        match (op, inner) {
            (Bitcast | ZeroExtend | SignExtend | Truncate, Op::Convert(inner)) if inner == op => {
                Some(self.convert(op, args[0], ty))
            }
            (Truncate, Op::Convert(inner @ (ZeroExtend | SignExtend))) => {
                Some(self.resize_int(args[0], ty.scalar, inner == SignExtend))
            }
            (ZeroExtend | SignExtend, Op::Convert(Truncate)) if self.ty(args[0]) == ty => {
                let narrow = self.ty(value).scalar;
                let half = (narrow.mask() >> 1) as i64;
                let (min, max) = if op == SignExtend { (-half - 1, half) } else { (0, narrow.mask() as i64) };
                self.bounds(args[0]).int().within(min, max).then_some(args[0])
            }
            (Truncate, Op::Binary(inner)) if self.ty(value).scalar == Scalar::I64 => self.narrow(inner, &args, ty),
            (SignedToFloat | UnsignedToFloat, Op::Convert(ZeroExtend)) if self.ty(value).scalar == Scalar::I64 => {
                Some(self.convert(UnsignedToFloat, args[0], ty))
            }
            (SignedToFloat, Op::Convert(SignExtend)) if self.ty(value).scalar == Scalar::I64 => {
                Some(self.convert(SignedToFloat, args[0], ty))
            }
            (FloatToSigned | FloatToUnsigned, Op::Clamp) if self.bounds(args[1]).float().within(0.0, 0.5) => {
                let clamped = self.fold_clamp(&args, true)?;
                Some(self.convert(op, clamped, ty))
            }
            // One `f64` operation on `f32`s, rounded back, is that operation in `f32`.
            (FloatResize, Op::Float(arithmetic, precision))
                if ty.scalar == Scalar::F32 && arithmetic != FloatOp::MulAdd =>
            {
                let args: Values = args.iter().map(|&arg| self.as_floats(arg)).collect::<Option<_>>()?;
                Some(self.float_op(arithmetic, precision, &args))
            }
            (FloatResize | FloatToSigned | FloatToUnsigned, _) => {
                let narrow = self.as_floats(value)?;
                Some(self.convert(op, narrow, ty))
            }
            _ => None,
        }
    }

    /// The low bits of a 64-bit operation, computed without the high ones: `size_t` brings those in by accident.
    fn narrow(&mut self, op: BinaryOp, args: &[Value], ty: Type) -> Option<Value> {
        use BinaryOp::*;
        let is_extension = |&arg: &Value| {
            let defining = self.function.op_of(arg).map(|(op, _)| op);
            matches!(defining, Some(Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend)))
                || self.function.constant(arg).is_some()
        };
        (matches!(op, Add | Sub | Mul | And | Or | Xor) && args.iter().any(is_extension)).then(|| {
            let [a, b] = [args[0], args[1]].map(|arg| self.convert(Conversion::Truncate, arg, ty));
            self.binary(op, a, b)
        })
    }

    fn fold_construct(&mut self, lanes: &[Value], ty: Type) -> Option<Value> {
        let whole = self.defined_by(lanes[0], Op::Extract(0))?[0];
        let in_place =
            |(i, &lane): (usize, &Value)| self.function.op_of(lane) == Some((Op::Extract(i as u8), &[whole]));
        (self.ty(whole) == ty && lanes.iter().enumerate().all(in_place)).then_some(whole)
    }
}
