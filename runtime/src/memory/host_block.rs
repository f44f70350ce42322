//! Script memory on the host. Scripts reach it through raw pointers, so Rust keeps no reference to it.

use crate::types::{Error, Result};
use rsc_driver::{Extent, Layout};
use std::alloc;
use std::ptr::NonNull;

const CACHE_LINE_BYTES: usize = 64;

/// Zeroed bytes on the heap, which start a cache line and never move.
pub(super) struct HostBlock {
    start: NonNull<u8>,
    layout: alloc::Layout,
}

// SAFETY: the block owns its bytes, and hands out only a raw pointer, whose users answer for their accesses.
unsafe impl Send for HostBlock {}
// SAFETY: as above.
unsafe impl Sync for HostBlock {}

impl HostBlock {
    pub fn new(bytes: u32) -> Result<Self> {
        let refused = || Error::OutOfMemory(format!("allocating {bytes} bytes on the host"));
        // Asked for more alignment, the allocator would touch every page to clear it.
        let padded = (bytes as usize).saturating_add(CACHE_LINE_BYTES);
        let layout = alloc::Layout::from_size_align(padded, 16).map_err(|_| refused())?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(refused)?;
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(start, padded);
        Ok(Self { start, layout })
    }

    pub fn start(&self) -> NonNull<u8> {
        // SAFETY: `new` added this much room.
        unsafe { self.start.add(self.start.addr().get().wrapping_neg() % CACHE_LINE_BYTES) }
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

/// A kernel that streams through a large image, or goes down its columns, otherwise waits for page tables.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(start: NonNull<u8>, bytes: usize) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    const MADV_HUGEPAGE: i32 = 14;
    unsafe extern "C" {
        fn madvise(start: *mut u8, bytes: usize, advice: i32) -> i32;
    }
    let skipped = start.addr().get().wrapping_neg() % HUGE_PAGE_BYTES;
    let whole = bytes.saturating_sub(skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    if whole > 0 {
        // SAFETY: the pages lie in the block, and this advice changes none of their bytes. A refusal does no harm.
        unsafe { madvise(start.as_ptr().add(skipped), whole, MADV_HUGEPAGE) };
    }
}

/// Copies rows from one layout to another.
///
/// # Safety
///
/// The rows must be valid to read at `from` and to write at `to`, and must not overlap.
pub(super) unsafe fn copy_rows(from: (*const u8, Layout), to: (*mut u8, Layout), mut extent: Extent) {
    if from.1.row_pitch == extent.row_bytes && to.1.row_pitch == extent.row_bytes {
        extent = Extent { row_bytes: extent.row_bytes * extent.rows, rows: 1, slices: extent.slices };
    }
    for slice in 0..extent.slices {
        for row in 0..extent.rows {
            let at = |layout: Layout| (layout.offset + slice * layout.slice_pitch + row * layout.row_pitch) as usize;
            // SAFETY: the caller vouches for every row.
            unsafe { from.0.add(at(from.1)).copy_to_nonoverlapping(to.0.add(at(to.1)), extent.row_bytes as usize) }
        }
    }
}
