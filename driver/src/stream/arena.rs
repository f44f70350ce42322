//! A batch's memory for snapshots and small uploads. Batches are reused in turn, so together they form a ring.

use std::sync::Arc;

use ash::vk;

use crate::types::Result;
use crate::vulkan::{Gpu, Placement, RawBuffer};

pub(crate) const BLOCK_BYTES: u64 = 256 << 10;

struct Block {
    host: RawBuffer,
    /// Where kernels read the bytes, if they cannot read `host` at full speed. It is filled at the head of the batch.
    device: Option<RawBuffer>,
    used: u64,
}

#[derive(Default)]
pub(crate) struct Arena {
    blocks: Vec<Block>,
    /// The last snapshot in each of a dispatch's descriptors. Launches in a row often repeat them.
    recent: Vec<(Vec<u8>, vk::DescriptorBufferInfo)>,
    pub used: u64,
}

impl Arena {
    /// Takes `size` bytes that the host can write, at an offset that suits any binding.
    fn take(&mut self, gpu: &Arc<Gpu>, size: u64) -> Result<(&Block, u64)> {
        let limits = &gpu.info.limits;
        let size = size.next_multiple_of(limits.storage_alignment.max(limits.uniform_alignment).max(16));
        if self.blocks.last().is_none_or(|block| block.host.size - block.used < size) {
            let capacity = size.max(BLOCK_BYTES);
            self.blocks.push(match RawBuffer::new(gpu, capacity, Placement::Shared) {
                Ok(host) => Block { host, device: None, used: 0 },
                Err(_) => Block {
                    host: RawBuffer::new(gpu, capacity, Placement::Staging)?,
                    device: Some(RawBuffer::new(gpu, capacity, Placement::Device)?),
                    used: 0,
                },
            });
        }
        let block = self.blocks.last_mut().expect("one was just made if there was none");
        let offset = block.used;
        block.used += size;
        self.used += size;
        Ok((block, offset))
    }

    /// Stores `bytes` as the source of a copy.
    pub fn stage(&mut self, gpu: &Arc<Gpu>, bytes: &[u8]) -> Result<(vk::Buffer, u64)> {
        let (block, offset) = self.take(gpu, bytes.len() as u64)?;
        // SAFETY: `take` gave out that many mapped bytes, which the device does not read before the batch is submitted.
        unsafe { block.host.host(offset).as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok((block.host.raw, offset))
    }

    /// Stores `bytes`, padded with zeros to `size`, for the descriptor at `position` in a dispatch.
    pub fn snapshot(
        &mut self,
        gpu: &Arc<Gpu>,
        position: usize,
        bytes: &[u8],
        size: u64,
    ) -> Result<vk::DescriptorBufferInfo> {
        if self.recent.len() <= position {
            self.recent.resize_with(position + 1, Default::default);
        }
        let (last_bytes, last) = &self.recent[position];
        if last.range == size && last_bytes == bytes {
            return Ok(*last);
        }
        let padding = (size as usize).checked_sub(bytes.len()).expect("a snapshot is no smaller than its bytes");
        let (block, offset) = self.take(gpu, size)?;
        // SAFETY: as in `stage`, for `size` bytes.
        unsafe {
            let start = block.host.host(offset).as_ptr();
            start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            start.add(bytes.len()).write_bytes(0, padding);
        }
        let buffer = block.device.as_ref().unwrap_or(&block.host).raw;
        let (last_bytes, last) = &mut self.recent[position];
        bytes.clone_into(last_bytes);
        *last = vk::DescriptorBufferInfo { buffer, offset, range: size };
        Ok(*last)
    }

    /// The copies that must run before the batch: source, destination and size.
    pub fn copies(&self) -> impl Iterator<Item = (vk::Buffer, vk::Buffer, u64)> {
        let used = self.blocks.iter().filter(|block| block.used > 0);
        used.filter_map(|block| Some((block.host.raw, block.device.as_ref()?.raw, block.used)))
    }

    /// Empties the arena once the device is done with it, keeping one ordinary block.
    pub fn reset(&mut self) {
        self.blocks.retain(|block| block.host.size == BLOCK_BYTES);
        self.blocks.truncate(1);
        self.blocks.iter_mut().for_each(|block| block.used = 0);
        self.recent.clear();
        self.used = 0;
    }
}
