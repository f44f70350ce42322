//! Shares the conversions between bytes and floats among the units of NVIDIA's GPUs.
//!
//! The unit that converts also does `exp2` and the like, at an eighth of the rate of arithmetic, but it takes any byte
//! of a word as it lies. The other way is a mask and a subtraction: a byte put into the significand of a suitable power
//! of two is that power plus the byte, exactly.

use crate::abi::Device;
use rsc_ir::passes::sweep;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{
    BinaryOp, Bounds, Builder, Conversion, FloatOp, Function, GpuOp, Inst, Op, Precision, Type, UnaryOp, Value,
};

/// How many instructions of float arithmetic take as long as one that converts, and as one on integers or bits.
const SLOW_COST: f32 = 8.0;
const INTEGER_COST: f32 = 2.0;

/// The word that a converted value is a byte of, and which byte.
fn converted_byte(function: &Function, inst: &Inst) -> Option<(Value, i64)> {
    let Op::Convert(Conversion::SignedToFloat | Conversion::UnsignedToFloat) = inst.op else { return None };
    let value =
        Some(inst.args[0]).filter(|&it| function.ty(it) == Type::I32 && function.ty(inst.results[0]) == Type::F32)?;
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
    let (mut all, mut slow, mut integer, mut bytes) = (0.0, 0.0, 0.0, [0.0; 4]);
    function.walk(Function::BODY, &mut |inst| {
        let (own, own_slow, own_integer) = match inst.op {
            _ if let Some((_, byte)) = converted_byte(function, inst) => {
                bytes[byte as usize] += 1.0;
                // Either way, its shift and its mask go.
                let extraction = if byte % 3 == 0 { 1.0 } else { 2.0 };
                (-extraction, 0.0, -extraction)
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
        let units =
            [all + masks + by_arithmetic + converted, (slow + converted) * SLOW_COST, (integer + masks) * INTEGER_COST];
        units.iter().map(|it| it.powi(6)).sum::<f32>()
    };
    (0..=4).min_by(|&a, &b| time(a).total_cmp(&time(b))).unwrap_or(0) as i64
}

/// Rewrites a legal function, if the device gains by it.
pub(crate) fn balance_conversions(function: &mut Function, device: &Device) {
    let (source, saturates) = (&*function, device.features.saturating_bytes);
    let saturated = |inst: &Inst| saturated_float(source, inst).filter(|_| saturates);
    let is_changed = &mut |inst: &Inst| converted_byte(source, inst).is_some() || saturated(inst).is_some();
    if !device.is_nvidia() || source.find(Function::BODY, is_changed).is_none() {
        return;
    }
    let by_arithmetic = arithmetic_bytes(source, saturates);
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let result = match (converted_byte(source, inst), saturated(inst)) {
            (Some((word, byte)), _) if byte < by_arithmetic => by_mask(to.value(word), byte, &mut to.b),
            (Some((word, byte)), _) => {
                let operands = [to.value(word), to.b.i32(8 * byte as i32)];
                let field = to.b.emit(Op::Gpu(GpuOp::Byte), &operands, Type::I32);
                to.b.assume(field, Bounds::i32(0, 255, 0));
                to.b.convert(Conversion::UnsignedToFloat, field, Type::F32)
            }
            (_, Some(float)) => {
                let bits = to.b.bitcast(to.value(float), Type::I32);
                to.b.emit(Op::Gpu(GpuOp::SaturatedByte), &[bits], Type::I32)
            }
            _ => return to.copy(inst),
        };
        to.b.assume(result, source.bounds(inst.results[0]));
        to.define(inst.results[0], &[result]);
    };
    *function = Rewriter::new(source, Builder::like(source)).run(pass);
    sweep(function);
}

fn by_mask(word: Value, byte: i64, b: &mut Builder<'_>) -> Value {
    // A significand has room for the two low bytes where they are.
    let (half, position) = (b.binary_int(BinaryOp::LShr, word, (byte & 2) * 8), (byte & 1) * 8);
    let (masked, power) = (b.binary_int(BinaryOp::And, half, 255 << position), (1 << (23 - position)) as f32);
    let exponent = in_register(b, power.to_bits());
    let bits = b.or(masked, exponent);
    let operands = [b.bitcast(bits, Type::F32), b.float(Type::F32, power.into())];
    b.float_op(FloatOp::Sub, Precision::Full, &operands)
}

/// A constant that the driver cannot see. One instruction has room for a mask, and for a register to join it with.
pub(super) fn in_register(b: &mut Builder<'_>, bits: u32) -> Value {
    let constant = b.u32(bits);
    b.emit(Op::Gpu(GpuOp::Hidden), &[constant], Type::I32)
}
