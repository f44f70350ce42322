//! Compiles one script.

use std::path::Path;

use rsc_front::Report;
use rsc_spirv::Program;
use rsc_spirv::abi::Routine;

use crate::Build;

/// There is a program unless the report has errors.
pub fn compile(path: &Path, build: &Build) -> (Option<Program>, Report) {
    let (module, mut report) = rsc_front::compile(path, &build.front, |path: &Path| std::fs::read(path));
    let Some(mut module) = module else { return (None, report) };
    // The program names its files in run-time errors, and must not depend on where it was built.
    for file in &mut module.files {
        let path = Path::new(&**file);
        if let Some(name) = path.file_name().filter(|_| path.is_absolute()) {
            *file = name.to_string_lossy().into();
        }
    }

    let program = Program::new(module, build.back);
    let module = program.module();
    for routine in program.routines() {
        let (kind, name, span) = match routine {
            Routine::Kernel(index) => {
                let kernel = &module.kernels[index as usize];
                ("kernel", &kernel.name, kernel.span)
            }
            Routine::Reduction(index) => {
                let reduction = &module.reductions[index as usize];
                ("reduction", &reduction.name, reduction.span)
            }
        };
        match program.plan(routine) {
            Err(fallback) => {
                let raise = if build.deny_fallback { Report::error } else { Report::warn };
                let message = format!("{kind} '{name}' runs on the host because {}", fallback.reason);
                raise(&mut report, module.location(fallback.span.or(span)), message);
            }
            Ok(plan) if plan.narrows_double => {
                let message = format!("{kind} '{name}' computes in 'float' where C would use 'double': the profile has no Float64");
                report.warn(module.location(span), message);
            }
            Ok(_) => {}
        }
    }
    ((!report.has_errors()).then_some(program), report)
}
