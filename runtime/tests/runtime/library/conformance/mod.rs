//! Sweeps every function of floats against a reference in `f64`, in both precisions and on both engines.
//!
//! With `--nocapture` it prints the worst errors. `RSC_SAMPLES` sets the number of random arguments for each function.

mod arguments;
mod error;
mod functions;

use std::fmt::Write;

use error::{Format, Judge};
use functions::Function;
use rsc_runtime::{Context, Launch, Program, Script};

use super::{allocation, contents};
use crate::support;

/// The worst error of one function, and where it is.
#[derive(Clone, Copy, Debug, Default)]
struct Worst {
    error: f64,
    arguments: [f64; 3],
    result: f64,
}

/// The parts of a `float4` cell that go through one call. Between them, the sweeps reach every width.
fn parts(function: &Function, format: Format, relaxed: bool) -> &'static [&'static str] {
    match (format, relaxed) {
        _ if function.scalar => &["x", "y", "z", "w"],
        (Format::Float, false) => &["x", "yzw"],
        (Format::Half, false) => &["xy", "zw"],
        (_, true) => &["xyzw"],
    }
}

fn kernel(index: usize, function: &Function, format: Format, relaxed: bool) -> String {
    let lane = if format == Format::Float { "float" } else { "half" };
    let mut source = format!("float4 RS_KERNEL k{index}(float4 first, float4 second, float4 third) {{ float4 out;\n");
    for part in parts(function, format, relaxed) {
        let lanes = if part.len() == 1 { String::new() } else { part.len().to_string() };
        let to = |ty: &str| if lanes.is_empty() { format!("({ty})") } else { format!("convert_{ty}{lanes}") };
        let (to_lane, to_int, to_float) = (to(lane), to("int"), to("float"));
        let code = function.code.replace("TO_T", &to_lane).replace("T3", &format!("{lane}3"));
        writeln!(
            source,
            "{{ {lane}{lanes} a = {to_lane}(first.{part}), b = {to_lane}(second.{part}), c = {to_lane}(third.{part}), r, s;
               int{lanes} n = {to_int}(second.{part}), i; {code} out.{part} = {to_float}(r); }}"
        )
        .unwrap();
    }
    source + "return out; }\n"
}

fn run(script: &Script, kernel: &str, arguments: &[[f64; 3]]) -> Vec<f32> {
    let (context, cells) = (script.context(), arguments.len() as u32 / 4);
    let column = |i: usize| arguments.iter().map(|triple| triple[i] as f32).collect::<Vec<_>>();
    let [a, b, c, out] = [0, 1, 2, 0].map(|i| allocation(context, "float4", cells, &column(i)));
    script.launch(kernel, &Launch::new().input(&a).input(&b).input(&c).output(&out)).unwrap();
    contents(&out)
}

/// Whether the engine treats subnormals of this format as zero.
fn flushes(context: &Context, format: Format) -> bool {
    let product = Function { code: "r = a * b;".into(), ..functions::all().swap_remove(0) };
    let script = support::script(context, &kernel(0, &product, format, false));
    run(&script, "k0", &[[format.least_normal(), 0.5, 0.0]; 4])[0] == 0.0
}

fn program(functions: &[Function], format: Format, relaxed: bool) -> Program {
    let kernels = functions.iter().enumerate().map(|(index, function)| kernel(index, function, format, relaxed));
    let pragma = if relaxed { "#pragma rs_fp_relaxed\n" } else { "" };
    support::program(&kernels.fold(pragma.to_owned(), |source, kernel| source + &kernel))
}

fn sweep(script: &Script, functions: &[Function], format: Format, relaxed: bool) -> Vec<Worst> {
    let samples = std::env::var("RSC_SAMPLES").map_or(2000, |text| text.parse().expect("RSC_SAMPLES is a number"));
    let flushes = flushes(script.context(), format);

    let measure = |(index, function): (usize, &Function)| {
        let approximate = relaxed || function.approximate;
        let limit = function.limit(format, relaxed);
        let judge = Judge { function, format, limit, approximate, may_flush: flushes || approximate };
        let arguments = arguments::arguments(&function.domains, format, samples);
        let results = run(script, &format!("k{index}"), &arguments);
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

    let (device, flushing) = (&engines[1].device().name, flushes(&engines[1], format));
    let mut table = format!("Worst errors of {title} in ULP. Vulkan is {device}; it flushes subnormals: {flushing}.\n");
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
