//! Code that is asked for while a context's order is held, and made while it is not.

use crate::types::{Result, lock};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::JoinHandle;

/// Work that makes code. It touches no script memory, so any thread may do it at any time.
pub(crate) type Preparation = Box<dyn FnOnce() -> Result<()> + Send>;

/// A value that is made once, by the first to run its [`Preparation`]. Others who need it wait for that one.
pub(crate) struct Deferred<T>(Arc<LazyLock<T, Box<dyn FnOnce() -> T + Send>>>);

impl<T: Send + Sync + 'static> Deferred<T> {
    pub fn new(make: impl FnOnce() -> T + Send + 'static) -> Self {
        Self(Arc::new(LazyLock::new(Box::new(make))))
    }

    pub fn ready(&self) -> Option<&T> {
        LazyLock::get(&self.0)
    }

    pub fn wait(&self) -> &T {
        LazyLock::force(&self.0)
    }

    /// The value, or the work that makes it.
    pub fn get(&self) -> Result<&T, Preparation> {
        self.ready().ok_or_else(|| {
            let shared = self.0.clone();
            Box::new(move || {
                LazyLock::force(&shared);
                Ok(())
            }) as Preparation
        })
    }
}

/// A thread for preparations that no one waits for. Dropping it does wait: a process must not exit inside a driver.
#[derive(Default)]
pub(crate) struct Background {
    thread: Mutex<Option<JoinHandle<()>>>,
    /// Work that panicked would be asked for, and panic, at every launch.
    has_panicked: AtomicBool,
}

impl Background {
    /// Starts `work`, unless other work is under way or no thread can be had. Whoever still wants it asks again.
    pub fn start(&self, work: impl FnOnce() + Send + 'static) {
        let mut thread = lock(&self.thread);
        if let Some(finished) = thread.take_if(|thread| thread.is_finished()) {
            self.has_panicked.fetch_or(finished.join().is_err(), Relaxed);
        }
        if thread.is_none() && !self.has_panicked.load(Relaxed) {
            #[cfg(all(unix, not(target_os = "android")))]
            let work = super::exit::delaying_exit(work);
            // A driver's compiler recurses, and must get as far here as on a main thread.
            *thread = std::thread::Builder::new().name("rsc background".into()).stack_size(16 << 20).spawn(work).ok();
        }
    }

    /// Waits for the work that is under way.
    pub fn wait(&self) {
        // A panic has been printed, and cost only speed.
        drop(lock(&self.thread).take().map(JoinHandle::join));
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.wait();
    }
}
