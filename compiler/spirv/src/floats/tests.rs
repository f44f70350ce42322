//! Runs rewritten functions on models of the worst devices that Vulkan allows, which no driver at hand is, and compares
//! their results with the processor's.

use super::format::Format;
use super::{complete_singles, narrow_doubles, suit_subnormal_mode};
use crate::Profile;
use crate::abi::{Arithmetic, Division};
use crate::legalize::legalize;
use rsc_ir::{BinaryOp, BlockId, Builder, Comparison, Constant, Conversion, FloatOp, Function, GpuOp, MemoryId};
use rsc_ir::{Op, Precision, Scalar, Type, UnaryOp, Value};

/// IEEE 754 itself.
const IDEAL: Arithmetic = Arithmetic { flushes_subnormals: false, division: Division::Exact };

/// Words of input, of which a 64-bit value takes two.
type Input = [u32; 6];

struct Machine<'f> {
    function: &'f Function,
    arithmetic: Arithmetic,
    input: Input,
    output: Vec<u32>,
    values: Vec<Option<Constant>>,
}

impl Machine<'_> {
    fn run(function: &Function, arithmetic: Arithmetic, input: Input) -> Vec<u32> {
        let values = vec![None; function.value_count()];
        let mut machine = Machine { function, arithmetic, input, output: Vec::new(), values };
        machine.block(Function::BODY);
        machine.output
    }

    fn all(&self, values: &[Value]) -> Vec<Constant> {
        values.iter().map(|&value| self.function.constant(value).or(self.values[value.index()]).unwrap()).collect()
    }

    fn block(&mut self, block: BlockId) -> Vec<Constant> {
        for inst in self.function.insts(block) {
            let args = self.all(&inst.args);
            let first = args[0].lanes()[0];
            let results = match inst.op {
                Op::If => self.block(self.function.arm_taken(inst, first)),
                Op::Gpu(GpuOp::Fetch(_)) => vec![Constant::from_fn(Type::I32, |_| self.input[first as usize].into())],
                Op::Gpu(_) => {
                    self.output.push(args[1].lanes()[0] as u32);
                    Vec::new()
                }
                op => vec![self.evaluate(op, args, self.function.ty(inst.results[0]))],
            };
            inst.results.iter().zip(results).for_each(|(value, result)| self.values[value.index()] = Some(result));
        }
        self.all(&self.function[block].exit.args)
    }

    fn evaluate(&self, op: Op, args: Vec<Constant>, ty: Type) -> Constant {
        let moves = matches!(op, Op::Select | Op::Convert(Conversion::Bitcast));
        let flush = |constant: Constant| {
            let bits = constant.lanes()[0];
            let flushes = self.arithmetic.flushes_subnormals && !moves && constant.ty == Type::F32;
            if flushes && bits & 0x7f80_0000 == 0 { Constant::from_fn(Type::F32, |_| bits & 1 << 31) } else { constant }
        };
        let args: Vec<_> = args.into_iter().map(flush).collect();
        let single = |position: usize| f32::from_bits(args[position].lanes()[0] as u32);
        let result = match op {
            Op::Float(FloatOp::MulAdd, _) if self.arithmetic.division == Division::Fused => {
                single(0).mul_add(single(1), single(2))
            }
            Op::Float(FloatOp::MulAdd, _) => single(0) * single(1) + single(2),
            Op::Float(FloatOp::Div, _) if ty == Type::F32 => self.roughen(single(0) / single(1), 2),
            Op::Unary(UnaryOp::Rsqrt) => self.roughen(f64::from(single(0)).sqrt().recip() as f32, 1),
            _ => return flush(Constant::evaluate(op, &args, ty).unwrap()),
        };
        flush(Constant::from_fn(ty, |_| result.to_bits().into()))
    }

    /// Moves a result by up to this many ULP beyond its rounding, if the device only estimates.
    fn roughen(&self, exact: f32, most: i32) -> f32 {
        let error = (exact.to_bits().wrapping_mul(0x9e37_79b9) >> 24) as i32 % (2 * most + 1) - most;
        let is_rough = self.arithmetic.division == Division::Estimated && exact.is_normal();
        if is_rough { f32::from_bits(exact.to_bits().wrapping_add_signed(error)) } else { exact }
    }
}

/// A function that fetches operands of some types, and writes the bits of a formula, with one pattern for every NaN.
fn function(types: &[Type], formula: impl FnOnce(&mut Builder<'_>, &[Value]) -> Value) -> Function {
    let mut b = Builder::new("test", &[], &[]);
    let operand = |(position, &ty): (usize, &Type)| {
        let words = [0, 1].map(|word| {
            let index = b.i32(2 * position as i32 + word);
            b.emit(Op::Gpu(GpuOp::Fetch(MemoryId(0))), &[index], Type::I32)
        });
        let bits = b.join_units(&words, Type::I64);
        let bits = b.resize_int(bits, Scalar::int(ty.bytes()), false);
        b.bitcast(bits, ty)
    };
    let operands: Vec<_> = types.iter().enumerate().map(operand).collect();
    let mut result = formula(&mut b, &operands);
    let (ty, zero, one) = (b.ty(result), b.i32(0), b.i32(1));
    result =
        if ty == Type::BOOL { b.select(result, one, zero) } else { b.bitcast(result, Scalar::int(ty.bytes()).into()) };
    if ty.scalar.is_float() {
        let format = Format::of(ty.scalar);
        let (magnitude, nan) = (b.binary_int(BinaryOp::And, result, !format.sign_bit()), b.int(format.int, -1));
        let is_number = b.compare_int(Comparison::ULe, magnitude, format.infinity());
        result = b.select(is_number, result, nan);
    }
    let result = b.resize_int(result, Scalar::I64, false);
    for word in b.split_units(result, Scalar::I32) {
        b.emit_many(Op::Gpu(GpuOp::Write(MemoryId(1))), &[zero, word], &[]);
    }
    b.finish()
}

/// Bits that crowd round the edges: of the exponent's range, of the integers', and of the operand before.
fn awkward(rng: &mut fastrand::Rng, ty: Type, previous: u64) -> u64 {
    let noise = rng.u64(..) >> rng.u32(..64) << rng.u32(..64);
    let noise = [0, !0, noise, !noise, rng.u64(..), rng.u64(..)][rng.usize(..6)];
    if !ty.scalar.is_float() {
        return noise;
    }
    let Format { digits, bias, .. } = Format::of(ty.scalar);
    let neighbour = (previous >> (digits - 1)) as i64 & (2 * bias + 1);
    let centre = [0, 2 * bias + 1, bias, bias + 31, bias + 63, bias - 127, bias + 127, bias / 2, neighbour, neighbour];
    let spread = [0, 2, digits + 2, bias][rng.usize(..4)];
    let exponent = (centre[rng.usize(..centre.len())] + rng.i64(-spread..=spread)).clamp(0, 2 * bias + 1) as u64;
    let fraction = if rng.u8(..5) == 0 { previous ^ rng.u64(..4) } else { noise } & ((1 << (digits - 1)) - 1);
    u64::from(rng.bool()) << (ty.scalar.bits() - 1) | exponent << (digits - 1) | fraction
}

/// Compares a function with its forms for some devices that have no Float64.
fn check(name: &str, types: &[Type], source: &Function, devices: &[Arithmetic], samples: usize) {
    let samples = samples * std::env::var("RSC_SAMPLES").map_or(1, |text| text.parse::<usize>().unwrap().div_ceil(600));
    let mut narrowed = source.clone();
    assert!(!narrow_doubles(&mut narrowed), "{name} was approximated");
    let legal = legalize(&narrowed, &Profile::Android.device());
    for &arithmetic in devices {
        let (mut complete, mut rng, mut previous) = (legal.clone(), fastrand::Rng::with_seed(1), 0);
        complete_singles(&mut complete, arithmetic);
        for _ in 0..samples {
            let mut input = Input::default();
            for (words, &ty) in input.chunks_mut(2).zip(types) {
                previous = awkward(&mut rng, ty, previous);
                words.copy_from_slice(&[previous as u32, (previous >> 32) as u32]);
            }
            let (got, expected) = (Machine::run(&complete, arithmetic, input), Machine::run(source, IDEAL, input));
            assert!(got == expected, "{name} of {input:08x?} is {got:08x?}, not {expected:08x?}, with {arithmetic:?}");
        }
    }
}

const WORST: Arithmetic = Arithmetic { flushes_subnormals: true, division: Division::Estimated };

const DEVICES: [Arithmetic; 4] = [
    WORST,
    Arithmetic { flushes_subnormals: true, division: Division::Fused },
    Arithmetic { flushes_subnormals: false, division: Division::Fused },
    Arithmetic { flushes_subnormals: true, division: Division::Exact },
];

/// Each operation on floats of one type, with its number of operands.
fn operations() -> impl Iterator<Item = (Op, usize)> {
    use {Comparison::*, FloatOp::*, UnaryOp::*};
    let rounding =
        [(Add, 2), (Sub, 2), (Mul, 2), (Div, 2), (Sqrt, 1)].map(|(op, n)| (Op::Float(op, Precision::Full), n));
    let unary = [FNeg, FAbs, Floor, Ceil, Trunc, RoundEven].map(|op| (Op::Unary(op), 1));
    let comparisons = [FEq, FNe, FLt, FLe].map(|op| (Op::Compare(op), 2));
    let choices = [(Op::Binary(BinaryOp::FMin), 2), (Op::Binary(BinaryOp::FMax), 2), (Op::Clamp, 3)];
    rounding.into_iter().chain(unary).chain(comparisons).chain(choices)
}

fn apply(b: &mut Builder<'_>, op: Op, args: &[Value]) -> Value {
    let ty = b.ty(args[0]);
    let result = b.emit(op, args, if matches!(op, Op::Compare(_)) { Type::BOOL } else { ty });
    // Of two zeros, either may be the minimum.
    let zero = b.zero(ty);
    if matches!(op, Op::Binary(_) | Op::Clamp) {
        b.float_op(FloatOp::Add, Precision::Full, &[result, zero])
    } else {
        result
    }
}

#[test]
fn every_operation_is_exact_on_every_device() {
    for (ty, devices) in [(Type::F64, &[WORST][..]), (Type::F32, &DEVICES)] {
        for (op, count) in operations() {
            let source = function(&vec![ty; count], |b, args| apply(b, op, args));
            let samples = if matches!(op, Op::Float(..)) { 600 } else { 150 };
            check(&format!("{op:?} in {ty}"), &vec![ty; count], &source, devices, samples);
        }
    }
}

#[test]
fn conversions_of_doubles_are_exact() {
    use Conversion::*;
    let floats = [Type::F16, Type::F32].map(|ty| (ty, FloatResize, FloatResize));
    let integers =
        [Type::I32, Type::I64].map(|ty| [(ty, SignedToFloat, FloatToSigned), (ty, UnsignedToFloat, FloatToUnsigned)]);
    for (ty, widen, narrow) in floats.into_iter().chain(integers.into_iter().flatten()) {
        for (op, from, to) in [(widen, ty, Type::F64), (narrow, Type::F64, ty)] {
            let source = function(&[from], |b, args| b.convert(op, args[0], to));
            check(&format!("{op:?} from {from} to {to}"), &[from], &source, &[WORST], 400);
        }
    }
}

/// Formulas take the short cuts that single operations on unknown operands cannot.
#[test]
fn what_is_known_of_a_formula_never_changes_its_result() {
    const CONSTANTS: [f64; 12] = [0.5, 0.299, -3.0, 255.0, 1.0, 0.0, 1e-20, 1e-38, 1e-50, 1e30, 1e300, 1e-310];
    let operations: Vec<_> = operations().collect();
    for seed in 0..std::env::var("RSC_SAMPLES").map_or(300, |text| text.parse().unwrap()) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let types = [(); 3].map(|()| [Type::I8, Type::I8, Type::I16, Type::I32, Type::F32][rng.usize(..5)]);
        let ty = if seed % 2 == 0 { Type::F64 } else { Type::F32 };
        let source = function(&types, |b, args| {
            let as_float = |&arg: &Value| match b.ty(arg) {
                Type::F32 => b.convert(Conversion::FloatResize, arg, ty),
                _ => b.convert([Conversion::SignedToFloat, Conversion::UnsignedToFloat][rng.usize(..2)], arg, ty),
            };
            let mut values: Vec<_> = args.iter().map(as_float).collect();
            for _ in 0..rng.usize(1..6) {
                let (op, count) = operations[if rng.bool() { rng.usize(..4) } else { rng.usize(..operations.len()) }];
                let mut args = vec![values[values.len() - 1]];
                for _ in 1..count {
                    let constant = b.float(ty, CONSTANTS[rng.usize(..CONSTANTS.len())]);
                    args.push(if rng.bool() { constant } else { values[rng.usize(..values.len())] });
                }
                rng.shuffle(&mut args);
                let result = apply(b, op, &args);
                values.push(if b.ty(result) == ty { result } else { b.select(result, values[0], values[1]) });
            }
            match (values[values.len() - 1], rng.u8(..3)) {
                (last, 0) => b.convert(Conversion::FloatToSigned, last, Type::I32),
                (last, 1) => b.convert(Conversion::FloatResize, last, Type::F32),
                (last, _) => last,
            }
        });
        check(&format!("formula {seed}"), &types, &source, &[DEVICES[rng.usize(..DEVICES.len())]], 25);
    }
}

#[test]
fn only_a_polynomial_stays_fused_where_fma_flushes() {
    for (addend, stays) in [(Some(1.0), true), (None, false)] {
        let mut step = function(&[Type::F32; 3], |b, args| {
            let addend = addend.map_or(args[2], |constant| b.float(Type::F32, constant));
            b.float_op(FloatOp::MulAdd, Precision::Full, &[args[0], args[1], addend])
        });
        suit_subnormal_mode(&mut step);
        let fused = step.find(Function::BODY, &mut |inst| matches!(inst.op, Op::Float(FloatOp::MulAdd, _)));
        assert_eq!(fused.is_some(), stays);
    }
}

#[test]
fn pixels_weighed_by_unknown_floats_need_no_care_for_subnormals() {
    let weighed = |end: Conversion| {
        function(&[Type::I8, Type::F32, Type::F32], |b, args| {
            let level = b.convert(Conversion::UnsignedToFloat, args[0], Type::F32);
            let product = b.float_op(FloatOp::Mul, Precision::Full, &[level, args[1]]);
            let sum = b.float_op(FloatOp::Add, Precision::Full, &[product, args[2]]);
            b.convert(end, sum, Type::I32)
        })
    };
    let mut device = Profile::Android.device();
    device.arithmetic = WORST;
    assert_eq!(super::software_cost(&weighed(Conversion::FloatToSigned), &device), 0);
    assert_ne!(super::software_cost(&weighed(Conversion::Bitcast), &device), 0);
}
