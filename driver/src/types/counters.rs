//! Counts of what a device does.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What a device has done since it was opened, and what it holds now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Dispatches recorded.
    pub dispatches: u64,
    /// Batches handed to Vulkan.
    pub submits: u64,
    /// Waits for work that was not known to be complete.
    pub waits: u64,
    /// Barriers recorded for a hazard.
    pub barriers: u64,
    /// Bytes that [`Buffer::upload`](crate::Buffer::upload) and its strided form copied.
    pub bytes_uploaded: u64,
    /// Bytes that [`Buffer::download`](crate::Buffer::download) and its strided form copied.
    pub bytes_downloaded: u64,
    /// Pipelines made.
    pub pipelines: u64,
    /// Buffers not yet freed, which includes dropped ones that unfinished work uses but not the staging memory.
    pub live_buffers: u64,
    /// The size of those buffers.
    pub live_bytes: u64,
}

#[derive(Default)]
pub(crate) struct Tally(AtomicU64);

impl Tally {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn subtract(&self, amount: u64) {
        self.0.fetch_sub(amount, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// The live form of [`Counters`].
#[derive(Default)]
pub(crate) struct Tallies {
    pub dispatches: Tally,
    pub submits: Tally,
    pub waits: Tally,
    pub barriers: Tally,
    pub bytes_uploaded: Tally,
    pub bytes_downloaded: Tally,
    pub pipelines: Tally,
    pub live_buffers: Tally,
    pub live_bytes: Tally,
    /// The weight of the buffers that only unfinished work keeps alive.
    pub garbage: Tally,
}

impl Tallies {
    pub fn read(&self) -> Counters {
        Counters {
            dispatches: self.dispatches.get(),
            submits: self.submits.get(),
            waits: self.waits.get(),
            barriers: self.barriers.get(),
            bytes_uploaded: self.bytes_uploaded.get(),
            bytes_downloaded: self.bytes_downloaded.get(),
            pipelines: self.pipelines.get(),
            live_buffers: self.live_buffers.get(),
            live_bytes: self.live_bytes.get(),
        }
    }
}
