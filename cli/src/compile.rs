//! `rsc compile` and `rsc check`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rsc_front::{Format, Report, Warnings};
use rsc_ir::Module;
use rsc_spirv::Program;
use rsc_spirv::abi::Fallback;

use crate::args::{Check, CodeOptions, Compile, Emit, MessageFormat, Profile, Run, SourceOptions};
use crate::files::{self, Files};
use crate::{console, depfile, words};

/// A failure whose diagnostics have been printed.
#[derive(Debug)]
pub struct Reported;

impl std::fmt::Display for Reported {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the script has errors")
    }
}

impl std::error::Error for Reported {}

pub fn check(args: &Check) -> Result<()> {
    let options = args.source.for_front_end();
    let checked = args.files.iter().map(|file| rsc_front::compile(file, &options, load));
    let failures = checked.filter(|(module, report)| conclude(module.as_ref(), report, &args.source).is_err()).count();
    ensure!(failures == 0, Reported);
    Ok(())
}

/// Compiles the script of `rsc run`, and prints its diagnostics.
pub fn program(args: &Run, may_use_gpu: bool) -> Result<Program> {
    let (module, mut report) = rsc_front::compile(&args.file, &args.source.for_front_end(), load);
    let program = module.map(|module| Program::new(module, args.code.for_back_end()));
    if let Some(program) = program.as_ref().filter(|_| may_use_gpu) {
        // The runtime denies a fallback, since a kernel that no step launches does no harm.
        report_compromises(program, false, &mut report);
    }
    conclude(program, &report, &args.source)
}

pub fn compile(args: &Compile) -> Result<()> {
    let options = args.source.for_front_end();
    let (bytes, report) = if args.emit == Emit::Pp {
        let (text, report) = rsc_front::preprocess(&args.file, &options, load);
        (Ok(text.map(String::into_bytes)), report)
    } else {
        let (module, mut report) = rsc_front::compile(&args.file, &options, load);
        (module.map_or(Ok(None), |module| translate(module, args, &mut report)), report)
    };
    let bytes = conclude(bytes.transpose(), &report, &args.source)??;

    let module_name = Path::new(args.file.file_name().unwrap_or_default()).with_extension("spv");
    let output = match &args.output {
        Some(path) => Some(path).filter(|path| *path != "-"),
        None => Some(&module_name).filter(|_| args.emit == Emit::Spv),
    };
    for path in output.into_iter().chain(&args.depfile) {
        protect_sources(path, report.files())?;
    }
    let mut files = Files::default();
    if let Some(path) = &args.depfile {
        files.add(path, depfile::rule(output.unwrap_or(&module_name), report.files())?)?;
    }
    match output {
        Some(path) => files.add(path, bytes)?,
        None => console::print_with(|out| out.write_all(&bytes))?,
    }
    files.commit()
}

fn load(path: &Path) -> std::io::Result<Vec<u8>> {
    fs::read(path)
}

/// Prints the diagnostics, and gives the result unless one of them is an error.
fn conclude<T>(result: Option<T>, report: &Report, options: &SourceOptions) -> Result<T> {
    console::note_text(&report.render(match options.message_format {
        MessageFormat::Json => Format::Json,
        MessageFormat::Human if console::has_color() => Format::Color,
        MessageFormat::Human => Format::Plain,
    }));
    Ok(result.filter(|_| !report.has_errors()).ok_or(Reported)?)
}

fn protect_sources(output: &Path, sources: &[PathBuf]) -> Result<()> {
    let target = files::destination(output)?;
    let is_source = sources.iter().any(|source| source.canonicalize().is_ok_and(|source| source == target));
    ensure!(!is_source, "cannot write {}: it is a source of this script", output.display());
    Ok(())
}

/// The bytes of the form asked for; `None` after adding an error to the report.
fn translate(module: Module, args: &Compile, report: &mut Report) -> Result<Option<Vec<u8>>> {
    if args.emit == Emit::Ir {
        return Ok(Some(module.to_string().into_bytes()));
    }
    let mut program = Program::new(module, args.code.for_back_end());
    if let Some(name) = &args.kernel {
        let index = words::find("kernel", name, program.module().kernels.iter().map(|kernel| &kernel.name))?;
        program = match program.only_kernel(index as u32, args.entry_name.as_ref().unwrap_or(name)) {
            Ok(program) => program,
            Err(Fallback { reason, span }) => {
                report
                    .error(program.module().location(span), format!("kernel '{name}' has no SPIR-V because {reason}"));
                return Ok(None);
            }
        };
    }
    report_compromises(&program, args.code.deny_fallback, report);
    Ok(Some(match args.emit {
        Emit::Spvasm => rsc_spirv::disassemble(program.spirv()).into_bytes(),
        Emit::Json => program.to_json().into_bytes(),
        _ => program.spirv().iter().flat_map(|word| word.to_le_bytes()).collect(),
    }))
}

/// Reports each kernel and reduction that the GPU does not run exactly as written.
fn report_compromises(program: &Program, deny_fallback: bool, report: &mut Report) {
    for compromise in program.compromises() {
        if deny_fallback && compromise.is_fallback {
            report.error(compromise.location, compromise.message);
        } else {
            report.warn(compromise.location, compromise.message);
        }
    }
}

impl SourceOptions {
    fn for_front_end(&self) -> rsc_front::Options {
        let mut options = rsc_front::Options::default();
        options.include_paths.clone_from(&self.include);
        options.defines.clone_from(&self.define);
        options.target_api = self.target_api;
        options.warnings = match (self.no_warnings, self.deny.is_empty()) {
            (true, _) => Warnings::Ignore,
            (false, true) => Warnings::Report,
            (false, false) => Warnings::Deny,
        };
        options
    }
}

impl CodeOptions {
    pub fn for_back_end(&self) -> rsc_spirv::Options {
        let mut options = rsc_spirv::Options::default();
        options.optimize = self.level > 0;
        options.profile = match self.profile {
            Profile::Desktop => rsc_spirv::Profile::Desktop,
            Profile::Android => rsc_spirv::Profile::Android,
        };
        options
    }
}
