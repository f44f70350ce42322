//! The content of an allocation, in the memory of the command.

use anyhow::{Context as _, Result, bail, ensure};
use rsc_ir::interface::{DataType, Number};
use rsc_runtime::{AllocationType, Context, Element, RawAllocation, Shape, YuvFormat};

use super::shape;
use crate::value;

/// What an image holds unless something says otherwise.
pub const PIXEL: DataType = DataType::Number(Number::U8, 4);

/// What a `TYPE` on the command line names.
#[derive(Clone, Debug, PartialEq)]
pub struct CellType {
    pub element: DataType,
    /// For a camera frame, whose cells are its Y samples.
    pub yuv: Option<YuvFormat>,
}

impl From<DataType> for CellType {
    fn from(element: DataType) -> Self {
        Self { element, yuv: None }
    }
}

impl CellType {
    pub fn camera_frame(format: YuvFormat) -> Self {
        Self { element: DataType::Number(Number::U8, 1), yuv: Some(format) }
    }

    pub fn allocation_type(&self, shape: Shape) -> Result<AllocationType> {
        Ok(match self.yuv {
            Some(format) => {
                ensure!(shape.y > 0 && shape.z == 0, "a camera frame has two dimensions, not {shape}");
                AllocationType::yuv(format, shape.x, shape.y)?
            }
            None => AllocationType::new(Element::new(self.element.clone()), shape)?,
        })
    }

    /// The bytes of a cell when a 3-vector takes three lanes.
    fn packed_size(&self) -> usize {
        Element::new(self.element.clone()).packed_size() as usize
    }

    /// The bytes of these cells in a raw file.
    pub fn raw_bytes(&self, shape: Shape) -> Result<usize> {
        self.allocation_type(shape)?;
        Ok(shape.cells() as usize * self.packed_size() + self.chroma_bytes(shape))
    }

    fn chroma_bytes(&self, Shape { x, y, .. }: Shape) -> usize {
        self.yuv.map_or(0, |_| 2 * x.div_ceil(2) as usize * y.div_ceil(2) as usize)
    }
}

/// Cells with x fastest, each cell as large as its type, and no room between rows. Chroma planes follow them.
#[derive(Clone)]
pub struct Cells {
    pub element: DataType,
    pub yuv: Option<YuvFormat>,
    pub shape: Shape,
    pub bytes: Vec<u8>,
}

impl Cells {
    pub fn zeros(ty: impl Into<CellType>, shape: Shape) -> Result<Self> {
        let ty = ty.into();
        let size = Self::size(&ty, shape)?;
        require_memory(size as u64).with_context(|| format!("`{}[{shape}]`", ty.element))?;
        Ok(Self { element: ty.element, yuv: ty.yuv, shape, bytes: vec![0; size] })
    }

    /// The bytes of such cells, if an allocation can have so many.
    pub fn size(ty: &CellType, shape: Shape) -> Result<usize> {
        let size = shape.cells().saturating_mul(ty.element.size().into());
        ensure!(size <= u32::MAX.into(), "`{}[{shape}]` passes the limit of 4 GiB", ty.element);
        Ok(size as usize + ty.chroma_bytes(shape))
    }

    /// From a comma list or a JSON array of all their numbers.
    pub fn literal(ty: CellType, shape: Shape, text: &str) -> Result<Self> {
        let mut cells = Self::zeros(ty, shape)?;
        let count = cells.bytes.len() as u32 / cells.element.size();
        let references = value::parse(text, &DataType::Array(cells.element.clone().into(), count), &mut cells.bytes)?;
        ensure!(references.is_empty(), "literal cells cannot hold allocations or other objects");
        Ok(cells)
    }

    /// From the bytes of a raw file, in which a 3-vector takes three lanes or four.
    pub fn from_raw(ty: CellType, shape: Shape, raw: Vec<u8>) -> Result<Self> {
        ensure!(!ty.element.holds_pointers(), "a file cannot hold `{}`", ty.element);
        let (needed, packed) = (ty.raw_bytes(shape)?, ty.packed_size());
        if raw.len() == Self::size(&ty, shape)? {
            return Ok(Self { element: ty.element, yuv: ty.yuv, shape, bytes: raw });
        }
        if raw.len() != needed {
            let has = if raw.len() < needed { raw.len().to_string() } else { "more".to_owned() };
            bail!("it has {has} bytes, but `{}` takes {needed}", ty.allocation_type(shape)?);
        }
        let mut cells = Self::zeros(ty, shape)?;
        let places = cells.bytes.chunks_exact_mut(cells.element.size() as usize);
        places.zip(raw.chunks_exact(packed)).for_each(|(cell, lanes)| cell[..packed].copy_from_slice(lanes));
        Ok(cells)
    }

    /// The bytes of a raw file, in which a 3-vector takes three lanes.
    pub fn into_raw(self) -> Vec<u8> {
        let (packed, size) = (self.ty().packed_size(), self.element.size() as usize);
        if packed == size {
            return self.bytes;
        }
        self.bytes.chunks_exact(size).flat_map(|cell| &cell[..packed]).copied().collect()
    }

    pub fn ty(&self) -> CellType {
        CellType { element: self.element.clone(), yuv: self.yuv }
    }

    /// Each cell's bytes. Those of a camera frame are its Y samples.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.chunks_exact(self.element.size() as usize).take(self.shape.cells() as usize)
    }

    /// Where the cell of this number lies, as in `x=3, y=0`.
    pub fn position(&self, index: usize) -> String {
        shape::position(self.shape, index as u64)
    }

    pub fn download(allocation: &RawAllocation) -> Result<Self> {
        let (element, yuv) = (allocation.element().data_type().clone(), allocation.allocation_type().yuv_format());
        let mut cells = Self::zeros(CellType { element, yuv }, allocation.shape())?;
        allocation.read(&mut cells.bytes)?;
        Ok(cells)
    }

    pub fn upload(&self, context: &Context) -> Result<RawAllocation> {
        let allocation = RawAllocation::with_type(context, &self.ty().allocation_type(self.shape)?)?;
        allocation.write(&self.bytes)?;
        Ok(allocation)
    }
}

/// Fails unless so many bytes can be had now. Where a library fails to get them, the process aborts.
pub fn require_memory(bytes: u64) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    let has_room = usize::try_from(bytes).is_ok_and(|bytes| probe.try_reserve_exact(bytes).is_ok());
    // An optimiser may assume that memory which nothing uses is always there.
    std::hint::black_box(&probe);
    ensure!(has_room, "it needs {} MiB of memory, which is more than there is", bytes >> 20);
    Ok(())
}
