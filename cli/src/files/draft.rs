//! Hidden files beside the outputs, which no failure or interrupt leaves behind.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// The drafts that exist. An interrupt takes the lock, so it also waits for files that are being moved in.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The new content of a file, under a hidden name in the same folder.
pub struct Draft<'a> {
    hidden: PathBuf,
    target: &'a Path,
}

impl<'a> Draft<'a> {
    pub fn new(target: &'a Path, bytes: &[u8]) -> io::Result<Self> {
        static WATCH: Once = Once::new();
        WATCH.call_once(clean_up_on_interrupt);
        let mut known = drafts();
        // Unlike `tempfile`'s own, this file has the permissions that the user's umask asks for.
        let (mut file, hidden) = beside(target, |path| File::create_new(path))?.keep()?;
        known.push(hidden.clone());
        drop(known);
        let draft = Self { hidden, target };
        if let Ok(old) = fs::metadata(target) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        Ok(draft)
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        let mut known = drafts();
        // It is gone already if it was moved in.
        let _ = fs::remove_file(&self.hidden);
        known.retain(|path| *path != self.hidden);
    }
}

fn beside<T>(target: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<tempfile::NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".rsc-").make_in(target.parent().unwrap_or(target), make)
}

/// Gives each draft its target's name. If one fails, the files before it are put back, and its position is returned.
pub fn move_in(all: &[Draft]) -> Result<(), (usize, io::Error)> {
    let _uninterrupted = drafts();
    let mut moved = Vec::new();
    let result = all.iter().enumerate().try_for_each(|(index, Draft { hidden, target })| {
        // Not every file system has hard links.
        let keep = |path: &Path| fs::hard_link(target, path).or_else(|_| fs::copy(target, path).map(drop));
        let may_be_undone = index + 1 < all.len() && target.exists();
        let old = may_be_undone.then(|| beside(target, keep)).transpose().map_err(|error| (index, error))?;
        fs::rename(hidden, target).map_err(|error| (index, error))?;
        moved.push((target, old));
        Ok(())
    });
    for (target, old) in moved.into_iter().filter(|_| result.is_err()) {
        // The first failure is the one to report.
        let _ = old.map_or_else(|| fs::remove_file(target), |old| fs::rename(old.path(), target));
    }
    result
}

#[cfg(unix)]
fn clean_up_on_interrupt() {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || {
        for signal in signals.forever() {
            let known = drafts();
            known.iter().for_each(|path| drop(fs::remove_file(path)));
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}

#[cfg(not(unix))]
fn clean_up_on_interrupt() {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_puts_the_earlier_files_back() {
        let folder = tempfile::tempdir().unwrap();
        let targets = ["old", "new", "blocked"].map(|name| folder.path().join(name));
        fs::write(&targets[0], "before").unwrap();
        let all = targets.each_ref().map(|target| Draft::new(target, b"after").unwrap());
        fs::create_dir(&targets[2]).unwrap();
        assert_eq!(move_in(&all).unwrap_err().0, 2);
        drop(all);
        assert_eq!(fs::read(&targets[0]).unwrap(), b"before");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
