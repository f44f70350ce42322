//! Tests of the front end that a file in `lit-tests/` cannot hold: odd bytes, huge inputs and mangled scripts.

mod encodings;
mod limits;
mod mangled;
mod round_trip;
mod workload;

use std::io::ErrorKind;
use std::path::Path;

use rsc_front::{Options, Report};
use rsc_ir::Module;

/// Compiles the first of some files, each given by its name and its bytes.
fn compile_files(files: &[(&str, &[u8])]) -> (Option<Module>, Report) {
    let loader = |path: &Path| {
        let file = files.iter().find(|(name, _)| path == Path::new(name));
        file.map(|(_, bytes)| bytes.to_vec()).ok_or(ErrorKind::NotFound.into())
    };
    rsc_front::compile(Path::new(files[0].0), &Options::default(), loader)
}

fn compile(source: impl AsRef<[u8]>) -> (Option<Module>, Report) {
    compile_files(&[("test.rs", source.as_ref())])
}
