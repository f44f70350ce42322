//! Constants, and the value of each pure operation on them: the executable form of what [`Op`] says.

use crate::{BinaryOp, Comparison, Conversion, FloatOp, Op, Scalar, Type, UnaryOp};
use half::f16;

/// A value known at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// Its type.
    pub ty: Type,
    lanes: [u64; 4],
}

impl Scalar {
    /// A lane's bits as a signed integer.
    pub fn signed(self, bits: u64) -> i64 {
        let spare = 64 - self.bits();
        (bits << spare) as i64 >> spare
    }

    /// The number that a float lane's bits stand for.
    pub fn float(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the float lane nearest to a number.
    pub fn float_bits(self, value: f64) -> u64 {
        match self {
            Self::F16 => {
                // Rounding to odd on the way keeps the second rounding right.
                let near = value as f32;
                let inexact = near.is_finite() && f64::from(near) != value;
                let truncated = near.to_bits() - u32::from(inexact && f64::from(near).abs() > value.abs());
                f16::from_f32(f32::from_bits(truncated | u32::from(inexact))).to_bits().into()
            }
            Self::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

impl Constant {
    /// From each lane's bits; those past the lane's width are dropped.
    pub fn from_fn(ty: Type, mut lane: impl FnMut(usize) -> u64) -> Self {
        let lanes = std::array::from_fn(|i| if i < ty.lanes.into() { lane(i) & ty.scalar.mask() } else { 0 });
        Self { ty, lanes }
    }

    /// From the bytes of its form in memory.
    pub fn from_bytes(ty: Type, byte: impl Fn(u32) -> u8) -> Self {
        let width = ty.scalar.bytes();
        Self::from_fn(ty, |lane| (0..width).map(|i| u64::from(byte(lane as u32 * width + i)) << (8 * i)).sum())
    }

    /// Each lane's bits, zero-extended.
    pub fn lanes(&self) -> &[u64] {
        &self.lanes[..self.ty.lanes.into()]
    }

    /// The bits of every lane, if they are all alike.
    pub fn splat_bits(&self) -> Option<u64> {
        self.lanes().iter().all(|&lane| lane == self.lanes[0]).then_some(self.lanes[0])
    }

    /// A byte of its form in memory.
    pub fn byte(&self, offset: u32) -> u8 {
        let width = self.ty.scalar.bytes();
        (self.lanes[(offset / width) as usize] >> (8 * (offset % width))) as u8
    }

    /// The result of an operation, unless it is not arithmetic or the engines may differ on it.
    pub fn evaluate(op: Op, args: &[Self], ty: Type) -> Option<Self> {
        let first = args.first()?;
        let from = first.ty.scalar;
        let lane = |arg: usize, i: usize| args[arg].lanes[i];
        let number = |arg: usize, i: usize| from.float(lane(arg, i));
        Some(match op {
            Op::Unary(op) => Self::from_fn(ty, |i| unary(op, from, lane(0, i))),
            Op::Binary(op) => Self::from_fn(ty, |i| binary(op, from, lane(0, i), lane(1, i))),
            Op::Float(FloatOp::MulAdd, _) => return None,
            // An `f64` holds enough more than a narrower float that rounding twice does no harm.
            Op::Float(op, _) => Self::from_fn(ty, |i| {
                from.float_bits(match op {
                    FloatOp::Add => number(0, i) + number(1, i),
                    FloatOp::Sub => number(0, i) - number(1, i),
                    FloatOp::Mul => number(0, i) * number(1, i),
                    FloatOp::Div => number(0, i) / number(1, i),
                    FloatOp::Sqrt | FloatOp::MulAdd => number(0, i).sqrt(),
                })
            }),
            Op::Clamp => Self::from_fn(ty, |i| match number(0, i) {
                value if value < number(1, i) => lane(1, i),
                value if value > number(2, i) => lane(2, i),
                _ => lane(0, i),
            }),
            Op::Compare(op) => Self::from_fn(ty, |i| compare(op, from, lane(0, i), lane(1, i)).into()),
            Op::Select => {
                Self::from_fn(ty, |i| lane(if lane(0, i % usize::from(first.ty.lanes)) != 0 { 1 } else { 2 }, i))
            }
            Op::Convert(Conversion::Bitcast) => Self::from_bytes(ty, |offset| first.byte(offset)),
            Op::Convert(op) => Self::from_fn(ty, |i| convert(op, from, ty.scalar, lane(0, i))),
            Op::Construct => Self::from_fn(ty, |i| lane(i, 0)),
            Op::Extract(i) => Self::from_fn(ty, |_| lane(0, i.into())),
            _ => return None,
        })
    }
}

fn unary(op: UnaryOp, ty: Scalar, a: u64) -> u64 {
    let sign = 1 << (ty.bits() - 1);
    let by = |function: fn(f64) -> f64| ty.float_bits(function(ty.float(a)));
    match op {
        UnaryOp::Not => !a,
        UnaryOp::LeadingZeros => (a.leading_zeros() - (64 - ty.bits())).into(),
        UnaryOp::FNeg => a ^ sign,
        UnaryOp::FAbs => a & !sign,
        UnaryOp::Floor => by(f64::floor),
        UnaryOp::Ceil => by(f64::ceil),
        UnaryOp::Trunc => by(f64::trunc),
        UnaryOp::RoundEven => by(f64::round_ties_even),
        UnaryOp::Exp2 => by(f64::exp2),
        UnaryOp::Log2 => by(f64::log2),
        UnaryOp::Sin => by(f64::sin),
        UnaryOp::Cos => by(f64::cos),
        UnaryOp::Rsqrt => by(|value| value.sqrt().recip()),
    }
}

fn binary(op: BinaryOp, ty: Scalar, a: u64, b: u64) -> u64 {
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let shift = b % u64::from(ty.bits());
    match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::MulHigh => a.wrapping_mul(b) >> 32,
        BinaryOp::SDiv | BinaryOp::UDiv if b == 0 => 0,
        BinaryOp::SRem | BinaryOp::URem if b == 0 => a,
        BinaryOp::SDiv => signed_a.wrapping_div(signed_b) as u64,
        BinaryOp::UDiv => a / b,
        BinaryOp::SRem => signed_a.wrapping_rem(signed_b) as u64,
        BinaryOp::URem => a % b,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << shift,
        BinaryOp::LShr => a >> shift,
        BinaryOp::AShr => (signed_a >> shift) as u64,
        BinaryOp::SMin => signed_a.min(signed_b) as u64,
        BinaryOp::SMax => signed_a.max(signed_b) as u64,
        BinaryOp::UMin => a.min(b),
        BinaryOp::UMax => a.max(b),
        BinaryOp::FMin => ty.float_bits(ty.float(a).min(ty.float(b))),
        BinaryOp::FMax => ty.float_bits(ty.float(a).max(ty.float(b))),
    }
}

fn compare(op: Comparison, ty: Scalar, a: u64, b: u64) -> bool {
    match op {
        Comparison::Eq => a == b,
        Comparison::Ne => a != b,
        Comparison::SLt => ty.signed(a) < ty.signed(b),
        Comparison::SLe => ty.signed(a) <= ty.signed(b),
        Comparison::ULt => a < b,
        Comparison::ULe => a <= b,
        Comparison::FEq => ty.float(a) == ty.float(b),
        Comparison::FNe => ty.float(a) != ty.float(b),
        Comparison::FLt => ty.float(a) < ty.float(b),
        Comparison::FLe => ty.float(a) <= ty.float(b),
    }
}

fn convert(op: Conversion, from: Scalar, to: Scalar, a: u64) -> u64 {
    match (op, to) {
        (Conversion::ZeroExtend | Conversion::Truncate | Conversion::Bitcast, _) => a,
        (Conversion::SignExtend, _) => from.signed(a) as u64,
        (Conversion::FloatResize, _) => to.float_bits(from.float(a)),
        (Conversion::SignedToFloat, Scalar::F32) => (from.signed(a) as f32).to_bits().into(),
        (Conversion::UnsignedToFloat, Scalar::F32) => (a as f32).to_bits().into(),
        (Conversion::SignedToFloat, _) => to.float_bits(from.signed(a) as f64),
        (Conversion::UnsignedToFloat, _) => to.float_bits(a as f64),
        (Conversion::FloatToSigned, Scalar::I64) => from.float(a) as i64 as u64,
        (Conversion::FloatToUnsigned, Scalar::I64) => from.float(a) as u64,
        (Conversion::FloatToSigned, _) => from.float(a) as i32 as u64,
        (Conversion::FloatToUnsigned, _) => (from.float(a) as u32).into(),
    }
}
