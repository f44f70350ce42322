//! How the IR's values lie in registers.
//!
//! A vector of three or four lanes of at most 32 bits is *packed*: one SIMD register of four 32-bit lanes, in which
//! narrow integers are zero-extended and a `Bool` is all ones or all zeros. A spare lane holds anything. Four `double`s are
//! *paired*: two such registers. Other vectors take a register for each lane; those of two are mostly pointers or
//! coordinates, whose lanes go separate ways.
//! A `half` is the `f32` of the same value.

use super::{Translator, at_start};
use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::types::{F32, F32X4, F64, F64X2, I8, I8X16, I16, I32, I32X4, I64};
use cranelift_codegen::ir::{self, Endianness, InstBuilder, MemFlagsData};
use rsc_ir::{Constant, Op, Scalar, Type, Value};
use smallvec::{SmallVec, smallvec};

/// The registers of one value.
pub(super) type Parts = SmallVec<[ir::Value; 4]>;

pub(super) fn is_packed(ty: Type) -> bool {
    ty.lanes > 2 && ty.scalar.bits() <= 32
}

pub(super) fn is_paired(ty: Type) -> bool {
    ty == Type::new(Scalar::F64, 4)
}

pub(super) fn scalar_type(scalar: Scalar) -> ir::Type {
    match scalar {
        Scalar::Bool | Scalar::I8 => I8,
        Scalar::I16 => I16,
        Scalar::I32 => I32,
        Scalar::I64 => I64,
        Scalar::F16 | Scalar::F32 => F32,
        Scalar::F64 => F64,
    }
}

pub(super) fn packed_type(scalar: Scalar) -> ir::Type {
    if scalar.is_float() { F32X4 } else { I32X4 }
}

/// The types of a value's registers.
pub(super) fn parts(ty: Type) -> impl ExactSizeIterator<Item = ir::Type> {
    if is_packed(ty) {
        std::iter::repeat_n(packed_type(ty.scalar), 1)
    } else if is_paired(ty) {
        std::iter::repeat_n(F64X2, 2)
    } else {
        std::iter::repeat_n(scalar_type(ty.scalar), ty.lanes.into())
    }
}

/// The bits of a constant's lane, as a scalar register holds them.
fn register_bits(scalar: Scalar, bits: u64) -> u64 {
    if scalar == Scalar::F16 { super::half::widen(bits as u16).into() } else { bits }
}

impl Translator<'_> {
    pub(super) fn type_of(&self, value: ir::Value) -> ir::Type {
        self.builder.func.dfg.value_type(value)
    }

    /// Deals out registers to values, in order.
    pub(super) fn bind(&mut self, values: &[Value], mut registers: &[ir::Value]) {
        for &value in values {
            let taken;
            (taken, registers) = registers.split_at(parts(self.function.ty(value)).len());
            self.values[value.index()] = taken.into();
            self.depths[value.index()] = self.loop_depth;
            self.look_up_early(value);
        }
    }

    pub(super) fn parts(&mut self, value: Value) -> Parts {
        match self.function.constant(value) {
            Some(constant) => self.constant(constant),
            None => self.values[value.index()].clone(),
        }
    }

    pub(super) fn flatten(&mut self, values: &[Value]) -> Vec<ir::Value> {
        values.iter().flat_map(|&value| self.parts(value)).collect()
    }

    /// The register of a scalar or of a packed vector.
    pub(super) fn scalar(&mut self, value: Value) -> ir::Value {
        self.parts(value)[0]
    }

    /// One lane, as a scalar. Every lane of a scalar is the scalar.
    pub(super) fn lane(&mut self, value: Value, lane: u8) -> ir::Value {
        let ty = self.function.ty(value);
        let index = usize::from(lane.min(ty.lanes - 1));
        if let Some(constant) = self.function.constant(value) {
            return self.uniform(scalar_type(ty.scalar), register_bits(ty.scalar, constant.lanes()[index]));
        }
        if let Some((Op::Construct, lanes)) = self.function.op_of(value) {
            return self.scalar(lanes[index]);
        }
        if is_paired(ty) {
            let half = self.values[value.index()][index / 2];
            return self.ins().extractlane(half, lane % 2);
        }
        if !is_packed(ty) {
            return self.values[value.index()][index];
        }
        let vector = self.scalar(value);
        let wide = self.ins().extractlane(vector, lane);
        match ty.scalar {
            Scalar::Bool => self.ins().icmp_imm_u(ir::condcodes::IntCC::NotEqual, wide, 0),
            Scalar::I8 | Scalar::I16 => self.ins().ireduce(scalar_type(ty.scalar), wide),
            _ => wide,
        }
    }

    /// A value from a function of each lane's index.
    pub(super) fn by_lanes(&mut self, ty: Type, mut lane: impl FnMut(&mut Self, u8) -> ir::Value) -> Parts {
        let lanes: Parts = (0..ty.lanes).map(|index| lane(self, index)).collect();
        if is_paired(ty) {
            let half = |pair: &[ir::Value]| {
                let both = self.ins().splat(F64X2, pair[0]);
                if pair[0] == pair[1] { both } else { self.ins().insertlane(both, pair[1], 1) }
            };
            return lanes.chunks(2).map(half).collect();
        }
        if !is_packed(ty) {
            return lanes;
        }
        let mut vector = self.splat(ty.scalar, lanes[0]);
        for (index, &lane) in (1..).zip(&lanes[1..]).filter(|&(_, &lane)| lane != lanes[0]) {
            let wide = self.widen_lane(ty.scalar, lane);
            vector = self.ins().insertlane(vector, wide, index as u8);
        }
        smallvec![vector]
    }

    fn splat(&mut self, scalar: Scalar, lane: ir::Value) -> ir::Value {
        let wide = self.widen_lane(scalar, lane);
        self.ins().splat(packed_type(scalar), wide)
    }

    fn widen_lane(&mut self, scalar: Scalar, lane: ir::Value) -> ir::Value {
        match scalar {
            Scalar::Bool => self.ins().bmask(I32, lane),
            Scalar::I8 | Scalar::I16 => self.ins().uextend(I32, lane),
            _ => lane,
        }
    }

    /// Shuffles the vector that gives the most lanes, and inserts the others.
    pub(super) fn construct(&mut self, lanes: &[Value], ty: Type) -> Parts {
        let function = self.function;
        let source = |lane: Value| match function.op_of(lane) {
            Some((Op::Extract(index), &[vector])) if is_packed(function.ty(vector)) => Some((vector, index)),
            _ => None,
        };
        let sources: Vec<_> = lanes.iter().map(|&lane| source(lane)).collect();
        let given_by = |vector| sources.iter().flatten().filter(|source| source.0 == vector).count();
        let best = sources.iter().flatten().map(|source| source.0).max_by_key(|&vector| given_by(vector));
        let Some(best) = best.filter(|_| is_packed(ty)) else {
            return self.by_lanes(ty, |t, index| t.scalar(lanes[usize::from(index)]));
        };
        let taken = |index: usize| sources.get(index).copied().flatten().filter(|source| source.0 == best);
        let order = std::array::from_fn(|index| taken(index).map_or(index as u8, |source| source.1));
        let mut vector = self.scalar(best);
        if order != [0, 1, 2, 3] {
            vector = self.shuffle(vector, std::array::from_fn(|byte| 4 * order[byte / 4] + byte as u8 % 4));
        }
        for index in (0..lanes.len()).filter(|&index| taken(index).is_none()) {
            let lane = self.scalar(lanes[index]);
            let wide = self.widen_lane(ty.scalar, lane);
            vector = self.ins().insertlane(vector, wide, index as u8);
        }
        smallvec![vector]
    }

    /// The bytes of a vector, in a new order.
    pub(super) fn shuffle(&mut self, vector: ir::Value, order: [u8; 16]) -> ir::Value {
        let bytes = self.reinterpret(I8X16, vector);
        let mask = self.builder.func.dfg.immediates.push(order.as_slice().into());
        let shuffled = self.ins().shuffle(bytes, bytes, mask);
        self.reinterpret(self.type_of(vector), shuffled)
    }

    fn constant(&mut self, constant: Constant) -> Parts {
        let scalar = constant.ty.scalar;
        let lanes = constant.lanes().iter().map(|&bits| register_bits(scalar, bits));
        if is_paired(constant.ty) {
            let bytes: Vec<_> = lanes.flat_map(u64::to_le_bytes).collect();
            return bytes.chunks(16).map(|half| self.vector_constant(F64X2, half)).collect();
        }
        if !is_packed(constant.ty) {
            return lanes.map(|bits| self.uniform(scalar_type(scalar), bits)).collect();
        }
        let word = |bits: u64| if scalar == Scalar::Bool { (bits as u32).wrapping_neg() } else { bits as u32 };
        let bytes: Vec<_> = lanes.cycle().take(4).flat_map(|bits| word(bits).to_le_bytes()).collect();
        smallvec![self.vector_constant(packed_type(scalar), &bytes)]
    }

    pub(super) fn vector_constant(&mut self, ty: ir::Type, bytes: &[u8]) -> ir::Value {
        self.wide_constant(ty, u128::from_le_bytes(bytes.try_into().expect("a vector has 16 bytes")))
    }

    /// No instruction can hold a float or a vector, so one that a loop needs is made at the function's start.
    fn wide_constant(&mut self, ty: ir::Type, bits: u128) -> ir::Value {
        let make = |mut cursor: FuncCursor<'_>| match ty {
            F32 => cursor.ins().f32const(f32::from_bits(bits as u32)),
            F64 => cursor.ins().f64const(f64::from_bits(bits as u64)),
            _ => {
                let constant = cursor.func.dfg.constants.insert(bits.to_le_bytes().as_slice().into());
                cursor.ins().vconst(ty, constant)
            }
        };
        if self.loop_depth == 0 {
            return make(self.builder.cursor());
        }
        *self.constants.entry((ty, bits)).or_insert_with(|| make(at_start(&mut self.builder)))
    }

    /// A constant with these bits in every lane.
    pub(super) fn uniform(&mut self, ty: ir::Type, bits: u64) -> ir::Value {
        match ty {
            F32 | F64 => self.wide_constant(ty, bits.into()),
            _ if ty.is_vector() => {
                let lane = &bits.to_le_bytes()[..ty.lane_type().bytes() as usize];
                self.vector_constant(ty, &lane.repeat(ty.lane_count() as usize))
            }
            _ => self.ins().iconst(ty, (bits & u64::MAX >> (64 - ty.bits())) as i64),
        }
    }

    /// A constant with this number in every lane.
    pub(super) fn float(&mut self, ty: ir::Type, number: f64) -> ir::Value {
        self.uniform(ty, if ty.lane_type() == F32 { (number as f32).to_bits().into() } else { number.to_bits() })
    }

    /// The same bits, as another type.
    pub(super) fn reinterpret(&mut self, ty: ir::Type, value: ir::Value) -> ir::Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// Chooses by a scalar condition, or lane by lane by a mask.
    pub(super) fn choose(&mut self, condition: ir::Value, yes: ir::Value, no: ir::Value) -> ir::Value {
        if !self.type_of(condition).is_vector() {
            return self.ins().select(condition, yes, no);
        }
        let ty = self.type_of(yes);
        if self.isa().has_blendv_lowering(I32X4) {
            let [mask, yes, no] = [condition, yes, no].map(|register| self.reinterpret(I32X4, register));
            let blended = self.ins().blendv(mask, yes, no);
            return self.reinterpret(ty, blended);
        }
        self.choose_bits(condition, yes, no)
    }

    /// As [`choose`](Self::choose), in the form that Cranelift knows a minimum or a maximum by.
    pub(super) fn choose_bits(&mut self, condition: ir::Value, yes: ir::Value, no: ir::Value) -> ir::Value {
        if !self.type_of(condition).is_vector() {
            return self.ins().select(condition, yes, no);
        }
        let mask = self.reinterpret(self.type_of(yes), condition);
        self.ins().bitselect(mask, yes, no)
    }
}
