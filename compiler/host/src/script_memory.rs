//! A running script's memory, as a service sees it.

use super::context::View;
use super::thread::Thread;
use super::{Access, Cause};
use rsc_ir::region;
use std::ptr;

/// What [`ScriptMemory`] needs of a thread, without the thread's lifetime.
trait Regions {
    fn find(&mut self, region: u32, access: Access) -> Result<View, Cause>;
    fn visit_locals(&self, visit: &mut dyn FnMut(View));
}

impl Regions for Thread<'_> {
    fn find(&mut self, region: u32, access: Access) -> Result<View, Cause> {
        self.view(region, access)
    }

    fn visit_locals(&self, visit: &mut dyn FnMut(View)) {
        self.locals().for_each(|local| visit(View { base: local.base, bytes: local.bytes }));
    }
}

/// Reads and writes a script's regions. A service that moves memory must finish with this first.
///
/// Every method fails for null and for a region that does not exist.
pub struct ScriptMemory<'a> {
    regions: &'a mut dyn Regions,
    in_kernel: bool,
}

impl<'a> ScriptMemory<'a> {
    pub(crate) fn new(thread: &'a mut Thread<'_>) -> Self {
        Self { in_kernel: thread.run.dimensions.is_some(), regions: thread }
    }

    /// Whether a kernel or a reduction is asking. Other threads then run the script too, and their locals are not seen
    /// by [`live_handles`](Self::live_handles): no object may be freed.
    pub fn in_kernel(&self) -> bool {
        self.in_kernel
    }

    /// The size of a region.
    pub fn size(&mut self, region: u32) -> Result<u32, Cause> {
        Ok(self.regions.find(region, Access::Read)?.bytes)
    }

    /// Fills `into`, with zeros past the region's end.
    pub fn read(&mut self, region: u32, offset: u32, into: &mut [u8]) -> Result<(), Cause> {
        let (start, count) = self.span(region, offset, into.len(), Access::Read)?;
        // SAFETY: The bytes lie in a live region, and `into` is no part of one.
        unsafe { ptr::copy_nonoverlapping(start, into.as_mut_ptr(), count) };
        into[count..].fill(0);
        Ok(())
    }

    /// The bytes before the next NUL or the region's end.
    pub fn read_string(&mut self, region: u32, offset: u32) -> Result<Vec<u8>, Cause> {
        let (start, count) = self.span(region, offset, usize::MAX, Access::Read)?;
        // SAFETY: The bytes lie in a live region.
        let bytes = (0..count).map(|index| unsafe { start.add(index).read() });
        Ok(bytes.take_while(|&byte| byte != 0).collect())
    }

    /// Writes what fits in the region.
    pub fn write(&mut self, region: u32, offset: u32, bytes: &[u8]) -> Result<(), Cause> {
        let (start, count) = self.span(region, offset, bytes.len(), Access::Write)?;
        // SAFETY: The bytes lie in a live region that is open to writing, and `bytes` is no part of one.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), start, count) };
        Ok(())
    }

    /// Visits every word in this run's live locals and arguments that lies in the range of objects' handles.
    pub fn live_handles(&self, visit: &mut dyn FnMut(u32)) {
        self.regions.visit_locals(&mut |local| {
            // SAFETY: The words lie in a live local, which is aligned to 16 and started as zeros.
            let words =
                (0..local.bytes as usize / 4).map(|index| unsafe { local.base.cast::<u32>().add(index).read() });
            words.filter(|word| (region::FIRST_OBJECT..region::FIRST_LOCAL).contains(word)).for_each(&mut *visit);
        });
    }

    /// The address of an offset, and how many of `count` bytes from there lie in the region.
    fn span(&mut self, region: u32, offset: u32, count: usize, access: Access) -> Result<(*mut u8, usize), Cause> {
        let View { base, bytes } = self.regions.find(region, access)?;
        let offset = offset.min(bytes);
        Ok((base.wrapping_add(offset as usize), count.min((bytes - offset) as usize)))
    }
}
