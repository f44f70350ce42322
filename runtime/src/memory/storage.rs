//! An allocation's memory, which remembers where its fresh copy is and moves only when the other side needs it.

use super::host_block::copy_rows;
use super::integrity::Integrity;
use super::mirror::{Fresh, Mirror};
use crate::types::{AllocationType, Block, CellRange, Result, lock, require};
use rsc_driver::{Access, Buffer, Device};
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};

/// Rust's writes to an allocation of at most this size stay on the host until a kernel needs them. Larger ones go
/// straight to the device, which saves a copy.
const KEEP_ON_HOST_BYTES: u32 = 64 << 10;
/// A device copies padded rows one by one. Rows shorter than this go faster with their padding, through the host's copy.
const SHORT_ROW_BYTES: u64 = 1 << 10;

pub(crate) struct Storage {
    pub ty: AllocationType,
    /// 0 until a script can name it.
    pub handle: AtomicU32,
    backing: Backing,
}

enum Backing {
    Own(Contents),
    /// Some of another's cells, from this byte on. The other is no view.
    View(Arc<Storage>, u32),
}

struct Contents {
    /// It has no buffer without a device, or when larger than the device's largest.
    mirror: Mirror,
    fresh: Mutex<Fresh>,
    integrity: Integrity,
}

impl Storage {
    pub(super) fn new(device: Option<&Device>, ty: &AllocationType) -> Result<Self> {
        let ty = ty.standalone()?;
        let device = device.filter(|device| u64::from(ty.bytes()) <= device.info().limits.buffer_size);
        let fresh = Mutex::new(if device.is_some() { Fresh::Both } else { Fresh::Host });
        let contents = Contents { mirror: Mirror::new(device, ty.bytes())?, fresh, integrity: Integrity::default() };
        Ok(Self { ty, handle: AtomicU32::new(0), backing: Backing::Own(contents) })
    }

    /// A box of one mip level of one cube face, which shares these cells.
    pub fn view(self: &Arc<Self>, level: u32, face: u32, range: CellRange) -> Result<Arc<Self>> {
        let (start, ty) = self.ty.window(level, face, range)?;
        let backing = match &self.backing {
            Backing::Own(_) => Backing::View(self.clone(), start),
            Backing::View(owner, outer) => Backing::View(owner.clone(), outer + start),
        };
        Ok(Arc::new(Self { ty, handle: AtomicU32::new(0), backing }))
    }

    fn owner(&self) -> (&Self, &Contents) {
        match &self.backing {
            Backing::Own(contents) => (self, contents),
            Backing::View(owner, _) => owner.owner(),
        }
    }

    /// Itself, or what it is a view of.
    pub fn whole(&self) -> &Self {
        self.owner().0
    }

    /// Where its cells start in its buffer.
    pub fn start(&self) -> u32 {
        match self.backing {
            Backing::Own(_) => 0,
            Backing::View(_, start) => start,
        }
    }

    pub fn is_view(&self) -> bool {
        matches!(self.backing, Backing::View(..))
    }

    /// Whether the two may have cells in common.
    pub fn shares_memory(&self, other: &Self) -> bool {
        let ends_before = |a: &Self, b: &Self| a.start() + a.ty.bytes() <= b.start();
        std::ptr::eq(self.whole(), other.whole()) && !ends_before(self, other) && !ends_before(other, self)
    }

    /// Whether replacing its cells leaves nothing old in its memory.
    pub fn is_all_of_its_memory(&self) -> bool {
        !self.is_view() && self.ty.levels() == 1 && !self.ty.has_faces()
    }

    /// The device's copy, which may be stale.
    pub fn buffer(&self) -> Option<&Buffer> {
        self.owner().1.mirror.buffer()
    }

    /// As [`buffer`](Self::buffer), making one if the device came after the allocation and can hold it.
    pub fn buffer_on(&self, device: &Device) -> Result<Option<&Buffer>> {
        let (owner, contents) = self.owner();
        let fits = u64::from(owner.ty.bytes()) <= device.info().limits.buffer_size;
        fits.then(|| contents.mirror.buffer_on(device)).transpose()
    }

    pub fn integrity(&self) -> &Integrity {
        &self.owner().1.integrity
    }

    /// Fails if a failed launch is known to have left it incomplete.
    pub fn check(&self) -> Result<()> {
        self.integrity().check(format_args!("the allocation {}", self.ty))
    }

    fn fresh(&self) -> Fresh {
        *lock(&self.owner().1.fresh)
    }

    /// Whether the host has to wait before it can use the cells.
    pub fn awaits_device(&self) -> bool {
        self.fresh() == Fresh::Device || self.integrity().awaits_verdict()
    }

    /// Whether the cells are sound, and the host can use them without waiting or outdating the device's copy.
    pub fn is_at_hand(&self, access: Access) -> bool {
        !self.awaits_device() && (access == Access::Read || self.fresh() == Fresh::Host) && self.check().is_ok()
    }

    /// Brings the host's copy up to date. Its address never changes.
    pub fn on_host(&self, access: Access) -> Result<NonNull<[u8]>> {
        let (owner, Contents { mirror, fresh, .. }) = self.owner();
        let memory = mirror.bring_to_host(0..owner.ty.bytes(), &mut lock(fresh), access)?;
        // SAFETY: a view lies within its owner.
        let start = unsafe { memory.cast::<u8>().add(self.start() as usize) };
        Ok(NonNull::slice_from_raw_parts(start, self.ty.bytes() as usize))
    }

    /// Brings the device's copy up to date, if there is one. No kernel may be running on the host.
    pub fn on_device(&self, access: Access) -> Result<()> {
        let (owner, Contents { mirror, fresh, .. }) = self.owner();
        mirror.bring_to_device(0..owner.ty.bytes(), &mut lock(fresh), access)
    }

    /// Fills blocks from `packed`, which has exactly their bytes.
    pub fn write(&self, blocks: &[Block], mut packed: &[u8]) -> Result<()> {
        let (owner, Contents { mirror, fresh, integrity }) = self.owner();
        let (mut fresh, whole) = (lock(fresh), self.is_everything(packed.len()));
        let small = owner.ty.bytes() <= KEEP_ON_HOST_BYTES && !mirror.is_unified();
        let to_host = match *fresh {
            Fresh::Host => true,
            _ if whole => small || self.has_short_rows(&blocks[0]),
            Fresh::Both => small,
            Fresh::Device => false,
        };
        for block in blocks.iter().filter(|block| block.len() > 0).map(|block| self.placed(block)) {
            let rows = packed.split_off(..block.len()).expect("the caller checked the size");
            if let (Some(buffer), false) = (mirror.buffer(), to_host) {
                buffer.upload_strided(block.layout, block.extent, rows)?;
                *fresh = Fresh::Device;
            } else {
                let start = mirror.host_start(Access::Write)?.as_ptr();
                // SAFETY: both sides hold the block, and no Rust slice can point into script memory.
                unsafe { copy_rows((rows.as_ptr(), block.packed()), (start, block.layout), block.extent) };
                *fresh = Fresh::Host;
            }
        }
        if whole {
            integrity.clear();
        }
        Ok(())
    }

    /// Copies blocks to `packed`, which has exactly their bytes, from wherever they are fresh.
    pub fn read(&self, blocks: &[Block], mut packed: &mut [u8]) -> Result<()> {
        if self.is_everything(packed.len()) && self.has_short_rows(&blocks[0]) {
            self.on_host(Access::Read)?;
        }
        let Contents { mirror, fresh, .. } = self.owner().1;
        let fresh = lock(fresh);
        for block in blocks.iter().filter(|block| block.len() > 0).map(|block| self.placed(block)) {
            let rows = packed.split_off_mut(..block.len()).expect("the caller checked the size");
            if let (Some(buffer), Fresh::Device) = (mirror.buffer(), *fresh) {
                buffer.download_strided(block.layout, block.extent, rows)?;
            } else {
                let start = mirror.host_start(Access::Read)?.as_ptr();
                // SAFETY: both sides hold the block, and no Rust slice can point into script memory.
                unsafe { copy_rows((start, block.layout), (rows.as_mut_ptr(), block.packed()), block.extent) };
            }
        }
        Ok(())
    }

    /// The pointer `[offset, region]` that is stored at a byte offset; null if that is out of range.
    pub fn pointer_at(&self, offset: u32) -> Result<[u32; 2]> {
        if u64::from(offset) + 8 > self.ty.bytes().into() {
            return Ok([0; 2]);
        }
        let start = self.on_host(Access::Read)?.cast::<u8>();
        // SAFETY: the eight bytes lie within the memory.
        Ok(unsafe { start.add(offset as usize).cast::<[u32; 2]>().read_unaligned() })
    }

    /// Copies a range of `source` here, starting at the cell `at`: on the device if one is given and the data is there.
    pub fn copy_from(&self, at: [u32; 3], source: &Self, range: CellRange, device: Option<&Device>) -> Result<()> {
        let same_size = self.ty.element().size() == source.ty.element().size();
        require!(same_size, "cannot copy cells of {} to {}", source.ty, self.ty);
        let cells = range.within(source.ty.shape())?;
        let (from, to) = (source.ty.block(cells), CellRange::at(at, cells.extents()).within(self.ty.shape())?);
        let to = self.ty.block(to);
        if from.len() == 0 {
            return Ok(());
        }
        source.check()?;
        self.copy_block(to, source, from, device)?;
        self.integrity().inherit(source.integrity(), self.is_everything(to.len()));
        Ok(())
    }

    fn copy_block(&self, to: Block, source: &Self, from: Block, device: Option<&Device>) -> Result<()> {
        let sides = [source.fresh(), self.fresh()];
        let on_device = sides.contains(&Fresh::Device) || !sides.contains(&Fresh::Host);
        if let (Some(device), Some(from_buffer), Some(to_buffer), true) =
            (device, source.buffer(), self.buffer(), on_device)
        {
            source.on_device(Access::Read)?;
            self.on_device(Access::Write)?;
            let (from, to) = (source.placed(&from), self.placed(&to));
            return Ok(device.copy(from_buffer, from.layout, to_buffer, to.layout, from.extent)?);
        }
        let target = self.on_host(Access::Write)?.cast::<u8>().as_ptr();
        let mut aside = Vec::new();
        let origin = if self.shares_memory(source) {
            aside.resize(from.len(), 0);
            source.read(&[from], &mut aside)?;
            (aside.as_ptr(), from.packed())
        } else {
            (source.on_host(Access::Read)?.cast::<u8>().as_ptr().cast_const(), from.layout)
        };
        // SAFETY: both ranges were checked against their shapes, and lie in different memory.
        unsafe { copy_rows(origin, (target, to.layout), from.extent) };
        Ok(())
    }

    /// Whether so many bytes of distinct cells are all that its memory holds.
    fn is_everything(&self, bytes: usize) -> bool {
        self.is_all_of_its_memory() && bytes == self.ty.blocks().iter().map(Block::len).sum::<usize>()
    }

    fn has_short_rows(&self, Block { layout, extent }: &Block) -> bool {
        let padded = extent.row_bytes < layout.row_pitch && extent.rows * extent.slices > 1;
        padded && extent.row_bytes < SHORT_ROW_BYTES && !self.owner().1.mirror.is_unified()
    }

    /// Where a block of its cells lies in its owner's memory.
    fn placed(&self, block: &Block) -> Block {
        assert!(block.end() <= self.ty.bytes().into(), "a block lies within its allocation");
        let mut placed = *block;
        placed.layout.offset += u64::from(self.start());
        placed
    }
}
