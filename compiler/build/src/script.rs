//! Compiles one script.

use std::path::Path;

use rsc_front::Report;
use rsc_spirv::Program;

use crate::Build;

/// There is a program unless the report has errors.
pub fn compile(path: &Path, build: &Build) -> (Option<Program>, Report) {
    let (module, mut report) = rsc_front::compile(path, &build.front, |path: &Path| std::fs::read(path));
    let Some(module) = module else { return (None, report) };
    let program = Program::new(module, build.back);
    for compromise in program.compromises() {
        let raise = if compromise.is_fallback && build.deny_fallback { Report::error } else { Report::warn };
        raise(&mut report, compromise.location, compromise.message);
    }
    ((!report.has_errors()).then_some(program), report)
}
