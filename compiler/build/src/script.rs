//! Compiles one script.

use std::path::Path;

use rsc_front::{Report, Warning};
use rsc_spirv::{Compromise, Program};

use crate::Build;

/// There is a program unless the report has errors.
pub fn compile(path: &Path, build: &Build) -> (Option<Program>, Report) {
    let (module, mut report) = rsc_front::compile(path, &build.front, |path: &Path| std::fs::read(path));
    let Some(module) = module else { return (None, report) };
    let program = Program::new(module, build.back);
    for Compromise { location, message, is_fallback, .. } in program.compromises() {
        match is_fallback {
            true if build.deny_fallback => report.error(location, message),
            true => report.warn(Warning::HostFallback, location, message),
            false => report.warn(Warning::NarrowedDouble, location, message),
        }
    }
    ((!report.has_errors()).then_some(program), report)
}
