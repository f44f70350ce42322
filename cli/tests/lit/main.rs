//! Runs the files of `lit-tests/`, as LLVM's lit would. `docs/testing.md` says how to write them.
//!
//! The tests' `PATH` starts with links to this program, which under those names acts as one of the [`tools`].

mod filecheck;
#[path = "../cli/places.rs"]
mod places;
mod script;
mod tools;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use libtest_mimic::{Arguments, Trial};

fn main() -> Result<ExitCode> {
    if let Some(status) = tools::act() {
        return Ok(status);
    }
    let links = tempfile::tempdir()?;
    tools::install(links.path())?;
    let folder = places::repository().join("lit-tests");
    let mut trials = filecheck::own_tests();
    for file in test_files(&folder)? {
        let name = file.strip_prefix(&folder)?.display().to_string();
        let links = links.path().to_owned();
        trials.push(Trial::test(name, move || script::run(&file, &links).map_err(|error| format!("{error:#}").into())));
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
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
