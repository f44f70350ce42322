//! Conversions.

use super::Translator;
use super::memory::Place;
use super::values::{Parts, is_packed, is_paired, packed_type, scalar_type};
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32, F32X4, F64, I16, I32X4, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use rsc_ir::{BinaryOp, Bounds, Conversion, Function, Op, Scalar, Type, Value};
use smallvec::smallvec;

/// The greatest `f32` that an `i32` holds.
const LARGEST_INT_FLOAT: f64 = 2_147_483_520.0;

/// By value, whether any use can tell the least integer from 0. x86-64 makes the one of a NaN, and the IR the other.
pub(super) fn tells_least_from_zero(function: &Function, mut uses: Vec<u32>) -> Vec<bool> {
    function.walk(Function::BODY, &mut |inst| {
        let constant = || function.constant_bits(inst.args[1]);
        let is_blind = match inst.op {
            // One that the bounds make needless clears no bits.
            Op::Convert(Conversion::Truncate) => {
                !function.bounds(inst.args[0]).int().within(0, function.ty(inst.results[0]).scalar.mask() as i64)
            }
            Op::Binary(BinaryOp::Mul) => constant().is_some_and(|factor| factor % 2 == 0),
            Op::Binary(BinaryOp::And | BinaryOp::SMax) => constant().is_some_and(|bits| bits < 1 << 31),
            _ => false,
        };
        if is_blind {
            uses[inst.args[0].index()] -= 1;
        }
    });
    uses.into_iter().map(|uses| uses > 0).collect()
}

impl Translator<'_> {
    pub(super) fn convert(&mut self, conversion: Conversion, value: Value, result: Value) -> Parts {
        let (from, to, mut bounds) = (self.function.ty(value), self.function.ty(result), self.function.bounds(value));
        if let (Conversion::FloatToSigned, Bounds::Float(bounds)) = (conversion, &mut bounds) {
            bounds.nan &= self.tells_least_from_zero[result.index()];
        }
        if conversion == Conversion::Bitcast {
            return self.bitcast(value, to);
        }
        if is_packed(from) && is_packed(to) {
            let vector = self.scalar(value);
            return smallvec![self.convert_packed(conversion, vector, bounds, from.scalar, to.scalar)];
        }
        if let Some(parts) =
            (is_paired(from) || is_paired(to)).then(|| self.convert_paired(conversion, value, to)).flatten()
        {
            return parts;
        }
        self.by_lanes(to, |t, lane| {
            let lane = t.lane(value, lane);
            t.convert_scalar(conversion, lane, from.scalar, to.scalar)
        })
    }

    fn convert_scalar(&mut self, conversion: Conversion, value: ir::Value, from: Scalar, to: Scalar) -> ir::Value {
        use Conversion::*;
        let (source, target) = (scalar_type(from), scalar_type(to));
        let converted = match conversion {
            FloatResize if source == F64 && to == Scalar::F16 => {
                let rounded = self.round_to_half(value);
                return self.ins().fdemote(F32, rounded);
            }
            _ if source == target => value,
            ZeroExtend
                if (source, target) == (I16, I64)
                    && let Some(wide) = self.widely_loaded(value) =>
            {
                wide
            }
            ZeroExtend => self.ins().uextend(target, value),
            SignExtend => self.ins().sextend(target, value),
            Truncate => self.ins().ireduce(target, value),
            FloatResize if target == F64 => self.ins().fpromote(target, value),
            FloatResize => self.ins().fdemote(target, value),
            SignedToFloat => self.ins().fcvt_from_sint(target, value),
            UnsignedToFloat => self.ins().fcvt_from_uint(target, value),
            FloatToSigned => self.ins().fcvt_to_sint_sat(target, value),
            FloatToUnsigned => self.ins().fcvt_to_uint_sat(target, value),
            Bitcast => unreachable!("it does not go by lanes"),
        };
        if to == Scalar::F16 { self.round_to_half(converted) } else { converted }
    }

    /// The zero-extended register that a half was loaded into, if it was.
    fn widely_loaded(&self, half: ir::Value) -> Option<ir::Value> {
        let dfg = &self.builder.func.dfg;
        let defined_by = |value, opcode| dfg.value_def(value).inst().filter(|&inst| dfg.insts[inst].opcode() == opcode);
        let wide = dfg.inst_args(defined_by(half, ir::Opcode::Ireduce)?)[0];
        defined_by(wide, ir::Opcode::Uload16).map(|_| wide)
    }

    fn convert_packed(
        &mut self,
        conversion: Conversion,
        vector: ir::Value,
        bounds: Bounds,
        from: Scalar,
        to: Scalar,
    ) -> ir::Value {
        use Conversion::*;
        let converted = match conversion {
            ZeroExtend | FloatResize => vector,
            SignExtend => {
                let extended = self.sign_extend_lanes(from, vector);
                self.truncate_lanes(to, extended)
            }
            Truncate if bounds.int().within(0, to.mask() as i64) => vector,
            Truncate => self.truncate_lanes(to, vector),
            SignedToFloat => {
                let extended = self.sign_extend_lanes(from, vector);
                self.ins().fcvt_from_sint(F32X4, extended)
            }
            UnsignedToFloat if from == Scalar::I32 && !bounds.int().non_negative() => {
                self.ins().fcvt_from_uint(F32X4, vector)
            }
            UnsignedToFloat => self.ins().fcvt_from_sint(F32X4, vector),
            FloatToSigned | FloatToUnsigned => self.saturate_packed(conversion == FloatToSigned, vector, bounds),
            Bitcast => unreachable!("it does not go by lanes"),
        };
        if to == Scalar::F16 { self.round_to_half(converted) } else { converted }
    }

    /// x86-64 gives the least integer for whatever it cannot convert, so only what the bounds allow needs putting right.
    fn saturate_packed(&mut self, signed: bool, mut vector: ir::Value, bounds: Bounds) -> ir::Value {
        let bounds = bounds.float();
        let may_overflow = bounds.max > LARGEST_INT_FLOAT;
        if self.isa().name() == "x64" && (signed || !may_overflow) {
            if bounds.nan && bounds.min >= 0.0 || !signed && (bounds.nan || bounds.min < 0.0) {
                let zero = self.float(F32X4, 0.0);
                vector = self.greater(vector, zero);
            } else if bounds.nan {
                let is_number = self.ins().fcmp(FloatCC::Ordered, vector, vector);
                let is_number = self.reinterpret(F32X4, is_number);
                vector = self.ins().band(vector, is_number);
            }
            let converted = self.ins().x86_cvtt2dq(I32X4, vector);
            if !may_overflow {
                return converted;
            }
            let largest = self.float(F32X4, LARGEST_INT_FLOAT);
            let overflows = self.ins().fcmp(FloatCC::LessThan, largest, vector);
            return self.ins().bxor(converted, overflows);
        }
        if signed { self.ins().fcvt_to_sint_sat(I32X4, vector) } else { self.ins().fcvt_to_uint_sat(I32X4, vector) }
    }

    fn bitcast(&mut self, value: Value, to: Type) -> Parts {
        let from = self.function.ty(value);
        let parts = self.parts(value);
        let has_half = from.scalar == Scalar::F16 || to.scalar == Scalar::F16;
        if from.lanes == to.lanes && !has_half {
            if is_packed(from) && is_packed(to) {
                return smallvec![self.reinterpret(packed_type(to.scalar), parts[0])];
            }
            return self.by_lanes(to, |t, lane| {
                let lane = t.lane(value, lane);
                t.reinterpret(scalar_type(to.scalar), lane)
            });
        }
        if from == Type::I32 && is_packed(to) {
            let bytes = self.ins().scalar_to_vector(I32X4, parts[0]);
            return smallvec![self.spread_lanes(to.scalar, bytes)];
        }
        if is_packed(from) && to == Type::I32 {
            let bytes = self.gather_lanes(from.scalar, parts[0]);
            let words = self.reinterpret(I32X4, bytes);
            return smallvec![self.ins().extractlane(words, 0)];
        }
        let place = Place::at(self.stack_bytes(to.bytes()));
        self.write(place, from, &parts);
        self.read(place, to)
    }
}
