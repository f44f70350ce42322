//! Short ways to write the common instructions.

use super::Builder;
use crate::{
    BinaryOp, Comparison, Constant, Conversion, Fault, FloatOp, GlobalId, LocalId, Op, Precision, Scalar, Type,
    UnaryOp, Value, Values,
};

impl Builder<'_> {
    /// A constant with these bits in every lane.
    pub fn bits(&mut self, ty: Type, bits: u64) -> Value {
        self.constant(Constant::from_fn(ty, |_| bits))
    }

    /// An integer constant, wrapped to the type, in every lane.
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.bits(ty, value as u64)
    }

    /// A float constant, rounded to the type, in every lane.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.bits(ty, ty.scalar.float_bits(value))
    }

    /// An `i32` constant.
    pub fn i32(&mut self, value: i32) -> Value {
        self.int(Type::I32, value.into())
    }

    /// An `i32` constant, from its bits.
    pub fn u32(&mut self, value: u32) -> Value {
        self.bits(Type::I32, value.into())
    }

    /// A `Bool` constant.
    pub fn bool(&mut self, value: bool) -> Value {
        self.bits(Type::BOOL, value.into())
    }

    /// Zero, false or null.
    pub fn zero(&mut self, ty: Type) -> Value {
        self.bits(ty, 0)
    }

    /// See [`Op::Unary`].
    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.emit(Op::Unary(op), &[a], self.ty(a))
    }

    /// See [`UnaryOp::Not`].
    pub fn not(&mut self, a: Value) -> Value {
        self.unary(UnaryOp::Not, a)
    }

    /// See [`Op::Binary`].
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), &[a, b], self.ty(a))
    }

    /// [`binary`](Self::binary) with an integer constant on the right.
    pub fn binary_int(&mut self, op: BinaryOp, a: Value, b: i64) -> Value {
        let b = self.int(self.ty(a), b);
        self.binary(op, a, b)
    }

    /// Adds integers.
    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Add, a, b)
    }

    /// Adds a constant to an integer.
    pub fn add_i32(&mut self, a: Value, b: i32) -> Value {
        if b == 0 { a } else { self.binary_int(BinaryOp::Add, a, b.into()) }
    }

    /// Subtracts integers.
    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Sub, a, b)
    }

    /// Multiplies integers.
    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Mul, a, b)
    }

    /// See [`BinaryOp::And`].
    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::And, a, b)
    }

    /// See [`BinaryOp::Or`].
    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Or, a, b)
    }

    /// See [`Op::Float`].
    pub fn float_op(&mut self, op: FloatOp, precision: Precision, args: &[Value]) -> Value {
        self.emit(Op::Float(op, precision), args, self.ty(args[0]))
    }

    /// See [`Op::Compare`].
    pub fn compare(&mut self, op: Comparison, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(op), &[a, b], self.ty(a).with_scalar(Scalar::Bool))
    }

    /// [`compare`](Self::compare) with an integer constant on the right.
    pub fn compare_int(&mut self, op: Comparison, a: Value, b: i64) -> Value {
        let b = self.int(self.ty(a), b);
        self.compare(op, a, b)
    }

    /// See [`Op::Select`].
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Op::Select, &[condition, if_true, if_false], self.ty(if_true))
    }

    /// See [`Op::Convert`]; a value that already has the type is left alone.
    pub fn convert(&mut self, op: Conversion, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.emit(Op::Convert(op), &[value], ty) }
    }

    /// See [`Conversion::Bitcast`].
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        self.convert(Conversion::Bitcast, value, ty)
    }

    /// Truncates or extends each lane of an integer.
    pub fn resize_int(&mut self, value: Value, to: Scalar, signed: bool) -> Value {
        let from = self.ty(value);
        let op = match (to.bits() < from.scalar.bits(), signed) {
            (true, _) => Conversion::Truncate,
            (false, true) => Conversion::SignExtend,
            (false, false) => Conversion::ZeroExtend,
        };
        self.convert(op, value, from.with_scalar(to))
    }

    /// A vector of these scalars; of one, the scalar itself.
    pub fn construct(&mut self, lanes: &[Value]) -> Value {
        match *lanes {
            [only] => only,
            _ => self.emit(Op::Construct, lanes, Type::new(self.ty(lanes[0]).scalar, lanes.len() as u8)),
        }
    }

    /// A scalar in every lane.
    pub fn splat(&mut self, value: Value, lanes: u8) -> Value {
        self.construct(&[value; 4][..lanes.into()])
    }

    /// One lane of a vector; of a scalar, the scalar itself.
    pub fn extract(&mut self, value: Value, lane: u8) -> Value {
        let ty = self.ty(value);
        if ty.lanes == 1 { value } else { self.emit(Op::Extract(lane), &[value], ty.lane()) }
    }

    /// Every lane of a value.
    pub fn lanes(&mut self, value: Value) -> Values {
        (0..self.ty(value).lanes).map(|lane| self.extract(value, lane)).collect()
    }

    /// A value's bytes as integers of one width, lowest address first. The width divides the value's size.
    pub fn split_units(&mut self, value: Value, unit: Scalar) -> Vec<Value> {
        let ty = self.ty(value);
        let count = ty.bytes() / unit.bytes();
        if count <= 4 {
            let units = self.bitcast(value, Type::new(unit, count as u8));
            return self.lanes(units).into_vec();
        }
        let halves = if ty.lanes == 1 { self.bitcast(value, Type::new(Scalar::I32, 2)) } else { value };
        self.lanes(halves).into_iter().flat_map(|lane| self.split_units(lane, unit)).collect()
    }

    /// The inverse of [`split_units`](Self::split_units).
    pub fn join_units(&mut self, units: &[Value], ty: Type) -> Value {
        if units.len() <= 4 {
            let whole = self.construct(units);
            return self.bitcast(whole, ty);
        }
        let halves = if ty.lanes == 1 { Type::new(Scalar::I32, 2) } else { ty };
        let per_lane = units.len() / usize::from(halves.lanes);
        let lanes: Values = units.chunks(per_lane).map(|lane| self.join_units(lane, halves.lane())).collect();
        let whole = self.construct(&lanes);
        self.bitcast(whole, ty)
    }

    /// The pointer to an offset in a region.
    pub fn pointer(&mut self, region: Value, offset: Value) -> Value {
        self.construct(&[offset, region])
    }

    /// A pointer's region and offset, in the order that operations take them.
    pub fn pointer_parts(&mut self, pointer: Value) -> [Value; 2] {
        [self.extract(pointer, 1), self.extract(pointer, 0)]
    }

    /// The pointer to a local.
    pub fn local_pointer(&mut self, local: LocalId) -> Value {
        let (region, start) = (self.emit(Op::Local(local), &[], Type::I32), self.i32(0));
        self.pointer(region, start)
    }

    /// The pointer to a global.
    pub fn global_pointer(&mut self, global: GlobalId) -> Value {
        let (region, start) = (self.emit(Op::Global(global), &[], Type::I32), self.i32(0));
        self.pointer(region, start)
    }

    /// A pointer moved by an `i32` number of bytes.
    pub fn offset_pointer(&mut self, pointer: Value, bytes: Value) -> Value {
        let [region, offset] = self.pointer_parts(pointer);
        let offset = self.add(offset, bytes);
        self.pointer(region, offset)
    }

    /// See [`Op::Load`].
    pub fn load(&mut self, pointer: Value, ty: Type) -> Value {
        let parts = self.pointer_parts(pointer);
        self.emit(Op::Load, &parts, ty)
    }

    /// See [`Op::Store`].
    pub fn store(&mut self, pointer: Value, value: Value) {
        let [region, offset] = self.pointer_parts(pointer);
        self.emit_many(Op::Store, &[region, offset, value], &[]);
    }

    /// See [`Op::Copy`].
    pub fn copy(&mut self, to: Value, from: Value, bytes: u32) {
        let args = [self.pointer_parts(to), self.pointer_parts(from)];
        self.emit_many(Op::Copy(bytes), args.as_flattened(), &[]);
    }

    /// See [`Op::Zero`].
    pub fn clear(&mut self, pointer: Value, bytes: u32) {
        let parts = self.pointer_parts(pointer);
        self.emit_many(Op::Zero(bytes), &parts, &[]);
    }

    /// See [`Op::Check`].
    pub fn check(&mut self, fault: Fault, condition: Value) {
        self.emit_many(Op::Check(fault), &[condition], &[]);
    }
}
