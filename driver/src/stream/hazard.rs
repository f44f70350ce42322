//! Deciding where barriers go.
//!
//! A barrier orders everything recorded before it against later work at some *sites*. Each site counts its barriers,
//! and each buffer remembers, for each site, the bytes that were touched since that site's last one.

use std::ops::{Deref, Range};
use std::sync::{Arc, Mutex};

use ash::vk::{AccessFlags, PipelineStageFlags};

use crate::types::{Access, overlap};
use crate::vulkan::RawBuffer;

/// Where on the device a buffer is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Site {
    Storage,
    /// Apart from `Storage` because a barrier for it empties the constant caches.
    Uniform,
    Transfer,
}

const SITES: usize = 3;

impl Site {
    fn stage(self) -> PipelineStageFlags {
        if self == Self::Transfer { PipelineStageFlags::TRANSFER } else { PipelineStageFlags::COMPUTE_SHADER }
    }

    fn accesses(self) -> AccessFlags {
        match self {
            Self::Storage => AccessFlags::SHADER_READ | AccessFlags::SHADER_WRITE,
            Self::Uniform => AccessFlags::UNIFORM_READ,
            Self::Transfer => AccessFlags::TRANSFER_READ | AccessFlags::TRANSFER_WRITE,
        }
    }
}

/// One command's use of a buffer.
pub(crate) struct Use<'a> {
    pub buffer: &'a Arc<TrackedBuffer>,
    pub range: Range<u64>,
    pub access: Access,
    pub site: Site,
}

/// A buffer that commands may use. Each batch that does keeps it alive.
pub(crate) struct TrackedBuffer {
    buffer: RawBuffer,
    pub usage: Mutex<Usage>,
    /// For a user's buffer, the bytes that the counters show until it is freed.
    counted_bytes: Option<u64>,
}

impl TrackedBuffer {
    pub fn new(buffer: RawBuffer, counted_bytes: Option<u64>) -> Arc<Self> {
        if let Some(bytes) = counted_bytes {
            buffer.gpu.tallies.live_buffers.add(1);
            buffer.gpu.tallies.live_bytes.add(bytes);
        }
        Arc::new(Self { buffer, usage: Mutex::default(), counted_bytes })
    }

    /// What it counts for once only unfinished work holds it. The floor bounds the number of small ones too.
    pub fn garbage_weight(&self) -> u64 {
        self.size.max(128 << 10)
    }
}

impl Deref for TrackedBuffer {
    type Target = RawBuffer;

    fn deref(&self) -> &RawBuffer {
        &self.buffer
    }
}

impl Drop for TrackedBuffer {
    fn drop(&mut self) {
        if let Some(bytes) = self.counted_bytes {
            self.gpu.tallies.live_buffers.subtract(1);
            self.gpu.tallies.live_bytes.subtract(bytes);
            self.gpu.tallies.garbage.subtract(self.garbage_weight());
        }
    }
}

/// What the stream knows about a buffer.
#[derive(Default)]
pub(crate) struct Usage {
    /// The buffer is new, and must be filled with zeros before its first use.
    pub needs_zeros: bool,
    /// The serial number of the last batch that uses the buffer.
    pub last_use: u64,
    /// The serial number of the last batch that writes it.
    pub last_write: u64,
    unordered: [Touched; SITES],
}

/// The smallest ranges that cover what was read and written since a site's barrier number `epoch`.
#[derive(Default)]
struct Touched {
    epoch: u64,
    read: Range<u64>,
    written: Range<u64>,
}

/// The two sides of a memory barrier. The default orders nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Barrier {
    pub before: PipelineStageFlags,
    pub after: PipelineStageFlags,
    pub accesses: AccessFlags,
}

#[derive(Default)]
pub(super) struct Hazards {
    epochs: [u64; SITES],
    /// The stages that have had work since each site's last barrier.
    stages: [PipelineStageFlags; SITES],
}

impl Hazards {
    /// Widens `barrier` if `next` conflicts with earlier work.
    pub fn check(&mut self, usage: &Usage, next: &Use<'_>, barrier: &mut Barrier) {
        let site = next.site as usize;
        let touched = &usage.unordered[site];
        let conflicts = overlap(&touched.written, &next.range)
            || next.access == Access::Write && overlap(&touched.read, &next.range);
        if touched.epoch == self.epochs[site] && conflicts {
            barrier.before |= std::mem::take(&mut self.stages[site]);
            barrier.after |= next.site.stage();
            barrier.accesses |= next.site.accesses();
            self.epochs[site] += 1;
        }
    }

    pub fn note(&mut self, usage: &mut Usage, next: &Use<'_>) {
        for (site, touched) in usage.unordered.iter_mut().enumerate() {
            if touched.epoch != self.epochs[site] {
                *touched = Touched { epoch: self.epochs[site], ..Touched::default() };
            }
            let range = if next.access == Access::Write { &mut touched.written } else { &mut touched.read };
            *range = if range.is_empty() {
                next.range.clone()
            } else {
                range.start.min(next.range.start)..range.end.max(next.range.end)
            };
            self.stages[site] |= next.site.stage();
        }
    }
}
