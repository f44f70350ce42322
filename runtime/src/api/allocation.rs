//! Allocations whose element is known only at run time.

use super::{Context, Value};
use crate::engine::job::Queue;
use crate::memory::{Objects, Reach, Root, Storage};
use crate::types::{AllocationType, Block, CellRange, Element, Result, Shape, YuvFormat, invalid, require};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// One to three dimensions of cells, on the device or the host as needed. Clones name the same cells.
///
/// Bytes go in and out with x fastest and no padding between rows. A YUV image has its chroma planes after its cells.
#[derive(Clone)]
pub struct RawAllocation {
    pub(crate) storage: Arc<Storage>,
    context: Context,
}

/// One plane of a YUV image in the caller's memory, as a camera hands it over.
#[derive(Clone, Copy, Debug)]
pub struct Plane<'a> {
    /// The bytes, from the first sample on.
    pub data: &'a [u8],
    /// Bytes from one row to the next.
    pub row_stride: usize,
    /// Bytes from one sample to the next.
    pub pixel_stride: usize,
}

impl RawAllocation {
    /// An allocation of zeros.
    pub fn new(context: &Context, element: Element, shape: impl Into<Shape>) -> Result<Self> {
        Self::with_type(context, &AllocationType::new(element, shape)?)
    }

    /// An allocation of zeros, which may be a YUV image, or have mip levels or cube faces.
    pub fn with_type(context: &Context, ty: &AllocationType) -> Result<Self> {
        let storage = context.in_order(&[], |scheduler| scheduler.heap.allocate(ty))?;
        Ok(Self::wrap(context, storage))
    }

    pub(crate) fn wrap(context: &Context, storage: Arc<Storage>) -> Self {
        Self { storage, context: context.clone() }
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Its element and its shape.
    pub fn allocation_type(&self) -> &AllocationType {
        &self.storage.ty
    }

    /// The type of each cell.
    pub fn element(&self) -> &Element {
        self.storage.ty.element()
    }

    /// The cells along each axis.
    pub fn shape(&self) -> Shape {
        self.storage.ty.shape()
    }

    /// Whether the two name the same cells.
    pub fn same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }

    /// A box of one mip level of one cube face, as an allocation that shares those cells with this one.
    pub fn view(&self, level: u32, face: u32, range: CellRange) -> Result<Self> {
        Ok(Self::wrap(&self.context, self.storage.view(level, face, range)?))
    }

    /// Gives an allocation of one dimension another length. It keeps the cells that fit, and new ones are zeros.
    ///
    /// Scripts that name it see the new length. Clones and views that were made before keep the old cells.
    pub fn resize(&mut self, cells: u32) -> Result<()> {
        let (old, shape) = (&self.storage, self.shape());
        require!(
            shape.y == 0 && old.is_all_of_its_memory(),
            "{self} cannot be resized: it is not a plain row of cells"
        );
        let ty = AllocationType::new(self.element().clone(), cells)?;
        let kept = CellRange::ALL.x(0..cells.min(shape.x));
        self.storage = self.context.in_order(&[self], |scheduler| {
            scheduler.heap.replace(old, &ty, |new| new.copy_from([0; 3], old, kept, scheduler.heap.device()))
        })?;
        Ok(())
    }

    /// Replaces the contents. A 3-vector takes four lanes.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.write_blocks(&self.storage.ty.blocks(), bytes)
    }

    /// Copies the contents out, once the launches that write them have ended. A 3-vector takes four lanes.
    pub fn read(&self, bytes: &mut [u8]) -> Result<()> {
        self.read_blocks(&self.storage.ty.blocks(), bytes)
    }

    /// As [`read`](Self::read), to a new vector.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.storage.ty.blocks().iter().map(Block::len).sum()];
        self.read(&mut bytes)?;
        Ok(bytes)
    }

    /// As [`write`](Self::write), but a 3-vector takes three lanes.
    pub fn write_packed(&self, bytes: &[u8]) -> Result<()> {
        let Some((packed, padded)) = self.padding() else { return self.write(bytes) };
        self.require_size(self.shape().cells() as usize * packed, bytes.len())?;
        let mut cells = vec![0; bytes.len() / packed * padded];
        for (cell, lanes) in cells.chunks_exact_mut(padded).zip(bytes.chunks_exact(packed)) {
            cell[..packed].copy_from_slice(lanes);
        }
        self.write(&cells)
    }

    /// As [`read`](Self::read), but a 3-vector takes three lanes.
    pub fn read_packed(&self, bytes: &mut [u8]) -> Result<()> {
        let Some((packed, padded)) = self.padding() else { return self.read(bytes) };
        self.require_size(self.shape().cells() as usize * packed, bytes.len())?;
        for (lanes, cell) in bytes.chunks_exact_mut(packed).zip(self.to_bytes()?.chunks_exact(padded)) {
            lanes.copy_from_slice(&cell[..packed]);
        }
        Ok(())
    }

    /// As [`read_packed`](Self::read_packed), to a new vector.
    pub fn to_packed_bytes(&self) -> Result<Vec<u8>> {
        let Some((packed, _)) = self.padding() else { return self.to_bytes() };
        let mut bytes = vec![0; self.shape().cells() as usize * packed];
        self.read_packed(&mut bytes)?;
        Ok(bytes)
    }

    /// Replaces a box of cells.
    pub fn write_range(&self, range: CellRange, bytes: &[u8]) -> Result<()> {
        self.write_blocks(&[self.storage.ty.block(range.within(self.shape())?)], bytes)
    }

    /// Copies a box of cells out.
    pub fn read_range(&self, range: CellRange, bytes: &mut [u8]) -> Result<()> {
        self.read_blocks(&[self.storage.ty.block(range.within(self.shape())?)], bytes)
    }

    /// Copies a box of `source` here, so that its first cell lands on `at`. The two may overlap. Data that is on the
    /// device stays there.
    pub fn copy_from(&self, at: [u32; 3], source: &Self, range: CellRange) -> Result<()> {
        self.context.require_own(&source.context, "the source of the copy")?;
        require!(source.element().fits(self.element().data_type()), "cannot copy cells of {source} to {self}");
        self.context.in_order(&[self, source], |scheduler| {
            self.storage.copy_from(at, &source.storage, range, scheduler.heap.device())
        })
    }

    /// Replaces one cell, which may hold handles.
    pub fn set_cell(&self, at: [u32; 3], value: &Value) -> Result<()> {
        let block = self.storage.ty.block(CellRange::at(at, [1; 3]).within(self.shape())?);
        value.check(self.element().data_type(), format_args!("a cell of {self}"))?;
        self.context.in_order(&[self], |_| self.storage.write(&[block], &value.encode(&self.context)?))
    }

    /// One cell, with the objects that it names.
    pub fn cell(&self, at: [u32; 3]) -> Result<Value> {
        let block = self.storage.ty.block(CellRange::at(at, [1; 3]).within(self.shape())?);
        let mut bytes = vec![0; block.len()];
        self.context.in_order(&[self], |scheduler| {
            scheduler.await_reports().and_then(|()| self.storage.check())?;
            self.storage.read(&[block], &mut bytes)?;
            Ok(Value::decode(bytes, self.element().data_type(), &self.context))
        })
    }

    /// Replaces a YUV image from its Y, U and V planes, in that order, whatever their strides.
    pub fn write_planes(&self, planes: [Plane<'_>; 3]) -> Result<()> {
        let format = self.storage.ty.yuv_format().ok_or_else(|| invalid!("{self} is not a YUV image"))?;
        let (width, height) = (self.shape().x as usize, self.shape().y as usize);
        let (half_width, half_height) = (width.div_ceil(2), height.div_ceil(2));
        let y = planes[0].samples('Y', width, height)?;
        let u = planes[1].samples('U', half_width, half_height)?;
        let v = planes[2].samples('V', half_width, half_height)?;
        let mut bytes = y;
        match format {
            YuvFormat::Nv21 => bytes.extend(v.into_iter().zip(u).flat_map(<[u8; 2]>::from)),
            YuvFormat::Yv12 => bytes.extend(v.into_iter().chain(u)),
            YuvFormat::Planar => bytes.extend(u.into_iter().chain(v)),
        }
        self.write(&bytes)
    }

    /// Takes the contents as they are, although a failed launch may have left them half-written.
    ///
    /// Until then, or until a write, a copy or a kernel that returns a value has replaced every cell, each use of them
    /// fails with [`Error::Incomplete`](crate::Error::Incomplete). It waits, and fails with a fault not yet reported.
    pub fn accept_incomplete(&self) -> Result<()> {
        self.context.in_order(&[self], |scheduler| scheduler.await_reports().map(|()| self.storage.integrity().clear()))
    }

    /// The packed and the padded size of a cell, if they differ.
    fn padding(&self) -> Option<(usize, usize)> {
        Some((self.element().packed_size() as usize, self.element().size() as usize)).filter(|(a, b)| a != b)
    }

    fn require_size(&self, needed: usize, given: usize) -> Result<()> {
        require!(needed == given, "this copy of {self} takes {needed} bytes, but {given} were given");
        Ok(())
    }

    fn write_blocks(&self, blocks: &[Block], bytes: &[u8]) -> Result<()> {
        self.require_size(blocks.iter().map(Block::len).sum(), bytes.len())?;
        self.context.in_order(&[self], |_| self.storage.write(blocks, bytes))
    }

    fn read_blocks(&self, blocks: &[Block], bytes: &mut [u8]) -> Result<()> {
        self.require_size(blocks.iter().map(Block::len).sum(), bytes.len())?;
        self.context.in_order(&[self], |scheduler| {
            scheduler.await_reports().and_then(|()| self.storage.check())?;
            self.storage.read(blocks, bytes)
        })
    }
}

impl Plane<'_> {
    fn samples(&self, name: char, width: usize, height: usize) -> Result<Vec<u8>> {
        let Self { data, row_stride, pixel_stride } = *self;
        require!(pixel_stride > 0, "the {name} plane's pixel stride is 0");
        let last = row_stride as u128 * (height as u128 - 1) + pixel_stride as u128 * (width as u128 - 1);
        let (needed, given) = (last + 1, data.len());
        require!(last < given as u128, "the {name} plane needs {needed} bytes at its strides, but has {given}");
        let mut samples = Vec::with_capacity(width * height);
        for row in (0..height).map(|y| &data[y * row_stride..]) {
            match pixel_stride {
                1 => samples.extend_from_slice(&row[..width]),
                _ => samples.extend(row.iter().step_by(pixel_stride).take(width)),
            }
        }
        Ok(samples)
    }
}

impl Drop for RawAllocation {
    fn drop(&mut self) {
        // The other owner is then the table of objects.
        if self.storage.handle.load(Relaxed) != 0 && Arc::strong_count(&self.storage) == 2 {
            self.context.scheduler().heap.objects.note_garbage(self.storage.ty.bytes().into());
        }
    }
}

impl Root for RawAllocation {
    fn extend(&self, reach: &mut Reach, objects: &Objects) {
        self.storage.extend(reach, objects);
    }
}

impl AsRef<RawAllocation> for RawAllocation {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// Writes `uchar4[640x480]`.
impl fmt::Display for RawAllocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.storage.ty.fmt(f)
    }
}

impl fmt::Debug for RawAllocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Allocation({self})")
    }
}
