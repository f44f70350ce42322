//! Where an allocation's cells lie in its memory. Rows are padded to 16 bytes, as on Android.
//!
//! Mip levels follow one another, largest first, and each cube face has such a chain. Every level starts where a device
//! can start a binding, so that a view of it runs there.

use super::element::Element;
use super::error::{Result, require};
use super::shape::{CellBox, CellRange, Shape};
use rsc_driver::{Extent, Layout};
use rsc_ir::Query;
use smallvec::{SmallVec, smallvec};
use std::fmt;

/// A multiple of every device's alignment for the start of a binding.
pub(crate) const BINDING_ALIGNMENT: u32 = 256;

const CUBE_FACES: u32 = 6;

/// How the planes of a YUV 4:2:0 image follow its Y plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum YuvFormat {
    /// One plane, in which V and U alternate.
    Nv21,
    /// A plane of V, then one of U.
    Yv12,
    /// A plane of U, then one of V: I420. It stands for Android's `YUV_420_888`.
    Planar,
}

impl YuvFormat {
    /// From an `rs_yuv_format`.
    pub(crate) fn from_code(code: u32) -> Option<Self> {
        match code {
            0x11 => Some(Self::Nv21),
            0x3231_5659 => Some(Self::Yv12),
            0x23 => Some(Self::Planar),
            _ => None,
        }
    }
}

/// An element and a shape: what a script calls an `rs_type`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AllocationType {
    element: Element,
    shape: Shape,
    parts: Parts,
    cell_bytes: u32,
    row_pitch: u32,
    slice_pitch: u32,
    bytes: u32,
    chroma: Chroma,
}

/// What follows the first cells in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Parts {
    yuv: Option<YuvFormat>,
    mipmaps: bool,
    faces: bool,
}

/// The U and V samples of a YUV image; zeros for any other allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Chroma {
    u_offset: u32,
    v_offset: u32,
    pitch: u32,
    step: u32,
}

/// Rows of bytes within an allocation.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub layout: Layout,
    pub extent: Extent,
}

impl Block {
    /// Its bytes without padding.
    pub fn len(&self) -> usize {
        (self.extent.row_bytes * self.extent.rows * self.extent.slices) as usize
    }

    /// One past its last byte, if it has any.
    pub fn end(&self) -> u64 {
        let Self { layout, extent } = self;
        layout.offset
            + (extent.slices - 1) * layout.slice_pitch
            + (extent.rows - 1) * layout.row_pitch
            + extent.row_bytes
    }

    /// Where the same rows lie in a copy without padding.
    pub fn packed(&self) -> Layout {
        Layout { offset: 0, row_pitch: self.extent.row_bytes, slice_pitch: self.extent.row_bytes * self.extent.rows }
    }
}

impl AllocationType {
    /// Fails unless there is at least one cell and all of them take less than 4 GiB.
    pub fn new(element: Element, shape: impl Into<Shape>) -> Result<Self> {
        Self::lay_out(element, shape.into(), Parts::default())
    }

    /// A YUV 4:2:0 image, whose cells are its Y samples. U and V have half as many on each axis, rounded up.
    pub fn yuv(format: YuvFormat, width: u32, height: u32) -> Result<Self> {
        require!(height > 0, "a YUV image needs a height");
        Self::lay_out(Element::yuv(), (width, height).into(), Parts { yuv: Some(format), ..Parts::default() })
    }

    /// The same with mip levels, each half as large as the one before, down to a single cell. Copies and launches take
    /// level 0; [`RawAllocation::view`](crate::RawAllocation::view) reaches the others.
    pub fn with_mipmaps(self) -> Result<Self> {
        Self::lay_out(self.element, self.shape, Parts { mipmaps: true, ..self.parts })
    }

    /// The same with the six faces of a cube. Copies and launches take face 0.
    pub fn with_faces(self) -> Result<Self> {
        Self::lay_out(self.element, self.shape, Parts { faces: true, ..self.parts })
    }

    /// The same with rows of its own, where a view has those of the allocation that it looks into.
    pub(crate) fn standalone(&self) -> Result<Self> {
        Self::lay_out(self.element.clone(), self.shape, self.parts)
    }

    fn lay_out(element: Element, shape: Shape, parts: Parts) -> Result<Self> {
        shape.validate()?;
        require!(!parts.faces || shape.y > 0 && shape.z == 0, "cube faces need two dimensions, not {shape}");
        require!(parts.yuv.is_none() || !parts.mipmaps && !parts.faces, "a YUV image has no mip levels or cube faces");
        let cell_bytes = element.size();
        require!(cell_bytes > 0, "an allocation cannot hold {element}, which has no size");
        let [width, height, depth] = shape.extents().map(u128::from);
        let row_pitch = (width * u128::from(cell_bytes)).next_multiple_of(16);
        let slice_pitch = row_pitch * height;
        let half_pitch = (row_pitch / 2).next_multiple_of(16);
        let (first, second) = (slice_pitch, slice_pitch + half_pitch * height.div_ceil(2));
        let (chroma, bytes) = match parts.yuv {
            None if parts != Parts::default() => {
                let chain = levels_bytes(cell_bytes, shape, parts.levels(shape));
                ([0; 4], chain * u128::from(parts.face_count()))
            }
            None => ([0; 4], slice_pitch * depth),
            Some(YuvFormat::Nv21) => ([first + 1, first, row_pitch, 2], first + row_pitch * height.div_ceil(2)),
            Some(YuvFormat::Yv12) => ([second, first, half_pitch, 1], 2 * second - first),
            Some(YuvFormat::Planar) => ([first, second, half_pitch, 1], 2 * second - first),
        };
        require!(bytes < 1 << 32, "{element}[{shape}] would take {bytes} bytes, but an allocation must be under 4 GiB");
        let [u_offset, v_offset, pitch, step] = chroma.map(|number| number as u32);
        Ok(Self {
            element,
            shape,
            parts,
            cell_bytes,
            row_pitch: row_pitch as u32,
            slice_pitch: slice_pitch as u32,
            bytes: bytes as u32,
            chroma: Chroma { u_offset, v_offset, pitch, step },
        })
    }

    /// The type of each cell.
    pub fn element(&self) -> &Element {
        &self.element
    }

    /// The cells along each axis.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The format, if this is a YUV image.
    pub fn yuv_format(&self) -> Option<YuvFormat> {
        self.parts.yuv
    }

    /// The number of mip levels: 1 without them.
    pub fn levels(&self) -> u32 {
        self.parts.levels(self.shape)
    }

    /// Whether it was made [`with_mipmaps`](Self::with_mipmaps).
    pub fn has_mipmaps(&self) -> bool {
        self.parts.mipmaps
    }

    /// Whether it was made [`with_faces`](Self::with_faces).
    pub fn has_faces(&self) -> bool {
        self.parts.faces
    }

    pub(crate) fn face_count(&self) -> u32 {
        self.parts.face_count()
    }

    /// Whether its cells lie end to end, as a pointer walks them.
    pub(crate) fn is_packed(&self) -> bool {
        let Block { layout, extent } = self.block(CellBox::whole(self.shape));
        (extent.rows == 1 || layout.row_pitch == extent.row_bytes)
            && (extent.slices == 1 || layout.slice_pitch == extent.row_bytes * extent.rows)
    }

    /// Where a box of one level of one face starts, and its type.
    pub(crate) fn window(&self, level: u32, face: u32, range: CellRange) -> Result<(u32, Self)> {
        require!(level < self.levels(), "{self} has no mip level {level}");
        require!(face < self.face_count(), "{self} has no cube face {face}");
        let image = match level {
            0 => self.clone(),
            _ => Self::new(self.element.clone(), self.shape.at_level(level))?,
        };
        let cells = range.within(image.shape)?;
        require!(cells.count() > 0, "a view of {self} needs at least one cell");
        let image_start =
            self.bytes / self.face_count() * face + levels_bytes(self.cell_bytes, self.shape, level) as u32;
        let block = image.block(cells);
        let start = image_start + block.layout.offset as u32;
        let bytes = ((block.end() - block.layout.offset) as u32).next_multiple_of(16).min(self.bytes - start);
        let ([x, y, z], whole) = (cells.extents(), image.shape);
        let shape = Shape { x, y: y.min(whole.y), z: z.min(whole.z) };
        Ok((start, Self { shape, bytes, parts: Parts::default(), chroma: Chroma::default(), ..image }))
    }

    /// The size of the memory, padding included.
    pub(crate) fn bytes(&self) -> u32 {
        self.bytes
    }

    /// Where a cell starts. It may be one past the end on any axis.
    pub(crate) fn offset(&self, cell: [u32; 3]) -> u64 {
        let strides = [self.cell_bytes, self.row_pitch, self.slice_pitch];
        cell.into_iter().zip(strides).map(|(index, stride)| u64::from(index) * u64::from(stride)).sum()
    }

    pub(crate) fn block(&self, cells: CellBox) -> Block {
        let [width, rows, slices] = cells.extents().map(u64::from);
        let (row_pitch, slice_pitch) = (self.row_pitch.into(), self.slice_pitch.into());
        Block {
            layout: Layout { offset: self.offset(cells.begin), row_pitch, slice_pitch },
            extent: Extent { row_bytes: width * u64::from(self.cell_bytes), rows, slices },
        }
    }

    /// The contents, further levels and faces aside, in the order of a copy without padding.
    pub(crate) fn blocks(&self) -> SmallVec<[Block; 3]> {
        let mut blocks = smallvec![self.block(CellBox::whole(self.shape))];
        let Chroma { u_offset, v_offset, pitch, step } = self.chroma;
        let plane = |offset: u32| {
            let (row_pitch, rows) = (u64::from(pitch), u64::from(self.shape.y.div_ceil(2)));
            Block {
                layout: Layout { offset: offset.into(), row_pitch, slice_pitch: row_pitch * rows },
                extent: Extent { row_bytes: (self.shape.x.div_ceil(2) * step).into(), rows, slices: 1 },
            }
        };
        match self.parts.yuv {
            None => {}
            Some(YuvFormat::Nv21) => blocks.push(plane(v_offset)),
            Some(YuvFormat::Yv12) => blocks.extend([plane(v_offset), plane(u_offset)]),
            Some(YuvFormat::Planar) => blocks.extend([plane(u_offset), plane(v_offset)]),
        }
        blocks
    }

    /// Any fact but [`Query::Element`], which is a handle.
    pub(crate) fn query(&self, query: Query) -> u32 {
        match query {
            Query::Dimension(axis) => self.shape.dimensions()[axis as usize],
            Query::RowPitch => self.row_pitch,
            Query::SlicePitch => self.slice_pitch,
            Query::CellBytes => self.cell_bytes,
            Query::Bytes => self.bytes,
            Query::UOffset => self.chroma.u_offset,
            Query::VOffset => self.chroma.v_offset,
            Query::ChromaPitch => self.chroma.pitch,
            Query::ChromaStep => self.chroma.step,
            Query::LastLevel => self.levels() - 1,
            Query::HasFaces => self.parts.faces.into(),
            _ => 0,
        }
    }
}

impl Parts {
    fn levels(self, shape: Shape) -> u32 {
        if self.mipmaps { shape.x.max(shape.y).max(shape.z).ilog2() + 1 } else { 1 }
    }

    fn face_count(self) -> u32 {
        if self.faces { CUBE_FACES } else { 1 }
    }
}

/// The bytes of the first mip levels of one face.
fn levels_bytes(cell_bytes: u32, shape: Shape, levels: u32) -> u128 {
    let bytes = |level| {
        let [width, height, depth] = shape.at_level(level).extents().map(u128::from);
        let row_pitch = (width * u128::from(cell_bytes)).next_multiple_of(16);
        (row_pitch * height * depth).next_multiple_of(BINDING_ALIGNMENT.into())
    };
    (0..levels).map(bytes).sum()
}

/// Writes `uchar4[640x480]`.
impl fmt::Display for AllocationType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts.yuv {
            Some(format) => write!(f, "{format:?}[{}]", self.shape),
            None => write!(f, "{}[{}]", self.element, self.shape),
        }
    }
}
