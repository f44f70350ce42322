//! Which buffers get memory of their own, and the last few that were dropped.
//!
//! On an H100, scattered reads over 12 MB take two thirds as long in such memory. Allocating it takes 0.2 ms, which a
//! script that makes its temporaries on every call must not pay each time.

use std::collections::VecDeque;

use ash::vk;
use gpu_allocator::vulkan::Allocation;

/// Up to this size, reads are as fast in a shared block.
const MOST_SHARED_BYTES: u64 = 4 << 20;
/// As much as the allocator's largest block, which it keeps too.
const MOST_SPARE_BYTES: u64 = 256 << 20;
/// Each must be this share of all live buffers. A terabyte then takes fewer than the 4096 allocations that Vulkan allows.
const LEAST_SHARE: u64 = 512;

pub(super) fn deserves_own_memory(size: u64, live_bytes: u64) -> bool {
    size > MOST_SHARED_BYTES.max(live_bytes / LEAST_SHARE)
}

/// A buffer with its own memory, which nothing uses.
pub(super) struct Spare {
    pub raw: vk::Buffer,
    pub size: u64,
    pub memory: Allocation,
}

/// The oldest first.
#[derive(Default)]
pub(super) struct Spares(VecDeque<Spare>);

impl Spares {
    pub fn take(&mut self, size: u64) -> Option<Spare> {
        self.0.remove(self.0.iter().rposition(|it| it.size == size)?)
    }

    pub fn take_all(&mut self) -> Vec<Spare> {
        self.0.drain(..).collect()
    }

    /// Gives those that there is no longer room for.
    pub fn keep(&mut self, spare: Spare) -> Vec<Spare> {
        if spare.size > MOST_SPARE_BYTES {
            return vec![spare];
        }
        self.0.push_back(spare);
        let is_full = |it: &VecDeque<Spare>| it.iter().map(|it| it.size).sum::<u64>() > MOST_SPARE_BYTES;
        std::iter::from_fn(|| is_full(&self.0).then(|| self.0.pop_front())?).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_spares_make_way() {
        let mut spares = Spares::default();
        let mut keep = |mebibytes: u64| {
            let spare = Spare { raw: vk::Buffer::null(), size: mebibytes << 20, memory: Allocation::default() };
            Vec::from_iter(spares.keep(spare).iter().map(|it| it.size >> 20))
        };
        assert_eq!([100, 8, 300, 140, 120].map(&mut keep), [vec![], vec![], vec![300], vec![], vec![100, 8, 140]]);
        assert!(spares.take(8 << 20).is_none() && spares.take(120 << 20).is_some() && spares.take_all().is_empty());
    }

    #[test]
    fn a_terabyte_takes_no_more_allocations_than_every_device_allows() {
        let (mut size, mut live_bytes, mut count) = (MOST_SHARED_BYTES, 0, 0);
        while live_bytes < 1 << 40 {
            if deserves_own_memory(size, live_bytes) {
                (live_bytes, count) = (live_bytes + size, count + 1);
            } else {
                size += size / 1024;
            }
        }
        assert!(count < 4096, "{count}");
    }
}
