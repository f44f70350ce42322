//! The built-in library, run on both engines.

mod allocations;
mod conformance;
mod geometry;
mod numbers;
mod system;

use std::path::Path;

use rsc_runtime::bytemuck::{self, Pod};
use rsc_runtime::{Context, Launch, Program, RawAllocation, Script, Shape};

use crate::support;

fn allocation<T: Pod>(context: &Context, element: &str, shape: impl Into<Shape>, lanes: &[T]) -> RawAllocation {
    let allocation = RawAllocation::new(context, element.parse().unwrap(), shape).unwrap();
    allocation.write(bytemuck::cast_slice(lanes)).unwrap();
    allocation
}

fn contents<T: Pod>(allocation: &RawAllocation) -> Vec<T> {
    bytemuck::pod_collect_to_vec(&allocation.to_bytes().unwrap())
}

/// Compiles with one cell for each thread. These kernels hold many functions, and each further cell would repeat them.
fn untiled_program(source: &str, relaxed: bool) -> Program {
    let source = format!("#pragma version(1)\n#pragma rs_fp_{}\n{source}", if relaxed { "relaxed" } else { "full" });
    let load = |_: &Path| Ok(source.clone().into_bytes());
    let (module, report) = rsc_front::compile(Path::new("test.rscript"), &rsc_front::Options::default(), load);
    let module = module.unwrap_or_else(|| panic!("{}", report.render(rsc_front::Format::Plain)));
    Program::from_module(module, false)
}

/// Statements that return a `float4`, and what it should be. They can use `one`, which no compiler knows to be 1.
type Case<'a> = (&'a str, [f64; 4]);

/// Runs the cases as the cells of one kernel, on both engines and in both precisions. `prepare` sets the globals that
/// `prelude` declares. Each lane must be within `tolerance`, times its size if that is over 1.
fn check_with(prelude: &str, prepare: impl Fn(&Script), tolerance: f64, cases: &[Case]) {
    let arms: String = cases.iter().enumerate().map(|(i, (code, _))| format!("case {i}: {{ {code}; }}\n")).collect();
    let source = format!(
        "#define V(...) (float4){{__VA_ARGS__}}
         int one; {prelude}
         float4 RS_KERNEL probe(int x) {{ switch (x) {{ {arms} }} return -999.f; }}"
    );
    for relaxed in [false, true] {
        let program = untiled_program(&source, relaxed);
        for context in support::engines() {
            let script = Script::new(&context, &program).unwrap();
            script.set_as("one", &1).unwrap();
            prepare(&script);
            let out = allocation(&context, "float4", cases.len() as u32, &vec![[0f32; 4]; cases.len()]);
            script.launch("probe", &Launch::new().output(&out)).unwrap();
            for ((code, expected), got) in cases.iter().zip(contents::<[f32; 4]>(&out)) {
                let close = |(want, got): (&f64, f32)| {
                    let exact = *want as f32 == got || want.is_nan() && got.is_nan();
                    exact || (want - f64::from(got)).abs() <= tolerance * want.abs().max(1.0)
                };
                let device = &context.device().name;
                assert!(
                    expected.iter().zip(got).all(close),
                    "{code}\n{got:?} is not {expected:?} ({device}, relaxed: {relaxed})"
                );
            }
        }
    }
}

fn check(tolerance: f64, cases: &[Case]) {
    check_with("", |_| {}, tolerance, cases);
}
