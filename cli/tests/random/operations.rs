//! Each operator on each type, on awkward operands, against Rust's arithmetic. This covers what C leaves open and the
//! IR defines, and the rounding of `half` and of division.

use crate::case::{Buffer, Case, Launch, Step, join};
use crate::engines::{Engine, write_files};
use crate::rng::Rng;
use crate::types::Scalar::{self, *};
use half::f16;

const OPERANDS: usize = 1500;

/// An expression of `a` and `b`, with the bits that it must give; `None` where devices may differ.
struct Operation {
    text: String,
    result: Scalar,
    expected: Box<dyn Fn(u64, u64) -> Option<u64>>,
}

fn operation(text: impl ToString, result: Scalar, expected: impl Fn(u64, u64) -> Option<u64> + 'static) -> Operation {
    Operation { text: text.to_string(), result, expected: Box::new(expected) }
}

fn mask(ty: Scalar) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

fn integer(ty: Scalar, bits: u64) -> i128 {
    let spare = 64 - ty.bits();
    if ty.is_unsigned() { (bits & mask(ty)).into() } else { ((bits << spare) as i64 >> spare).into() }
}

fn float(ty: Scalar, bits: u64) -> f64 {
    match ty {
        Half => f16::from_bits(bits as u16).to_f64(),
        Float => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn float_bits(ty: Scalar, value: f64) -> u64 {
    match ty {
        // `f16::from_f64` may round twice, so the value is first put on the grid of `half`.
        Half if value.is_finite() => {
            let unit = f64::from_bits(value.to_bits() & (0x7ff << 52)).max(f16::MIN_POSITIVE.to_f64()) / 1024.0;
            f16::from_f64((value / unit).round_ties_even() * unit).to_bits().into()
        }
        Half => f16::from_f64(value).to_bits().into(),
        Float => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Devices may flush the subnormals of `float` and `double`, but not those of `half`.
fn is_flushable(ty: Scalar, value: f64) -> bool {
    let least = if ty == Float { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    ty != Half && value != 0.0 && value.abs() < least
}

fn rounded(ty: Scalar, value: f64) -> Option<u64> {
    (!is_flushable(ty, value)).then(|| float_bits(ty, value))
}

fn integer_operations(ty: Scalar, floats: &[Scalar]) -> Vec<Operation> {
    type Rule = fn(i128, i128, u32) -> i128;
    let rules: [(&str, Rule); 16] = [
        ("a + b", |a, b, _| a + b),
        ("a - b", |a, b, _| a - b),
        ("a * b", |a, b, _| a.wrapping_mul(b)),
        ("a / b", |a, b, _| a.checked_div(b).unwrap_or(0)),
        ("a % b", |a, b, _| a.checked_rem(b).unwrap_or(a)),
        ("a / 7", |a, _, _| a / 7),
        ("a % 10", |a, _, _| a % 10),
        ("a << b", |a, b, bits| a << (b as u32 % bits)),
        ("a >> b", |a, b, bits| a >> (b as u32 % bits)),
        ("a >> 5", |a, _, _| a >> 5),
        ("(a + b) / 3", |a, b, _| a + b),
        ("a < b", |a, b, _| -i128::from(a < b)),
        ("a >= b", |a, b, _| -i128::from(a >= b)),
        ("a == b", |a, b, _| -i128::from(a == b)),
        ("min(a, b)", |a, b, _| a.min(b)),
        ("max(a, b)", |a, b, _| a.max(b)),
    ];
    let mut operations = Vec::from(rules.map(|(text, rule)| {
        // Vectors are not promoted, so these are operations of the type's own width.
        let vector = text.replace("(a", "(A").replace("a ", "A ").replace(" b", " B");
        operation(format!("({vector}).x"), ty, move |a, b| {
            let result = rule(integer(ty, a), integer(ty, b), ty.bits());
            Some(if text.ends_with("/ 3") { integer(ty, result as u64) / 3 } else { result } as u64)
        })
    }));
    operations.extend(floats.iter().map(|&to| {
        operation(format!("({to})a"), to, move |a, _| match to {
            Float => Some((integer(ty, a) as f32).to_bits().into()),
            _ => Some(float_bits(to, integer(ty, a) as f64)),
        })
    }));
    operations
}

fn float_operations(ty: Scalar, floats: &[Scalar]) -> Vec<Operation> {
    type Rule = fn(f64, f64) -> Option<f64>;
    /// A device that flushes subnormals loses the residual that rounds so small a quotient.
    fn quotient(a: f64, b: f64) -> Option<f64> {
        Some(a / b).filter(|quotient| *quotient == 0.0 || !(0.0..1e-20).contains(&quotient.abs()))
    }
    let mut rules: Vec<(&str, Rule)> = vec![
        ("a + b", |a, b| Some(a + b)),
        ("a - b", |a, b| Some(a - b)),
        ("a * b", |a, b| Some(a * b)),
        ("a / b", quotient),
        ("a / 255", |a, _| quotient(a, 255.0)),
        ("a / -3", |a, _| quotient(a, -3.0)),
        ("a * 0", |a, _| Some(a * 0.0)),
        ("a / 0", |a, _| Some(a / 0.0)),
        ("0 / a", |a, _| Some(0.0 / a)),
        ("0 - a", |a, _| Some(0.0 - a)),
        ("-a", |a, _| Some(-a)),
        ("a + 0", |a, _| Some(a + 0.0)),
        ("a - a", |a, _| Some(if a.is_finite() { 0.0 } else { f64::NAN })),
        ("a != a", |a, _| Some(a.is_nan().into())),
        ("!(a >= b)", |a, b| Some((a < b || a.is_nan() || b.is_nan()).into())),
        ("a < b ? a : b", |a, b| Some(if a < b { a } else { b })),
        ("a <= b ? b : a", |a, b| Some(if a <= b { b } else { a })),
        ("a >= 1 ? 1 : a < 0 ? 0 : a", |a, _| Some(a.clamp(0.0, 1.0))),
    ];
    if ty != Double {
        rules.push(("sqrt(a)", |a, _| Some(a.sqrt())));
        rules.push(("fmin(a, b)", |a, b| (a != b).then(|| a.min(b))));
        rules.push(("fmax(a, b)", |a, b| (a != b).then(|| a.max(b))));
        rules.push(("floor(a)", |a, _| Some(a.floor())));
    }
    let exact = rules
        .into_iter()
        .map(|(text, rule)| operation(text, ty, move |a, b| rounded(ty, rule(float(ty, a), float(ty, b))?)));
    let unabsorbed = operation("(a + b) - a", ty, move |a, b| {
        rounded(ty, float(ty, rounded(ty, float(ty, a) + float(ty, b))?) - float(ty, a))
    });
    let resized = floats.iter().map(|&to| operation(format!("({to})a"), to, move |a, _| rounded(to, float(ty, a))));
    let truncated = Scalar::INTEGERS.map(|to| {
        operation(format!("({to})a"), to, move |a, _| match (to, float(ty, a)) {
            (Long, a) => Some(a as i64 as u64),
            (Ulong, a) => Some(a as u64),
            (Uint, a) => Some((a as u32).into()),
            (Uchar | Ushort, a) => (0.0..2e9).contains(&a).then_some(a as u64),
            (_, a) => Some(a as i32 as u64),
        })
    });
    exact.chain([unabsorbed]).chain(resized).chain(truncated).collect()
}

fn operand(rng: &Rng, ty: Scalar) -> u64 {
    if !ty.is_float() {
        return rng.edgy_bits() & mask(ty);
    }
    let specials = [0.0, 1.0, 255.0, 65504.0, 65520.0, 3e38, 2e-38, f64::INFINITY, f64::NAN];
    let value = match rng.below(5) {
        0 => rng.pick(&specials),
        1 => rng.edgy_bits() as f64,
        // At or beside a tie between two values of `half`.
        2 => {
            (rng.within(1024..2048) as f64 + 0.5 + rng.pick(&[0.0, 1e-9, -1e-9]))
                * 2_f64.powi(rng.within(-26..6) as i32)
        }
        _ => float(ty, rng.bits()),
    };
    rounded(ty, if rng.one_in(2) { -value } else { value }).unwrap_or(0)
}

/// A kernel that stores the bits of each operation's result in a row of its own.
fn case(ty: Scalar, operations: &[Operation]) -> Case {
    let (rng, bits) = (Rng::new(ty as u64), ty.unsigned());
    let stores = operations.iter().enumerate().map(|(row, Operation { text, result, .. })| {
        let pun = format!("((union {{ {result} value; {} bits; }}){{{text}}}).bits", result.unsigned());
        format!("rsSetElementAt_ulong(results, {pun}, x, {row});")
    });
    let source = format!(
        "void RS_KERNEL operate({bits} first, {bits} second, uint32_t x) {{
            {ty} a = *({ty} *)&first, b = *({ty} *)&second;
            {ty}2 A = a, B = b;
            {}
        }}",
        join(stores, "\n")
    );
    let inputs =
        ["firsts", "seconds"].map(|name| Buffer::new(name.into(), bits.times(1), &[OPERANDS], || operand(&rng, ty)));
    let launch = Launch {
        kernel: "operate".into(),
        old_style: false,
        inputs: inputs.iter().map(|input| input.name.clone()).collect(),
        output: None,
        coordinates: 1,
        range: std::iter::once(0..OPERANDS).collect(),
    };
    let results = Buffer::new("results".into(), Ulong.times(1), &[OPERANDS, operations.len()], || 0);
    let steps = vec![Step::Launch(launch), Step::Print(results.name.clone())];
    Case { source, buffers: inputs.into_iter().chain([results]).collect(), steps, ..Case::default() }
}

fn check(types: &[Scalar]) {
    let mut faults = Vec::new();
    for (&ty, engine) in types.iter().flat_map(|ty| Engine::chosen().into_iter().map(move |engine| (ty, engine))) {
        // Only 64-bit integers, and floats that convert to them, depend on the profile.
        if !engine.optimize || (engine.android && !matches!(ty, Long | Ulong | Float)) {
            continue;
        }
        let floats = if engine.android { &[Half, Float][..] } else { &[Half, Float, Double] };
        let operations = if ty.is_float() { float_operations(ty, floats) } else { integer_operations(ty, floats) };
        let (case, folder) = (case(ty, &operations), tempfile::tempdir().unwrap());
        write_files(folder.path(), &[&case], false);
        let printed = engine.run(folder.path(), &[&case]).unwrap_or_else(|error| panic!("{ty}, {engine}: {error}"));
        assert_eq!(printed[0].len(), OPERANDS * operations.len());

        for (Operation { text, result, expected }, row) in operations.iter().zip(printed[0].chunks(OPERANDS)) {
            let is_nan = |bits| result.is_float() && float(*result, bits).is_nan();
            let mut wrong = row.iter().enumerate().filter_map(|(i, actual)| {
                let (a, b, actual) = (case.buffers[0].lanes[i], case.buffers[1].lanes[i], actual.parse().unwrap());
                let expected = expected(a, b)? & mask(*result);
                let same = actual == expected || (is_nan(actual) && is_nan(expected));
                (!same).then(|| format!("a = {a:#x} and b = {b:#x} give {actual:#x}, not {expected:#x}"))
            });
            if let Some(first) = wrong.next() {
                faults.push(format!("{ty}, {engine}: {text}: {first}; {} more differ", wrong.count()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn integers_follow_the_definitions() {
    check(&Scalar::INTEGERS);
}

#[test]
fn floats_are_correctly_rounded() {
    check(&[Half, Float, Double]);
}
