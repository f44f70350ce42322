//! `rsc check`: the diagnostics of scripts, with nothing written.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::options::SourceOptions;
use crate::script::{Reported, conclude, read_source};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rsc check -I include kernels/*.rs")]
pub struct Args {
    /// The scripts
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    pub source: SourceOptions,
}

pub fn run(args: &Args) -> Result<()> {
    let options = args.source.for_front_end();
    let checked = args.files.iter().map(|file| rsc_front::compile(file, &options, read_source));
    let failures = checked.filter(|(module, report)| conclude(module.as_ref(), report, &args.source).is_err()).count();
    ensure!(failures == 0, Reported);
    Ok(())
}
