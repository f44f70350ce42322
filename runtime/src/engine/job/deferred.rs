//! Code that is asked for while a context's order is held, and made while it is not.

use crate::types::Result;
use std::sync::{Arc, LazyLock};

/// Work that makes code. It touches no script memory, so any thread may do it at any time.
pub(crate) type Preparation = Box<dyn FnOnce() -> Result<()> + Send>;

/// A value that is made once, by the first to run its [`Preparation`]. Others who need it wait for that one.
pub(crate) struct Deferred<T>(Arc<LazyLock<T, Box<dyn FnOnce() -> T + Send>>>);

impl<T: Send + Sync + 'static> Deferred<T> {
    pub fn new(make: impl FnOnce() -> T + Send + 'static) -> Self {
        Self(Arc::new(LazyLock::new(Box::new(make))))
    }

    /// The value, or the work that makes it.
    pub fn get(&self) -> Result<&T, Preparation> {
        LazyLock::get(&self.0).ok_or_else(|| {
            let shared = self.0.clone();
            Box::new(move || {
                LazyLock::force(&shared);
                Ok(())
            }) as Preparation
        })
    }
}
