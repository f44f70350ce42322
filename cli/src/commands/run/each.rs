//! `--each`: the same steps for many files.
//!
//! Several threads each take a file, decode it, wait for their turn at the device, and encode the results. The turns
//! go in the order of the files, so that what is printed does too.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use rsc_build::shared::is_hidden;

use super::plan::{Instances, Plan};
use super::session::Session;
use super::steps::Step;
use crate::console::{self, Progress};
use crate::data::{DataFile, Pictures, Store, picture};
use crate::options::MessageFormat;
use crate::words::count;

/// Each thread holds a file's pixels several times over.
const MAX_THREADS: usize = 8;

/// The files that were named, and the images of the folders.
pub fn items(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut items = Vec::new();
    for path in paths {
        if !path.is_dir() {
            items.push(path.clone());
            continue;
        }
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut images: Vec<PathBuf> = entries.with_context(|| format!("cannot list {}", path.display()))?;
        // macOS leaves a hidden `._NAME.jpg` beside each image that it copies.
        images.retain(|path| picture::format_of(path).is_some() && !path.is_dir() && !is_hidden(path));
        ensure!(!images.is_empty(), "{} holds no images", path.display());
        images.sort();
        items.extend(images);
    }
    Ok(items)
}

pub fn run(plan: &Plan, items: &[PathBuf], progress: &Progress, format: MessageFormat) -> Result<()> {
    let inputs: Vec<_> = plan.steps.iter().flat_map(Step::inputs).filter_map(|data| data.file().cloned()).collect();
    let mut shared = plan.store();
    inputs.iter().filter(|file| !file.varies()).for_each(|file| drop(shared.preload(file)));
    let batch = Batch { plan, inputs, shared: shared.pictures, turn: Mutex::new(0), turn_ended: Condvar::new() };
    let refusals = batch.refusals(items);
    let (next, failures) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        while let index = next.fetch_add(1, Relaxed)
            && let Some(item) = items.get(index)
        {
            if let Err(error) = batch.process(index, item, refusals[index].as_deref()) {
                failures.fetch_add(1, Relaxed);
                console::error(&error.context(item.display().to_string()), format);
            }
            progress.advance(item.display());
        }
    };
    progress.count(items.len());
    let threads = thread::available_parallelism().map_or(1, NonZero::get).clamp(2, MAX_THREADS).min(items.len());
    thread::scope(|scope| {
        (1..threads).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
    let failures = failures.into_inner();
    ensure!(failures == 0, "{failures} of {} failed", count(items.len(), "file"));
    Ok(())
}

struct Batch<'a> {
    plan: &'a Plan<'a>,
    inputs: Vec<DataFile>,
    /// The images that are the same for every file.
    shared: Pictures,
    /// The file whose steps may run.
    turn: Mutex<usize>,
    turn_ended: Condvar,
}

/// Passes the turn on when it is dropped, so that a panic leaves no thread waiting.
struct Turn<'a>(&'a Batch<'a>, usize);

impl Turn<'_> {
    fn wait(&self) {
        let turn = self.0.turn.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.0.turn_ended.wait_while(turn, |turn| *turn != self.1));
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.wait();
        *self.0.turn.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.0.turn_ended.notify_all();
    }
}

impl Batch<'_> {
    fn store(&self, item: &Path) -> Store {
        Store { item: Some(item.to_owned()), pictures: self.shared.clone(), ..self.plan.store() }
    }

    /// For each file, why it must be left out: it cannot be written, or would replace what belongs to another.
    fn refusals(&self, items: &[PathBuf]) -> Vec<Option<String>> {
        let mut owners = BTreeMap::new();
        for (index, item) in items.iter().enumerate() {
            let store = self.store(item);
            let paths = self.inputs.iter().filter(|file| file.varies()).filter_map(|file| store.locate(file).ok());
            for path in paths.filter_map(|file| file.path.canonicalize().ok()) {
                owners.entry(path).or_insert(index);
            }
        }
        let mut claim = |index: usize, store: &Store, file: &DataFile| {
            let path = store.locate(file)?.path;
            if let Some(folder) = path.parent().filter(|_| items[index].exists()) {
                fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
            }
            let owner = *owners.entry(store.check_destination(file)?).or_insert(index);
            ensure!(owner == index, "its output {} is also a file of {}", path.display(), items[owner].display());
            Ok(())
        };
        let refusal = |(index, item): (usize, &PathBuf)| {
            let mut outputs = self.plan.steps.iter().flat_map(Step::outputs).filter(|file| !file.is_standard());
            let store = self.store(item);
            outputs.try_for_each(|file| claim(index, &store, file)).err().map(|error| format!("{error:#}"))
        };
        items.iter().enumerate().map(refusal).collect()
    }

    fn process(&self, index: usize, item: &Path, refusal: Option<&str>) -> Result<()> {
        let turn = Turn(self, index);
        refusal.map_or(Ok(()), |reason| Err(anyhow!("{reason}")))?;
        let mut store = self.store(item);
        self.inputs.iter().for_each(|file| drop(store.preload(file)));
        turn.wait();
        let mut files = {
            let instances = Instances::new(self.plan)?;
            let mut session = Session::new(self.plan, &instances, store)?;
            self.plan.steps.iter().try_for_each(|step| session.run(step))?;
            session.store.files
        };
        for bytes in files.end_round()? {
            console::print_with(|out| out.write_all(&bytes))?;
        }
        drop(turn);
        files.commit()
    }
}
