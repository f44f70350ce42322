//! Buffers, and the host's direct access to them on unified memory.

use std::fmt;
use std::ptr::NonNull;
use std::sync::{Arc, RwLock};

use crate::gpu::Gpu;
use crate::memory::{Placement, RawBuffer};
use crate::{Device, Error, Fault, Result, lock};

/// How much memory dropped buffers may hold, on behalf of unfinished work, before making another waits.
const MOST_GARBAGE: u64 = 512 << 20;
/// What a buffer weighs at least, so that the number of small ones is bounded too.
const LEAST_WEIGHT: u64 = 128 << 10;

/// What a dispatch or the host does with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Only reads.
    Read,
    /// Writes, and may read too.
    Write,
}

/// Device memory that starts as zeros. Clones share it.
#[derive(Clone)]
pub struct Buffer(pub(crate) Arc<Handle>);

pub(crate) struct Handle {
    pub raw: Arc<RawBuffer>,
    pub device: Device,
    size: u64,
    /// Keeps two threads' direct copies apart.
    pub host_copies: RwLock<()>,
}

/// A user's buffer's part in the counters, from when it is made until it is freed.
pub(crate) struct Account {
    gpu: Arc<Gpu>,
    size: u64,
}

impl Device {
    /// Makes a buffer of zeros. They are written at the first use, and not at all if that is an upload of every byte.
    pub fn buffer(&self, size: u64) -> Result<Buffer> {
        let gpu = &self.0.gpu;
        let most = gpu.info.limits.buffer_size & !3;
        if size > most || gpu.strikes(Fault::Allocation) {
            return Err(Error::OutOfMemory(format!("allocating {size} bytes (the largest buffer has {most})")));
        }
        self.collect_garbage()?;
        let placement = if gpu.info.unified_memory { Placement::Unified } else { Placement::Device };
        let mut raw = self.allocate(size, placement)?;
        lock(&raw.usage).needs_zeros = true;
        gpu.tallies.live_buffers.add(1);
        gpu.tallies.live_bytes.add(size);
        raw.account = Some(Account { gpu: gpu.clone(), size });
        Ok(Buffer(Arc::new(Handle { raw: Arc::new(raw), device: self.clone(), size, host_copies: RwLock::new(()) })))
    }

    fn collect_garbage(&self) -> Result<()> {
        let gpu = &self.0.gpu;
        while gpu.tallies.garbage.get() > MOST_GARBAGE.min(gpu.info.memory_bytes / 8) {
            let stream = lock(&self.0.stream);
            let (completed, latest) = (stream.completed(), stream.latest());
            drop(stream);
            if completed == latest {
                break;
            }
            self.wait(completed + 1)?;
        }
        Ok(())
    }
}

impl Buffer {
    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.0.size
    }

    /// Whether both handles name one buffer.
    pub fn same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The host's address of the buffer, or `None` unless the device has unified memory.
    ///
    /// Waits for the work that writes this buffer and, for [`Access::Write`], for the work that reads it. The address
    /// is a multiple of 16 and does not change while the buffer lives. It may be used as `access` says until the next
    /// command that conflicts with that is recorded; then call this again.
    pub fn map(&self, access: Access) -> Result<Option<NonNull<u8>>> {
        let Handle { raw, device, .. } = &*self.0;
        if !device.info().unified_memory {
            return Ok(None);
        }
        let mut usage = lock(&raw.usage);
        if std::mem::take(&mut usage.needs_zeros) {
            // SAFETY: the buffer is mapped and has never been used, and the lock keeps out any first use.
            unsafe { raw.host(0).write_bytes(0, raw.size as usize) };
        }
        let serial = if access == Access::Write { usage.last_use } else { usage.last_write };
        drop(usage);
        device.wait_to_read(serial)?;
        Ok(Some(raw.host(0)))
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("size", &self.size()).finish_non_exhaustive()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(account) = &self.raw.account {
            account.gpu.tallies.garbage.add(account.size.max(LEAST_WEIGHT));
        }
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        let tallies = &self.gpu.tallies;
        tallies.live_buffers.subtract(1);
        tallies.live_bytes.subtract(self.size);
        tallies.garbage.subtract(self.size.max(LEAST_WEIGHT));
    }
}
