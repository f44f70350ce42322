//! What a caller chooses about a compile, and how sources reach it.

use std::io;
use std::path::{Path, PathBuf};

use crate::warning::{Warning, Warnings};

/// The settings of a compile.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Folders searched for `#include`, in order. A quoted name is first looked for beside the including file.
    pub include_paths: Vec<PathBuf>,
    /// Macros defined before the script, each as `-D` takes it: `NAME`, `NAME=VALUE` or `NAME(a,b)=VALUE`.
    pub defines: Vec<String>,
    /// The Android API level to compile for, from 11 to 24, or 0 for the development level.
    ///
    /// With `None`, `RS_VERSION` is 24 and each call resolves as at the newest level that accepts it.
    pub target_api: Option<u32>,
    /// What becomes of warnings.
    pub warnings: Warnings,
    /// The exceptions, by kind; the last for a kind holds. There are none to [`Warnings::Ignore`].
    pub named_warnings: Vec<(Warning, Warnings)>,
}

impl Options {
    pub(crate) const OLDEST_API: u32 = 11;
    pub(crate) const NEWEST_API: u32 = 24;
}

/// Gives the compiler its files. A closure serves: `|path: &Path| std::fs::read(path)`.
pub trait Loader: Send {
    /// The bytes of the file at `path`.
    ///
    /// # Errors
    ///
    /// On [`io::ErrorKind::NotFound`] the search for a header goes on to the next folder.
    fn load(&mut self, path: &Path) -> io::Result<Vec<u8>>;
}

impl<F: FnMut(&Path) -> io::Result<Vec<u8>> + Send> Loader for F {
    fn load(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        self(path)
    }
}
