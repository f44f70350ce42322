//! Rewrites a function in the types that every Vulkan device has, without changing what it computes.
//!
//! Vectors become their lanes, and each lane becomes:
//!
//! | Type | Legal form |
//! | --- | --- |
//! | `i8`, `i16` | The low bits of an `i32`. The rest are arbitrary, and are set only where an operation sees them. |
//! | `i64` | Two `i32`s, low first. GPUs compute so anyway, and a half that is known or unused then costs nothing. |
//! | `f16` | The `f32` of the same value. |
//! | `f64` | Itself, or on a device with no Float64 an `i64` of [its bits](crate::floats). |
//!
//! Int64 is used, where the device has it, only to divide values that may not fit in 32 bits. The only vectors that
//! remain are the two words of a 64-bit value, beside a `Bitcast`.
//!
//! The result means what the IR says; the [emitter](crate::emit) guards what SPIR-V leaves undefined.

mod bits;
mod convert;
mod division;
mod float_bits;
mod narrow;
mod portable;
mod wide;
mod words;

pub(crate) use portable::for_translators;

use crate::abi::{Device, Features};
use crate::floats::emulate_doubles;
use rsc_ir::rewrite::{Parts, Rewrite, Rewriter};
use rsc_ir::{BinaryOp, Builder, Comparison, Constant, FloatOp, Function, Inst, IntBounds, Op, Scalar, Type};
use rsc_ir::{UnaryOp, Value, Values};
use smallvec::SmallVec;
use wide::Wide;

/// The legal form of a function that holds only arithmetic, constructs and [`rsc_ir::GpuOp`]s.
pub(crate) fn legalize(function: &Function, device: &Device) -> Function {
    let emulated = if device.features.float64 { None } else { emulate_doubles(function) };
    let function = emulated.as_ref().unwrap_or(function);
    rsc_ir::passes::apply(&mut Legalizer { features: device.features }, function, None)
}

struct Legalizer {
    features: Features,
}

/// One lane of a value of the source, in legal form.
#[derive(Clone, Copy)]
struct Lane {
    /// Its type in the source.
    scalar: Scalar,
    /// The value; of an `i64`, the low word.
    value: Value,
    /// The high word of an `i64`.
    high: Option<Value>,
    /// What the source knows of it, if it is an integer.
    bounds: IntBounds,
}

impl Lane {
    fn of(to: &mut Rewriter<'_>, source: Value, lane: u8) -> Self {
        let (ty, bounds) = (to.source.ty(source), to.source.bounds(source).int());
        // A scalar condition stands for every lane.
        let lane = usize::from(lane.min(ty.lanes - 1));
        if ty.scalar != Scalar::I64 {
            return Self { scalar: ty.scalar, value: to.parts(source)[lane], high: None, bounds };
        }
        let (low, high) = (to.parts(source)[2 * lane], to.parts(source)[2 * lane + 1]);
        let mut lane = Self { scalar: ty.scalar, value: low, high: Some(high), bounds };
        if lane.fits_word(false) || lane.fits_word(true) {
            lane.high = Some(Wide::extend(&mut to.b, low, !bounds.non_negative()).high);
        }
        lane
    }

    /// Whether an `i64` is the extension of its low word.
    fn fits_word(self, signed: bool) -> bool {
        match signed {
            true => self.bounds.within(i32::MIN.into(), i32::MAX.into()),
            false => self.bounds.within(0, u32::MAX.into()),
        }
    }

    fn wide(self) -> Wide {
        Wide { low: self.value, high: self.high.expect("the lane is an i64") }
    }

    fn parts(self) -> impl Iterator<Item = Value> {
        [self.value].into_iter().chain(self.high)
    }
}

impl Rewrite for Legalizer {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        if matches!(inst.op, Op::Gpu(_)) {
            return to.copy(inst);
        }
        let ty = to.source.ty(inst.results[0]);
        let parts: Values = match inst.op {
            Op::Construct => to.values(&inst.args),
            Op::Extract(lane) => Lane::of(to, inst.args[0], lane).parts().collect(),
            Op::Convert(rsc_ir::Conversion::Bitcast) => {
                let lanes = 0..to.source.ty(inst.args[0]).lanes;
                let lanes: SmallVec<[Lane; 4]> = lanes.map(|lane| Lane::of(to, inst.args[0], lane)).collect();
                self.bitcast(&mut to.b, &lanes, ty)
            }
            op => (0..ty.lanes)
                .flat_map(|lane| {
                    let args: SmallVec<[Lane; 3]> = inst.args.iter().map(|&arg| Lane::of(to, arg, lane)).collect();
                    self.lane(&mut to.b, op, &args, ty.scalar)
                })
                .collect(),
        };
        to.define(inst.results[0], &parts);
    }

    fn parts(&self, ty: Type) -> Parts {
        let per_lane = if ty.scalar == Scalar::I64 { 2 } else { 1 };
        Parts::from_elem(self.legal(ty.scalar), per_lane * usize::from(ty.lanes))
    }

    fn constant(&mut self, b: &mut Builder<'_>, constant: Constant) -> Values {
        let (scalar, legal) = (constant.ty.scalar, self.legal(constant.ty.scalar));
        let mut parts = Values::new();
        for &bits in constant.lanes() {
            match scalar {
                Scalar::I64 => parts.extend(Wide::constant(b, bits).parts()),
                _ if scalar.is_float() && scalar != legal.scalar => parts.push(b.float(legal, scalar.float(bits))),
                _ => parts.push(b.bits(legal, bits)),
            }
        }
        parts
    }
}

impl Legalizer {
    /// The type of each part of a lane.
    fn legal(&self, scalar: Scalar) -> Type {
        match scalar {
            Scalar::Bool => Type::BOOL,
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => Type::I32,
            Scalar::F16 | Scalar::F32 => Type::F32,
            Scalar::F64 => Type::F64,
        }
    }

    /// The parts of one lane of an operation's result, whose type in the source is `result`.
    fn lane(&self, b: &mut Builder<'_>, op: Op, args: &[Lane], result: Scalar) -> Values {
        let value = match (op, args[0].scalar) {
            (Op::Select, _) => {
                return args[1].parts().zip(args[2].parts()).map(|(x, y)| b.select(args[0].value, x, y)).collect();
            }
            (Op::Convert(conversion), _) => return self.convert(b, conversion, args[0], result),
            (Op::Unary(op), Scalar::I64) => return wide_unary(b, op, args[0].wide()).parts(),
            (Op::Binary(op), Scalar::I64) => return self.wide_binary(b, op, args[0], args[1]).parts(),
            (Op::Compare(op), Scalar::I64) => wide_comparison(b, op, args[0], args[1]),
            (_, Scalar::I8 | Scalar::I16) => narrow::operation(b, op, args),
            (Op::Float(FloatOp::MulAdd, precision), Scalar::F16) => {
                let product = b.float_op(FloatOp::Mul, precision, &[args[0].value, args[1].value]);
                let product = float_bits::round_to_half(b, product);
                let sum = b.float_op(FloatOp::Add, precision, &[product, args[2].value]);
                float_bits::round_to_half(b, sum)
            }
            (_, scalar) => {
                let args: Values = args.iter().map(|arg| arg.value).collect();
                let value = b.emit(op, &args, self.legal(result));
                // An `f32` has more than twice the digits, so rounding twice is as good as once.
                let rounds = scalar == Scalar::F16 && matches!(op, Op::Float(..));
                if rounds { float_bits::round_to_half(b, value) } else { value }
            }
        };
        Values::from_slice(&[value])
    }

    fn wide_binary(&self, b: &mut Builder<'_>, op: BinaryOp, first: Lane, second: Lane) -> Wide {
        use BinaryOp::*;
        let (x, y) = (first.wide(), second.wide());
        match op {
            Add => x.add(b, y),
            Sub => x.sub(b, y),
            Mul => x.mul(b, y),
            And | Or | Xor => Wide { low: b.binary(op, x.low, y.low), high: b.binary(op, x.high, y.high) },
            Shl | LShr | AShr => x.shift(b, op, y.low),
            SDiv | UDiv | SRem | URem => division::divide(b, op, first, second, self.features.int64),
            SMin | SMax | UMin | UMax => {
                let less = if matches!(op, SMin | SMax) { Comparison::SLt } else { Comparison::ULt };
                let less = wide_comparison(b, less, first, second);
                if matches!(op, SMin | UMin) { Wide::select(b, less, x, y) } else { Wide::select(b, less, y, x) }
            }
            MulHigh | FMin | FMax => unreachable!("{op:?} takes no i64"),
        }
    }
}

fn wide_unary(b: &mut Builder<'_>, op: UnaryOp, x: Wide) -> Wide {
    match op {
        UnaryOp::Not => Wide { low: b.not(x.low), high: b.not(x.high) },
        UnaryOp::LeadingZeros => Wide { low: x.leading_zeros(b), high: b.i32(0) },
        _ => unreachable!("{op:?} takes no i64"),
    }
}

fn wide_comparison(b: &mut Builder<'_>, op: Comparison, x: Lane, y: Lane) -> Value {
    if x.fits_word(true) && y.fits_word(true) {
        b.compare(op, x.value, y.value)
    } else {
        x.wide().compare(b, op, y.wide())
    }
}
