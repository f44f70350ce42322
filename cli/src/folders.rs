//! Finds the scripts that arguments name.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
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
        if path.is_file() && has_script_extension(&path) && !is_in_another_language(&path) {
            scripts.push(path);
        }
    }
    ensure!(!scripts.is_empty(), "{} holds no .rs, .rscript or .fs file", folder.display());
    Ok(scripts)
}

/// Whether a name ends as a script's does.
pub fn has_script_extension(path: &Path) -> bool {
    path.extension().is_some_and(|end| ["rs", "rscript", "fs"].iter().any(|ours| end == *ours))
}

/// Rust's files end in `.rs` too, and fragment shaders in `.fs`. Where there is doubt, a file counts as a script.
fn is_in_another_language(file: &Path) -> bool {
    let mut start = Vec::new();
    // A file that cannot be read is reported when it is compiled.
    let _ = File::open(file).and_then(|file| file.take(1 << 16).read_to_end(&mut start));
    let text = String::from_utf8_lossy(&start);
    let starts_a_line =
        |marks: &[&str]| text.lines().any(|line| marks.iter().any(|it| line.trim_start().starts_with(it)));
    let marks = ["fn ", "pub ", "use ", "mod ", "#[", "#![", "#version", "precision ", "uniform ", "gl_Frag"];
    starts_a_line(&marks) && !["#pragma version", "#pragma rs", "#include"].iter().any(|mark| text.contains(mark))
}
