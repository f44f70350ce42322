//! Keeps a process that exits with a live context from destroying a driver's statics under a background thread.
//!
//! Android is left out: its C library does not export `atexit`, and the Java library waits by itself.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

static STARTED: AtomicU64 = AtomicU64::new(0);
static RUNNING: AtomicU32 = AtomicU32::new(0);
/// The process that they run in, since a fork leaves threads behind.
static OWNER: AtomicU32 = AtomicU32::new(0);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// The same work, which an exit waits for from now until it has run or been dropped.
pub(super) fn delaying_exit(work: impl FnOnce()) -> impl FnOnce() {
    struct Running;
    impl Drop for Running {
        fn drop(&mut self) {
            RUNNING.fetch_sub(1, SeqCst);
        }
    }
    extern "C" fn wait() {
        while OWNER.load(SeqCst) == std::process::id() && RUNNING.load(SeqCst) > 0 {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    OWNER.store(std::process::id(), SeqCst);
    RUNNING.fetch_add(1, SeqCst);
    let running = Running;
    // The latest handler runs first, and drivers add their own as their first compilations reach them. So ours is added
    // again, but ever more seldom, since none can be taken back.
    if (STARTED.fetch_add(1, SeqCst) + 1).is_power_of_two() {
        atexit(wait);
    }
    move || {
        let _running = running;
        work();
    }
}
