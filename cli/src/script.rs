//! Turns a script's file into a module or a program, and prints the diagnostics.

use std::fs;
use std::path::Path;

use anyhow::Result;
use rsc_front::{Format, Report};
use rsc_spirv::Program;

use crate::console;
use crate::options::{CodeOptions, MessageFormat, SourceOptions};

/// A failure whose diagnostics have been printed.
#[derive(Debug)]
pub struct Reported;

impl std::fmt::Display for Reported {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the script has errors")
    }
}

impl std::error::Error for Reported {}

/// Compiles a script in order to run it, and prints its diagnostics.
pub fn program(file: &Path, source: &SourceOptions, code: &CodeOptions, may_use_gpu: bool) -> Result<Program> {
    let (module, mut report) = rsc_front::compile(file, &source.for_front_end(), read_source);
    let program = module.map(|module| Program::new(module, code.for_back_end()));
    if let Some(program) = program.as_ref().filter(|_| may_use_gpu) {
        // The runtime denies a fallback, since a kernel that no step launches does no harm.
        report_compromises(program, false, &mut report);
    }
    conclude(program, &report, source)
}

/// Reads a script or a header for the front end.
pub fn read_source(path: &Path) -> std::io::Result<Vec<u8>> {
    fs::read(path)
}

/// Prints the diagnostics, and gives the result unless one of them is an error.
pub fn conclude<T>(result: Option<T>, report: &Report, options: &SourceOptions) -> Result<T> {
    console::note_text(&report.render(match options.message_format {
        MessageFormat::Json => Format::Json,
        MessageFormat::Human if console::has_color() => Format::Color,
        MessageFormat::Human => Format::Plain,
    }));
    Ok(result.filter(|_| !report.has_errors()).ok_or(Reported)?)
}

/// Reports each kernel and reduction that the GPU does not run exactly as written.
pub fn report_compromises(program: &Program, deny_fallback: bool, report: &mut Report) {
    for compromise in program.compromises() {
        if deny_fallback && compromise.is_fallback {
            report.error(compromise.location, compromise.message);
        } else {
            report.warn(compromise.location, compromise.message);
        }
    }
}
