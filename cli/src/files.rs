//! Output files, which change only when the whole command has succeeded.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// The files that a command has produced so far. Dropping them writes nothing.
#[derive(Default)]
pub struct Files {
    pending: Vec<Pending>,
}

struct Pending {
    /// As the user wrote it.
    name: PathBuf,
    /// Absolute, with links followed.
    target: PathBuf,
    bytes: Vec<u8>,
}

impl Files {
    /// Reads a file as it will be once these are written.
    pub fn read(&self, path: &Path) -> Result<Cow<'_, [u8]>> {
        let target = resolve(path).ok();
        match self.pending.iter().find(|file| Some(&file.target) == target.as_ref()) {
            Some(file) => Ok(Cow::Borrowed(&file.bytes)),
            None => fs::read(path).map(Cow::Owned).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Adds a file, or replaces one that was added.
    pub fn add(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        let target = destination(path)?;
        self.pending.retain(|file| file.target != target);
        self.pending.push(Pending { name: path.to_owned(), target, bytes });
        Ok(())
    }

    /// Writes every file beside its place, and only then moves each one in.
    pub fn commit(self) -> Result<()> {
        let (streams, files): (Vec<_>, Vec<_>) = self.pending.iter().partition(|file| file.is_stream());
        let drafts = files.iter().map(|file| file.draft().with_context(|| cannot_write(&file.name)));
        let drafts = drafts.collect::<Result<Vec<_>>>()?;
        for stream in streams {
            crate::console::unless_closed(fs::write(&stream.name, &stream.bytes))
                .with_context(|| cannot_write(&stream.name))?;
        }
        for (file, draft) in files.iter().zip(drafts) {
            draft.persist(&file.target).map_err(io::Error::from).with_context(|| cannot_write(&file.name))?;
        }
        Ok(())
    }
}

impl Pending {
    /// Whether it is a device or a pipe, which must be written and not replaced.
    fn is_stream(&self) -> bool {
        fs::metadata(&self.name).is_ok_and(|metadata| !metadata.is_file())
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        // Unlike `tempfile`'s own, this file has the permissions that the user's umask asks for.
        let folder = self.target.parent().unwrap_or(&self.target);
        let mut draft = tempfile::Builder::new().prefix(".rsc-").make_in(folder, |path| fs::File::create_new(path))?;
        if let Ok(old) = fs::metadata(&self.target) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(&self.bytes)?;
        Ok(draft)
    }
}

/// Where a file written at `path` ends up. It is an error if no file can be there.
pub fn destination(path: &Path) -> Result<PathBuf> {
    ensure!(!path.is_dir(), "{}: it is a folder", cannot_write(path));
    resolve(path).with_context(|| cannot_write(path))
}

fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|error| {
        let path = std::path::absolute(path)?;
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(error)?;
        Ok(folder.canonicalize()?.join(name))
    })
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
