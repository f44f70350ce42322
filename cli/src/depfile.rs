//! Dependency files, in the syntax that Make and Ninja share.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

/// A rule that makes `target` depend on a script and its headers.
///
/// Each header also gets an empty rule, so that Make carries on when one has been deleted.
pub fn rule(target: &Path, sources: &[PathBuf]) -> Result<Vec<u8>> {
    let sources = sources.iter().map(|source| escape(source)).collect::<Result<Vec<_>>>()?;
    let mut text = [&escape(target)?[..], b":"].concat();
    for source in &sources {
        text.extend([b" \\\n  ", &source[..]].concat());
    }
    text.push(b'\n');
    for header in sources.iter().skip(1) {
        text.extend([b"\n", &header[..], b":\n"].concat());
    }
    Ok(text)
}

fn escape(path: &Path) -> Result<Vec<u8>> {
    let mut escaped = Vec::new();
    let mut backslashes = 0;
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            // Make would read a recipe, an assignment or another list, and has no escape that Ninja knows.
            b'\n' | b'\r' | b'\t' | b';' | b'=' | b'|' => {
                bail!("a depfile cannot name {path:?}, which has {:?} in it", char::from(byte))
            }
            b':' if cfg!(windows) => {}
            b' ' | b'#' | b':' => escaped.extend(std::iter::repeat_n(b'\\', backslashes + 1)),
            b'$' => escaped.push(b'$'),
            _ => {}
        }
        escaped.push(byte);
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Ok(escaped)
}
