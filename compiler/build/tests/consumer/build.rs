//! Compiles the tests' scripts, and those that the manual shows.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

/// How a block of the manual starts if it is a whole script.
const SCRIPT_START: &str = "```c\n// kernels/";

fn main() -> Result<(), Box<dyn Error>> {
    rsc_build::Build::new().name("tested").define("FROM_BUILD", 7).deny_warnings().compile(["kernels"]);

    let folder = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("Cargo sets OUT_DIR")?);
    let mut scripts = Vec::new();
    println!("cargo::rerun-if-changed=manual");
    for page in fs::read_dir("manual")? {
        for block in fs::read_to_string(page?.path())?.split(SCRIPT_START).skip(1) {
            let (name, rest) = block.split_once('\n').ok_or("a script follows its name")?;
            let source = rest.split("```").next().unwrap_or_default();
            fs::write(folder.join(name), source)?;
            scripts.push(folder.join(name));
        }
    }
    scripts.sort();
    // Cargo must not watch these files, which are always newer than the start of the build.
    rsc_build::Build::new().deny_warnings().compile_into(scripts, &folder)?;
    Ok(())
}
