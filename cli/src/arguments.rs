//! `--steps FILE`: arguments that are read from a file before the command line is parsed.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Files read for one command, which bounds those that name each other.
const MAX_FILES: usize = 100;

/// The command line with each `--steps FILE` of `rsc run` replaced by the file's words.
pub fn expand(arguments: impl Iterator<Item = OsString>) -> Result<Vec<OsString>> {
    let mut pending: Vec<_> = arguments.collect();
    pending.reverse();
    let (mut expanded, mut files) = (Vec::<OsString>::new(), 0);
    while let Some(argument) = pending.pop() {
        let file = match argument.to_str().filter(|_| expanded.get(1).is_some_and(|command| command == "run")) {
            Some("--steps") => pending.pop(),
            text => text.and_then(|text| text.strip_prefix("--steps=")).map(OsString::from),
        };
        let Some(file) = file else {
            expanded.push(argument);
            continue;
        };
        files += 1;
        ensure!(files <= MAX_FILES, "--steps reads more than {MAX_FILES} files; does {} name itself?", file.display());
        let words = words_of(file.as_ref()).with_context(|| format!("cannot read the steps in {}", file.display()))?;
        pending.extend(words.into_iter().rev().map(OsString::from));
    }
    Ok(expanded)
}

fn words_of(file: &Path) -> Result<Vec<String>> {
    let bytes = fs::read(file)?;
    ensure!(!bytes.contains(&0), "it is not UTF-8 text");
    // Lines pasted from a shell end in a backslash, which `shlex` would take for an empty word.
    shlex::split(&crate::syntax::text(&bytes).replace(" \\\n", " \n")).context("a quotation is not closed")
}
