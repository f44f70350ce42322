//! Boxes of bytes in buffers, and the runs that they break into.

use std::ops::Range;

use super::error::{Error, Result};

/// What a dispatch or the host does with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Only reads.
    Read,
    /// Writes, and may read too.
    Write,
}

/// Where a box of bytes lies in a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// The position of the first byte.
    pub offset: u64,
    /// The distance from one row to the next. It is ignored if there is one row.
    pub row_pitch: u64,
    /// The distance from one slice to the next. It is ignored if there is one slice.
    pub slice_pitch: u64,
}

/// The size of a box of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// Bytes in each row.
    pub row_bytes: u64,
    /// Rows in each slice.
    pub rows: u64,
    /// The number of slices.
    pub slices: u64,
}

impl Layout {
    /// The layout of a single row.
    pub fn at(offset: u64) -> Self {
        Self { offset, ..Self::default() }
    }
}

impl Extent {
    /// A single row.
    pub fn bytes(row_bytes: u64) -> Self {
        Self { row_bytes, rows: 1, slices: 1 }
    }
}

/// A box that is known to fit its buffer and not to overlap itself. Its *packed* bytes are its rows, end to end.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    layout: Layout,
    extent: Extent,
    /// How many packed bytes in a row are next to each other in the buffer too.
    pub run: u64,
}

impl Region {
    pub fn new(layout: Layout, extent: Extent, buffer_size: u64) -> Result<Self> {
        let Extent { row_bytes, rows, slices } = extent;
        if row_bytes == 0 || rows == 0 || slices == 0 {
            return Ok(Self { layout, extent: Extent::default(), run: 1 });
        }
        let repeat = |size: u64, count: u64, pitch: u64| {
            (count == 1 || pitch >= size).then_some(())?;
            pitch.checked_mul(count - 1)?.checked_add(size)
        };
        let end = repeat(row_bytes, rows, layout.row_pitch)
            .and_then(|slice| repeat(slice, slices, layout.slice_pitch))
            .and_then(|span| span.checked_add(layout.offset));
        if end.is_none_or(|end| end > buffer_size) {
            return Err(Error::InvalidArgument(if rows == 1 && slices == 1 {
                format!("{row_bytes} bytes at offset {} do not fit a buffer of {buffer_size} bytes", layout.offset)
            } else {
                format!("{extent:?} at {layout:?} overlaps itself or does not fit a buffer of {buffer_size} bytes")
            }));
        }
        let mut run = row_bytes;
        if rows == 1 || layout.row_pitch == run {
            run *= rows;
            if layout.slice_pitch == run {
                run *= slices;
            }
        }
        Ok(Self { layout, extent, run })
    }

    /// The number of packed bytes.
    pub fn size(&self) -> u64 {
        self.extent.row_bytes * self.extent.rows * self.extent.slices
    }

    /// Where packed byte `position` lies in the buffer.
    pub fn locate(&self, position: u64) -> u64 {
        let (row, column) = (position / self.extent.row_bytes, position % self.extent.row_bytes);
        let (slice, row) = (row / self.extent.rows, row % self.extent.rows);
        self.layout.offset + slice * self.layout.slice_pitch + row * self.layout.row_pitch + column
    }

    /// The bytes of the buffer from the first to the last of a range of packed bytes, which is not empty.
    pub fn span(&self, packed: Range<u64>) -> Range<u64> {
        self.locate(packed.start)..self.locate(packed.end - 1) + 1
    }
}

/// Cuts `range` at every multiple of `step`.
pub(crate) fn pieces(range: Range<u64>, step: u64) -> impl Iterator<Item = Range<u64>> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        let piece = start..((start / step + 1) * step).min(range.end);
        start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

pub(crate) fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}
