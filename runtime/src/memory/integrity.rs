//! Which allocations and globals a failed launch may have left half-written.
//!
//! The device reports a failure only at a wait, and by then later launches may have used the data. So whatever a launch
//! writes is stamped with its place in the batch of launches between two waits, and the wait gives the verdict.

use crate::types::{Error, Result, lock};
use std::fmt::Display;
use std::sync::{Arc, Mutex, OnceLock};

/// The launches between two waits. Its verdict is the number of the first that may have failed, and the error.
#[derive(Clone, Default)]
pub(crate) struct Batch(Arc<OnceLock<Option<(u64, Error)>>>);

impl Batch {
    pub fn stamp(&self, launch: u64) -> Stamp {
        Stamp { batch: self.clone(), launch }
    }

    pub fn judge(self, failure: Option<(u64, Error)>) {
        self.0.get_or_init(|| failure);
    }
}

/// The launch that last wrote some data.
#[derive(Clone)]
pub(crate) struct Stamp {
    batch: Batch,
    launch: u64,
}

impl Stamp {
    /// Of a launch that is known to have failed.
    pub fn failed(error: &Error) -> Self {
        Batch(Arc::new(OnceLock::from(Some((0, error.clone()))))).stamp(0)
    }

    fn awaits_verdict(&self) -> bool {
        self.batch.0.get().is_none()
    }

    /// What went wrong in this launch or before it, as far as is known.
    pub fn failure(&self) -> Option<&Error> {
        self.batch.0.get()?.as_ref().filter(|(first, _)| *first <= self.launch).map(|(_, error)| error)
    }
}

/// The stamp of an allocation or a global.
#[derive(Default)]
pub(crate) struct Integrity(Mutex<Option<Stamp>>);

impl Integrity {
    pub fn stamp(&self, stamp: &Stamp) {
        *lock(&self.0) = Some(stamp.clone());
    }

    /// For data that has been replaced whole, or that the user accepts as it is.
    pub fn clear(&self) {
        *lock(&self.0) = None;
    }

    /// Whether only a wait can tell if the data is whole.
    pub fn awaits_verdict(&self) -> bool {
        lock(&self.0).as_ref().is_some_and(Stamp::awaits_verdict)
    }

    pub fn is_incomplete(&self) -> bool {
        lock(&self.0).as_ref().is_some_and(|stamp| stamp.failure().is_some())
    }

    /// Fails if the data, which `what` names, is known to be incomplete.
    pub fn check(&self, what: impl Display) -> Result<()> {
        lock(&self.0).as_ref().and_then(Stamp::failure).map_or(Ok(()), |cause| {
            Err(Error::Incomplete(format!(
                "{what} may be incomplete, so it must be replaced whole, or accepted with `accept_incomplete`; \
                 a launch had failed: {cause}"
            )))
        })
    }

    /// For data that has been copied from `source`, which is not known to be incomplete.
    pub fn inherit(&self, source: &Self, whole: bool) {
        let theirs = lock(&source.0).clone().filter(Stamp::awaits_verdict);
        let mut own = lock(&self.0);
        let is_worse = |own: &Stamp| {
            own.failure().is_some() || own.awaits_verdict() && theirs.as_ref().is_none_or(|it| it.launch < own.launch)
        };
        if whole || !own.as_ref().is_some_and(is_worse) {
            *own = theirs;
        }
    }
}
