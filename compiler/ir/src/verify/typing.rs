//! The types that each operation takes and gives.

use crate::{AtomicOp, BinaryOp, Comparison, Conversion, HostOp, Op, Scalar, Service, Type, UnaryOp};

/// Whether an operation can take `args` to `results`. A call's types are for its callee to say, and a construct's
/// results for its blocks.
pub(super) fn is_well_typed(op: Op, args: &[Type], results: &[Type]) -> bool {
    let words = |types: &[Type], count: usize| types.len() == count && types.iter().all(|&ty| ty == Type::I32);
    match (op, args, results) {
        (Op::Local(_) | Op::Global(_) | Op::Launch(_), [], [Type::I32]) | (Op::Reserve(_), [Type::I32], []) => true,
        (Op::Load, [Type::I32, Type::I32], [ty]) | (Op::Store, [Type::I32, Type::I32, ty], []) => {
            ty.scalar != Scalar::Bool
        }
        (Op::Copy(_), _, []) => words(args, 4),
        (Op::Zero(_), _, []) => words(args, 2),
        (Op::Atomic(op), _, [Type::I32]) => words(args, 3 + usize::from(op == AtomicOp::CompareSwap)),
        (Op::Query(_), [Type::I32], [Type::I32]) | (Op::Check(_), [Type::BOOL], []) => true,
        (Op::Service(service), ..) => words(args, args.len()) && service_takes(service, args.len(), results),
        (Op::Gpu(_), ..) => words(args, args.len()) && words(results, results.len()),
        (Op::Host(op), ..) => host_op_takes(op, args, results),
        (Op::Call(_), ..) | (Op::CallIndirect, [Type::I32, Type::I32, ..], _) => true,
        (Op::If, [Type::BOOL], _) | (Op::Switch, [Type::I32], _) | (Op::Scope, [], _) | (Op::Loop, ..) => true,
        (op, [_, ..], &[ty]) => arithmetic_is_well_typed(op, args, ty),
        _ => false,
    }
}

fn host_op_takes(op: HostOp, args: &[Type], results: &[Type]) -> bool {
    const REGISTER: Type = Type::new(Scalar::I32, 4);
    match (op, args, results) {
        (HostOp::Require, [Type::BOOL, _], [])
        | (HostOp::Any, [Type { scalar: Scalar::Bool, lanes: 4 }], [Type::BOOL])
        | (HostOp::Shuffle, [REGISTER, REGISTER, REGISTER], [REGISTER])
        | (HostOp::Narrow(1 | 2, _), [REGISTER, REGISTER | Type::I32], [REGISTER])
        | (HostOp::Pair(0 | 1), [REGISTER], [Type::I64])
        | (HostOp::Readable | HostOp::Writable, [Type::I32], [Type::I64, Type::I32])
        | (HostOp::Move, [Type::I64, Type::I64, Type::I32], [])
        | (HostOp::Fill, [Type::I64, Type::I32, Type::I32], [])
        | (HostOp::Table(_), [], [Type::I64, Type::I32, Type::I32])
        | (HostOp::Gather(1 | 2 | 4), [Type::I64, Type::I64, Type::I64, Type::I64], [REGISTER]) => true,
        (HostOp::Saturate, [_, _, _, _], [REGISTER]) => args.iter().all(|ty| ty.lanes == 4 && ty.scalar.bytes() == 4),
        (HostOp::Read(bytes), [Type::I64], &[ty]) | (HostOp::Write(bytes), &[Type::I64, ty], []) => {
            ty == REGISTER && bytes <= 16 || ty.lanes == 1 && ty.bytes() == bytes.into()
        }
        _ => false,
    }
}

fn service_takes(service: Service, words: usize, results: &[Type]) -> bool {
    let (takes, result) = match service {
        Service::Launch(_) => (words >= 2, None),
        Service::LaunchScript => (words == 8, None),
        Service::CreateElement | Service::CreateAllocation => (words == 3, Some(Type::I32)),
        Service::CreateType => (words == 7, Some(Type::I32)),
        Service::CopyRange => (words == 12, None),
        Service::SubElement | Service::SubElementArraySize | Service::SubElementOffset => (words == 2, Some(Type::I32)),
        Service::SubElementName => (words == 5, Some(Type::I32)),
        Service::Debug => (words > 3, None),
        Service::Random => (words == 0, Some(Type::I32)),
        Service::SendToClient => (words == 4, None),
        Service::WallClock | Service::Uptime => (words == 0, Some(Type::I64)),
        Service::UtcOffset => (words == 2, Some(Type::I32)),
        Service::TimeStep => (words == 0, Some(Type::F32)),
    };
    takes && results == result.as_slice()
}

fn arithmetic_is_well_typed(op: Op, args: &[Type], ty: Type) -> bool {
    use crate::FloatOp::{MulAdd, Sqrt};
    let alike = |count: usize| args.len() == count && args.iter().all(|&arg| arg == ty);
    let (from, float) = (args[0], ty.scalar.is_float());
    match op {
        Op::Unary(UnaryOp::Not) => alike(1) && !float,
        Op::Unary(UnaryOp::LeadingZeros) => alike(1) && ty.scalar.is_int(),
        Op::Unary(UnaryOp::Exp2 | UnaryOp::Log2 | UnaryOp::Sin | UnaryOp::Cos | UnaryOp::Rsqrt) => {
            alike(1) && ty.scalar == Scalar::F32
        }
        Op::Unary(_) | Op::Float(Sqrt, _) => alike(1) && float,
        Op::Clamp | Op::Float(MulAdd, _) => alike(3) && float,
        Op::Binary(BinaryOp::FMin | BinaryOp::FMax) | Op::Float(..) => alike(2) && float,
        Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) => alike(2) && !float,
        Op::Binary(BinaryOp::MulHigh) => alike(2) && ty.scalar == Scalar::I32,
        Op::Binary(_) => alike(2) && ty.scalar.is_int(),
        Op::Compare(op) => {
            let of_floats = matches!(op, Comparison::FEq | Comparison::FNe | Comparison::FLt | Comparison::FLe);
            let operands_fit = if of_floats { from.scalar.is_float() } else { from.scalar.is_int() };
            args == [from, from] && ty == from.with_scalar(Scalar::Bool) && operands_fit
        }
        Op::Select => args[1..] == [ty, ty] && (from == Type::BOOL || from == ty.with_scalar(Scalar::Bool)),
        Op::Construct => ty.lanes > 1 && args.len() == ty.lanes.into() && args.iter().all(|&arg| arg == ty.lane()),
        Op::Extract(lane) => args.len() == 1 && from.lanes > 1 && lane < from.lanes && ty == from.lane(),
        Op::Convert(Conversion::Bitcast) => args.len() == 1 && from.bytes() == ty.bytes() && ty.bytes() > 0,
        Op::Convert(op) => {
            let (source, target) = (from.scalar, ty.scalar);
            let ints = source.is_int() && target.is_int();
            (args.len() == 1 && from.lanes == ty.lanes)
                && match op {
                    Conversion::ZeroExtend | Conversion::SignExtend => ints && source.bits() < target.bits(),
                    Conversion::Truncate => ints && source.bits() > target.bits(),
                    Conversion::FloatResize => source.is_float() && float,
                    Conversion::SignedToFloat | Conversion::UnsignedToFloat => source.is_int() && float,
                    _ => source.is_float() && matches!(target, Scalar::I32 | Scalar::I64),
                }
        }
        _ => false,
    }
}
