//! The lock that puts a context's calls in order. Its holder can pause, and only calls that it cannot tell from later
//! ones run meanwhile.

use crate::memory::Reach;
use crate::types::lock;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub(super) struct Order {
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    holder: Option<Reach>,
    paused: Vec<Reach>,
    waiters: u32,
}

/// Holds the order until it is dropped.
pub(super) struct Holding<'a>(&'a Order);

/// Takes the order back when it is dropped.
pub(super) struct Pause<'a>(&'a Order, Reach);

impl Order {
    /// Waits until no call is running, and none is paused within `reach`. That is found only if it may matter.
    pub fn hold(&self, may_pause: bool, reach: &dyn Fn() -> Reach) -> Holding<'_> {
        let mut state = lock(&self.state);
        loop {
            if state.holder.is_none() {
                let own = if may_pause || !state.paused.is_empty() { reach() } else { Reach::default() };
                if !state.paused.iter().any(|paused| paused.meets(&own)) {
                    state.holder = Some(own);
                    return Holding(self);
                }
            }
            state = self.wait(state);
        }
    }

    pub fn hold_if_idle(&self) -> Option<Holding<'_>> {
        let holder = &mut self.state.try_lock().ok()?.holder;
        holder.is_none().then(|| {
            *holder = Some(Reach::default());
            Holding(self)
        })
    }

    /// For a holder that said it may pause.
    pub fn pause(&self) -> Pause<'_> {
        let mut state = lock(&self.state);
        let own = self.release(&mut state);
        state.paused.push(own.clone());
        Pause(self, own)
    }

    fn release(&self, state: &mut State) -> Reach {
        // Notifying is a system call, even when no one waits.
        if state.waiters > 0 {
            self.released.notify_all();
        }
        state.holder.take().expect("the order is held")
    }

    fn wait<'a>(&self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        state.waiters += 1;
        state = self.released.wait(state).unwrap_or_else(PoisonError::into_inner);
        state.waiters -= 1;
        state
    }
}

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        self.0.release(&mut lock(&self.0.state));
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        while state.holder.is_some() {
            state = self.0.wait(state);
        }
        let position = state.paused.iter().position(|reach| *reach == self.1).expect("it is paused");
        state.holder = Some(state.paused.swap_remove(position));
    }
}
