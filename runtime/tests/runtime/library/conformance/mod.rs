//! Sweeps every function of floats against a reference in `f64`, in both precisions and on both engines.
//!
//! With `--nocapture` it prints the worst errors. `RSC_SAMPLES` sets the number of random arguments for each function.

mod arguments;
mod error;
mod functions;

use std::fmt::Write;

use error::{Format, Judge};
use functions::Function;
use rsc_runtime::{Launch, Program, Script};

use super::{allocation, contents, untiled_program};
use crate::support;

/// The worst error of one function, and where it is.
#[derive(Clone, Copy, Debug, Default)]
struct Worst {
    error: f64,
    arguments: [f64; 3],
    result: f64,
}

/// The parts of a `float4` cell that go through one call each. All widths are made from the same text, and each lane
/// takes time to compile, so a sweep tries only one or two.
fn parts(function: &Function, format: Format, relaxed: bool) -> &'static [&'static str] {
    match (format, relaxed) {
        _ if function.scalar => &["x"],
        (Format::Float, false) => &["x", "yzw"],
        (Format::Half, true) => &["xy"],
        _ => &["x"],
    }
}

/// Statements that compute `out` from the cells `first`, `second` and `third`.
fn statements(function: &Function, format: Format, relaxed: bool) -> String {
    let lane = if format == Format::Float { "float" } else { "half" };
    let call = |part: &&str| {
        let lanes = if part.len() == 1 { String::new() } else { part.len().to_string() };
        let to = |ty: &str| if lanes.is_empty() { format!("({ty})") } else { format!("convert_{ty}{lanes}") };
        let (to_lane, to_int, to_float) = (to(lane), to("int"), to("float"));
        let code = function.code.replace("TO_T", &to_lane).replace("T3", &format!("{lane}3"));
        format!(
            "{{ {lane}{lanes} a = {to_lane}(first.{part}), b = {to_lane}(second.{part}), c = {to_lane}(third.{part});
                {lane}{lanes} r, s; int{lanes} n = {to_int}(second.{part}), i;
                {code} out.{part} = {to_float}(r); }}\n"
        )
    };
    parts(function, format, relaxed).iter().map(call).collect()
}

/// Pipelines take most of the time, so a kernel holds several functions, and a global chooses among them.
const FUNCTIONS_IN_A_KERNEL: usize = 12;

fn program(functions: &[Function], format: Format, relaxed: bool) -> Program {
    let mut source = String::from("int chosen;\n");
    for (kernel, group) in functions.chunks(FUNCTIONS_IN_A_KERNEL).enumerate() {
        let arm = |(i, function)| format!("case {i}: {} break;\n", statements(function, format, relaxed));
        let arms: String = group.iter().enumerate().map(arm).collect();
        let signature = format!("float4 RS_KERNEL group{kernel}(float4 first, float4 second, float4 third)");
        writeln!(source, "{signature} {{ float4 out; switch (chosen) {{ {arms} }} return out; }}").unwrap();
    }
    untiled_program(&source, relaxed)
}

/// Calls a function with each triple of arguments, which go in the first `lanes` lanes of the cells.
fn run(script: &Script, function: usize, lanes: usize, arguments: &[[f64; 3]]) -> Vec<f32> {
    let (context, cells) = (script.context(), arguments.chunks(lanes));
    let cell = |triples: &[[f64; 3]], i: usize| [0, 1, 2, 3].map(|lane| triples[lane % lanes][i] as f32);
    let column = |i| cells.clone().map(|triples| cell(triples, i)).collect::<Vec<_>>();
    let [a, b, c, out] = [0, 1, 2, 0].map(|i| allocation(context, "float4", cells.len() as u32, &column(i)));
    script.set_as("chosen", &((function % FUNCTIONS_IN_A_KERNEL) as i32)).unwrap();
    let kernel = format!("group{}", function / FUNCTIONS_IN_A_KERNEL);
    script.launch(&kernel, &Launch::new().input(&a).input(&b).input(&c).output(&out)).unwrap();
    contents::<[f32; 4]>(&out).iter().flat_map(|cell| &cell[..lanes]).copied().collect()
}

fn sweep(script: &Script, functions: &[Function], format: Format, relaxed: bool) -> Vec<Worst> {
    let samples = std::env::var("RSC_SAMPLES").map_or(600, |text| text.parse().expect("RSC_SAMPLES is a number"));

    let measure = |(index, function): (usize, &Function)| {
        let approximate = relaxed || function.approximate;
        let limit = function.limit(format, relaxed);
        let judge = Judge { function, format, limit, approximate };
        let arguments = arguments::arguments(&function.domains, format, samples);
        let results = run(script, index, parts(function, format, relaxed).concat().len(), &arguments);
        arguments.into_iter().zip(results).fold(Worst::default(), |worst, (arguments, result)| {
            let error = judge.error(arguments, result.into(), worst.error);
            if error > worst.error { Worst { error, arguments, result: result.into() } } else { worst }
        })
    };
    functions.iter().enumerate().map(measure).collect()
}

fn check(format: Format, title: &str) {
    let mut functions = functions::all();
    functions.retain(|function| format == Format::Float || function.has_half);
    let (engines, functions) = (&support::engines(), &functions[..]);
    let runs = [(false, &engines[0]), (false, &engines[1]), (true, &engines[0]), (true, &engines[1])];
    let on_both_engines = |relaxed| {
        let program = program(functions, format, relaxed);
        engines.each_ref().map(|context| sweep(&Script::new(context, &program).unwrap(), functions, format, relaxed))
    };
    let [[a, b], [c, d]] = std::thread::scope(|scope| {
        [false, true].map(|relaxed| scope.spawn(move || on_both_engines(relaxed))).map(|thread| thread.join().unwrap())
    });
    let columns = [a, b, c, d];

    let device = &engines[1].device().name;
    let mut table = format!("Worst errors of {title} in ULP. Vulkan is {device}.\n");
    table += "| Function | Full: limit | Host | Vulkan | Relaxed: limit | Host | Vulkan |\n";
    table += "| --- | --: | --: | --: | --: | --: | --: |\n";
    let mut failures = String::new();
    for (row, function) in functions.iter().enumerate() {
        let [full, relaxed] = [false, true].map(|relaxed| function.limit(format, relaxed));
        let ([a, b, c, d], name) = (columns.each_ref().map(|column| column[row].error), &function.name);
        writeln!(table, "| {name} | {full} | {a:.1} | {b:.1} | {relaxed} | {c:.1} | {d:.1} |").unwrap();
        for ((relaxed, context), column) in runs.iter().zip(&columns) {
            let Worst { error, arguments, result } = column[row];
            if error > function.limit(format, *relaxed) {
                let (device, arguments) = (&context.device().name, &arguments[..function.domains.len()]);
                writeln!(failures, "{name}{arguments:?} = {result:?}: {error:.2} ULP on {device}, relaxed: {relaxed}")
                    .unwrap();
            }
        }
    }
    println!("{table}");
    assert!(failures.is_empty(), "past the limit:\n{failures}");
}

#[test]
fn float_functions_are_within_their_limits() {
    check(Format::Float, "float");
}

#[test]
fn half_functions_are_within_their_limits() {
    check(Format::Half, "half");
}
