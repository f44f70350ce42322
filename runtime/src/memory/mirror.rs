//! Bytes that have a place on the host and one on the device, and the transfers between the two.
//!
//! On unified memory there is one place, the device's buffer, and the host only waits for it.

use super::host_block::HostBlock;
use crate::types::Result;
use rsc_driver::{Access, Buffer, Device};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::OnceLock;

/// Which copy of some bytes is up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fresh {
    Host,
    Device,
    Both,
}

impl Fresh {
    /// The state once `side` has caught up and made this access.
    fn after(self, side: Self, access: Access) -> Self {
        if access == Access::Write || self == side { side } else { Self::Both }
    }
}

/// Each place is made on first use, as zeros, and never moves. The owner keeps a [`Fresh`] for each part, under a lock.
pub(super) struct Mirror {
    bytes: u32,
    unified: bool,
    host: OnceLock<HostPlace>,
    buffer: OnceLock<Buffer>,
}

enum HostPlace {
    Heap(HostBlock),
    Mapped(NonNull<u8>),
}

// SAFETY: a mapped address is that of a buffer, which any thread may use, and is only handed out as a raw pointer.
unsafe impl Send for HostPlace {}
// SAFETY: as above.
unsafe impl Sync for HostPlace {}

impl Mirror {
    /// Starts in a buffer of the device if one is given, and otherwise on the heap.
    pub fn new(device: Option<&Device>, bytes: u32) -> Result<Self> {
        let unified = device.is_some_and(|device| device.info().unified_memory);
        let mirror = Self { bytes, unified, host: OnceLock::new(), buffer: OnceLock::new() };
        match device {
            Some(device) => drop(mirror.buffer_on(device)?),
            None => drop(mirror.host_start(Access::Write)?),
        }
        Ok(mirror)
    }

    pub fn is_unified(&self) -> bool {
        self.unified
    }

    /// The device's place, if it has been made.
    pub fn buffer(&self) -> Option<&Buffer> {
        self.buffer.get()
    }

    /// The device's place, fresh or not.
    pub fn buffer_on(&self, device: &Device) -> Result<&Buffer> {
        if let Some(buffer) = self.buffer.get() {
            return Ok(buffer);
        }
        let buffer = device.buffer(self.bytes.into())?;
        Ok(self.buffer.get_or_init(|| buffer))
    }

    /// The host's place, fresh or not.
    pub fn host_start(&self, access: Access) -> Result<NonNull<u8>> {
        let place = match self.host.get() {
            Some(place) => place,
            None => {
                let place = match self.buffer().filter(|_| self.unified) {
                    Some(buffer) => HostPlace::Mapped(buffer.map(access)?.expect("unified memory can be mapped")),
                    None => HostPlace::Heap(HostBlock::new(self.bytes)?),
                };
                self.host.get_or_init(|| place)
            }
        };
        Ok(match place {
            HostPlace::Heap(block) => block.start(),
            HostPlace::Mapped(start) => *start,
        })
    }

    fn host_part(&self, part: &Range<u32>, access: Access) -> Result<NonNull<[u8]>> {
        assert!(part.start <= part.end && part.end <= self.bytes, "a part lies within its memory");
        // SAFETY: the place has `self.bytes` bytes.
        let start = unsafe { self.host_start(access)?.add(part.start as usize) };
        Ok(NonNull::slice_from_raw_parts(start, part.len()))
    }

    /// Brings the host's copy of a part up to date.
    pub fn bring_to_host(&self, part: Range<u32>, fresh: &mut Fresh, access: Access) -> Result<NonNull<[u8]>> {
        let mut memory = self.host_part(&part, access)?;
        match (self.buffer(), *fresh) {
            (None, _) | (_, Fresh::Host) => {}
            (_, Fresh::Both) if access == Access::Read || !self.unified => {}
            (Some(buffer), _) if self.unified => drop(buffer.map(access)?),
            (Some(buffer), _) => {
                log::debug!("{} bytes move to the host", part.len());
                // SAFETY: nothing uses a stale copy, and the owner's lock keeps other threads out.
                buffer.download(part.start.into(), unsafe { memory.as_mut() })?;
            }
        }
        *fresh = fresh.after(Fresh::Host, access);
        Ok(memory)
    }

    /// Brings the device's copy of a part up to date, if there is one. No kernel may be running on the host.
    pub fn bring_to_device(&self, part: Range<u32>, fresh: &mut Fresh, access: Access) -> Result<()> {
        let Some(buffer) = self.buffer() else { return Ok(()) };
        if *fresh == Fresh::Host && !self.unified {
            log::debug!("{} bytes move to the device", part.len());
            let memory = self.host_part(&part, Access::Read)?;
            // SAFETY: no script runs while the driver reads it.
            buffer.upload(part.start.into(), unsafe { memory.as_ref() })?;
        }
        *fresh = fresh.after(Fresh::Device, access);
        Ok(())
    }
}
