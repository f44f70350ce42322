//! Four `double`s, which lie in two registers, and the division of integers that goes through floats.

use super::Translator;
use super::values::{Parts, is_paired};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I32X4, I64X2};
use cranelift_codegen::ir::{self, InstBuilder};
use rsc_ir::{BinaryOp, Conversion, Inst, Scalar, Type, Value};
use smallvec::smallvec;

/// The quotient of two `f32`s below this is never rounded up to a whole number.
const EXACT_IN_FLOAT: i64 = 1 << 22;

impl Translator<'_> {
    /// Some of the eight words of two registers, as a register of this type.
    fn pick_words(&mut self, ty: ir::Type, registers: [ir::Value; 2], words: [u8; 4]) -> ir::Value {
        let [a, b] = registers.map(|register| self.reinterpret(I8X16, register));
        let order: [u8; 16] = std::array::from_fn(|byte| 4 * words[byte / 4] + byte as u8 % 4);
        let order = self.builder.func.dfg.immediates.push(order.as_slice().into());
        let picked = self.ins().shuffle(a, b, order);
        self.reinterpret(ty, picked)
    }

    pub(super) fn paired_arithmetic(&mut self, inst: &Inst) -> Parts {
        let half = |half: u8| {
            let operand = |&arg: &Value| match (self.function.ty(arg), self.parts(arg)) {
                (ty, parts) if is_paired(ty) => parts[usize::from(half)],
                (Type::BOOL, parts) => parts[0],
                (_, mask) => self.pick_words(I64X2, [mask[0]; 2], [0, 0, 1, 1].map(|lane| lane + 2 * half)),
            };
            let args: Parts = inst.args.iter().map(operand).collect();
            self.operate(inst, Scalar::F64, &args)
        };
        let halves = [0, 1].map(half);
        if is_paired(self.function.ty(inst.results[0])) {
            return halves.into_iter().collect();
        }
        smallvec![self.pick_words(I32X4, halves, [0, 2, 4, 6])]
    }

    /// `None` if it must go lane by lane.
    pub(super) fn convert_paired(&mut self, conversion: Conversion, value: Value, to: Type) -> Option<Parts> {
        use Conversion::*;
        let (from, parts) = (self.function.ty(value), self.parts(value));
        Some(match (conversion, from.scalar, to.scalar) {
            (FloatResize, Scalar::F32, _) => {
                let upper = self.pick_words(F32X4, [parts[0]; 2], [2, 3, 2, 3]);
                [parts[0], upper].into_iter().map(|floats| self.ins().fvpromote_low(floats)).collect()
            }
            (FloatResize, _, Scalar::F32) => {
                let halves = [0, 1].map(|half| self.ins().fvdemote(parts[half]));
                smallvec![self.pick_words(F32X4, halves, [0, 1, 4, 5])]
            }
            (SignedToFloat, Scalar::I8 | Scalar::I16 | Scalar::I32, _) => {
                let words = self.sign_extend_lanes(from.scalar, parts[0]);
                self.words_to_doubles(words, true).into_iter().collect()
            }
            (UnsignedToFloat, Scalar::I8 | Scalar::I16 | Scalar::I32, _) => {
                let is_small = from.scalar != Scalar::I32 || self.function.bounds(value).int().non_negative();
                self.words_to_doubles(parts[0], is_small).into_iter().collect()
            }
            (FloatToSigned | FloatToUnsigned, _, Scalar::I32) => {
                let bounds = self.function.bounds(value).float();
                let is_small = bounds.within(-0.5, i32::MAX.into());
                if is_small && !bounds.nan && self.isa().has_round() {
                    return Some(smallvec![self.small_doubles_to_words([parts[0], parts[1]])]);
                }
                smallvec![self.doubles_to_words([parts[0], parts[1]], conversion == FloatToSigned || is_small)]
            }
            _ => return None,
        })
    }

    /// These two are spelt as Cranelift's rules for x86-64 expect.
    fn words_to_doubles(&mut self, words: ir::Value, signed: bool) -> [ir::Value; 2] {
        let upper = self.pick_words(I32X4, [words; 2], [2, 3, 2, 3]);
        [words, upper].map(|words| {
            let wide = if signed { self.ins().swiden_low(words) } else { self.ins().uwiden_low(words) };
            if signed { self.ins().fcvt_from_sint(F64X2, wide) } else { self.ins().fcvt_from_uint(F64X2, wide) }
        })
    }

    /// With 2^52 added, a whole number is the low word of its `double`, and nothing need be saturated.
    fn small_doubles_to_words(&mut self, doubles: [ir::Value; 2]) -> ir::Value {
        let bias = self.float(F64X2, (1u64 << 52) as f64);
        let halves = doubles.map(|doubles| {
            let whole = self.ins().trunc(doubles);
            self.ins().fadd(whole, bias)
        });
        self.pick_words(I32X4, halves, [0, 2, 4, 6])
    }

    fn doubles_to_words(&mut self, doubles: [ir::Value; 2], signed: bool) -> ir::Value {
        let zero = self.builder.func.dfg.constants.insert([0; 16].as_slice().into());
        let zero = self.ins().vconst(I64X2, zero);
        let halves = doubles.map(|doubles| {
            if signed {
                let wide = self.ins().fcvt_to_sint_sat(I64X2, doubles);
                self.ins().snarrow(wide, zero)
            } else {
                let wide = self.ins().fcvt_to_uint_sat(I64X2, doubles);
                self.ins().uunarrow(wide, zero)
            }
        });
        self.pick_words(I32X4, halves, [0, 1, 4, 5])
    }

    /// No SIMD unit divides integers, but a float with digits enough gives the same quotient.
    pub(super) fn divide_packed(&mut self, op: BinaryOp, operands: &[Value], registers: [ir::Value; 2]) -> ir::Value {
        let (scalar, signed) = (self.function.ty(operands[0]).scalar, matches!(op, BinaryOp::SDiv | BinaryOp::SRem));
        let [a, b] = registers.map(|register| if signed { self.sign_extend_lanes(scalar, register) } else { register });
        let [dividends, divisors] = [0, 1].map(|index| match self.function.bounds(operands[index]).int() {
            bounds if signed => bounds.min..=bounds.max,
            bounds => bounds.unsigned(scalar).0 as i64..=bounds.unsigned(scalar).1 as i64,
        });
        let magnitude = |range: &std::ops::RangeInclusive<i64>| range.start().abs().max(range.end().abs());
        let divisor = Some(*divisors.start()).filter(|divisor| divisor == divisors.end() && *divisor > 0);
        let reciprocal = divisor.filter(|_| *dividends.start() >= 0).and_then(|it| reciprocal(it, *dividends.end()));
        let mut quotient = if let Some((factor, shift)) = reciprocal {
            let factor = self.uniform(I32X4, factor);
            let product = self.ins().imul(a, factor);
            self.ins().ushr_imm_u(product, shift)
        } else if let Some(divisor) = divisor.filter(|divisor| signed && divisor.count_ones() == 1) {
            let (sign, below) = (self.ins().sshr_imm_u(a, 31), self.uniform(I32X4, divisor as u64 - 1));
            let bias = self.ins().band(sign, below);
            let biased = self.ins().iadd(a, bias);
            self.ins().sshr_imm_u(biased, i64::from(divisor.ilog2()))
        } else if magnitude(&dividends) < EXACT_IN_FLOAT && *divisors.end() <= i32::MAX.into() {
            let [a, b] = [a, b].map(|words| self.ins().fcvt_from_sint(F32X4, words));
            let exact = self.ins().fdiv(a, b);
            if self.isa().name() == "x64" {
                self.ins().x86_cvtt2dq(I32X4, exact)
            } else {
                self.ins().fcvt_to_sint_sat(I32X4, exact)
            }
        } else {
            let is_small = [&dividends, &divisors].map(|range| *range.end() <= i32::MAX.into());
            let [above, below] = [self.words_to_doubles(a, is_small[0]), self.words_to_doubles(b, is_small[1])];
            let exact = [0, 1].map(|half| self.ins().fdiv(above[half], below[half]));
            self.doubles_to_words(exact, is_small[0])
        };
        // The product is the quotient for a divisor of 0, and of -1 under the least integer.
        for awkward in [0, -1].into_iter().filter(|awkward| divisors.contains(awkward)) {
            let divisor = self.uniform(I32X4, awkward as u64);
            let is_awkward = self.ins().icmp(IntCC::Equal, b, divisor);
            let zero = self.uniform(I32X4, 0);
            let product = if awkward == 0 { zero } else { self.ins().isub(zero, a) };
            quotient = self.choose(is_awkward, product, quotient);
        }
        if matches!(op, BinaryOp::SRem | BinaryOp::URem) {
            let whole = self.ins().imul(quotient, b);
            quotient = self.ins().isub(a, whole);
        }
        if signed { self.truncate_lanes(scalar, quotient) } else { quotient }
    }
}

/// A factor and a shift that divide every number up to `most` within 32 bits (Granlund and Montgomery, 1994).
fn reciprocal(divisor: i64, most: i64) -> Option<(u64, i64)> {
    let (divisor, most) = (divisor as u64, most as u64);
    (0..32).map(|shift| ((1u64 << shift).div_ceil(divisor), shift)).find(|&(factor, shift)| {
        let excess = factor * divisor - (1 << shift);
        most * factor <= u32::MAX.into() && most * excess < 1 << shift
    })
}
