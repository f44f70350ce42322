//! The commands that `RUN:` lines find first: `FileCheck`, `not` and `rsc`. All are links to this program.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, io};

use anyhow::{Context, Result, ensure};

use super::filecheck;
use crate::console;

type Tool = fn(Vec<std::ffi::OsString>) -> Result<()>;
const TOOLS: [(&str, Tool); 2] = [("FileCheck", filecheck::main), ("not", not)];

pub fn install(folder: &Path) -> io::Result<()> {
    #[cfg(not(unix))]
    use std::fs::copy as link;
    #[cfg(unix)]
    use std::os::unix::fs::symlink as link;
    for name in TOOLS.map(|(name, _)| name).into_iter().chain(["rsc"]) {
        link(env::current_exe()?, folder.join(name).with_extension(env::consts::EXE_EXTENSION))?;
    }
    Ok(())
}

/// Does a tool's work if the program was started under a tool's name.
pub fn act() -> Option<ExitCode> {
    let mut args = env::args_os();
    let program = PathBuf::from(args.next()?);
    let (name, tool) = TOOLS.into_iter().find(|(name, _)| program.file_stem().is_some_and(|stem| stem == *name))?;
    let Err(error) = tool(args.collect()) else { return Some(ExitCode::SUCCESS) };
    console::note(format_args!("{name}: {error:#}"));
    Some(ExitCode::FAILURE)
}

/// Succeeds if the command fails in good order: a crash is no expected failure.
fn not(args: Vec<std::ffi::OsString>) -> Result<()> {
    let (program, args) = args.split_first().context("no command")?;
    let name = program.display();
    let status = Command::new(program).args(args).status().with_context(|| format!("cannot start {name}"))?;
    ensure!(matches!(status.code(), Some(1 | 2)), "{name} should fail with status 1 or 2, but ended with {status}");
    Ok(())
}
