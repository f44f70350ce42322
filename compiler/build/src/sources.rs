//! Finds the scripts of a build.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::Error;

/// `path` from the package's folder, where Cargo runs a build script, if it lies within that.
pub fn within_package(path: &Path) -> PathBuf {
    match std::env::current_dir().ok().and_then(|package| path.strip_prefix(package).ok()) {
        Some(relative) if relative == "" => ".".into(),
        relative => relative.unwrap_or(path).to_owned(),
    }
}

/// The scripts that `paths` name, each once, in an order that does not depend on the file system.
pub fn scripts(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut scripts = Vec::new();
    for path in paths {
        let found = if path.is_dir() { in_folder(path)? } else { vec![path.clone()] };
        for script in found {
            if !scripts.contains(&script) {
                scripts.push(script);
            }
        }
    }
    Ok(scripts)
}

fn in_folder(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    // Editors keep hidden files, and dangling links, beside the ones that are open.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_wanted = |entry: &DirEntry| entry.depth() == 0 || !is_hidden(entry.path());
    let mut scripts = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.path().is_some_and(is_hidden) => continue,
            Err(error) => return Err(Error::new(format_args!("cannot list '{}': {error}", folder.display()))),
        };
        let extension = entry.path().extension().and_then(|extension| extension.to_str());
        if entry.file_type().is_file() && matches!(extension, Some("rscript" | "rs" | "fs")) {
            scripts.push(entry.into_path());
        }
    }
    if scripts.is_empty() {
        return Err(Error::new(format_args!("'{}' holds no .rscript, .rs or .fs file", folder.display())));
    }
    Ok(scripts)
}
