//! Runs the peers' compilers.

use anyhow::{Context, Result, ensure};
use std::process::Command;

/// Compiles `source`, saved as `file_name`, with a program that takes `-o`, and gives its output.
pub fn compile(program: &str, flags: &[String], file_name: &str, source: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join(file_name), folder.path().join("output"));
    std::fs::write(&input, source)?;
    let ran = Command::new(program).args(flags).arg(&input).arg("-o").arg(&output).output();
    let ran = ran.with_context(|| format!("cannot run {program}"))?;
    ensure!(ran.status.success(), "{program} failed:\n{}", String::from_utf8_lossy(&ran.stderr));
    Ok(std::fs::read(output)?)
}
