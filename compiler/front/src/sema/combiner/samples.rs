//! Reduces a few sample cells both in one run and in two that are then combined, by constant folding. So each warning
//! comes with its proof, and there is none where the result does not fold.

use rsc_ir::interface::{DataType, Number, Reduction};
use rsc_ir::passes::{Inlining, Prepared};
use rsc_ir::{Assumptions, Builder, Constant, ExitKind, Function, FunctionId, Local, Module, Op, Type, Value};

use super::displaced;

/// Small, large, negative and fractional, to get past the usual tests of a cell. Sums of them are exact.
const SAMPLES: [[f64; 3]; 5] =
    [[2.0, 3.0, 5.0], [200.0, 250.0, 240.0], [-2.0, -3.0, -5.0], [0.25, 0.5, 0.75], [1.0, 0.0, 0.0]];
/// What stands for a global number that is zero until the host sets it.
const SAMPLE_GLOBAL: f64 = 2.0;
/// Rounding may tell two orders of float arithmetic apart, by less than this share.
const TOLERANCE: f64 = 0.01;
/// These bound the work.
const MAX_BYTES: u32 = 256;
const UNROLL_BUDGET: usize = 2000;

/// How sharing some cells out changes the result, in words. The module is from [`with_constant_globals`].
pub fn counterexample(prepared: &Prepared<'_>, reduction: &Reduction) -> Option<String> {
    let is_small = reduction.accumulator.size().max(reduction.result.size()) <= MAX_BYTES;
    SAMPLES.into_iter().filter(|_| is_small).find_map(|cells| disagreement(prepared, reduction, cells))
}

pub fn with_constant_globals(mut module: Module) -> Module {
    for global in &mut module.globals {
        let is_for_host = global.exported && !global.constant && global.initial.iter().all(|&byte| byte == 0);
        if let (DataType::Number(number, lanes), true) = (&global.ty, is_for_host) {
            let lane = sample(*number, SAMPLE_GLOBAL);
            global.initial = (0..lane.ty.bytes()).map(|at| lane.byte(at)).collect::<Vec<_>>().repeat((*lanes).into());
        }
        global.constant = true;
    }
    module
}

fn sample(number: Number, value: f64) -> Constant {
    let scalar = number.scalar();
    let bits = if scalar.is_float() { scalar.float_bits(value) } else { value as i64 as u64 & scalar.mask() };
    Constant::from_fn(scalar.into(), |_| bits)
}

fn value_of(number: Number, constant: Constant) -> f64 {
    match (number.scalar(), constant.lanes()[0]) {
        (scalar, bits) if scalar.is_float() => scalar.float(bits),
        (scalar, bits) if number.is_signed_int() => scalar.signed(bits) as f64,
        (_, bits) => bits as f64,
    }
}

/// The numbers within a type, each with its offset from `base`.
fn numbers(ty: &DataType, base: u32) -> Vec<(u32, Number)> {
    match *ty {
        DataType::Number(number, lanes) => {
            (0..lanes.into()).map(|lane: u32| (base + lane * number.scalar().bytes(), number)).collect()
        }
        DataType::Array(ref element, count) if element.size() > 0 => {
            (0..count).flat_map(|index| numbers(element, base + index * element.size())).collect()
        }
        DataType::Struct(ref layout) => {
            let fields = layout.fields.iter().take(if layout.union { 1 } else { usize::MAX });
            fields.filter(|it| it.bits.is_none()).flat_map(|it| numbers(&it.ty, base + it.offset)).collect()
        }
        _ => Vec::new(),
    }
}

fn disagreement(prepared: &Prepared<'_>, reduction: &Reduction, cells: [f64; 3]) -> Option<String> {
    let results = numbers(&reduction.result, 0);
    let evaluate = |runs: &[&[f64]]| {
        let assumptions = Assumptions { unroll_budget: UNROLL_BUDGET, ..prepared.assumptions().clone() };
        let function = prepared.optimize(&reduce(reduction, runs, &results), Inlining::Everything, &assumptions);
        let exit = &function[Function::BODY].exit;
        let values = exit.args.iter().zip(&results).map(|(&it, &(_, ty))| Some(value_of(ty, function.constant(it)?)));
        values.collect::<Option<Vec<_>>>()
    };
    let (whole, split) = (evaluate(&[&cells])?, evaluate(&[&cells[..1], &cells[1..]])?);
    let ((whole, split), _) = whole.into_iter().zip(split).zip(&results).find(|&((a, b), (_, number))| {
        (a - b).abs() > if number.scalar().is_float() { TOLERANCE * a.abs().max(b.abs()) } else { 0.0 }
    })?;
    let &(_, number) = numbers(&reduction.accumulator, 0).first()?;
    let [a, b, c] = cells.map(|cell| value_of(number, sample(number, cell)));
    Some(format!("the cells {a}, {b} and {c} give {whole} in one run, but {split} if two threads share them"))
}

/// A function that accumulates each run of cells, combines the runs, and returns these numbers of the result.
fn reduce(reduction: &Reduction, runs: &[&[f64]], results: &[(u32, Number)]) -> Function {
    let types: Vec<Type> = results.iter().map(|(_, number)| number.scalar().into()).collect();
    let mut b = Builder::new(&reduction.name, &[], &types);
    let variable = |b: &mut Builder, ty: &DataType| {
        let local = b.add_local(Local { bytes: ty.size(), ..Local::default() });
        b.local_pointer(local)
    };
    let call = |b: &mut Builder, callee: FunctionId, args: &[Value]| _ = b.emit_many(Op::Call(callee), args, &[]);

    let (zero, mut totals) = (b.i32(0), Vec::new());
    for &cells in runs {
        let total = variable(&mut b, &reduction.accumulator);
        call(&mut b, reduction.initializer, &[total]);
        for &value in cells {
            let cell = variable(&mut b, &reduction.accumulator);
            for (offset, number) in numbers(&reduction.accumulator, 0) {
                let (pointer, value) = (displaced(&mut b, cell, offset), b.constant(sample(number, value)));
                b.store(pointer, value);
            }
            call(&mut b, reduction.accumulate, &[zero, zero, zero, total, cell]);
        }
        totals.push(total);
    }
    totals[1..].iter().for_each(|&other| call(&mut b, reduction.combine, &[totals[0], other]));
    let result = variable(&mut b, &reduction.result);
    call(&mut b, reduction.outconverter, &[result, totals[0]]);
    let load = |(&(offset, _), &ty): (&(u32, Number), &Type)| {
        let pointer = displaced(&mut b, result, offset);
        b.load(pointer, ty)
    };
    let values: Vec<_> = results.iter().zip(&types).map(load).collect();
    b.exit(ExitKind::Return, &values);
    b.finish()
}
