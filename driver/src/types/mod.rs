//! Plain data that every layer shares. Nothing here calls Vulkan.

mod counters;
mod error;
mod info;
mod known_faults;
mod options;
mod region;
mod select;
mod verdict;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use counters::Counters;
pub(crate) use counters::{Tallies, Tally};
pub(crate) use error::{During, require};
pub use error::{Error, Fault, Result};
pub use info::{DeviceInfo, DeviceKind, Features, FloatControls, Limits, Profile, Subgroup};
pub(crate) use known_faults::vendors_driver;
pub use known_faults::{KnownFault, Workaround};
pub use options::Options;
pub use region::{Access, Extent, Layout};
pub(crate) use region::{Region, overlap, pieces};
pub use select::{Selector, choose};
pub use verdict::{Check, Verdict};

/// Ignores poisoning, so that objects can still be dropped while a panic unwinds.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
