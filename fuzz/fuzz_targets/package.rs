//! Any bytes under a sound header must give either an error or a script that lowers, with no panic and no hang.
//!
//! `docs/testing.md` says how to run it.

#![no_main]

use rsc_ir::package;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    drop(package::read(bytes));
    // The checksum would stop nearly every mutation, so it is made right.
    let contents = bytes.get(package::HEADER_BYTES..).unwrap_or_default();
    if let Ok(loaded) = package::read(&package::seal(package::FORMAT, contents)) {
        rsc_spirv::Program::new(loaded.module, rsc_spirv::Options::default());
    }
});
