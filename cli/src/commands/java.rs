//! `rsc java`: the classes through which Java and Kotlin drive scripts.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ValueHint;
use rsc_build::shared::report_compromises;
use rsc_front::{Report, Warning};
use rsc_java::{JavaPackage, Script, Sources};
use rsc_spirv::Program;

use crate::depfile;
use crate::files::Files;
use crate::options::{CodeOptions, SourceOptions};
use crate::script::{Loaded, Reported, conclude, find_all, protect_sources};

const EXAMPLES: &str = "\
Examples:
  rsc java src/main/rs -o build/generated
  rsc java blur.rs -o generated --api-package android.support.v8.renderscript --target-api 19";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Scripts, or folders of them; a folder is also searched for headers
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Where the folders of the Java packages start
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: PathBuf,
    /// The package that the classes import the RenderScript API from
    #[arg(long, value_name = "NAME", default_value = "androidx.renderscript")]
    api_package: JavaPackage,
    /// The package of the classes [default: what `#pragma rs java_package_name` says, else the unnamed one]
    #[arg(long, value_name = "NAME")]
    java_package: Option<JavaPackage>,
    /// Also write a rule for Make or Ninja for each ScriptC class, which names every file read
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,
    #[command(flatten)]
    pub source: SourceOptions,
    #[command(flatten)]
    code: CodeOptions,
}

pub fn run(args: &Args) -> Result<()> {
    let (paths, source) = find_all(&args.paths, &args.source)?;
    let mut sources = Sources::new(args.api_package.clone());
    let (mut rules, mut inputs, mut has_failed) = (Vec::new(), Vec::new(), false);
    for path in paths {
        let Loaded { module, mut report, options } = Loaded::from_file(&path, &source, &args.code)?;
        let class = module.and_then(|module| {
            let package = rsc_ir::package::write(&module, options.optimize);
            let program = Program::new(module, options);
            report_compromises(&program, args.code.deny_fallback, &mut report);
            let java_package = &args.java_package.clone().or_else(|| report.java_package()).unwrap_or_default();
            let script = Script { path: &path, module: program.module(), package: &package, java_package };
            add_classes(&mut sources, &script, &mut report)
        });
        match conclude(class, &report, &args.source) {
            Ok(class) if args.depfile.is_some() => {
                rules.extend(depfile::rule(&args.output.join(class), report.files())?)
            }
            Ok(_) => {}
            Err(_) => has_failed = true,
        }
        inputs.extend_from_slice(report.files());
    }
    ensure!(!has_failed, Reported);

    let mut files = Files::default();
    for (path, text) in sources.files() {
        let path = args.output.join(path);
        let folder = path.parent().unwrap_or(&args.output);
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        files.add(&path, text.into())?;
    }
    if let Some(path) = &args.depfile {
        protect_sources(path, &inputs)?;
        files.add(path, rules)?;
    }
    files.commit()
}

/// Returns the file of the script's own class; `None` after adding an error to the report.
fn add_classes(sources: &mut Sources, script: &Script, report: &mut Report) -> Option<PathBuf> {
    let added =
        sources.add(script).map_err(|why| report.error(None, format!("{}: {why}", script.path.display()))).ok()?;
    for omission in added.omissions {
        report.warn(Warning::JavaOmission, script.module.location(omission.span), omission.message);
    }
    Some(added.file)
}
