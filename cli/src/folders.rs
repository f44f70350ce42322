//! Finds the scripts that arguments name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

/// Each file of `paths` and the scripts under each folder, once, in an order that is the same on any file system.
pub fn scripts(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut scripts = Vec::new();
    for path in paths {
        scripts.extend(if path.is_dir() { under(path)? } else { vec![path.clone()] });
    }
    let mut seen = HashSet::new();
    scripts.retain(|script| seen.insert(script.clone()));
    Ok(scripts)
}

fn under(folder: &Path) -> Result<Vec<PathBuf>> {
    // Editors keep hidden files, and links that lead nowhere, beside the ones that are open.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let mut scripts = Vec::new();
    for entry in walk.filter_entry(|entry| !is_hidden(entry.path())) {
        if entry.as_ref().is_err_and(|error| error.path().is_some_and(is_hidden)) {
            continue;
        }
        let path = entry.with_context(|| format!("cannot list {}", folder.display()))?.into_path();
        if path.is_file() && path.extension().is_some_and(|end| ["rs", "rscript", "fs"].iter().any(|ours| end == *ours))
        {
            scripts.push(path);
        }
    }
    ensure!(!scripts.is_empty(), "{} holds no .rs, .rscript or .fs file", folder.display());
    Ok(scripts)
}
