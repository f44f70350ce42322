//! Buffers, and the host's direct access to them on unified memory.

use std::fmt;
use std::ptr::NonNull;
use std::sync::{Arc, RwLock};

use super::device::Device;
use crate::stream::TrackedBuffer;
use crate::types::{Access, Error, Fault, Result, lock};
use crate::vulkan::Placement;

/// How much memory dropped buffers may hold, on behalf of unfinished work, before making another waits.
const MOST_GARBAGE: u64 = 512 << 20;

/// Device memory that starts as zeros. Clones share it.
#[derive(Clone)]
pub struct Buffer(pub(crate) Arc<Handle>);

pub(crate) struct Handle {
    pub raw: Arc<TrackedBuffer>,
    pub device: Device,
    size: u64,
    /// Keeps two threads' direct copies apart.
    pub host_copies: RwLock<()>,
}

impl Device {
    /// Makes a buffer of zeros. They are written at the first use, and not at all if that is an upload of every byte.
    pub fn buffer(&self, size: u64) -> Result<Buffer> {
        let gpu = &self.0.gpu;
        let most = gpu.info.limits.buffer_size & !3;
        if size > most || gpu.take_injected(Fault::Allocation) {
            return Err(Error::OutOfMemory(format!("allocating {size} bytes (the largest buffer has {most})")));
        }
        self.collect_garbage()?;
        let placement = if gpu.info.unified_memory { Placement::Unified } else { Placement::Device };
        let raw = TrackedBuffer::new(self.allocate(size, placement)?, Some(size));
        lock(&raw.usage).needs_zeros = true;
        Ok(Buffer(Arc::new(Handle { raw, device: self.clone(), size, host_copies: RwLock::new(()) })))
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
        self.raw.gpu.tallies.garbage.add(self.raw.garbage_weight());
    }
}
