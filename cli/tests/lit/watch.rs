//! The `rsc` that `RUN:` lines find first: it runs the real one, and watches for crashes and invalid modules.

use std::env;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result, anyhow, ensure};
use spirv_tools::TargetEnv;
use spirv_tools::val::Validator;

use crate::places;

/// The variable that names a test's own folder, where `rsc` leaves word of faults that no `not` or pipe may hide.
pub const SCRATCH: &str = "RSC_LIT_SCRATCH";

pub fn install(folder: &Path) -> io::Result<()> {
    symlink(env::current_exe()?, folder.join("rsc"))
}

/// Stands in for `rsc` if the program was started under that name.
pub fn act() -> Option<Result<ExitCode>> {
    let mut args = env::args();
    PathBuf::from(args.next()?).ends_with("rsc").then(|| rsc(&args.collect::<Vec<_>>()).map(ExitCode::from))
}

/// What the watched `rsc` has held against a test.
pub fn complaints(scratch: &Path) -> String {
    fs::read_to_string(scratch.join("complaints")).unwrap_or_default()
}

/// Runs the real command, and then validates the module that it compiled.
fn rsc(args: &[String]) -> Result<u8> {
    let scratch = PathBuf::from(env::var_os(SCRATCH).context("not inside a test")?);
    let (status, output) = run_and_copy(Command::new(places::rsc()).args(args))?;
    let verdict = match status.code() {
        _ if output.contains("Vulkan validation") => Err(anyhow!("the validation layers objected:\n{output}")),
        Some(0) => validate_module(args, &scratch),
        Some(1 | 2) => Ok(()),
        _ => Err(anyhow!("rsc crashed with {status}:\n{output}")),
    };
    if let Err(error) = verdict {
        writeln!(File::options().create(true).append(true).open(scratch.join("complaints"))?, "{error:#}")?;
    }
    Ok(status.code().map_or(u8::MAX, |code| code as u8))
}

/// Runs a command and passes its standard error on, keeping a copy. After `2>&1` the two streams stay in order.
fn run_and_copy(command: &mut Command) -> Result<(ExitStatus, String)> {
    let identity = |stream: &dyn AsFd| -> io::Result<_> {
        let metadata = File::from(stream.as_fd().try_clone_to_owned()?).metadata()?;
        Ok((metadata.dev(), metadata.ino()))
    };
    let (mut reader, writer) = io::pipe()?;
    if identity(&io::stdout())? == identity(&io::stderr())? {
        command.stdout(writer.try_clone()?);
    }
    let mut child = command.stderr(writer).spawn().context("cannot start rsc")?;
    // The command holds the pipe open until it is given other streams.
    command.stdout(io::stdout()).stderr(io::stderr());
    let mut output = Vec::new();
    reader.read_to_end(&mut output)?;
    let _ = io::stderr().write_all(&output);
    Ok((child.wait()?, String::from_utf8_lossy(&output).into_owned()))
}

/// Compiles the script of a `compile` or `run` command again, with the same options, and validates its SPIR-V.
fn validate_module(args: &[String], scratch: &Path) -> Result<()> {
    let Some(options) = compile_options(args) else { return Ok(()) };
    let module = scratch.join(format!("{:x}.spv", BuildHasherDefault::<DefaultHasher>::new().hash_one(&options)));
    if module.exists() {
        return Ok(());
    }
    let compiled = Command::new(places::rsc()).args(["compile", "-w", "-o"]).arg(&module).args(&options).output()?;
    ensure!(compiled.status.success(), "cannot compile the module: {}", String::from_utf8_lossy(&compiled.stderr));
    let words: Vec<u32> = fs::read(&module)?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    if has_entry_point(&words) {
        let validator = spirv_tools::val::create(Some(TargetEnv::Vulkan_1_1));
        validator.validate(&words, None).map_err(|error| anyhow!("the module of {options:?} is invalid: {error}"))?;
    }
    Ok(())
}

/// The source file and the options that shape its module.
fn compile_options(args: &[String]) -> Option<Vec<&str>> {
    let mut args = args.iter().map(String::as_str);
    let is_compile = args.next().filter(|command| ["compile", "run"].contains(command))? == "compile";
    let (mut options, mut has_source) = (Vec::new(), false);
    while let Some(arg) = args.next() {
        match arg {
            "-I" | "-D" | "--profile" | "--target-api" => options.extend([arg, args.next()?]),
            "--kernel" | "--entry-name" if is_compile => options.extend([arg, args.next()?]),
            "pp" | "--emit=pp" if is_compile => return None,
            _ if ["-I", "-D", "-O", "-g", "--profile=", "--target-api="].iter().any(|flag| arg.starts_with(flag)) => {
                options.push(arg);
            }
            _ if !has_source && [".rs", ".rscript", ".fs"].iter().any(|extension| arg.ends_with(extension)) => {
                has_source = true;
                options.push(arg);
            }
            _ => {}
        }
    }
    has_source.then_some(options)
}

/// A script with nothing for the GPU has a module without entry points, which Vulkan's rules do not admit.
fn has_entry_point(words: &[u32]) -> bool {
    const HEADER_WORDS: usize = 5;
    const OP_ENTRY_POINT: u32 = 15;
    let next = |&at: &usize| Some(at + (words.get(at)? >> 16).max(1) as usize);
    let mut instructions = std::iter::successors(Some(HEADER_WORDS), next).filter_map(|at| words.get(at));
    instructions.any(|word| word & 0xffff == OP_ENTRY_POINT)
}
