//! Output files, which change only when the whole command has succeeded.

mod draft;
mod place;

use std::borrow::Cow;
use std::cell::{Cell, LazyCell};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use draft::Draft;
use place::Place;

/// The name that stands for standard input or standard output.
pub const STANDARD: &str = "-";

type Encoder = Box<dyn FnOnce() -> Result<Vec<u8>>>;

/// The files that a command has produced so far. Dropping them writes nothing.
#[derive(Default)]
pub struct Files {
    pending: Vec<Pending>,
}

struct Pending {
    /// As the user wrote it.
    name: PathBuf,
    place: Place,
    bytes: LazyCell<Result<Vec<u8>>, Encoder>,
    /// Whether it has served a purpose, so that replacing it loses nothing.
    is_spent: Cell<bool>,
}

impl Files {
    /// Reads a file as it will be once these are written.
    pub fn read(&self, path: &Path) -> Result<Cow<'_, [u8]>> {
        self.read_up_to(path, u64::MAX)
    }

    /// As [`read`](Self::read), but it may stop after so many bytes.
    pub fn read_up_to(&self, path: &Path, most: u64) -> Result<Cow<'_, [u8]>> {
        if let Some(file) = self.find(path) {
            file.is_spent.set(true);
            return file.bytes().map(Cow::Borrowed);
        }
        let mut bytes = Vec::new();
        let read = match path == STANDARD {
            true => io::stdin().take(most).read_to_end(&mut bytes),
            false => File::open(path).and_then(|file| {
                bytes.try_reserve_exact(file.metadata()?.len().min(most) as usize)?;
                file.take(most).read_to_end(&mut bytes)
            }),
        };
        read.map(|_| bytes.into()).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Whether one of these will be written at `path`.
    pub fn has(&self, path: &Path) -> bool {
        self.find(path).is_some()
    }

    fn find(&self, path: &Path) -> Option<&Pending> {
        let place = Place::of(path).ok().filter(|place| place.file().is_some())?;
        self.pending.iter().find(|file| file.place == place)
    }

    /// Adds a file. It may replace one that was added only if that has been read.
    pub fn add(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        self.add_later(path, move || Ok(bytes))
    }

    /// As [`add`](Self::add), for bytes that are made when they are first needed.
    pub fn add_later(&mut self, path: &Path, encode: impl FnOnce() -> Result<Vec<u8>> + 'static) -> Result<()> {
        let place = Place::writable(path).with_context(|| cannot_write(path))?;
        if let Some(index) = self.pending.iter().position(|file| file.place == place && place.file().is_some()) {
            let earlier = self.pending.remove(index);
            ensure!(
                earlier.is_spent.get(),
                "{}: it is named for two outputs, and one would be lost",
                cannot_write(path)
            );
        }
        let bytes = LazyCell::new(Box::new(encode) as Encoder);
        self.pending.push(Pending { name: path.to_owned(), place, bytes, is_spent: Cell::new(false) });
        Ok(())
    }

    /// Ends one round of a stream: gives what is for standard output, and lets the next round replace the files.
    pub fn end_round(&mut self) -> Result<Vec<Vec<u8>>> {
        self.pending.iter().for_each(|file| file.is_spent.set(true));
        let output = self.pending.extract_if(.., |file| file.place == Place::StandardOutput);
        output.map(|file| file.bytes().map(<[u8]>::to_vec)).collect()
    }

    /// Writes every file beside its place, and only then moves them in, all or none.
    pub fn commit(self) -> Result<()> {
        let mut drafts = Vec::new();
        for file in &self.pending {
            let bytes = file.bytes()?;
            if let Some(target) = file.place.file() {
                drafts.push((&file.name, Draft::new(target, bytes).with_context(|| cannot_write(&file.name))?));
            }
        }
        for file in self.pending.iter().filter(|file| file.place.file().is_none()) {
            let written = file.place.append(file.bytes()?);
            crate::console::unless_closed(written).with_context(|| cannot_write(&file.name))?;
        }
        let (names, drafts): (Vec<_>, Vec<_>) = drafts.into_iter().unzip();
        draft::move_in(&drafts).map_err(|(index, error)| anyhow!(error).context(cannot_write(names[index])))
    }
}

impl Pending {
    fn bytes(&self) -> Result<&[u8]> {
        self.bytes.as_deref().map_err(|error| anyhow!("{}: {error:#}", cannot_write(&self.name)))
    }
}

/// Where a file written at `path` ends up, with links followed. It is an error if no file can be there.
pub fn destination(path: &Path) -> Result<PathBuf> {
    let place = Place::writable(path).with_context(|| cannot_write(path))?;
    Ok(place.file().unwrap_or(path).to_owned())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
