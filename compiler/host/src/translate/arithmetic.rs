//! Arithmetic, comparisons and selections. Each is written once, for a scalar or a packed vector; what SIMD cannot do
//! runs lane by lane.

use super::Translator;
use super::regions::Key;
use super::values::{Parts, is_packed, is_paired};
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{I32, I32X4, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use rsc_ir::{BinaryOp, Comparison, FloatOp, Inst, Op, Scalar, UnaryOp, Value};
use smallvec::smallvec;

impl Translator<'_> {
    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Parts {
        let function = self.function;
        let ty = function.ty(inst.results[0]);
        let operand = function.ty(inst.args[inst.args.len() - 1]);
        if is_paired(operand) {
            return self.paired_arithmetic(inst);
        }
        if is_packed(ty) && is_packed(operand) && self.has_simd_form(inst) {
            let mut args: Parts = inst.args.iter().map(|&arg| self.scalar(arg)).collect();
            if let Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) = inst.op {
                let (count, most) = (self.lane(inst.args[1], 0), u64::from(ty.scalar.bits() - 1));
                args[1] = match function.constant_bits(inst.args[1]) {
                    Some(count) => self.uniform(I32, count & most),
                    None => self.ins().band_imm_u(count, most as i64),
                };
            }
            return smallvec![self.operate(inst, operand.scalar, &args)];
        }
        self.by_lanes(ty, |t, lane| {
            let args: Parts = inst.args.iter().map(|&arg| t.lane(arg, lane)).collect();
            t.operate(inst, operand.scalar, &args)
        })
    }

    fn has_simd_form(&self, inst: &Inst) -> bool {
        use BinaryOp::*;
        match inst.op {
            Op::Unary(op) => op != UnaryOp::LeadingZeros,
            Op::Binary(MulHigh) => false,
            Op::Binary(Shl | LShr | AShr) => self.function.is_splat(inst.args[1]),
            _ => true,
        }
    }

    pub(super) fn operate(&mut self, inst: &Inst, scalar: Scalar, args: &[ir::Value]) -> ir::Value {
        match inst.op {
            Op::Unary(op) => self.unary(op, scalar, args[0]),
            Op::Binary(op @ (BinaryOp::FMin | BinaryOp::FMax)) => self.extreme(op, &inst.args, args[0], args[1]),
            Op::Binary(op @ (BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem)) => {
                if self.type_of(args[0]).is_vector() {
                    return self.divide_packed(op, &inst.args, [args[0], args[1]]);
                }
                self.divide(op, inst.args[1], args[0], args[1])
            }
            Op::Binary(BinaryOp::Mul) if let Some(bits) = self.power_of_two(inst.args[1]) => {
                let count = self.uniform(I32, bits.into());
                self.binary(BinaryOp::Shl, scalar, args[0], count)
            }
            Op::Binary(op) => self.binary(op, scalar, args[0], args[1]),
            Op::Float(op, _) => self.rounding(op, scalar, args),
            Op::Clamp => self.clamp(&inst.args, args[0], args[1], args[2]),
            Op::Compare(comparison) => self.compare(comparison, false, scalar, [args[0], args[1]]),
            _ if self.is_less(inst.args[0], inst.args[1], inst.args[2]) => self.lesser(args[1], args[2]),
            _ if self.is_less(inst.args[0], inst.args[2], inst.args[1]) => self.greater(args[1], args[2]),
            _ if self.type_of(args[0]).is_vector() && self.function.constant_bits(inst.args[2]) == Some(0) => {
                let mask = self.reinterpret(self.type_of(args[1]), args[0]);
                self.ins().band(args[1], mask)
            }
            _ => self.choose(args[0], args[1], args[2]),
        }
    }

    /// Whether a condition is that one float is less than another, or as good as that for a choice between them.
    fn is_less(&self, condition: Value, a: Value, b: Value) -> bool {
        // Only zeros are equal without being the same.
        let is_never_zero = |value| {
            let bounds = self.function.bounds(value).float();
            bounds.min > 0.0 || bounds.max < 0.0
        };
        match self.function.op_of(condition) {
            Some((Op::Compare(Comparison::FLt), args)) => args == [a, b],
            Some((Op::Compare(Comparison::FLe), args)) => args == [a, b] && (is_never_zero(a) || is_never_zero(b)),
            _ => false,
        }
    }

    /// The exponent of a constant that is a power of two.
    fn power_of_two(&self, value: Value) -> Option<u32> {
        self.function.constant_bits(value).filter(|bits| bits.is_power_of_two()).map(u64::ilog2)
    }

    fn unary(&mut self, op: UnaryOp, scalar: Scalar, a: ir::Value) -> ir::Value {
        match op {
            UnaryOp::Not => {
                let ty = self.type_of(a);
                let ones = self.uniform(ty, if ty.is_vector() && scalar == Scalar::Bool { !0 } else { scalar.mask() });
                self.ins().bxor(a, ones)
            }
            UnaryOp::LeadingZeros => self.ins().clz(a),
            UnaryOp::FNeg => self.ins().fneg(a),
            UnaryOp::FAbs => {
                // Cranelift would make the mask afresh each time.
                let ty = self.type_of(a);
                let mask = self.uniform(ty, u64::MAX >> (65 - ty.lane_bits()));
                self.ins().band(a, mask)
            }
            UnaryOp::Floor => self.ins().floor(a),
            UnaryOp::Ceil => self.ins().ceil(a),
            UnaryOp::Trunc => self.ins().trunc(a),
            UnaryOp::RoundEven => self.ins().nearest(a),
            UnaryOp::Rsqrt => {
                let (one, root) = (self.float(self.type_of(a), 1.0), self.ins().sqrt(a));
                self.ins().fdiv(one, root)
            }
            UnaryOp::Exp2 | UnaryOp::Log2 | UnaryOp::Sin | UnaryOp::Cos => self.transcendental(op, a),
        }
    }

    fn binary(&mut self, op: BinaryOp, scalar: Scalar, mut a: ir::Value, mut b: ir::Value) -> ir::Value {
        use BinaryOp::*;
        if matches!(op, AShr | SMin | SMax) {
            a = self.sign_extend_lanes(scalar, a);
            b = self.sign_extend_lanes(scalar, b);
        }
        let result = match op {
            Add => self.ins().iadd(a, b),
            Sub => self.ins().isub(a, b),
            Mul => self.ins().imul(a, b),
            MulHigh => self.ins().umulhi(a, b),
            And => self.ins().band(a, b),
            Or => self.ins().bor(a, b),
            Xor => self.ins().bxor(a, b),
            Shl => self.ins().ishl(a, b),
            LShr => self.ins().ushr(a, b),
            AShr => self.ins().sshr(a, b),
            SMin => self.ins().smin(a, b),
            SMax => self.ins().smax(a, b),
            UMin => self.ins().umin(a, b),
            UMax => self.ins().umax(a, b),
            SDiv | UDiv | SRem | URem | FMin | FMax => unreachable!("these have functions of their own"),
        };
        if matches!(op, And | Or | Xor | LShr | UMin | UMax) { result } else { self.truncate_lanes(scalar, result) }
    }

    /// Copies the sign of each narrow lane of a packed vector through its 32 bits. Other values need nothing.
    pub(super) fn sign_extend_lanes(&mut self, scalar: Scalar, value: ir::Value) -> ir::Value {
        if self.type_of(value) != I32X4 || scalar == Scalar::I32 {
            return value;
        }
        let spare = self.uniform(I32, (32 - scalar.bits()).into());
        let raised = self.ins().ishl(value, spare);
        self.ins().sshr(raised, spare)
    }

    /// Clears what lies above each narrow lane of a packed vector. Other values need nothing.
    pub(super) fn truncate_lanes(&mut self, scalar: Scalar, value: ir::Value) -> ir::Value {
        if self.type_of(value) != I32X4 || scalar == Scalar::I32 {
            return value;
        }
        let mask = self.uniform(I32X4, scalar.mask());
        self.ins().band(value, mask)
    }

    /// Processors trap on a divisor of 0, and of -1 under the least integer; those divide by 1 and are put right.
    fn divide(&mut self, op: BinaryOp, divisor: Value, a: ir::Value, b: ir::Value) -> ir::Value {
        let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        let bounds = self.function.bounds(divisor).int();
        let key = Key::Quotient(signed, [a, b]);
        let quotient = if let Some(known) = self.known.recall(key) {
            known
        } else if bounds.min == bounds.max && bounds.min > 1 && self.type_of(a) != I64 {
            self.divide_by_constant(signed, a, bounds.min as u64)
        } else if bounds.contains(0) || signed && bounds.contains(-1) {
            let ty = self.type_of(b);
            let shifted = self.ins().iadd_imm_u(b, i64::from(signed));
            let awkward = self.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, shifted, i64::from(signed));
            let one = self.uniform(ty, 1);
            let safe = self.ins().select(awkward, one, b);
            let quotient = if signed { self.ins().sdiv(a, safe) } else { self.ins().udiv(a, safe) };
            let product = self.ins().imul(a, b);
            let quotient = self.ins().select(awkward, product, quotient);
            self.known.learn(key, quotient);
            quotient
        } else {
            match op {
                BinaryOp::SDiv => self.ins().sdiv(a, b),
                BinaryOp::UDiv => self.ins().udiv(a, b),
                BinaryOp::SRem => return self.ins().srem(a, b),
                _ => return self.ins().urem(a, b),
            }
        };
        if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) {
            return quotient;
        }
        let whole = self.ins().imul(quotient, b);
        self.ins().isub(a, whole)
    }

    /// Multiplies by a 64-bit reciprocal, which is exact for 32-bit operands (Lemire, Kaser and Kurz, 2019).
    fn divide_by_constant(&mut self, signed: bool, a: ir::Value, divisor: u64) -> ir::Value {
        let ty = self.type_of(a);
        if !signed {
            let (wide, reciprocal) = (self.ins().uextend(I64, a), self.uniform(I64, u64::MAX / divisor + 1));
            let quotient = self.ins().umulhi(wide, reciprocal);
            return self.ins().ireduce(ty, quotient);
        }
        let sign = self.ins().sshr_imm_u(a, i64::from(ty.bits() - 1));
        let negate_if_negative = |t: &mut Self, value| {
            let flipped = t.ins().bxor(value, sign);
            t.ins().isub(flipped, sign)
        };
        let magnitude = negate_if_negative(self, a);
        let quotient = self.divide_by_constant(false, magnitude, divisor);
        negate_if_negative(self, quotient)
    }

    fn rounding(&mut self, op: FloatOp, scalar: Scalar, args: &[ir::Value]) -> ir::Value {
        let exact = match op {
            FloatOp::Add => self.ins().fadd(args[0], args[1]),
            FloatOp::Sub => self.ins().fsub(args[0], args[1]),
            FloatOp::Mul => self.ins().fmul(args[0], args[1]),
            FloatOp::Div => self.ins().fdiv(args[0], args[1]),
            FloatOp::Sqrt => self.ins().sqrt(args[0]),
            FloatOp::MulAdd if scalar != Scalar::F16 && self.isa().has_native_fma() => {
                self.ins().fma(args[0], args[1], args[2])
            }
            FloatOp::MulAdd => {
                let product = self.rounding(FloatOp::Mul, scalar, args);
                self.ins().fadd(product, args[2])
            }
        };
        // An `f32` has more than twice the digits of a `half`, so rounding twice is as good as rounding once.
        if scalar == Scalar::F16 { self.round_to_half(exact) } else { exact }
    }

    /// `a < b ? a : b`, which x86-64 has an instruction for.
    pub(super) fn lesser(&mut self, a: ir::Value, b: ir::Value) -> ir::Value {
        let less = self.ins().fcmp(FloatCC::LessThan, a, b);
        self.choose_bits(less, a, b)
    }

    /// `b < a ? a : b`, likewise.
    pub(super) fn greater(&mut self, a: ir::Value, b: ir::Value) -> ir::Value {
        let more = self.ins().fcmp(FloatCC::LessThan, b, a);
        self.choose_bits(more, a, b)
    }

    fn extreme(&mut self, op: BinaryOp, operands: &[Value], a: ir::Value, b: ir::Value) -> ir::Value {
        let [a_may_be_nan, b_may_be_nan] = [0, 1].map(|index| self.function.bounds(operands[index]).float().nan);
        let (a, b) = if b_may_be_nan { (b, a) } else { (a, b) };
        let unless_b_is_nan = if op == BinaryOp::FMin { self.lesser(a, b) } else { self.greater(a, b) };
        if !(a_may_be_nan && b_may_be_nan) {
            return unless_b_is_nan;
        }
        let b_is_nan = self.ins().fcmp(FloatCC::Unordered, b, b);
        self.choose(b_is_nan, a, unless_b_is_nan)
    }

    fn clamp(&mut self, operands: &[Value], value: ir::Value, low: ir::Value, high: ir::Value) -> ir::Value {
        let capped = self.lesser(high, value);
        let [low_bounds, high_bounds] = [1, 2].map(|index| self.function.bounds(operands[index]).float());
        if low_bounds.max <= high_bounds.min {
            return self.greater(low, capped);
        }
        let below = self.ins().fcmp(FloatCC::LessThan, value, low);
        self.choose(below, low, capped)
    }

    /// With `negated`, whether the comparison fails.
    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        negated: bool,
        scalar: Scalar,
        mut operands: [ir::Value; 2],
    ) -> ir::Value {
        fn turned<C: CondCode>(code: C, negated: bool) -> C {
            if negated { code.complement() } else { code }
        }
        if comparison.is_signed() {
            operands = operands.map(|operand| self.sign_extend_lanes(scalar, operand));
        }
        let [a, b] = operands;
        let int = |t: &mut Self, code: IntCC| t.ins().icmp(turned(code, negated), a, b);
        let float = |t: &mut Self, code: FloatCC| t.ins().fcmp(turned(code, negated), a, b);
        match comparison {
            Comparison::Eq => int(self, IntCC::Equal),
            Comparison::Ne => int(self, IntCC::NotEqual),
            Comparison::SLt => int(self, IntCC::SignedLessThan),
            Comparison::SLe => int(self, IntCC::SignedLessThanOrEqual),
            Comparison::ULt => int(self, IntCC::UnsignedLessThan),
            Comparison::ULe => int(self, IntCC::UnsignedLessThanOrEqual),
            Comparison::FEq => float(self, FloatCC::Equal),
            Comparison::FNe => float(self, FloatCC::NotEqual),
            Comparison::FLt => float(self, FloatCC::LessThan),
            Comparison::FLe => float(self, FloatCC::LessThanOrEqual),
        }
    }
}
