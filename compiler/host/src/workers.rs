//! The threads that scripts run on.
//!
//! No thread here waits inside rayon, where it would take up other work: the caller may hold the runtime's locks, and
//! a worker's stack is promised to one script.

use super::code::MachineCode;
use super::{Cause, Failure, MAX_STACK_BYTES};
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, RwLock};

/// A script's share, and room for the callbacks that it makes from its deepest call.
const THREAD_STACK_BYTES: usize = MAX_STACK_BYTES + (4 << 20);

/// `None` if the system refuses the threads; the caller then does all the work.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let pool = ThreadPoolBuilder::new().stack_size(THREAD_STACK_BYTES).thread_name(|index| format!("rsc host {index}"));
    pool.build().inspect_err(|error| log::warn!("the host engine runs on one thread: {error}")).ok()
});

/// Runs `work` on this thread if any thread's stack will do for the code, and otherwise on one made for it.
pub(crate) fn with_stack_for<T: Send>(
    code: &MachineCode,
    work: impl FnOnce() -> Result<T, Failure> + Send,
) -> Result<T, Failure> {
    if !code.needs_deep_stack() {
        return work();
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("rsc host".into()).stack_size(THREAD_STACK_BYTES);
        let running = thread.spawn_scoped(scope, work).map_err(|_| Cause::OutOfMemory)?;
        running.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

/// How many threads [`share`] can use.
pub(crate) fn count() -> usize {
    POOL.as_ref().map_or(1, ThreadPool::current_num_threads)
}

/// Runs `work` on this thread and on up to `threads - 1` others. A worker that is busy until this thread has finished
/// does not join in, so `work` must take its tasks from a common queue.
pub(crate) fn share(threads: usize, work: &(dyn Fn() + Sync)) {
    let Some(pool) = (threads > 1).then(|| POOL.as_ref()).flatten() else { return work() };
    let panic = Mutex::new(None);
    let guarded = || {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(work)) {
            *panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(payload);
        }
    };
    // SAFETY: Workers use the reference only under the read lock, and `Offer` takes it back under the write lock
    // before the borrow ends.
    let erased = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(&guarded) };
    let offer = Offer(Arc::new(RwLock::new(Some(erased))));
    for _ in 1..threads.min(pool.current_num_threads()) {
        let offered = offer.0.clone();
        pool.spawn(move || {
            if let Some(work) = offered.try_read().ok().as_deref().and_then(Option::as_ref) {
                work();
            }
        });
    }
    guarded();
    drop(offer);
    if let Some(payload) = panic.lock().unwrap_or_else(PoisonError::into_inner).take() {
        resume_unwind(payload);
    }
}

/// Work that others may join in. Dropping it waits for those who did.
struct Offer(Arc<RwLock<Option<&'static (dyn Fn() + Sync)>>>);

impl Drop for Offer {
    fn drop(&mut self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
