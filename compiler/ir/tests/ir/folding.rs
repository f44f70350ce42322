//! Whatever the builder folds a random expression to must give what the expression does, within the bounds it claims.

use rsc_ir::{
    BinaryOp, Bounds, Builder, Comparison, Constant, Conversion, FloatOp, Function, Op, Precision, Scalar, Type,
    UnaryOp, Value,
};

const INTS: [Scalar; 4] = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64];
const FLOATS: [Scalar; 2] = [Scalar::F32, Scalar::F64];

struct Random(fastrand::Rng);

impl Random {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    /// Mostly the numbers at which rules change.
    fn constant(&mut self, ty: Scalar) -> Constant {
        let (any, power) = (self.0.u64(..), 1_u64 << self.0.u32(..64));
        let bits = if ty.is_float() {
            ty.float_bits(self.pick(&[
                0.0,
                1.0,
                -1.0,
                0.25,
                255.0,
                0.1,
                -3e9,
                1e30,
                f64::INFINITY,
                f64::NAN,
                any as i16 as f64,
            ]))
        } else {
            self.pick(&[0, 1, 3, 4, 8, 16, 255, !0, !3, !15, power, power - 1, power.wrapping_neg(), any, any % 40])
        };
        Constant::from_fn(ty.into(), |_| bits)
    }
}

/// Values as the builder gave them, each with what the unfolded expression comes to.
struct Expression<'a> {
    b: Builder<'a>,
    values: Vec<(Value, Constant)>,
    random: Random,
}

impl Expression<'_> {
    fn operand(&mut self, ty: Scalar, may_be_constant: bool) -> (Value, Constant) {
        let recent: Vec<_> = self.values.iter().rev().filter(|it| it.1.ty.scalar == ty).take(4).copied().collect();
        if recent.is_empty() || may_be_constant && self.random.pick(&[true, false]) {
            let constant = self.random.constant(ty);
            return (self.b.constant(constant), constant);
        }
        self.random.pick(&recent)
    }

    /// Takes fields out of one word and puts them back, which random operations would seldom do.
    fn move_fields(&mut self) {
        use BinaryOp::*;
        let ty = self.random.pick(&INTS);
        let (word, count) = (self.operand(ty, false), self.random.constant(ty));
        let count = (self.b.constant(count), count);
        let [mask, other] = [(); 2].map(|()| self.operand(ty, true));
        let lowered = self.binary(LShr, word, count);
        let field = if self.random.pick(&[true, false]) { self.binary(And, lowered, mask) } else { lowered };
        let raising = self.random.pick(&[Shl, Mul]);
        let (raised, rest) = (self.binary(raising, field, count), self.binary(And, word, other));
        let joined = self.binary(Or, raised, rest);
        let cancelled = self.binary(LShr, raised, other);
        self.binary(Xor, joined, cancelled);
    }

    fn binary(&mut self, op: BinaryOp, a: (Value, Constant), b: (Value, Constant)) -> (Value, Constant) {
        let expected = Constant::evaluate(Op::Binary(op), &[a.1, b.1], a.1.ty).expect("the operation is arithmetic");
        self.values.push((self.b.binary(op, a.0, b.0), expected));
        self.values[self.values.len() - 1]
    }

    fn grow(&mut self) -> Op {
        if self.random.0.u32(..16) == 0 {
            self.move_fields();
            return Op::Binary(BinaryOp::Xor);
        }
        use {BinaryOp::*, Comparison::*, Conversion::*};
        let random = &mut self.random;
        let (int, other, float) =
            (random.pick(&[INTS, [Scalar::I32; 4]].concat()), random.pick(&INTS), random.pick(&FLOATS));
        let binary = [
            Add, Add, Add, Sub, Mul, SDiv, UDiv, SRem, URem, And, And, Or, Xor, Shl, LShr, AShr, SMin, SMax, UMin, UMax,
        ];
        let (op, operands, result) = match random.0.u32(..16) {
            0 | 1 => (Op::Compare(random.pick(&[Eq, Ne, SLt, SLe, ULt, ULe])), vec![int; 2], Scalar::Bool),
            2 => (Op::Select, vec![Scalar::Bool, int, int], int),
            3 if int.bits() > other.bits() => (Op::Convert(Truncate), vec![int], other),
            3 | 4 if int.bits() < other.bits() => {
                (Op::Convert(random.pick(&[ZeroExtend, SignExtend])), vec![int], other)
            }
            5 => (Op::Unary(UnaryOp::Not), vec![other], other),
            6 => (Op::Convert(random.pick(&[SignedToFloat, UnsignedToFloat])), vec![int], float),
            7 => (Op::Convert(random.pick(&[FloatToSigned, FloatToUnsigned])), vec![float], random.pick(&INTS[2..])),
            8 => {
                let op = random.pick(&[FloatOp::Add, FloatOp::Sub, FloatOp::Mul, FloatOp::Div]);
                (Op::Float(op, Precision::Full), vec![float; 2], float)
            }
            9 => match random.pick(&[0, 1, 2, 3]) {
                0 => (Op::Clamp, vec![float; 3], float),
                1 => (Op::Binary(random.pick(&[FMin, FMax])), vec![float; 2], float),
                2 => (Op::Compare(random.pick(&[FEq, FNe, FLt, FLe])), vec![float; 2], Scalar::Bool),
                _ => (Op::Convert(FloatResize), vec![float], FLOATS[usize::from(float == Scalar::F32)]),
            },
            _ => (Op::Binary(random.pick(&binary)), vec![int; 2], int),
        };
        let (args, known): (Vec<_>, Vec<_>) =
            operands.into_iter().enumerate().map(|(i, ty)| self.operand(ty, i > 0)).unzip();
        let expected = Constant::evaluate(op, &known, result.into()).expect("the operation is arithmetic");
        self.values.push((self.b.emit(op, &args, result.into()), expected));
        op
    }
}

/// Evaluates the values that a function has gained since `known` was last extended.
fn catch_up(function: &Function, known: &mut Vec<Constant>) {
    for value in (known.len()..function.value_count()).map(|index| Value(index as u32)) {
        known.push(function.constant(value).unwrap_or_else(|| {
            let (op, args) = function.op_of(value).expect("parameters are known from the start");
            let args: Vec<_> = args.iter().map(|arg| known[arg.index()]).collect();
            Constant::evaluate(op, &args, function.ty(value)).expect("the operation is arithmetic")
        }));
    }
}

#[test]
fn folding_keeps_values_and_bounds_hold() {
    for seed in 0..1500 {
        let mut random = Random(fastrand::Rng::with_seed(seed));
        let types = [&INTS[..], &FLOATS].concat();
        let mut known: Vec<_> = types.iter().map(|&ty| random.constant(ty)).collect();
        let b = Builder::new("random", &types.into_iter().map(Type::from).collect::<Vec<_>>(), &[]);
        let mut expression = Expression { values: b.params().into_iter().zip(known.clone()).collect(), b, random };
        for _ in 0..60 {
            let op = expression.grow();
            let (function, &(value, expected)) = (expression.b.function(), expression.values.last().unwrap());
            catch_up(function, &mut known);
            let (ty, got, wanted) = (expected.ty.scalar, known[value.index()].lanes()[0], expected.lanes()[0]);
            let holds = match function.bounds(value) {
                Bounds::Float(bounds) if ty.float(wanted).is_nan() => bounds.nan && ty.float(got).is_nan(),
                Bounds::Float(bounds) => {
                    ty.float(got) == ty.float(wanted) && (bounds.min..=bounds.max).contains(&ty.float(got))
                }
                Bounds::Int(_) if ty == Scalar::Bool => got == wanted,
                Bounds::Int(bounds) => got == wanted && bounds.contains(ty.signed(got)) && got & !bounds.ones == 0,
            };
            assert!(
                holds,
                "seed {seed}: {op} gave {got:#x} for {wanted:#x}, in {:?}\n{function}",
                function.bounds(value)
            );
            // Of two zeros, a minimum may be either.
            expression.values.last_mut().unwrap().1 = known[value.index()];
        }
    }
}
