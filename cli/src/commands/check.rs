//! `rsc check`: the diagnostics of scripts and a verdict on each, with nothing written.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rsc_build::shared::report_compromises;
use rsc_spirv::Program;
use serde_json::json;

use crate::console::{self, Progress};
use crate::options::{CodeOptions, MessageFormat, SourceOptions};
use crate::script::{Loaded, Reported, conclude, find_all};
use crate::words::count;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rsc check -I include kernels/*.rs\n  rsc check --profile android app/src")]
pub struct Args {
    /// The scripts, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    pub source: SourceOptions,
    #[command(flatten)]
    code: CodeOptions,
}

enum Verdict {
    Gpu,
    /// Why each kernel or reduction that needs the host does.
    Host(Vec<String>),
    Refused,
}

pub fn run(args: &Args) -> Result<()> {
    let ((files, source), progress) = (find_all(&args.paths, &args.source)?, Progress::start());
    progress.count(files.len());
    let check = |file: &PathBuf| {
        let verdict = check(file, &source, &args.code).unwrap_or_else(|error| {
            console::error(&error, source.message_format);
            Verdict::Refused
        });
        progress.advance(file.display());
        verdict
    };
    let verdicts: Vec<_> = files.iter().map(check).collect();
    drop(progress);

    let mut totals = [0; 3];
    for (file, verdict) in files.iter().zip(&verdicts) {
        let (class, name, text, reasons) = match verdict {
            Verdict::Gpu => (0, "gpu", "runs on the GPU", &[][..]),
            Verdict::Host(reasons) => (1, "host", "runs partly on the host", &reasons[..]),
            Verdict::Refused => (2, "refused", "refused", &[][..]),
        };
        totals[class] += 1;
        let why = if reasons.is_empty() { String::new() } else { format!(": {}", reasons.join("; ")) };
        match source.message_format {
            MessageFormat::Json => {
                console::print(json!({"file": file.to_string_lossy(), "verdict": name, "reasons": reasons}))
            }
            MessageFormat::Human => console::print(format_args!("{}: {text}{why}", file.display())),
        }?;
    }
    let ([gpu, host, refused], all) = (totals, count(files.len(), "script"));
    match source.message_format {
        MessageFormat::Json => {
            console::print(json!({"scripts": files.len(), "gpu": gpu, "host": host, "refused": refused}))
        }
        MessageFormat::Human => {
            console::print(format_args!("{all}: {gpu} on the GPU, {host} partly on the host, {refused} refused"))
        }
    }?;
    ensure!(refused == 0, Reported);
    Ok(())
}

/// Prints the diagnostics.
fn check(file: &Path, source: &SourceOptions, code: &CodeOptions) -> Result<Verdict> {
    let Loaded { module, mut report, options } = Loaded::from_file(file, source, code)?;
    let program = module.map(|module| Program::new(module, options));
    program.iter().for_each(|program| report_compromises(program, code.deny_fallback, &mut report));
    let Ok(program) = conclude(program, &report, source) else { return Ok(Verdict::Refused) };
    if program.module().routines().next().is_none() {
        return Ok(Verdict::Host(vec!["it has no kernels, and all else runs there".to_owned()]));
    }
    let reasons: Vec<_> =
        program.compromises().filter(|it| it.concern == rsc_spirv::Concern::Fallback).map(|it| it.message).collect();
    Ok(if reasons.is_empty() { Verdict::Gpu } else { Verdict::Host(reasons) })
}
