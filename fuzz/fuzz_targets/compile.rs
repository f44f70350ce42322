//! Any bytes must give either valid IR or diagnostics, with no panic and no hang.
//!
//! `docs/testing.md` says how to run it.

#![no_main]

use std::io::ErrorKind;
use std::path::Path;

use rsc_front::{Format, Options};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    // The script is its own only header.
    let script = Path::new("a");
    let loader = |path: &Path| if path == script { Ok(source.to_vec()) } else { Err(ErrorKind::NotFound.into()) };
    let (module, report) = rsc_front::compile(script, &Options::default(), loader);
    assert_eq!(module.is_none(), report.has_errors());
    report.render(Format::Plain);
    if let Some(module) = module {
        rsc_ir::with_deep_stack(|| rsc_ir::verify(&module)).expect("the front end gives valid IR");
    }
});
