//! Shares the conversions between bytes and floats among the units of NVIDIA's GPUs.
//!
//! The unit that converts also does `exp2` and the like, at an eighth of the rate of arithmetic, but it takes any byte
//! of a word as it lies. The other way is a mask and a subtraction: a byte put into the significand of a suitable power
//! of two is that power plus the byte, exactly.

use crate::abi::Device;
use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{
    BinaryOp, Bounds, Builder, Conversion, FloatOp, Function, GpuOp, Inst, Op, Precision, Type, UnaryOp, Value,
};
use rustc_hash::FxHashSet;

/// How many instructions of float arithmetic take as long as one that converts, and as one on integers or bits.
const SLOW_COST: f32 = 8.0;
const INTEGER_COST: f32 = 2.0;

/// The word that a converted value is a byte of, and which byte.
fn converted_byte(function: &Function, inst: &Inst) -> Option<(Value, i64)> {
    let Op::Convert(Conversion::SignedToFloat | Conversion::UnsignedToFloat) = inst.op else { return None };
    let value =
        Some(inst.args[0]).filter(|&it| function.ty(it) == Type::I32 && function.ty(inst.results[0]) == Type::F32)?;
    let is_loaded = matches!(function.op_of(value), Some((Op::Gpu(GpuOp::Fetch(_) | GpuOp::Read(_)), _)));
    byte_of(function, value).or((is_loaded && function.bounds(value).int().within(0, 255)).then_some((value, 0)))
}

/// The same for both operands of a subtraction, if they lie alike in their words.
fn subtracted_bytes(function: &Function, inst: &Inst) -> Option<[(Value, i64); 2]> {
    let (Op::Float(FloatOp::Sub, _), &[a, b]) = (inst.op, &inst.args[..]) else { return None };
    let [a, b] = [a, b].map(|value| converted_byte(function, function.inst_of(value)?));
    Some([a?, b?]).filter(|[a, b]| a.1 == b.1)
}

fn byte_of(function: &Function, value: Value) -> Option<(Value, i64)> {
    match (function.with_constant(value, BinaryOp::And), function.with_constant(value, BinaryOp::LShr)) {
        (Some((masked, 255)), _) => match function.with_constant(masked, BinaryOp::LShr) {
            Some((word, shift @ (8 | 16))) => Some((word, shift as i64 / 8)),
            _ => Some((masked, 0)),
        },
        (_, Some((word, 24))) => Some((word, 3)),
        _ => None,
    }
}

/// The float that a conversion turns into a byte with saturation, whether by clamping it first or for its range.
fn saturated_float(function: &Function, inst: &Inst) -> Option<Value> {
    let Op::Convert(Conversion::FloatToSigned | Conversion::FloatToUnsigned) = inst.op else { return None };
    let mut float =
        Some(inst.args[0]).filter(|&it| function.ty(it) == Type::F32 && function.ty(inst.results[0]) == Type::I32)?;
    let range = function.bounds(float).float();
    let limited = |value, op, within: std::ops::Range<f64>| {
        let (inner, bits) = function.with_constant(value, op)?;
        within.contains(&Type::F32.scalar.float(bits)).then_some(inner)
    };
    // A minimum would turn a NaN into 255, were there no maximum within.
    let capped = limited(float, BinaryOp::FMin, 255.0..256.0).filter(|&it| !function.bounds(it).float().nan);
    float = capped.unwrap_or(float);
    float = limited(float, BinaryOp::FMax, 0.0..1.0).unwrap_or(float);
    (range.min > -1.0 && range.max < 256.0).then_some(float)
}

/// How many bytes of each word, from the lowest, are best converted by arithmetic.
fn arithmetic_bytes(function: &Function, saturates: bool) -> i64 {
    use {BinaryOp::*, UnaryOp::*};
    let (mut all, mut slow, mut integer, mut bytes, mut saved) = (0.0, 0.0, 0.0, [0.0; 4], [0.0; 4]);
    function.walk(Function::BODY, &mut |inst| {
        let (own, own_slow, own_integer) = match inst.op {
            _ if let Some((_, byte)) = converted_byte(function, inst) => {
                bytes[byte as usize] += 1.0;
                // Either way, its shift and its mask go.
                let extraction = if byte % 3 == 0 { 1.0 } else { 2.0 };
                (-extraction, 0.0, -extraction)
            }
            // By arithmetic, the difference of two bytes saves a subtraction.
            Op::Float(FloatOp::Sub, _) if let Some([_, (_, byte)]) = subtracted_bytes(function, inst) => {
                saved[byte as usize] += 1.0;
                (1.0, 0.0, 0.0)
            }
            _ if saturates && saturated_float(function, inst).is_some() => (-1.0, 0.0, -1.0),
            Op::Unary(Exp2 | Log2 | Sin | Cos | Rsqrt | Floor | Ceil | Trunc | RoundEven)
            | Op::Float(FloatOp::Div | FloatOp::Sqrt, _)
            | Op::Convert(Conversion::FloatToSigned | Conversion::FloatToUnsigned | Conversion::FloatResize) => {
                (1.0, 1.0, 0.0)
            }
            Op::Convert(Conversion::Bitcast) | Op::Float(FloatOp::Mul, Precision::Relaxed) => (0.0, 0.0, 0.0),
            Op::Float(..) | Op::Binary(Mul | Shl) | Op::Gpu(_) => (1.0, 0.0, 0.0),
            _ => (1.0, 0.0, 1.0),
        };
        (all, slow, integer) = (all + own, slow + own_slow, integer + own_integer);
    });
    // The units overlap, but never wholly.
    let time = |count: usize| {
        let (by_arithmetic, converted): (f32, f32) = (bytes[..count].iter().sum(), bytes[count..].iter().sum());
        let masks = by_arithmetic + if count > 2 { bytes[2] } else { 0.0 };
        let subtractions = (by_arithmetic - saved[..count].iter().sum::<f32>()).max(by_arithmetic / 2.0);
        let units =
            [all + masks + subtractions + converted, (slow + converted) * SLOW_COST, (integer + masks) * INTEGER_COST];
        units.iter().map(|it| it.powi(6)).sum::<f32>()
    };
    (0..=4).min_by(|&a, &b| time(a).total_cmp(&time(b))).unwrap_or(0) as i64
}

/// Rewrites a legal function, if the device gains by it.
pub(crate) fn balance_conversions(function: &mut Function, device: &Device) {
    let (source, saturates) = (&*function, device.features.saturating_bytes);
    let saturated = |inst: &Inst| saturated_float(source, inst).filter(|_| saturates);
    if !device.is_nvidia() {
        return;
    }
    // The driver takes a middle byte out in one instruction only if asked to. One that goes into another word needs none.
    let mut repacked = FxHashSet::<Value>::default();
    source.walk(Function::BODY, &mut |inst| {
        repacked.extend(inst.args.iter().filter(|_| matches!(inst.op, Op::Binary(BinaryOp::Shl | BinaryOp::Or))));
    });
    let middle_byte = |inst: &Inst| {
        let result = inst.results.first().filter(|&&it| source.ty(it) == Type::I32 && !repacked.contains(&it))?;
        byte_of(source, *result).filter(|it| it.1 % 3 != 0)
    };
    let by_arithmetic = arithmetic_bytes(source, saturates);
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let result = if let Some((word, byte)) = converted_byte(source, inst) {
            if byte < by_arithmetic {
                let operands = biased(to.value(word), byte, &mut to.b);
                to.b.float_op(FloatOp::Sub, Precision::Full, &operands)
            } else {
                let field = take_byte(to.value(word), byte, &mut to.b);
                to.b.convert(Conversion::UnsignedToFloat, field, Type::F32)
            }
        } else if let Some(bytes) = subtracted_bytes(source, inst).filter(|it| it[0].1 < by_arithmetic) {
            // The powers cancel, as in the differences of a bilinear sample.
            let operands = bytes.map(|(word, byte)| biased(to.value(word), byte, &mut to.b)[0]);
            to.b.float_op(FloatOp::Sub, Precision::Full, &operands)
        } else if let Some(float) = saturated(inst) {
            let bits = to.b.bitcast(to.value(float), Type::I32);
            to.b.emit(Op::Gpu(GpuOp::SaturatedByte), &[bits], Type::I32)
        } else if let Some((word, byte)) = middle_byte(inst) {
            take_byte(to.value(word), byte, &mut to.b)
        } else {
            return to.copy(inst);
        };
        to.b.assume(result, source.bounds(inst.results[0]));
        to.define(inst.results[0], &[result]);
    };
    *function = apply(pass, source, None);
}

fn take_byte(word: Value, byte: i64, b: &mut Builder<'_>) -> Value {
    let operands = [word, b.i32(8 * byte as i32)];
    let field = b.emit(Op::Gpu(GpuOp::Byte), &operands, Type::I32);
    b.assume(field, Bounds::i32(0, 255, 0));
    field
}

/// A power of two plus a byte, and that power.
fn biased(word: Value, byte: i64, b: &mut Builder<'_>) -> [Value; 2] {
    // A significand has room for the two low bytes where they are.
    let (half, position) = (b.binary_int(BinaryOp::LShr, word, (byte & 2) * 8), (byte & 1) * 8);
    let (masked, power) = (b.binary_int(BinaryOp::And, half, 255 << position), (1 << (23 - position)) as f32);
    let exponent = in_register(b, power.to_bits());
    let bits = b.or(masked, exponent);
    [b.bitcast(bits, Type::F32), b.float(Type::F32, power.into())]
}

/// A constant that the driver cannot see. One instruction has room for a mask, and for a register to join it with.
pub(super) fn in_register(b: &mut Builder<'_>, bits: u32) -> Value {
    let constant = b.u32(bits);
    b.emit(Op::Gpu(GpuOp::Hidden), &[constant], Type::I32)
}
