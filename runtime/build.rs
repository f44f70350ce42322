//! Compiles each intrinsic to a package.

use rsc_front::{Format, Options, Warnings};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=intrinsics");
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo sets OUT_DIR")?);
    let mut options = Options::default();
    options.warnings = Warnings::Deny;
    for entry in fs::read_dir("intrinsics")? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "rscript") {
            let (module, report) = rsc_front::compile(&path, &options, |path: &Path| fs::read(path));
            eprint!("{}", report.render(Format::Plain));
            let module = module.ok_or("an intrinsic does not compile")?;
            fs::write(out_dir.join(format!("{}.rspkg", module.name)), rsc_ir::package::write(&module, true))?;
        }
    }
    Ok(())
}
