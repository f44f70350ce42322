//! Plain values that every layer speaks in.

mod element;
mod error;
mod layout;
mod observed;
mod sampler;
mod shape;
mod time_zone;
mod tuning;

pub use element::Element;
pub use error::{Error, Fault, Result};
pub(crate) use error::{invalid, listed, require};
pub use layout::{AllocationType, YuvFormat};
pub(crate) use layout::{BINDING_ALIGNMENT, Block};
pub use observed::{Counters, Engine, Message, Timing};
pub use sampler::{Filter, Sampler, Wrap};
pub(crate) use shape::CellBox;
pub use shape::{CellRange, Shape};
pub(crate) use time_zone::LocalTime;
pub use tuning::Tuning;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex. Only a user's callback panics under one, and it leaves the runtime's state whole.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
