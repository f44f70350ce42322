//! Evaluates constant expressions, with the arithmetic that the IR defines.
//!
//! Like clang, this folds more than C99 asks for: the values of `const` variables count as constants.

use std::collections::BTreeMap;

use super::record::Bits;
use super::scalar::Scalar;
use super::tree::{Callee, Expr, ExprKind, FunctionId, GlobalId, Initializer, Origin, PartValue, Program};
use super::types::{Ty, Types};
use crate::ast::BinaryOp;
use crate::source::Span;

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// An integer, or a pointer made from one.
    Int(i128),
    Float(f64),
    Vector(Vec<Value>),
    /// So many bytes past the start of an object.
    Address(Target, i128),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Global(GlobalId),
    Function(FunctionId),
}

/// The first contents of an object.
#[derive(Debug, Clone, Default)]
pub struct Data {
    /// What lies past the end is zero.
    pub bytes: Vec<u8>,
    /// The pointers in it, by offset. Their bytes hold only their distance from the start of the target.
    pub targets: BTreeMap<u32, Target>,
}

/// A failure has the span of the part that is not constant.
pub type Folded<T> = Result<T, Span>;

impl Value {
    pub fn is_true(&self) -> bool {
        !matches!(self, Self::Int(0) | Self::Float(0.0))
    }

    fn zero(scalar: Scalar) -> Self {
        if scalar.is_float() { Self::Float(0.0) } else { Self::Int(0) }
    }

    fn lane(&self, index: usize) -> &Self {
        match self {
            Self::Vector(lanes) => &lanes[index],
            scalar => scalar,
        }
    }

    pub fn converted(&self, to: Scalar) -> Option<Self> {
        Some(match *self {
            _ if to == Scalar::Bool => Self::Int(self.is_true().into()),
            Self::Int(value) if to == Scalar::Float => Self::Float((value as f32).into()),
            Self::Int(value) if to.is_float() => Self::Float(round_to(to, value as f64)),
            Self::Int(value) => Self::Int(to.wrap(value)),
            Self::Float(value) if to.is_float() => Self::Float(round_to(to, value)),
            Self::Float(value) => Self::Int(to.wrap(match (to.size(), to.is_signed()) {
                (8, true) => (value as i64).into(),
                (8, false) => (value as u64).into(),
                (4, false) => (value as u32).into(),
                _ => (value as i32).into(),
            })),
            Self::Vector(_) | Self::Address(..) => return None,
        })
    }

    /// The bits of a scalar of type `scalar`.
    fn bits(&self, scalar: Scalar) -> u64 {
        match *self {
            Self::Float(value) => scalar.in_ir().float_bits(value),
            Self::Int(value) => value as u64,
            Self::Address(_, offset) => (offset as u32).into(),
            Self::Vector(ref lanes) => lanes[0].bits(scalar),
        }
    }

    fn from_bits(bits: u64, scalar: Scalar) -> Self {
        if scalar.is_float() { Self::Float(scalar.in_ir().float(bits)) } else { Self::Int(scalar.wrap(bits.into())) }
    }
}

fn round_to(scalar: Scalar, value: f64) -> f64 {
    scalar.in_ir().float(scalar.in_ir().float_bits(value))
}

/// Builds a scalar or vector of type `ty` lane by lane.
fn by_lanes(ty: Ty, lane: impl Fn(usize, Scalar) -> Option<Value>) -> Option<Value> {
    match ty.lanes()? {
        (scalar, 1) => lane(0, scalar),
        (scalar, lanes) => (0..lanes.into()).map(|index| lane(index, scalar)).collect::<Option<_>>().map(Value::Vector),
    }
}

/// A truth value of type `ty`: -1 in a vector's lane, 1 in a scalar.
fn truth(holds: bool, ty: Ty) -> Value {
    Value::Int(if ty.is_vector() { -i128::from(holds) } else { holds.into() })
}

fn compare(op: BinaryOp, left: &Value, right: &Value) -> Option<bool> {
    let order = match (left, right) {
        _ if op == BinaryOp::LogicalAnd => return Some(left.is_true() && right.is_true()),
        _ if op == BinaryOp::LogicalOr => return Some(left.is_true() || right.is_true()),
        (Value::Int(left), Value::Int(right)) => left.partial_cmp(right),
        (Value::Float(left), Value::Float(right)) => left.partial_cmp(right),
        (Value::Address(a, left), Value::Address(b, right)) if a == b => left.partial_cmp(right),
        // Distinct objects have no order, and none is at null.
        (Value::Address(..), Value::Address(..) | Value::Int(0)) | (Value::Int(0), Value::Address(..)) => {
            return matches!(op, BinaryOp::Eq | BinaryOp::Ne).then_some(op == BinaryOp::Ne);
        }
        _ => return None,
    };
    let Some(order) = order else { return Some(op == BinaryOp::Ne) };
    Some(match op {
        BinaryOp::Lt => order.is_lt(),
        BinaryOp::Gt => order.is_gt(),
        BinaryOp::Le => order.is_le(),
        BinaryOp::Ge => order.is_ge(),
        BinaryOp::Eq => order.is_eq(),
        _ => order.is_ne(),
    })
}

fn calculate(op: BinaryOp, left: &Value, right: &Value, scalar: Scalar) -> Option<Value> {
    Some(match (left, right) {
        (&Value::Float(left), &Value::Float(right)) => Value::Float(round_to(
            scalar,
            match op {
                BinaryOp::Add => left + right,
                BinaryOp::Sub => left - right,
                BinaryOp::Mul => left * right,
                _ => left / right,
            },
        )),
        (&Value::Int(left), &Value::Int(right)) => Value::Int(scalar.wrap(match op {
            BinaryOp::Add => left + right,
            BinaryOp::Sub => left - right,
            BinaryOp::Mul => left.wrapping_mul(right),
            BinaryOp::Div => left.checked_div(right)?,
            BinaryOp::Rem => left.checked_rem(right)?,
            BinaryOp::Shl => left << (right as u32 % scalar.bits()),
            BinaryOp::Shr => left >> (right as u32 % scalar.bits()),
            BinaryOp::BitAnd => left & right,
            BinaryOp::BitXor => left ^ right,
            _ => left | right,
        })),
        _ => return None,
    })
}

/// What one of clang's functions on bits gives for a value of so many bits. Like clang, we take these as constant.
fn bit_operation(name: &str) -> Option<fn(u64, u32) -> u64> {
    Some(match name.strip_prefix("__builtin_")?.trim_end_matches('l') {
        "clz" => |value, bits| (value.leading_zeros() + bits - 64).into(),
        "ctz" => |value, bits| value.trailing_zeros().min(bits).into(),
        "ffs" => |value, _| if value == 0 { 0 } else { u64::from(value.trailing_zeros()) + 1 },
        "popcount" => |value, _| value.count_ones().into(),
        "parity" => |value, _| (value.count_ones() % 2).into(),
        "bswap16" | "bswap32" | "bswap64" => |value, bits| value.swap_bytes() >> (64 - bits),
        _ => return None,
    })
}

/// Whether `op` gives a truth value.
pub fn is_test(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Lt | Gt | Le | Ge | Eq | Ne | LogicalAnd | LogicalOr)
}

impl Data {
    /// Makes room for `size` bytes at `offset` and drops the pointers that were there.
    fn claim(&mut self, offset: u32, size: u32) -> &mut [u8] {
        self.forget_pointers(offset, size);
        let end = (offset + size) as usize;
        self.bytes.resize(self.bytes.len().max(end), 0);
        &mut self.bytes[offset as usize..end]
    }

    fn forget_pointers(&mut self, offset: u32, size: u32) {
        let first = offset.saturating_sub(Types::POINTER_SIZE - 1);
        self.targets.extract_if(first..offset + size, |_, _| size > 0).for_each(drop);
    }

    fn clear(&mut self, offset: u32, size: u32) {
        self.forget_pointers(offset, size);
        self.bytes.iter_mut().skip(offset as usize).take(size as usize).for_each(|byte| *byte = 0);
    }

    fn read(&self, offset: u32, size: u32) -> u128 {
        let bytes = self.bytes.iter().skip(offset as usize).take(size as usize);
        bytes.rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
    }

    fn write(&mut self, offset: u32, size: u32, bits: u128) {
        self.claim(offset, size).copy_from_slice(&bits.to_le_bytes()[..size as usize]);
    }

    fn write_bit_field(&mut self, offset: u32, field: Bits, bits: u64) {
        let size = u32::from(field.shift + field.width).div_ceil(8);
        let mask = ((1 << field.width) - 1) << field.shift;
        self.write(offset, size, self.read(offset, size) & !mask | u128::from(bits) << field.shift & mask);
    }

    fn store(&mut self, offset: u32, ty: Ty, value: &Value) {
        let (scalar, lanes) = ty.lanes().unwrap_or((Scalar::ULong, 1));
        for lane in 0..u32::from(lanes) {
            self.write(offset + lane * scalar.size(), scalar.size(), value.lane(lane as usize).bits(scalar).into());
        }
        if let Value::Address(target, _) = value {
            self.targets.insert(offset, *target);
        }
    }

    fn load(&self, offset: u32, ty: Ty) -> Option<Value> {
        if let Some(&target) = self.targets.get(&offset) {
            return ty.is_pointer().then(|| Value::Address(target, self.read(offset, 4) as i128));
        }
        by_lanes(if ty.is_pointer() { Ty::ULONG } else { ty }, |lane, scalar| {
            Some(Value::from_bits(self.read(offset + lane as u32 * scalar.size(), scalar.size()) as u64, scalar))
        })
    }
}

impl Program {
    /// The value of an expression that is not an aggregate.
    pub fn fold(&self, expr: &Expr) -> Folded<Value> {
        self.folding_steps.update(|steps| steps + 1);
        let ty = expr.ty;
        let value = match &expr.kind {
            ExprKind::Int(value) => Some(Value::Int(*value)),
            ExprKind::Float(value) => Some(Value::Float(*value)),
            ExprKind::Local(id) => self.locals[*id].constant.clone().filter(|_| !self.locals[*id].may_change),
            ExprKind::Literal(_, initializer) if !ty.is_aggregate() => self.fold_initializer(initializer)?.load(0, ty),
            ExprKind::Global(_) | ExprKind::Deref(_) | ExprKind::Member(..) => {
                let (data, offset) = self.constant_object(expr)?;
                data.load(offset, ty)
            }
            ExprKind::Swizzle(vector, lanes) => {
                let Value::Vector(vector) = self.fold(vector)? else { return Err(expr.span) };
                by_lanes(ty, |lane, scalar| {
                    Some(vector.get(usize::from(lanes[lane])).cloned().unwrap_or(Value::zero(scalar)))
                })
            }
            ExprKind::Lane(vector, index) => match (self.fold(vector)?, self.fold(index)?) {
                (Value::Vector(lanes), Value::Int(index)) => lanes.get(index as usize).cloned(),
                _ => None,
            },
            ExprKind::AddressOf(place) => Some(self.fold_address(place)?),
            ExprKind::Convert(operand) => match self.fold(operand)? {
                value if ty.is_pointer() => Some(value),
                value => by_lanes(ty, |lane, scalar| value.lane(lane).converted(scalar)),
            },
            ExprKind::Vector(lanes) => {
                let lanes = lanes.iter().map(|lane| self.fold(lane)).collect::<Folded<Vec<_>>>()?;
                by_lanes(ty, |lane, scalar| Some(lanes.get(lane).cloned().unwrap_or(Value::zero(scalar))))
            }
            ExprKind::Negate(operand) | ExprKind::Complement(operand) | ExprKind::Not(operand) => {
                let operand = self.fold(operand)?;
                by_lanes(ty, |lane, scalar| match (&expr.kind, operand.lane(lane)) {
                    (ExprKind::Not(_), value) => Some(truth(!value.is_true(), ty)),
                    (ExprKind::Negate(_), Value::Float(value)) => Some(Value::Float(-value)),
                    (ExprKind::Negate(_), Value::Int(value)) => Some(Value::Int(scalar.wrap(-value))),
                    (_, Value::Int(value)) => Some(Value::Int(scalar.wrap(!value))),
                    _ => None,
                })
            }
            ExprKind::Binary(op, left, right) => {
                let left = self.fold(left)?;
                let decides = if left.is_true() { BinaryOp::LogicalOr } else { BinaryOp::LogicalAnd };
                let right = if *op == decides && !ty.is_vector() { left.clone() } else { self.fold(right)? };
                by_lanes(ty, |lane, scalar| match is_test(*op) {
                    true => compare(*op, left.lane(lane), right.lane(lane)).map(|holds| truth(holds, ty)),
                    false => calculate(*op, left.lane(lane), right.lane(lane), scalar),
                })
            }
            ExprKind::Offset(op, pointer, index) => match (self.fold(pointer)?, self.fold(index)?, self.stride(ty)) {
                (pointer, Value::Int(index), Some(stride)) => {
                    displaced(pointer, if *op == BinaryOp::Sub { -index } else { index } * stride)
                }
                _ => None,
            },
            ExprKind::Distance(left, right) => match (self.fold(left)?, self.fold(right)?, self.stride(left.ty)) {
                (Value::Address(a, left), Value::Address(b, right), Some(stride)) if a == b => {
                    (left - right).checked_div(stride).map(Value::Int)
                }
                (Value::Int(left), Value::Int(right), Some(stride)) => {
                    (left - right).checked_div(stride).map(Value::Int)
                }
                _ => None,
            },
            ExprKind::Conditional(operands) if !operands[0].ty.is_vector() => {
                Some(self.fold(&operands[if self.fold(&operands[0])?.is_true() { 1 } else { 2 }])?)
            }
            ExprKind::Comma(operands) => operands.iter().try_fold(None, |_, operand| self.fold(operand).map(Some))?,
            ExprKind::Call(Callee::Function(id), arguments)
                if let (Some(overload), [operand]) = (&self.functions[*id].builtin, &arguments[..])
                    && let Some(operation) = bit_operation(overload.name) =>
            {
                let bits = self.types.size(operand.ty) * 8;
                let value = self.fold_integer(operand).map_err(|_| expr.span)? as u64 & u64::MAX >> (64 - bits);
                Some(Value::Int(operation(value, bits).into()))
            }
            _ => None,
        };
        value.ok_or(expr.span)
    }

    pub fn fold_integer(&self, expr: &Expr) -> Folded<i128> {
        match self.fold(expr)? {
            Value::Int(value) if expr.ty.is_integer() => Ok(value),
            _ => Err(expr.span),
        }
    }

    pub fn fold_initializer(&self, initializer: &Initializer) -> Folded<Data> {
        let mut data = Data::default();
        self.fold_parts(initializer, 0, &mut data)?;
        Ok(data)
    }

    fn fold_parts(&self, initializer: &Initializer, start: u32, data: &mut Data) -> Folded<()> {
        for part in &initializer.parts {
            let offset = start + part.offset;
            match &part.value {
                PartValue::Expr(expr) if expr.ty.is_aggregate() => self.fold_aggregate(expr, offset, data)?,
                PartValue::Expr(expr) => data.store(offset, expr.ty, &self.fold(expr)?),
                PartValue::BitField(expr, bits) => data.write_bit_field(offset, *bits, self.fold_integer(expr)? as u64),
                PartValue::Bytes(bytes) => data.claim(offset, bytes.len() as u32).copy_from_slice(bytes),
                PartValue::Clear(ty) => data.clear(offset, self.types.size(*ty)),
            }
        }
        Ok(())
    }

    fn fold_aggregate(&self, expr: &Expr, offset: u32, data: &mut Data) -> Folded<()> {
        let size = self.types.size(expr.ty);
        data.clear(offset, size);
        if let ExprKind::Literal(_, initializer) = &expr.kind {
            return self.fold_parts(initializer, offset, data);
        }
        let (source, from) = self.constant_object(expr)?;
        let bytes = source.bytes.get(from as usize..).unwrap_or_default();
        let bytes = &bytes[..bytes.len().min(size as usize)];
        data.claim(offset, bytes.len() as u32).copy_from_slice(bytes);
        data.targets.extend(source.targets.range(from..from + size).map(|(at, &target)| (at - from + offset, target)));
        Ok(())
    }

    /// The contents of the unchanging global that `place` lies in, and its offset there.
    fn constant_object(&self, place: &Expr) -> Folded<(&Data, u32)> {
        let Value::Address(Target::Global(id), offset) = self.fold_address(place)? else { return Err(place.span) };
        let global = &self.globals[id];
        let is_inside =
            offset >= 0 && offset + i128::from(self.types.size(place.ty)) <= self.types.size(global.ty).into();
        // A literal has no name, so only the expression that it stands in can let it change.
        let is_fixed = (global.ty.is_const || global.origin == Origin::Literal) && !global.may_change
            || global.origin == Origin::String;
        global.data.as_ref().filter(|_| is_inside && is_fixed).map(|data| (data, offset as u32)).ok_or(place.span)
    }

    fn fold_address(&self, place: &Expr) -> Folded<Value> {
        match &place.kind {
            ExprKind::Global(id) => Ok(Value::Address(Target::Global(*id), 0)),
            ExprKind::Function(id) => Ok(Value::Address(Target::Function(*id), 0)),
            ExprKind::Deref(pointer) => self.fold(pointer),
            ExprKind::Member(whole, offset) => displaced(self.fold_address(whole)?, (*offset).into()).ok_or(place.span),
            _ => Err(place.span),
        }
    }

    fn stride(&self, pointer: Ty) -> Option<i128> {
        let pointee = self.types.pointee(pointer).filter(|&ty| !self.types.is_variable(ty))?;
        Some(self.types.size(pointee).into())
    }
}

fn displaced(pointer: Value, bytes: i128) -> Option<Value> {
    match pointer {
        Value::Int(address) => Some(Value::Int(Scalar::Long.wrap(address + bytes))),
        Value::Address(target, offset) => Some(Value::Address(target, Scalar::Int.wrap(offset + bytes))),
        _ => None,
    }
}
