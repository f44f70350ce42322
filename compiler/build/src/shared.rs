//! What a build and the `rsc` command do alike: finding scripts, reading them, and warning of compromises.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rsc_front::{Report, Warning};
use rsc_spirv::{Compromise, Concern, Program};
use walkdir::WalkDir;

/// Each file of `paths`, and the scripts under each folder that `admit` accepts: once, and in an order that is the same
/// on any file system.
pub fn scripts(paths: &[PathBuf], admit: fn(&Path) -> bool) -> Result<Vec<PathBuf>, String> {
    let mut scripts = Vec::new();
    for path in paths {
        scripts.extend(if path.is_dir() { under(path, admit)? } else { vec![path.clone()] });
    }
    let mut seen = HashSet::new();
    scripts.retain(|script| seen.insert(script.clone()));
    Ok(scripts)
}

fn under(folder: &Path, admit: fn(&Path) -> bool) -> Result<Vec<PathBuf>, String> {
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let mut scripts = Vec::new();
    // Editors keep hidden files, and links that lead nowhere, beside the ones that are open.
    for entry in walk.filter_entry(|entry| !is_hidden(entry.path())) {
        let path = match entry {
            Ok(entry) => entry.into_path(),
            Err(error) if error.path().is_some_and(is_hidden) => continue,
            Err(error) => return Err(format!("cannot list '{}': {error}", folder.display())),
        };
        if path.is_file() && has_script_extension(&path) && admit(&path) {
            scripts.push(path);
        }
    }
    if scripts.is_empty() {
        return Err(format!("'{}' holds no .rscript, .rs or .fs file", folder.display()));
    }
    Ok(scripts)
}

/// Whether a file's name starts with a dot.
pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Whether a name ends as a script's does.
pub fn has_script_extension(path: &Path) -> bool {
    path.extension().is_some_and(|end| ["rs", "rscript", "fs"].iter().any(|ours| end == *ours))
}

/// Reads a package, or just enough of a script or a header for the front end to see whether it is past the limit.
pub fn read_source(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.by_ref().take(rsc_front::MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if rsc_ir::package::is_package(&bytes) {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// Reports each kernel and reduction that the GPU does not run exactly as written.
pub fn report_compromises(program: &Program, deny_fallback: bool, report: &mut Report) {
    for Compromise { location, message, concern, .. } in program.compromises() {
        match concern {
            Concern::Fallback if deny_fallback => report.error(location, message),
            Concern::Fallback | Concern::CellOrder => report.warn(Warning::HostFallback, location, message),
            Concern::EndlessLoop => report.warn(Warning::EndlessLoop, location, message),
            Concern::NarrowedDouble => report.warn(Warning::NarrowedDouble, location, message),
        }
    }
}
