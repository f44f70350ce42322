//! Runs every operation on every type, against the IR's own evaluator. Scripts test the rest, in `lit-tests/host`.

use super::{Access, Cause, Engine, Environment, Export, ScriptMemory};
use rsc_ir::interface::{DataType, Number};
use rsc_ir::{
    BinaryOp, Builder, Comparison, Constant, Conversion, FloatOp, Function, FunctionId, Global, GlobalId, Module, Op,
    Precision, Query, Scalar, Service, Type, UnaryOp,
};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

const INTS: [Scalar; 4] = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64];
const FLOATS: [Scalar; 3] = [Scalar::F16, Scalar::F32, Scalar::F64];
/// The room of one operand or result.
const SLOT: u32 = 32;
const ROUNDS: usize = 100;

/// Globals, and nothing else. Any service panics.
struct Bare(Vec<AtomicU64>);

impl Bare {
    fn new(module: &Module) -> Self {
        Self((0..module.global_layout().bytes / 8).map(|_| AtomicU64::new(0)).collect())
    }

    fn byte(&self, offset: u32) -> u8 {
        self.0[offset as usize / 8].load(Ordering::Relaxed).to_le_bytes()[offset as usize % 8]
    }
}

// SAFETY: The globals are atomics, which live as long as the environment.
unsafe impl Environment for Bare {
    fn globals(&self) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(NonNull::from(&self.0[..]).cast(), 8 * self.0.len())
    }

    fn acquire_global(&self, _: GlobalId, _: Access) -> Result<(), Cause> {
        Ok(())
    }

    fn region(&self, _: u32, _: Access) -> Result<Option<NonNull<[u8]>>, Cause> {
        Ok(None)
    }

    fn query(&self, _: u32, _: Query) -> u32 {
        0
    }

    fn service(&self, _: Service, _: &[u32], _: &mut ScriptMemory<'_>) -> Result<u64, Cause> {
        panic!("no services here")
    }
}

fn module_of(function: Function, global_bytes: u32) -> Arc<Module> {
    let ty = DataType::Array(Arc::new(DataType::Number(Number::U8, 1)), global_bytes);
    Arc::new(Module {
        functions: vec![function],
        globals: vec![Global { ty, ..Global::default() }],
        ..Module::default()
    })
}

/// An operation, its operands' types and its result's.
type Case = (Op, Vec<Type>, Type);

/// What the translator can see of the second operand.
#[derive(Clone, Copy)]
enum Second {
    Any,
    /// Every lane is the same.
    Splat,
    Constant(u64),
}

fn cases(ty: Type) -> Vec<Case> {
    use {BinaryOp::*, Comparison::*, Conversion::*, UnaryOp::*};
    let (scalar, truth) = (ty.scalar, ty.with_scalar(Scalar::Bool));
    let mut cases = vec![(Op::Select, vec![truth, ty, ty], ty), (Op::Select, vec![Type::BOOL, ty, ty], ty)];
    let mut add = |ops: &[Op], arity, result| cases.extend(ops.iter().map(|&op| (op, vec![ty; arity], result)));
    if scalar.is_int() {
        add(&[Not, LeadingZeros].map(Op::Unary), 1, ty);
        add(&[Add, Sub, Mul, SDiv, UDiv, SRem, URem, And, Or, Xor].map(Op::Binary), 2, ty);
        add(&[Shl, LShr, AShr, SMin, SMax, UMin, UMax].map(Op::Binary), 2, ty);
        add(Some(Op::Binary(MulHigh)).filter(|_| scalar == Scalar::I32).as_slice(), 2, ty);
        add(&[Eq, Ne, SLt, SLe, ULt, ULe].map(Op::Compare), 2, truth);
        for to in INTS.into_iter().filter(|&to| to != scalar) {
            let ops =
                if to < scalar { &[Op::Convert(Truncate)][..] } else { &[ZeroExtend, SignExtend].map(Op::Convert) };
            add(ops, 1, ty.with_scalar(to));
        }
        FLOATS.iter().for_each(|&to| add(&[SignedToFloat, UnsignedToFloat].map(Op::Convert), 1, ty.with_scalar(to)));
    } else {
        add(&[FNeg, FAbs, Floor, Ceil, Trunc, RoundEven].map(Op::Unary), 1, ty);
        add(&[FMin, FMax].map(Op::Binary), 2, ty);
        let rounding = [FloatOp::Add, FloatOp::Sub, FloatOp::Mul, FloatOp::Div];
        add(&rounding.map(|op| Op::Float(op, Precision::Full)), 2, ty);
        add(&[Op::Float(FloatOp::Sqrt, Precision::Full)], 1, ty);
        add(&[Op::Clamp], 3, ty);
        add(&[FEq, FNe, FLt, FLe].map(Op::Compare), 2, truth);
        FLOATS
            .iter()
            .filter(|&&to| to != scalar)
            .for_each(|&to| add(&[Op::Convert(FloatResize)], 1, ty.with_scalar(to)));
        INTS[2..].iter().for_each(|&to| add(&[FloatToSigned, FloatToUnsigned].map(Op::Convert), 1, ty.with_scalar(to)));
    }
    all_types().filter(|&to| to != ty && to.bytes() == ty.bytes()).for_each(|to| add(&[Op::Convert(Bitcast)], 1, to));
    cases
}

fn all_types() -> impl Iterator<Item = Type> {
    INTS.into_iter().chain(FLOATS).flat_map(|scalar| (1..=4).map(move |lanes| Type::new(scalar, lanes)))
}

/// The bits of a lane: half the time an edge, otherwise anything.
fn draw(scalar: Scalar, random: &mut fastrand::Rng) -> u64 {
    let (choice, bits) = (random.usize(..), random.u64(..));
    let sign = 1 << (scalar.bits() - 1);
    let floats = [0.0, 0.5, 1.0, 2.5, 255.0, 65_519.9, 65_520.0, 3e-8, 6e-5, 2_147_483_648.0, 5e9, 1e19, f64::INFINITY];
    match choice % 4 {
        0 | 1 if !scalar.is_float() => [0, 1, 2, !0, sign, sign - 1, scalar.bits().into()][choice / 4 % 7],
        0 => scalar.float_bits(floats.get(choice / 4 % 14).copied().unwrap_or(f64::NAN)) ^ (bits & sign),
        1 => scalar.float_bits(f64::from(bits as i32) / 65_536.0),
        _ => bits,
    }
}

/// Loads each case's operands from the arguments, and stores its result in the global. A `Bool` lies in a byte.
fn function_of(cases: &[Case], second: Second) -> Function {
    let mut b = Builder::new("cases", &[Type::POINTER], &[]);
    let (arguments, results) = (b.params()[0], b.global_pointer(GlobalId(0)));
    for (index, (op, operands, result)) in (0..).zip(cases) {
        let mut args = Vec::new();
        for (position, &ty) in (0..).zip(operands) {
            let offset = b.u32((3 * index + position) * SLOT);
            let pointer = b.offset_pointer(arguments, offset);
            args.push(if ty.scalar == Scalar::Bool {
                let bytes = b.load(pointer, ty.with_scalar(Scalar::I8));
                b.compare_int(Comparison::Ne, bytes, 0)
            } else if let (Second::Constant(bits), 1) = (second, position) {
                b.bits(ty, bits)
            } else if matches!(second, Second::Splat) && position == 1 {
                let lane = b.load(pointer, ty.lane());
                b.splat(lane, ty.lanes)
            } else {
                b.load(pointer, ty)
            });
        }
        let mut value = b.emit(*op, &args, *result);
        if result.scalar == Scalar::Bool {
            let [yes, no] = [1, 0].map(|bits| b.bits(result.with_scalar(Scalar::I8), bits));
            value = b.select(value, yes, no);
        }
        let offset = b.u32(index * SLOT);
        let pointer = b.offset_pointer(results, offset);
        b.store(pointer, value);
    }
    b.finish()
}

fn in_memory(ty: Type) -> Type {
    if ty.scalar == Scalar::Bool { ty.with_scalar(Scalar::I8) } else { ty }
}

fn check(cases: &[Case], second: Second) {
    let module = module_of(function_of(cases, second), cases.len() as u32 * SLOT);
    let (environment, engine) = (Bare::new(&module), Engine::new(module, Vec::new(), true));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..ROUNDS {
        let mut arguments = vec![0; 3 * cases.len() * SLOT as usize];
        let mut drawn = Vec::new();
        for ((_, operands, _), room) in cases.iter().zip(arguments.chunks_mut(3 * SLOT as usize)) {
            let mut args: Vec<_> =
                operands.iter().map(|&ty| Constant::from_fn(ty, |_| draw(ty.scalar, &mut random))).collect();
            match second {
                Second::Any => {}
                Second::Splat => args[1] = Constant::from_fn(args[1].ty, |_| args[1].lanes()[0]),
                Second::Constant(bits) => args[1] = Constant::from_fn(args[1].ty, |_| bits),
            }
            for (arg, room) in args.iter().zip(room.chunks_mut(SLOT as usize)) {
                let stored = Constant::from_fn(in_memory(arg.ty), |lane| arg.lanes()[lane]);
                (0..stored.ty.bytes()).for_each(|offset| room[offset as usize] = stored.byte(offset));
            }
            drawn.push(args);
        }
        engine.invoke(&environment, FunctionId(0), &arguments, true).unwrap();
        for (index, (&(op, _, ty), args)) in (0..).zip(cases.iter().zip(drawn)) {
            let expected = Constant::evaluate(op, &args, ty).unwrap();
            let found = Constant::from_bytes(in_memory(ty), |offset| environment.byte(index * SLOT + offset));
            let keeps_bits = !ty.scalar.is_float() || matches!(op, Op::Select | Op::Convert(Conversion::Bitcast));
            let either_zero = matches!(op, Op::Binary(BinaryOp::FMin | BinaryOp::FMax));
            let alike = |a: f64, b: f64| a.is_nan() && b.is_nan() || either_zero && a == b;
            let same = |(&a, &b)| a == b || !keeps_bits && alike(ty.scalar.float(a), ty.scalar.float(b));
            assert!(
                found.lanes().iter().zip(expected.lanes()).all(same),
                "{op:?} {args:x?}: {found:x?}, not {expected:x?}"
            );
            assert!((found.ty.bytes()..SLOT).all(|offset| environment.byte(index * SLOT + offset) == 0), "{ty} spills");
        }
    }
}

#[test]
fn every_operation_agrees_with_the_evaluator() {
    all_types().for_each(|ty| check(&cases(ty), Second::Any));
}

#[test]
fn vectors_shift_by_one_count() {
    let shifts = [BinaryOp::Shl, BinaryOp::LShr, BinaryOp::AShr].map(Op::Binary);
    let types = all_types().filter(|ty| ty.scalar.is_int() && ty.lanes > 1);
    check(&types.flat_map(|ty| shifts.map(|op| (op, vec![ty; 2], ty))).collect::<Vec<_>>(), Second::Splat);
}

#[test]
fn integers_multiply_and_divide_by_constants() {
    let ops = [BinaryOp::Mul, BinaryOp::SDiv, BinaryOp::UDiv, BinaryOp::SRem, BinaryOp::URem].map(Op::Binary);
    let cases: Vec<_> = all_types()
        .filter(|ty| ty.scalar.is_int() && ty.lanes % 3 == 1)
        .flat_map(|ty| ops.map(|op| (op, vec![ty; 2], ty)))
        .collect();
    for constant in [0, 1, 2, 3, 7, 64, 127, 255, 1_000_003, (1 << 31) - 1, 1 << 31, -1, -7i64] {
        check(&cases, Second::Constant(constant as u64));
    }
}

#[test]
fn a_panic_in_a_service_reaches_the_caller() {
    let mut b = Builder::new("asks", &[], &[]);
    b.emit(Op::Service(Service::Uptime), &[], Type::I64);
    let module = module_of(b.finish(), 16);
    let (environment, engine) = (Bare::new(&module), Engine::new(module, Vec::new(), true));
    let run = std::panic::AssertUnwindSafe(|| engine.invoke(&environment, FunctionId(0), &[], false));
    assert_eq!(std::panic::catch_unwind(run).unwrap_err().downcast_ref(), Some(&"no services here"));
}

#[test]
fn code_is_ready_once_prepared_and_a_compilation_holds_up_no_other() {
    super::probe().unwrap();
    let engine = Engine::new(module_of(Builder::new("nothing", &[], &[]).finish(), 16), Vec::new(), true);
    let export = Export::Invokable(FunctionId(0));
    let unchecked = engine.slot(export, false);
    let compiling = unchecked.compiling.lock().unwrap();
    assert!(!engine.is_ready(export, false) && !engine.is_ready(export, true));
    engine.prepare(export, true).unwrap();
    assert!(engine.is_ready(export, true) && !engine.is_ready(export, false));
    drop(compiling);
}

#[test]
fn the_polynomials_are_within_three_ulp_and_exact_where_a_script_may_truncate() {
    let ops = [UnaryOp::Exp2, UnaryOp::Log2, UnaryOp::Sin, UnaryOp::Cos].map(Op::Unary);
    let module = module_of(function_of(&ops.map(|op| (op, vec![Type::F32], Type::F32)), Second::Any), 4 * SLOT);
    let (environment, engine) = (Bare::new(&module), Engine::new(module, Vec::new(), true));
    let edges = [0.0, 1.0, 2.0, 8.0, 127.0, 128.0, -149.0, 1e-42, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    for x in (-4000..4000).map(|step| step as f32 * 0.003_7).chain((-200..200).map(|it| it as f32 * 0.77)).chain(edges)
    {
        let mut arguments = vec![0; 12 * SLOT as usize];
        arguments.chunks_mut(3 * SLOT as usize).for_each(|room| room[..4].copy_from_slice(&x.to_le_bytes()));
        engine.invoke(&environment, FunctionId(0), &arguments, false).unwrap();
        for (index, op) in (0..).zip(ops).take(if x.abs() <= std::f32::consts::PI { 4 } else { 2 }) {
            let operand = Constant::from_fn(Type::F32, |_| x.to_bits().into());
            let expected = Constant::evaluate(op, &[operand], Type::F32).unwrap().lanes()[0];
            let found = Constant::from_bytes(Type::F32, |offset| environment.byte(index * SLOT + offset)).lanes()[0];
            let allowed = if x.fract() == 0.0 && Scalar::F32.float(expected).fract() == 0.0 { 0 } else { 3 };
            let are_nan = [expected, found].iter().all(|&bits| Scalar::F32.float(bits).is_nan());
            assert!(are_nan || found.abs_diff(expected) <= allowed, "{op:?} of {x}: {found:x}, not {expected:x}");
        }
    }
}
