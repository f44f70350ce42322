//! What the name of an output leads to.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(PartialEq)]
pub enum Place {
    /// A regular file, or where one can be made: absolute, with links followed. It is replaced as a whole.
    File(PathBuf),
    /// A device, a pipe or an open descriptor, which must be added to and not replaced.
    Stream(PathBuf),
    /// These two are written through the command's own descriptors, so that the shell's position in a file moves.
    StandardOutput,
    StandardError,
}

impl Place {
    /// Follows links one at a time, since a dangling one still says where the file goes.
    pub fn of(name: &Path) -> io::Result<Self> {
        if name == super::STANDARD {
            return Ok(Self::StandardOutput);
        }
        if name.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(is_a_folder());
        }
        let mut path = std::path::absolute(name)?;
        for _ in 0..MAX_LINKS {
            let (folder, leaf) = path.parent().zip(path.file_name()).ok_or_else(is_a_folder)?;
            let folder = folder.canonicalize()?;
            let here = folder.join(leaf);
            if Path::new("/dev/fd").canonicalize().is_ok_and(|descriptors| descriptors == folder) {
                return Ok(match leaf.to_str() {
                    Some("1") => Self::StandardOutput,
                    Some("2") => Self::StandardError,
                    _ => Self::Stream(here),
                });
            }
            match fs::symlink_metadata(&here) {
                Ok(found) if found.is_symlink() => path = folder.join(fs::read_link(&here)?),
                Ok(found) if found.is_dir() => return Err(is_a_folder()),
                Ok(found) if !found.is_file() => return Ok(Self::Stream(here)),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => return Ok(Self::File(here)),
            }
        }
        Err(io::Error::other("its links go round in a circle"))
    }

    /// As [`of`](Self::of), but fails for a file that its owner has protected, which a rename would not notice.
    pub fn writable(name: &Path) -> io::Result<Self> {
        let place = Self::of(name)?;
        match place.file().map(|file| File::options().append(true).open(file)) {
            Some(Err(error)) if error.kind() == ErrorKind::PermissionDenied => Err(error),
            _ => Ok(place),
        }
    }

    pub fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::StandardOutput => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            Self::StandardError => io::stderr().write_all(bytes),
            Self::File(path) | Self::Stream(path) => File::options().append(true).open(path)?.write_all(bytes),
        }
    }
}

fn is_a_folder() -> io::Error {
    io::Error::new(ErrorKind::IsADirectory, "it is a folder")
}
