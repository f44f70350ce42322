//! `rsc pass`, for the compiler's own file tests: what one pass makes of each function of a module.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rsc_ir::passes::Prepared;
use rsc_ir::{FunctionId, Module};

use crate::{console, words};

#[derive(clap::Args)]
pub struct Args {
    /// The pass
    name: String,
    /// IR, as `rsc compile --emit ir` prints it
    file: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let passes = [rsc_ir::named_passes::PASSES, rsc_spirv::named_passes::PASSES, rsc_host::PASSES].concat();
    let (_, pass) = passes[words::find("pass", &args.name, passes.iter().map(|(name, _)| name))?];
    let text = fs::read_to_string(&args.file).with_context(|| format!("cannot read {}", args.file.display()))?;
    let module: Module = text.parse().with_context(|| args.file.display().to_string())?;
    rsc_ir::with_deep_stack(|| {
        let prepared = Prepared::new(&module, false);
        (0..).map(FunctionId).zip(&module.functions).try_for_each(|(id, source)| match pass(&prepared, id) {
            Some(function) => rsc_ir::verify_function(&function).map(|()| console::print(function))?,
            None => console::print(format_args!("{} is left as it is\n", source.name)),
        })
    })
}
