//! Runs each file of `lit-tests/` through `rsc test`, as a test of its own. `docs/testing.md` says how to write them.
//!
//! The tests' `PATH` starts with a link to this program, which under the name `rsc` keeps [`watch`] on the real one.

#[path = "../cli/places.rs"]
mod places;
mod watch;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};

fn main() -> Result<ExitCode> {
    if let Some(status) = watch::act() {
        return status;
    }
    let links = tempfile::tempdir()?;
    watch::install(links.path())?;
    let folder = places::repository().join("lit-tests");
    let mut trials = Vec::new();
    for file in test_files(&folder)? {
        let name = file.strip_prefix(&folder)?.display().to_string();
        let links = links.path().to_owned();
        trials.push(Trial::test(name, move || run(&file, &links).map_err(|error| format!("{error:#}").into())));
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn run(file: &Path, links: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut rsc = Command::new(places::rsc());
    // Named, so that the test fails where there is no Vulkan.
    rsc.arg("test").arg(file).args(["--device", "host", "--device", "vulkan", "--path"]).arg(links);
    rsc.arg(format!("-Droot={}", places::repository().display()));
    rsc.env("RSC_BIN", places::rsc()).env("RSC_VALIDATE", places::validation()).env(watch::SCRATCH, scratch.path());
    let (output, complaints) = (rsc.output()?, watch::complaints(scratch.path()));
    let [out, error] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success() && complaints.is_empty(), "{out}{error}{complaints}");
    Ok(())
}

/// Every `.rscript` and `.test` file outside the folders named `Inputs`, in order.
fn test_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))? {
        let path = entry?.path();
        if path.is_dir() && !path.ends_with("Inputs") {
            files.extend(test_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "rscript" || extension == "test") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
