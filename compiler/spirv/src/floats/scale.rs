//! Between which powers of two a float's bits lie. That shows where arithmetic is exact, and where no subnormal,
//! infinity or NaN can arise.

use super::format::Format;
use rsc_ir::{
    BinaryOp, BlockId, Comparison, Conversion, ExitKind, FloatOp, Function, Inst, Op, Precision, Scalar, Type, UnaryOp,
    Value,
};

/// Past every exponent.
const FAR: i64 = 5000;

/// What holds for every lane of a float. The exponents speak only of values that are finite and not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Scale {
    /// It is a multiple of 2 to this power.
    pub grain: i64,
    /// Its magnitude is at least 2 to this power.
    pub least: i64,
    /// Its magnitude is at most 2 to this power.
    pub most: i64,
    /// The most bits from its first set one to its last.
    pub digits: i64,
    pub may_be_zero: bool,
    /// Infinite or NaN.
    pub may_be_special: bool,
    /// As minus zero is too.
    pub may_be_negative: bool,
}

/// The exponent of a positive, finite number's leading bit.
fn exponent_of(number: f64) -> i64 {
    match (number.to_bits() >> 52) as i64 {
        0 => i64::from(number.to_bits().ilog2()) - 1074,
        field => field - 1023,
    }
}

impl Scale {
    const UNKNOWN: Self = Self {
        grain: -FAR,
        least: -FAR,
        most: FAR,
        digits: FAR,
        may_be_zero: true,
        may_be_special: true,
        may_be_negative: true,
    };

    pub fn any(format: Format) -> Self {
        Self::UNKNOWN.rounded(format)
    }

    pub fn of_number(number: f64) -> Self {
        let (may_be_zero, may_be_special) = (number == 0.0, !number.is_finite());
        let (grain, least, most, digits) = if may_be_zero || may_be_special {
            (FAR, FAR, -FAR, 0)
        } else {
            let least = exponent_of(number.abs());
            let grain = least.max(-1022) - 52 + i64::from((number.to_bits() | 1 << 52).trailing_zeros());
            (grain, least, least + i64::from(grain < least), least - grain + 1)
        };
        Self { grain, least, most, digits, may_be_zero, may_be_special, may_be_negative: number.is_sign_negative() }
    }

    pub fn may_be_subnormal(self, format: Format) -> bool {
        self.least < format.least_normal()
    }

    /// Whether it is positive, and far from both ends of a float's range.
    pub fn is_moderate(self) -> bool {
        !(self.may_be_zero || self.may_be_negative || self.may_be_special) && self.least >= -60 && self.most <= 60
    }

    /// The exponent of a power of two that the magnitude always reaches.
    pub fn floor(self) -> Option<i64> {
        (!self.may_be_zero).then_some(self.least)
    }

    /// Whether every value is one of the format's, and none a subnormal.
    pub fn fits(self, format: Format) -> bool {
        self.digits <= format.digits && !self.may_be_subnormal(format) && self.most <= format.bias
    }

    /// The scale once the value is rounded to a format, and perhaps flushed.
    pub fn rounded(self, format: Format) -> Self {
        let last_place = self.least.max(format.least_normal()) - format.digits + 1;
        let (grain, most) = (self.grain.max(last_place).min(FAR), self.most.clamp(-FAR, format.bias + 1));
        Self {
            grain,
            least: self.least.max(grain).min(FAR),
            most,
            digits: self.digits.min(format.digits).min((most - grain).max(1)),
            may_be_zero: self.may_be_zero || self.least.max(self.grain) < format.least_normal(),
            may_be_special: self.may_be_special || most > format.bias,
            ..self
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            grain: self.grain.min(other.grain),
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            digits: self.digits.max(other.digits),
            may_be_zero: self.may_be_zero || other.may_be_zero,
            may_be_special: self.may_be_special || other.may_be_special,
            may_be_negative: self.may_be_negative || other.may_be_negative,
        }
    }

    /// This and the following give the scale of the exact result.
    pub fn product(self, other: Self) -> Self {
        Self {
            grain: self.grain + other.grain,
            least: self.least + other.least,
            most: self.most + other.most,
            digits: self.digits + other.digits - i64::from(self.digits == 1 || other.digits == 1),
            ..self.union(other)
        }
    }

    pub fn sum(self, other: Self) -> Self {
        let either = self.union(other);
        let sum = Self { most: either.most + 1, digits: FAR, ..either };
        if !either.may_be_negative {
            let least = self.floor().max(other.floor()).unwrap_or(sum.least);
            return Self { least, may_be_zero: self.may_be_zero && other.may_be_zero, ..sum };
        }
        // Only a term that is about as large can cancel one that is never small.
        let floor = self.floor().max(other.floor()).map_or(-FAR, |floor| floor - either.digits - 1);
        Self { least: either.grain.max(floor), may_be_zero: true, ..sum }
    }

    fn quotient(self, divisor: Self) -> Self {
        Self {
            least: self.least - divisor.most,
            most: self.most - divisor.least,
            may_be_zero: self.may_be_zero || divisor.may_be_special,
            may_be_special: self.may_be_special || divisor.may_be_special || divisor.may_be_zero,
            may_be_negative: self.may_be_negative || divisor.may_be_negative,
            ..Self::UNKNOWN
        }
    }

    fn root(self) -> Self {
        let may_be_special = self.may_be_special || self.may_be_negative;
        Self { grain: -FAR, least: self.least >> 1, most: (self.most + 1) >> 1, digits: FAR, may_be_special, ..self }
    }

    /// The scale of an operation's rounded result.
    pub fn of_arithmetic(op: FloatOp, format: Format, args: &[Self]) -> Self {
        match op {
            FloatOp::Add => args[0].sum(args[1]),
            FloatOp::Sub => args[0].sum(Self { may_be_negative: true, ..args[1] }),
            FloatOp::Mul => args[0].product(args[1]),
            FloatOp::Div => args[0].quotient(args[1]),
            FloatOp::Sqrt => args[0].root(),
            FloatOp::MulAdd => {
                let product = args[0].product(args[1]);
                product.union(product.rounded(format)).sum(args[2])
            }
        }
        .rounded(format)
    }
}

/// The scale of each float of a function.
pub(super) struct Scales<'f> {
    function: &'f Function,
    /// By value; none for a constant or a value of unknown origin.
    derived: Vec<Option<Scale>>,
}

impl<'f> Scales<'f> {
    pub fn of(function: &'f Function) -> Self {
        let mut scales = Self { function, derived: vec![None; function.value_count()] };
        scales.block(Function::BODY);
        scales
    }

    pub fn get(&self, value: Value) -> Scale {
        let scalar = self.function.ty(value).scalar;
        let constant = self.function.constant(value).filter(|_| scalar.is_float()).and_then(|constant| {
            constant.lanes().iter().map(|&bits| Scale::of_number(scalar.float(bits))).reduce(Scale::union)
        });
        constant.or(self.derived[value.index()]).unwrap_or_else(|| Scale::any(Format::of(scalar)))
    }

    /// Whether an instruction asks if a float is less than another, which it never is.
    pub fn is_vain_test(&self, inst: &Inst) -> bool {
        let (Op::Compare(Comparison::FLt), &[value, limit]) = (inst.op, &inst.args[..]) else { return false };
        let (value, limit) = (self.get(value), self.get(limit));
        !value.may_be_negative && !limit.may_be_special && value.floor().is_some_and(|floor| floor >= limit.most)
    }

    fn block(&mut self, block: BlockId) {
        let function = self.function;
        for inst in function.insts(block) {
            inst.blocks.iter().for_each(|&nested| self.block(nested));
            for (position, &result) in inst.results.iter().enumerate() {
                let scalar = function.ty(result).scalar;
                if scalar.is_float() {
                    let scale = self.derive(inst, position).unwrap_or(Scale::UNKNOWN);
                    self.derived[result.index()] = Some(self.bounded(result, scale).rounded(Format::of(scalar)));
                }
            }
        }
    }

    /// Adds what the value's range shows.
    fn bounded(&self, value: Value, mut scale: Scale) -> Scale {
        let range = self.function.bounds(value).float();
        if range.finite() {
            scale.may_be_special = false;
            scale.most = scale.most.min(Scale::of_number(range.max.max(-range.min)).most);
            if range.min > 0.0 || range.max < 0.0 {
                scale.least = scale.least.max(exponent_of(range.min.abs().min(range.max.abs())));
                (scale.may_be_zero, scale.may_be_negative) = (false, range.max < 0.0);
            }
        }
        scale
    }

    /// The scale of the float that a word is, if the word is always a normal one, or another float's first digits.
    fn of_bits(&self, word: Value) -> Option<Scale> {
        let function = self.function;
        let range = (function.ty(word) == Type::I32).then(|| function.bounds(word).int())?;
        if range.within(f32::MIN_POSITIVE.to_bits().into(), f32::MAX.to_bits().into()) {
            let [least, most] = [range.min, range.max].map(|bits| Scale::of_number(f32::from_bits(bits as u32).into()));
            return Some(Scale { grain: -FAR, digits: FAR, ..least.union(most) });
        }
        let (masked, mask) = function.with_constant(word, BinaryOp::And)?;
        let (Op::Convert(Conversion::Bitcast), &[float]) = function.op_of(masked)? else { return None };
        let is_cut = function.ty(float) == Type::F32 && mask as u32 >> 23 == 0x1ff;
        let whole = is_cut.then(|| self.get(float))?;
        Some(Scale { may_be_zero: whole.may_be_zero || whole.may_be_subnormal(Format::SINGLE), ..whole })
    }

    fn derive(&self, inst: &Inst, position: usize) -> Option<Scale> {
        let function = self.function;
        let (scalar, first) = (function.ty(inst.results[position]).scalar, inst.args.first().map(|&it| self.get(it)));
        let union = |values: &[Value]| values.iter().map(|&value| self.get(value)).reduce(Scale::union);
        match inst.op {
            Op::Float(FloatOp::Div, Precision::Relaxed) if self.get(inst.args[1]).is_moderate() => {
                let exact = first?.quotient(self.get(inst.args[1]));
                Some(Scale { least: exact.least - 1, most: exact.most + 1, ..exact })
            }
            Op::Convert(Conversion::Bitcast) if function.ty(inst.results[0]) == Type::F32 => self.of_bits(inst.args[0]),
            Op::Float(_, Precision::Relaxed) if scalar != Scalar::F64 => None,
            Op::Float(op, _) => {
                let args: Vec<_> = inst.args.iter().map(|&arg| self.get(arg)).collect();
                let scale = Scale::of_arithmetic(op, Format::of(scalar), &args);
                let is_square = op == FloatOp::Mul && inst.args[0] == inst.args[1];
                Some(Scale { may_be_negative: scale.may_be_negative && !is_square, ..scale })
            }
            Op::Unary(op @ (UnaryOp::FNeg | UnaryOp::FAbs)) => {
                Some(Scale { may_be_negative: op == UnaryOp::FNeg, ..first? })
            }
            Op::Unary(UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::RoundEven) => {
                let scale = first?;
                Some(Scale { grain: 0, least: 0, most: scale.most.max(0), may_be_zero: true, ..scale })
            }
            Op::Binary(BinaryOp::FMin | BinaryOp::FMax) | Op::Clamp | Op::Construct | Op::Extract(_) => {
                union(&inst.args)
            }
            Op::Select => union(&inst.args[1..]),
            Op::If | Op::Switch => {
                let exits = inst.blocks.iter().map(|&arm| &function[arm].exit);
                let yields = exits.filter(|exit| exit.kind == ExitKind::Yield);
                yields.map(|exit| self.get(exit.args[position])).reduce(Scale::union)
            }
            Op::Convert(Conversion::FloatResize) => first,
            Op::Convert(op @ (Conversion::SignedToFloat | Conversion::UnsignedToFloat)) => {
                let (range, from) = (function.bounds(inst.args[0]).int(), function.ty(inst.args[0]).scalar);
                let may_be_negative = op == Conversion::SignedToFloat && !range.non_negative();
                let signed = range.min.unsigned_abs().max(range.max.unsigned_abs());
                let greatest = if may_be_negative { signed } else { range.unsigned(from).1 };
                let (most, may_be_zero) = (u128::from(greatest).next_power_of_two().ilog2().into(), range.contains(0));
                Some(Scale {
                    grain: 0,
                    least: 0,
                    most,
                    digits: FAR,
                    may_be_zero,
                    may_be_special: false,
                    may_be_negative,
                })
            }
            _ => None,
        }
    }
}
