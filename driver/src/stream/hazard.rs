//! Deciding where barriers go.
//!
//! A barrier orders everything recorded before it against later work at some *sites*. Each site counts its barriers,
//! and each buffer remembers, for each site, the bytes that were touched since that site's last one.

use std::ops::Range;

use ash::vk::{AccessFlags, PipelineStageFlags};

use crate::Access;
use crate::memory::RawBuffer;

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
    pub buffer: &'a std::sync::Arc<RawBuffer>,
    pub range: Range<u64>,
    pub access: Access,
    pub site: Site,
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

pub(crate) fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}
