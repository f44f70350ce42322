//! Compiles one script.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rsc_front::{Report, Warning};
use rsc_spirv::Concern;
use rsc_spirv::{Compromise, Program};

use crate::Build;

/// There is a program unless the report has errors.
pub fn compile(path: &Path, build: &Build) -> (Option<Program>, Report) {
    let (module, mut report) = rsc_front::compile(path, &build.front, read_source);
    let Some(module) = module else { return (None, report) };
    let program = Program::new(module, build.back);
    for Compromise { location, message, concern, .. } in program.compromises() {
        let kind = match concern {
            Concern::Fallback | Concern::CellOrder => Warning::HostFallback,
            Concern::EndlessLoop => Warning::EndlessLoop,
            Concern::NarrowedDouble => Warning::NarrowedDouble,
        };
        match concern {
            Concern::Fallback if build.deny_fallback => report.error(location, message),
            _ => report.warn(kind, location, message),
        }
    }
    ((!report.has_errors()).then_some(program), report)
}

/// Reads just enough for the front end to see whether a file is past its limit.
fn read_source(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(rsc_front::MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}
