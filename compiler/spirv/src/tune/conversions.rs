//! Turns bytes and shorts into floats with a mask and a subtraction, where conversions would be the bottleneck.
//!
//! NVIDIA's GPUs convert on the unit that also does `exp2` and the like, at an eighth of the rate of arithmetic. A byte
//! put into the significand of a suitable power of two is that power plus the byte, exactly.

use crate::abi::Device;
use rsc_ir::passes::sweep;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{BinaryOp, Builder, Conversion, FloatOp, Function, Inst, Op, Precision, Type, UnaryOp, Value};

/// How many instructions of arithmetic take as long as one of the slow unit's.
const SLOW_UNIT_COST: usize = 8;

/// How many bytes of each word are converted by arithmetic. The rest keep the slow unit busy meanwhile.
const ARITHMETIC_BYTES: u64 = 3;

/// The word that a converted value is part of, the part's first byte and its mask.
fn converted_part(function: &Function, inst: &Inst) -> Option<(Value, u64, i64)> {
    let Op::Convert(Conversion::SignedToFloat | Conversion::UnsignedToFloat) = inst.op else { return None };
    let value =
        Some(inst.args[0]).filter(|&it| function.ty(it) == Type::I32 && function.ty(inst.results[0]) == Type::F32)?;
    match (function.with_constant(value, BinaryOp::And), function.with_constant(value, BinaryOp::LShr)) {
        (Some((masked, 255)), _) => match function.with_constant(masked, BinaryOp::LShr) {
            Some((word, shift @ (8 | 16))) => Some((word, shift / 8, 0xff)),
            _ => Some((masked, 0, 0xff)),
        },
        (_, Some((word, 24))) => Some((word, 3, 0xff)),
        (Some((word, 0xffff)), _) => Some((word, 0, 0xffff)),
        (_, Some((word, 16))) => Some((word, 2, 0xffff)),
        _ => None,
    }
}

/// Rewrites a legal function, if the device gains by it.
pub(crate) fn convert_bytes_by_arithmetic(function: &mut Function, device: &Device) {
    if !device.is_nvidia() {
        return;
    }
    let source = &*function;
    let (mut all, mut slow, mut bytes) = (0, 0, 0);
    source.walk(Function::BODY, &mut |inst| {
        use UnaryOp::{Cos, Exp2, Log2, Rsqrt, Sin};
        all += usize::from(!matches!(
            inst.op,
            Op::Convert(Conversion::Bitcast) | Op::Float(FloatOp::Mul, Precision::Relaxed)
        ));
        slow += usize::from(matches!(
            inst.op,
            Op::Unary(Exp2 | Log2 | Sin | Cos | Rsqrt) | Op::Float(FloatOp::Div | FloatOp::Sqrt, _)
        ));
        slow += usize::from(matches!(inst.op, Op::Convert(op) if op != Conversion::Bitcast));
        bytes += usize::from(converted_part(source, inst).is_some());
    });
    let lanes = if bytes == 0 || slow * SLOW_UNIT_COST < all { 0 } else { ARITHMETIC_BYTES };
    if lanes == 0 {
        return;
    }
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let Some((word, byte, mask)) = converted_part(source, inst).filter(|it| it.1 < lanes) else {
            return to.copy(inst);
        };
        let (word, b) = (to.value(word), &mut to.b);
        // A significand has room for the two low bytes where they are.
        let (half, position) = (b.binary_int(BinaryOp::LShr, word, (byte as i64 & 2) * 8), (byte & 1) * 8);
        let (masked, power) = (b.binary_int(BinaryOp::And, half, mask << position), (1 << (23 - position)) as f32);
        let bits = b.binary_int(BinaryOp::Or, masked, power.to_bits().into());
        let operands = [b.bitcast(bits, Type::F32), b.float(Type::F32, power.into())];
        let float = b.float_op(FloatOp::Sub, Precision::Full, &operands);
        b.assume(float, source.bounds(inst.results[0]));
        to.define(inst.results[0], &[float]);
    };
    *function = Rewriter::new(source, Builder::like(source)).run(pass);
    sweep(function);
}
