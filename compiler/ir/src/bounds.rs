//! What is known of a value: its range, and for an integer the bits that may be set.
//!
//! Bounds come from a value's operands alone, never from the conditions around it, so they hold wherever it moves.

use crate::{BinaryOp, Constant, Conversion, FloatOp, GpuOp, Op, Query, Scalar, UnaryOp, region};

/// The bounds of every lane of an integer, or of a `Bool` as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntBounds {
    /// The least value, read as signed.
    pub min: i64,
    /// The greatest value, read as signed.
    pub max: i64,
    /// The bits that may be set.
    pub ones: u64,
}

/// The bounds of every lane of a float.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatBounds {
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
    /// Whether it may be NaN instead.
    pub nan: bool,
}

/// What is known of a value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Bounds {
    Int(IntBounds),
    Float(FloatBounds),
}

/// The most cells on one axis of a launch or an allocation. It leaves room to add a small offset to a coordinate.
pub const MAX_DIMENSION: u32 = (1 << 31) - (1 << 16);

/// All ones up to the highest set bit.
fn smear(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

fn clear_below(zeros: u32) -> u64 {
    u64::MAX.checked_shl(zeros).unwrap_or(0)
}

impl IntBounds {
    /// Any value of the type.
    pub fn full(ty: Scalar) -> Self {
        match ty {
            Scalar::Bool => Self { min: 0, max: 1, ones: 1 },
            _ => Self { min: ty.signed(1 << (ty.bits() - 1)), max: (ty.mask() >> 1) as i64, ones: ty.mask() },
        }
    }

    /// The values from `min` to `max` with no bits but `ones`; any range if that one would wrap.
    pub fn new(ty: Scalar, min: i128, max: i128, ones: u64) -> Self {
        let mut bounds = Self::full(ty);
        if min >= bounds.min.into() && max <= bounds.max.into() && min <= max {
            (bounds.min, bounds.max) = (min as i64, max as i64);
        }
        bounds.ones &= ones;
        if bounds.ones >> (ty.bits() - 1) == 0 {
            bounds.min = bounds.min.max(0);
            bounds.max = bounds.max.clamp(bounds.min, (bounds.ones as i64).max(bounds.min));
        }
        if bounds.min >= 0 {
            bounds.ones &= smear(bounds.max as u64);
        }
        bounds
    }

    /// Whether no value is negative.
    pub fn non_negative(self) -> bool {
        self.min >= 0
    }

    /// Whether every value lies in the range.
    pub fn within(self, min: i64, max: i64) -> bool {
        self.min >= min && self.max <= max
    }

    /// Whether this value may come out.
    pub fn contains(self, value: i64) -> bool {
        (self.min..=self.max).contains(&value)
    }

    /// The low bits that are always zero.
    pub fn trailing_zeros(self) -> u32 {
        self.ones.trailing_zeros()
    }

    /// The least and the greatest value, read as unsigned.
    pub fn unsigned(self, ty: Scalar) -> (u64, u64) {
        if self.min >= 0 || self.max < 0 {
            (self.min as u64 & ty.mask(), self.max as u64 & ty.mask())
        } else {
            (0, self.ones)
        }
    }

    fn wide(self) -> (i128, i128) {
        (self.min.into(), self.max.into())
    }

    fn binary(op: BinaryOp, ty: Scalar, a: Self, b: Self) -> Self {
        let ((a_min, a_max), (b_min, b_max)) = (a.wide(), b.wide());
        let ((a_least, a_most), (b_least, b_most)) = (a.unsigned(ty), b.unsigned(ty));
        let any = |ones| Self::new(ty, i128::MIN, i128::MAX, ones);
        let unsigned = |least: u64, most: u64, ones: u64| Self::new(ty, least.into(), most.into(), ones & smear(most));
        let common_zeros = clear_below((a.ones | b.ones).trailing_zeros());
        let shift = (b.min == b.max).then(|| b.min as u32 % ty.bits());
        match (op, shift) {
            (BinaryOp::Add, _) => Self::new(ty, a_min + b_min, a_max + b_max, common_zeros),
            (BinaryOp::Sub, _) => Self::new(ty, a_min - b_max, a_max - b_min, common_zeros),
            (BinaryOp::Mul, _) => {
                let [p, q, r, s] = [a_min * b_min, a_min * b_max, a_max * b_min, a_max * b_max];
                let (least, most) = (p.min(q).min(r).min(s), p.max(q).max(r).max(s));
                Self::new(ty, least, most, clear_below(a.trailing_zeros() + b.trailing_zeros()))
            }
            (BinaryOp::MulHigh, _) => unsigned(0, (a_most * b_most) >> 32, !0),
            (BinaryOp::SDiv, _) if b.min > 0 => Self::new(ty, a_min.min(0) / b_min, a_max.max(0) / b_min, !0),
            (BinaryOp::UDiv, _) => unsigned(0, a_most / b_least.max(1), !0),
            (BinaryOp::SRem, _) if b.min > 0 => Self::new(ty, a_min.clamp(1 - b_max, 0), a_max.clamp(0, b_max - 1), !0),
            (BinaryOp::URem, _) => unsigned(0, if b_least > 0 { a_most.min(b_most - 1) } else { a_most }, !0),
            (BinaryOp::And, _) => unsigned(0, a_most.min(b_most), a.ones & b.ones),
            (BinaryOp::Or | BinaryOp::Xor, _) => any(a.ones | b.ones),
            (BinaryOp::Shl, Some(by)) => Self::new(ty, a_min << by, a_max << by, a.ones << by),
            (BinaryOp::Shl, None) => any(clear_below(a.trailing_zeros())),
            (BinaryOp::LShr, Some(by)) => unsigned(a_least >> by, a_most >> by, a.ones >> by),
            (BinaryOp::LShr, None) => unsigned(0, a_most, !0),
            (BinaryOp::AShr, Some(by)) => Self::new(ty, a_min >> by, a_max >> by, (ty.signed(a.ones) >> by) as u64),
            (BinaryOp::AShr, None) => Self::new(ty, a_min.min(0), a_max.max(0), !0),
            (BinaryOp::SMin, _) => Self::new(ty, a_min.min(b_min), a_max.min(b_max), a.ones | b.ones),
            (BinaryOp::SMax, _) => Self::new(ty, a_min.max(b_min), a_max.max(b_max), a.ones | b.ones),
            (BinaryOp::UMin, _) => unsigned(a_least.min(b_least), a_most.min(b_most), a.ones | b.ones),
            (BinaryOp::UMax, _) => unsigned(a_least.max(b_least), a_most.max(b_most), a.ones | b.ones),
            _ => Self::full(ty),
        }
    }
}

impl FloatBounds {
    /// Any float.
    pub const FULL: Self = Self { min: f64::NEG_INFINITY, max: f64::INFINITY, nan: true };

    /// Whether it is neither NaN nor infinite.
    pub fn finite(self) -> bool {
        !self.nan && self.min.is_finite() && self.max.is_finite()
    }

    /// Whether it is never NaN and always lies in the range.
    pub fn within(self, min: f64, max: f64) -> bool {
        !self.nan && self.min >= min && self.max <= max
    }

    /// The bounds of a result that is one of `candidates` or between them, before it is rounded, fused or flushed.
    fn rounded(ty: Scalar, candidates: &[f64]) -> Self {
        let (error, least, most) = if ty == Scalar::F16 { (2e-3, 1e-4, 6e4) } else { (1e-6, 1e-37, 3e38) };
        let min = candidates.iter().copied().fold(f64::INFINITY, f64::min);
        let max = candidates.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        if min < -most || max > most {
            return Self::FULL;
        }
        // No error carries a result across zero.
        let outward = |edge: f64| if edge > 0.0 { edge * (1.0 + error) + least } else { edge * (1.0 - error) + least };
        let upper = |edge: f64| if edge <= 0.0 { outward(edge).min(0.0) } else { outward(edge) };
        Self { min: -upper(-min), max: upper(max), nan: false }
    }

    fn arithmetic(op: FloatOp, ty: Scalar, args: &[Bounds]) -> Self {
        if !args.iter().all(|arg| arg.float().finite()) {
            return Self::FULL;
        }
        let a = args[0].float();
        let b = args.get(1).map_or(a, |b| b.float());
        let corners = |of: fn(f64, f64) -> f64| {
            Self::rounded(ty, &[of(a.min, b.min), of(a.min, b.max), of(a.max, b.min), of(a.max, b.max)])
        };
        match op {
            FloatOp::Add => corners(|a, b| a + b),
            FloatOp::Sub => corners(|a, b| a - b),
            FloatOp::Mul => corners(|a, b| a * b),
            FloatOp::Div if b.within(1e-30, 1e30) || b.within(-1e30, -1e-30) => corners(|a, b| a / b),
            FloatOp::Sqrt if a.min >= 0.0 => Self::rounded(ty, &[0.0, a.max.sqrt()]),
            FloatOp::MulAdd => Self::arithmetic(FloatOp::Add, ty, &[Bounds::Float(corners(|a, b| a * b)), args[2]]),
            FloatOp::Div | FloatOp::Sqrt => Self::FULL,
        }
    }

    fn negated(self) -> Self {
        Self { min: -self.max, max: -self.min, nan: self.nan }
    }

    fn minimum(self, other: Self) -> Self {
        let alone = |kept: Self, dropped: Self| if dropped.nan { kept.max } else { f64::NEG_INFINITY };
        let max = self.max.min(other.max).max(alone(self, other)).max(alone(other, self));
        Self { min: self.min.min(other.min), max, nan: self.nan && other.nan }
    }
}

impl Bounds {
    /// Any value of the type.
    pub fn full(ty: Scalar) -> Self {
        if ty.is_float() { Self::Float(FloatBounds::FULL) } else { Self::Int(IntBounds::full(ty)) }
    }

    /// An `i32` from `min` to `max` that is a multiple of `1 << zeros`.
    pub fn i32(min: i32, max: i32, zeros: u32) -> Self {
        Self::Int(IntBounds::new(Scalar::I32, min.into(), max.into(), clear_below(zeros)))
    }

    /// The bounds of an integer.
    pub fn int(self) -> IntBounds {
        match self {
            Self::Int(bounds) => bounds,
            Self::Float(_) => IntBounds::full(Scalar::I64),
        }
    }

    /// The bounds of a float.
    pub fn float(self) -> FloatBounds {
        match self {
            Self::Float(bounds) => bounds,
            Self::Int(_) => FloatBounds::FULL,
        }
    }

    /// Bounds that hold for either of two values of a type.
    pub fn union(self, other: Self) -> Self {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => {
                Self::Int(IntBounds { min: a.min.min(b.min), max: a.max.max(b.max), ones: a.ones | b.ones })
            }
            _ => {
                let (a, b) = (self.float(), other.float());
                Self::Float(FloatBounds { min: a.min.min(b.min), max: a.max.max(b.max), nan: a.nan || b.nan })
            }
        }
    }

    pub(crate) fn of_constant(constant: Constant) -> Self {
        let ty = constant.ty.scalar;
        let of_lane = |&bits: &u64| match ty {
            _ if ty.is_float() && ty.float(bits).is_nan() => Self::full(ty),
            _ if ty.is_float() => Self::Float(FloatBounds { min: ty.float(bits), max: ty.float(bits), nan: false }),
            Scalar::Bool => Self::Int(IntBounds { min: bits as i64, max: bits as i64, ones: bits }),
            _ => Self::Int(IntBounds { min: ty.signed(bits), max: ty.signed(bits), ones: bits }),
        };
        constant.lanes().iter().map(of_lane).reduce(Self::union).unwrap_or(Self::full(ty))
    }

    /// The bounds of an operation's result, of type `ty`, when its first operand has type `from`.
    pub(crate) fn of_op(op: Op, ty: Scalar, from: Scalar, args: &[Self]) -> Self {
        let float = |arg: usize| args[arg].float();
        match op {
            _ if ty == Scalar::Bool => Self::full(ty),
            Op::Binary(BinaryOp::FMin) => Self::Float(float(0).minimum(float(1))),
            Op::Binary(BinaryOp::FMax) => Self::Float(float(0).negated().minimum(float(1).negated()).negated()),
            Op::Binary(op) => Self::Int(IntBounds::binary(op, ty, args[0].int(), args[1].int())),
            Op::Unary(op) => Self::of_unary(op, ty, args[0]),
            Op::Float(op, _) => Self::Float(FloatBounds::arithmetic(op, ty, args)),
            Op::Clamp if !float(1).nan && !float(2).nan => {
                Self::Float(FloatBounds { nan: float(0).nan, ..args[1].union(args[2]).float() })
            }
            Op::Select => args[1].union(args[2]),
            Op::Construct | Op::Extract(_) => args.iter().copied().reduce(Self::union).unwrap_or(Self::full(ty)),
            Op::Convert(op) => Self::of_conversion(op, ty, from, args[0]),
            Op::Local(_) => Self::i32(region::FIRST_LOCAL as i32, i32::MAX, 0),
            Op::Global(_) => Self::i32(1, region::FUNCTION as i32 - 1, 0),
            Op::Gpu(GpuOp::Region(_)) => Self::i32(region::FIRST_OBJECT as i32, region::FIRST_LOCAL as i32 - 1, 0),
            Op::Launch(_) | Op::Query(Query::Dimension(_)) => Self::i32(0, MAX_DIMENSION as i32, 0),
            Op::Query(Query::RowPitch | Query::SlicePitch) => Self::i32(i32::MIN, i32::MAX, 4),
            Op::Gpu(GpuOp::Group(_)) => Self::i32(0, 65_534, 0),
            Op::Gpu(GpuOp::LocalIndex | GpuOp::SubgroupLane | GpuOp::Subgroup) => Self::i32(0, 1023, 0),
            _ => Self::full(ty),
        }
    }

    fn of_unary(op: UnaryOp, ty: Scalar, arg: Self) -> Self {
        let (int, float) = (arg.int(), arg.float());
        match op {
            UnaryOp::Not => Self::Int(IntBounds::new(ty, (!int.max).into(), (!int.min).into(), !0)),
            UnaryOp::LeadingZeros => Self::Int(IntBounds::new(ty, 0, ty.bits().into(), !0)),
            UnaryOp::FNeg => Self::Float(float.negated()),
            UnaryOp::FAbs => Self::Float(FloatBounds { min: 0.0, max: float.max.max(-float.min), nan: float.nan }),
            UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::RoundEven => {
                Self::Float(FloatBounds { min: float.min.floor(), max: float.max.ceil(), nan: float.nan })
            }
            _ => Self::full(ty),
        }
    }

    fn of_conversion(op: Conversion, to: Scalar, from: Scalar, arg: Self) -> Self {
        let (int, float) = (arg.int(), arg.float());
        let (min, max) = int.wide();
        let (least, most) = int.unsigned(from);
        let saturated = |low: i128, high: i128| {
            let (min, max) = ((float.min as i128).clamp(low, high), (float.max as i128).clamp(low, high));
            let (min, max) = if float.nan { (min.min(0), max.max(0)) } else { (min, max) };
            Self::Int(IntBounds::new(to, min, max, !0))
        };
        match op {
            Conversion::ZeroExtend => Self::Int(IntBounds::new(to, least.into(), most.into(), int.ones)),
            Conversion::SignExtend => Self::Int(IntBounds::new(to, min, max, from.signed(int.ones) as u64)),
            Conversion::Truncate => Self::Int(IntBounds::new(to, min, max, int.ones)),
            Conversion::FloatResize if float.finite() => Self::Float(FloatBounds::rounded(to, &[float.min, float.max])),
            Conversion::SignedToFloat => Self::Float(FloatBounds::rounded(to, &[min as f64, max as f64])),
            Conversion::UnsignedToFloat => Self::Float(FloatBounds::rounded(to, &[least as f64, most as f64])),
            Conversion::FloatToSigned => saturated(IntBounds::full(to).min.into(), IntBounds::full(to).max.into()),
            Conversion::FloatToUnsigned => saturated(0, to.mask().into()),
            Conversion::FloatResize | Conversion::Bitcast => Self::full(to),
        }
    }
}
