//! `rsc compile`: a script as SPIR-V, as a package, or in one of the text forms.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use rsc_build::shared::{read_source, report_compromises};
use rsc_front::Report;
use rsc_ir::Module;
use rsc_spirv::Program;
use rsc_spirv::abi::Fallback;

use crate::files::{self, Files};
use crate::options::{CodeOptions, SourceOptions};
use crate::script::{Loaded, conclude, protect_sources};
use crate::{depfile, description, words};

const EXAMPLES: &str = "\
Examples:
  rsc compile blur.rs -I include -D TAPS=9 -o blur.spv --depfile blur.d
  rsc compile blur.rs --emit json
  rsc compile blur.rs --emit package -o blur.rspkg
  rsc compile blur.rs --kernel rows --entry-name main -o rows.spv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The script: .rs, .rscript, .fs for FilterScript, or a package
    file: PathBuf,
    /// Where to write; `-` is standard output [default: NAME.spv, NAME.rspkg, or standard output for text]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_name = "FORM", default_value = "spv")]
    emit: Emit,
    /// Also write a rule for Make or Ninja that names every file read
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,
    /// Mark the SPIR-V's instructions with their source lines, for debuggers and profilers
    #[arg(short = 'g')]
    source_lines: bool,
    /// Compile only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Name the entry point of --kernel, for hosts that insist on `main`
    #[arg(long, value_name = "NAME", requires = "kernel", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    entry_name: Option<String>,
    #[command(flatten)]
    pub source: SourceOptions,
    #[command(flatten)]
    code: CodeOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Emit {
    /// The SPIR-V module
    Spv,
    /// The module as assembly
    Spvasm,
    /// What another Vulkan program needs to run the module
    Json,
    /// The whole script, which later versions of rsc run too
    Package,
    /// The compiler's intermediate representation
    Ir,
    /// The preprocessed source
    Pp,
}

pub fn run(args: &Args) -> Result<()> {
    let is_package = args.emit == Emit::Package;
    ensure!(!is_package || args.kernel.is_none(), "a package holds the whole script: leave out --kernel");
    let (bytes, report) = if args.emit == Emit::Pp {
        let (text, report) = rsc_front::preprocess(&args.file, &args.source.for_front_end(), read_source);
        (Ok(text.map(String::into_bytes)), report)
    } else {
        let Loaded { module, mut report, mut options } = Loaded::from_file(&args.file, &args.source, &args.code)?;
        options.source_lines = args.source_lines;
        (module.map_or(Ok(None), |module| translate(module, options, args, &mut report)), report)
    };
    let bytes = conclude(bytes.transpose(), &report, &args.source)??;

    let extension = if is_package { "rspkg" } else { "spv" };
    let module_name = Path::new(args.file.file_name().unwrap_or_default()).with_extension(extension);
    let output = match &args.output {
        Some(path) => Some(path).filter(|path| *path != "-"),
        None => Some(&module_name).filter(|_| args.emit == Emit::Spv || is_package),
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
        None => files.add(Path::new(files::STANDARD), bytes)?,
    }
    files.commit()
}

/// The bytes of the form asked for; `None` after adding an error to the report.
fn translate(module: Module, options: rsc_spirv::Options, args: &Args, report: &mut Report) -> Result<Option<Vec<u8>>> {
    if args.emit == Emit::Ir {
        return Ok(Some(rsc_ir::with_deep_stack(|| module.to_string()).into_bytes()));
    }
    let mut program = Program::new(module, options);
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
        Emit::Spvasm => crate::disassemble::disassemble(program.spirv()).into_bytes(),
        Emit::Package => rsc_ir::package::write(program.module(), options.optimize),
        Emit::Json => description::to_json(&program).into_bytes(),
        _ => program.spirv().iter().flat_map(|word| word.to_le_bytes()).collect(),
    }))
}
