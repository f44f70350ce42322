//! An allocation's memory, which remembers where its fresh copy is and moves only when the other side needs it.
//!
//! On unified memory there is one copy, the device's buffer, and the host only waits for it. Every method but `new`
//! runs within the context's turn.

use crate::error::require;
use crate::gpu::Gpu;
use crate::host::Access;
use crate::integrity::Integrity;
use crate::layout::Block;
use crate::memory::{Fresh, HostBlock, copy_rows, device_access};
use crate::{AllocationType, CellRange, Result, lock};
use rsc_driver::Buffer;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;

/// Rust's writes to an allocation of at most this size stay on the host until a kernel needs them. Larger ones go
/// straight to the device, which saves a copy.
const KEEP_ON_HOST_BYTES: u32 = 64 << 10;
/// A device copies padded rows one by one. Rows shorter than this go faster with their padding, through the host's copy.
const SHORT_ROW_BYTES: u64 = 1 << 10;

pub(crate) struct Storage {
    pub ty: AllocationType,
    /// 0 until a script can name it.
    pub handle: AtomicU32,
    pub integrity: Integrity,
    /// Absent without a device, and when larger than the device's largest buffer.
    buffer: Option<Buffer>,
    unified: bool,
    copies: Mutex<Copies>,
}

struct Copies {
    fresh: Fresh,
    /// Made on first use, as zeros.
    host: Option<HostBlock>,
}

impl Storage {
    pub fn new(gpu: Option<&Gpu>, ty: AllocationType) -> Result<Self> {
        let gpu = gpu.filter(|gpu| u64::from(ty.bytes()) <= gpu.device.info().limits.buffer_size);
        let buffer = gpu.map(|gpu| gpu.device.buffer(ty.bytes().into())).transpose()?;
        let copies = match buffer {
            Some(_) => Copies { fresh: Fresh::Both, host: None },
            None => Copies { fresh: Fresh::Host, host: Some(HostBlock::new(ty.bytes())?) },
        };
        let unified = gpu.is_some_and(|gpu| gpu.device.info().unified_memory);
        Ok(Self {
            ty,
            handle: AtomicU32::new(0),
            integrity: Integrity::default(),
            buffer,
            unified,
            copies: Mutex::new(copies),
        })
    }

    /// The device's copy, which may be stale.
    pub fn buffer(&self) -> Option<&Buffer> {
        self.buffer.as_ref()
    }

    /// Fails if a failed launch is known to have left it incomplete.
    pub fn check(&self) -> Result<()> {
        self.integrity.check(format_args!("the allocation {}", self.ty))
    }

    pub fn fresh(&self) -> Fresh {
        lock(&self.copies).fresh
    }

    /// Brings the host's copy up to date. Its address never changes.
    pub fn on_host(&self, access: Access) -> Result<NonNull<[u8]>> {
        let mut copies = lock(&self.copies);
        let start = self.host_start(&mut copies, access)?;
        let mut memory = NonNull::slice_from_raw_parts(start, self.ty.bytes() as usize);
        if let (Some(buffer), false, Fresh::Device) = (&self.buffer, self.unified, copies.fresh) {
            log::debug!("{} moves to the host", self.ty);
            // SAFETY: the block has this size. Nothing uses a stale copy, and the lock keeps other threads out.
            buffer.download(0, unsafe { memory.as_mut() })?;
        }
        copies.fresh = copies.fresh.after(Fresh::Host, access);
        Ok(memory)
    }

    fn host_start(&self, copies: &mut Copies, access: Access) -> Result<NonNull<u8>> {
        if let (Some(buffer), true) = (&self.buffer, self.unified) {
            return Ok(buffer.map(device_access(access))?.expect("unified memory can be mapped"));
        }
        Ok(match &copies.host {
            Some(block) => block.start(),
            None => copies.host.insert(HostBlock::new(self.ty.bytes())?).start(),
        })
    }

    /// Brings the device's copy up to date, if there is one. No kernel may be running on the host.
    pub fn on_device(&self, access: Access) -> Result<()> {
        let Some(buffer) = &self.buffer else { return Ok(()) };
        let mut copies = lock(&self.copies);
        if let (Some(block), Fresh::Host) = (&copies.host, copies.fresh) {
            log::debug!("{} moves to the device", self.ty);
            // SAFETY: the block has this size, and no script runs while the driver reads it.
            let bytes = unsafe { std::slice::from_raw_parts(block.start().as_ptr(), self.ty.bytes() as usize) };
            buffer.upload(0, bytes)?;
        }
        copies.fresh = copies.fresh.after(Fresh::Device, access);
        Ok(())
    }

    /// Fills blocks from `packed`, which has exactly their bytes. With `whole`, they are all of the contents.
    pub fn write(&self, blocks: &[Block], mut packed: &[u8], whole: bool) -> Result<()> {
        let mut copies = lock(&self.copies);
        let small = self.ty.bytes() <= KEEP_ON_HOST_BYTES && !self.unified;
        let to_host = match copies.fresh {
            Fresh::Host => true,
            _ if whole => small || self.has_short_rows(&blocks[0]),
            Fresh::Both => small,
            Fresh::Device => false,
        };
        for block in blocks.iter().filter(|block| block.len() > 0) {
            let rows = packed.split_off(..block.len()).expect("the caller checked the size");
            if let (Some(buffer), false) = (&self.buffer, to_host) {
                buffer.upload_strided(block.layout, block.extent, rows)?;
                copies.fresh = Fresh::Device;
            } else {
                let start = self.host_start(&mut copies, Access::Write)?.as_ptr();
                self.assert_holds(block);
                // SAFETY: both sides hold the block, and no Rust slice can point into script memory.
                unsafe { copy_rows((rows.as_ptr(), block.packed()), (start, block.layout), block.extent) };
                copies.fresh = Fresh::Host;
            }
        }
        if whole || self.is_all(&blocks[0]) {
            self.integrity.clear();
        }
        Ok(())
    }

    /// Copies blocks to `packed`, which has exactly their bytes, from wherever they are fresh.
    pub fn read(&self, blocks: &[Block], mut packed: &mut [u8], whole: bool) -> Result<()> {
        if whole && self.has_short_rows(&blocks[0]) {
            self.on_host(Access::Read)?;
        }
        let mut copies = lock(&self.copies);
        for block in blocks.iter().filter(|block| block.len() > 0) {
            let rows = packed.split_off_mut(..block.len()).expect("the caller checked the size");
            if let (Some(buffer), Fresh::Device) = (&self.buffer, copies.fresh) {
                buffer.download_strided(block.layout, block.extent, rows)?;
            } else {
                let start = self.host_start(&mut copies, Access::Read)?.as_ptr();
                self.assert_holds(block);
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
    pub fn copy_from(&self, at: [u32; 3], source: &Self, range: CellRange, gpu: Option<&Gpu>) -> Result<()> {
        let same_size = self.ty.element().size() == source.ty.element().size();
        require!(same_size, "cannot copy cells of {} to {}", source.ty, self.ty);
        let cells = range.within(source.ty.shape())?;
        let (from, to) = (source.ty.block(cells), CellRange::at(at, cells.extents()).within(self.ty.shape())?);
        let to = self.ty.block(to);
        if from.len() == 0 {
            return Ok(());
        }
        source.check()?;
        self.copy_block(to, source, from, gpu)?;
        self.integrity.inherit(&source.integrity, self.is_all(&to));
        Ok(())
    }

    fn copy_block(&self, to: Block, source: &Self, from: Block, gpu: Option<&Gpu>) -> Result<()> {
        let sides = [source.fresh(), self.fresh()];
        let on_device = sides.contains(&Fresh::Device) || !sides.contains(&Fresh::Host);
        if let (Some(gpu), Some(from_buffer), Some(to_buffer), true) = (gpu, &source.buffer, &self.buffer, on_device) {
            source.on_device(Access::Read)?;
            self.on_device(Access::Write)?;
            return Ok(gpu.device.copy(from_buffer, from.layout, to_buffer, to.layout, from.extent)?);
        }
        let target = self.on_host(Access::Write)?.cast::<u8>().as_ptr();
        let mut aside = Vec::new();
        let origin = if std::ptr::eq(self, source) {
            aside.resize(from.len(), 0);
            source.read(&[from], &mut aside, false)?;
            (aside.as_ptr(), from.packed())
        } else {
            (source.on_host(Access::Read)?.cast::<u8>().as_ptr().cast_const(), from.layout)
        };
        // SAFETY: both ranges were checked against their shapes, and lie in different memory.
        unsafe { copy_rows(origin, (target, to.layout), from.extent) };
        Ok(())
    }

    /// Whether a block of cells is all of the contents.
    fn is_all(&self, block: &Block) -> bool {
        block.len() == self.ty.blocks().iter().map(Block::len).sum::<usize>()
    }

    fn has_short_rows(&self, Block { layout, extent }: &Block) -> bool {
        let padded = extent.row_bytes < layout.row_pitch && extent.rows * extent.slices > 1;
        padded && extent.row_bytes < SHORT_ROW_BYTES && !self.unified
    }

    fn assert_holds(&self, block: &Block) {
        assert!(block.end() <= self.ty.bytes().into(), "a block lies within its allocation");
    }
}
