//! The size of an allocation or a launch, and boxes of cells within it.

use super::error::{Result, invalid, require};
use std::fmt;
use std::ops::Range;

/// Cells along each axis. It converts from `width`, `(width, height)` and `(width, height, depth)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The width.
    pub x: u32,
    /// The height; 0 in one dimension.
    pub y: u32,
    /// The depth; 0 in one or two dimensions.
    pub z: u32,
}

impl Shape {
    /// The number of cells.
    pub fn cells(self) -> u64 {
        self.extents().into_iter().fold(1, |cells, extent| cells.saturating_mul(extent.into()))
    }

    /// As scripts see it, with 0 for an absent axis.
    pub(crate) fn dimensions(self) -> [u32; 3] {
        [self.x, self.y, self.z]
    }

    /// With 1 for an absent axis.
    pub(crate) fn extents(self) -> [u32; 3] {
        [self.x, self.y.max(1), self.z.max(1)]
    }

    /// The size of a mip level.
    pub(crate) fn at_level(self, level: u32) -> Self {
        let [x, y, z] = self.dimensions().map(|cells| (cells >> level).max(cells.min(1)));
        Self { x, y, z }
    }

    pub(crate) fn validate(self) -> Result<()> {
        require!(self.x > 0 && (self.y > 0 || self.z == 0), "the size {self} has no cells");
        let longest = rsc_ir::MAX_DIMENSION;
        require!(self.x.max(self.y).max(self.z) <= longest, "the size {self} is past {longest} cells on an axis");
        Ok(())
    }
}

impl From<u32> for Shape {
    fn from(x: u32) -> Self {
        Self { x, y: 0, z: 0 }
    }
}

impl From<(u32, u32)> for Shape {
    fn from((x, y): (u32, u32)) -> Self {
        Self { x, y, z: 0 }
    }
}

impl From<(u32, u32, u32)> for Shape {
    fn from((x, y, z): (u32, u32, u32)) -> Self {
        Self { x, y, z }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { x, y: 0, z: 0 } => write!(f, "{x}"),
            Self { x, y, z: 0 } => write!(f, "{x}x{y}"),
            Self { x, y, z } => write!(f, "{x}x{y}x{z}"),
        }
    }
}

/// A box of cells, such as `CellRange::ALL.x(0..4).y(1..3)`. An axis that is not given is covered whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct CellRange([Option<(u32, u32)>; 3]);

impl CellRange {
    /// Every cell.
    pub const ALL: Self = Self([None; 3]);

    /// Only these columns.
    pub fn x(self, range: Range<u32>) -> Self {
        self.along(0, range)
    }

    /// Only these rows.
    pub fn y(self, range: Range<u32>) -> Self {
        self.along(1, range)
    }

    /// Only these slices.
    pub fn z(self, range: Range<u32>) -> Self {
        self.along(2, range)
    }

    pub(crate) fn along(mut self, axis: usize, range: Range<u32>) -> Self {
        self.0[axis] = Some((range.start, range.end));
        self
    }

    /// The shape that ends where the range does, for a launch that has nothing else to go by.
    pub(crate) fn implied_shape(self) -> Option<Shape> {
        let [x, y, z] = self.0.map(|axis| axis.map_or(0, |(_, end)| end));
        self.0[0].map(|_| Shape { x, y, z })
    }

    /// The cells of a launch: an end past the size is clipped, and there must be some left.
    pub(crate) fn clip(self, shape: Shape) -> Result<CellBox> {
        let mut cells = CellBox::whole(shape);
        for (axis, name) in AXES.into_iter().enumerate() {
            let Some((start, end)) = self.0[axis] else { continue };
            cells.begin[axis] = start;
            cells.end[axis] = cells.end[axis].min(end);
            require!(start < cells.end[axis], "the range {start}..{end} on {name} holds no cell of the size {shape}");
        }
        Ok(cells)
    }

    /// The cells of a launch of the routine `name`, whose other allocations and sizes must agree with `shape`.
    pub(crate) fn of_launch(
        self,
        name: &str,
        shape: Shape,
        mut others: impl Iterator<Item = Shape>,
    ) -> Result<CellBox> {
        if let Some(other) = others.find(|other| other.extents() != shape.extents()) {
            return Err(invalid!("a launch of `{name}` has one shape, but both {shape} and {other} were given"));
        }
        shape.validate().and_then(|()| self.clip(shape)).map_err(|error| invalid!("cannot launch `{name}`: {error}"))
    }

    /// The cells of a copy, which may be none, but must all exist.
    pub(crate) fn within(self, shape: Shape) -> Result<CellBox> {
        let mut cells = CellBox::whole(shape);
        for (axis, name) in AXES.into_iter().enumerate() {
            let Some((start, end)) = self.0[axis] else { continue };
            let inside = start <= end && end <= cells.end[axis];
            require!(inside, "the range {start}..{end} on {name} does not lie within the size {shape}");
            (cells.begin[axis], cells.end[axis]) = (start, end);
        }
        Ok(cells)
    }

    /// The box of these extents whose first cell is `at`.
    pub(crate) fn at(at: [u32; 3], extents: [u32; 3]) -> Self {
        Self(std::array::from_fn(|axis| Some((at[axis], at[axis].saturating_add(extents[axis])))))
    }
}

const AXES: [char; 3] = ['x', 'y', 'z'];

/// A range that has been checked against its shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CellBox {
    pub begin: [u32; 3],
    pub end: [u32; 3],
}

impl CellBox {
    pub fn whole(shape: Shape) -> Self {
        Self { begin: [0; 3], end: shape.extents() }
    }

    pub fn extents(self) -> [u32; 3] {
        std::array::from_fn(|axis| self.end[axis] - self.begin[axis])
    }

    pub fn count(self) -> u64 {
        self.extents().into_iter().fold(1, |cells, extent| cells.saturating_mul(extent.into()))
    }
}
