//! Plain data that every layer shares. Nothing here calls Vulkan.

mod counters;
mod error;
mod info;
mod options;
mod region;
mod select;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use counters::Counters;
pub(crate) use counters::{Tallies, Tally};
pub(crate) use error::{During, require};
pub use error::{Error, Fault, Result};
pub use info::{DeviceInfo, DeviceKind, Features, FloatControls, Limits, Profile, Subgroup};
pub use options::Options;
pub use region::{Access, Extent, Layout};
pub(crate) use region::{Region, overlap, pieces};
pub use select::{Selector, choose};

/// Ignores poisoning, so that objects can still be dropped while a panic unwinds.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
