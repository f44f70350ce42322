//! The typed face: allocations whose cells are a Rust type.

mod cell;
#[cfg(feature = "image")]
mod image;
#[cfg(feature = "ndarray")]
mod ndarray;
mod vector;

#[cfg(feature = "image")]
pub use self::image::PixelCell;
pub use cell::{Bool, CellType, Lanes, Matrix2x2, Matrix3x3, Matrix4x4};
pub use vector::*;

use super::{Context, Object, RawAllocation};
use crate::types::{Error, Result, Shape, require};
use bytemuck::Zeroable;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

/// A [`RawAllocation`] whose cells are `T`. Clones name the same cells.
#[derive(Clone)]
pub struct Allocation<T> {
    raw: RawAllocation,
    cells: PhantomData<fn() -> T>,
}

impl<T: CellType> Allocation<T> {
    /// An allocation of zeros.
    pub fn new(context: &Context, shape: impl Into<Shape>) -> Result<Self> {
        RawAllocation::new(context, T::element(), shape)?.typed()
    }

    /// An allocation with these cells, x fastest.
    pub fn from_slice(context: &Context, shape: impl Into<Shape>, cells: &[T]) -> Result<Self> {
        let allocation = Self::new(context, shape)?;
        allocation.copy_from_slice(cells)?;
        Ok(allocation)
    }

    /// Replaces every cell.
    pub fn copy_from_slice(&self, cells: &[T]) -> Result<()> {
        self.require_count(cells.len(), 1, "cells")?;
        self.raw.write(bytemuck::cast_slice(cells))
    }

    /// Copies every cell out, once the launches that write them have ended.
    pub fn copy_to_slice(&self, cells: &mut [T]) -> Result<()> {
        self.require_count(cells.len(), 1, "cells")?;
        self.raw.read(bytemuck::cast_slice_mut(cells))
    }

    /// As [`copy_to_slice`](Self::copy_to_slice), to a new vector.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut cells = zeros(self.shape().cells())?;
        self.copy_to_slice(&mut cells)?;
        Ok(cells)
    }

    /// The same allocation, without its type.
    pub fn into_raw(self) -> RawAllocation {
        self.raw
    }

    fn require_count(&self, given: usize, per_cell: usize, unit: &str) -> Result<()> {
        let needed = self.shape().cells() as usize * per_cell;
        require!(given == needed, "{} has {needed} {unit}, but {given} were given", self.raw);
        Ok(())
    }
}

impl<T: Lanes> Allocation<T> {
    /// An allocation from its cells' lanes in a row, three for a 3-vector: the bytes of an RGB image, say.
    pub fn from_lanes(context: &Context, shape: impl Into<Shape>, lanes: &[T::Lane]) -> Result<Self> {
        let allocation = Self::new(context, shape)?;
        allocation.require_count(lanes.len(), T::COUNT, "lanes")?;
        allocation.raw.write_packed(bytemuck::cast_slice(lanes))?;
        Ok(allocation)
    }

    /// The cells' lanes in a row, three for a 3-vector.
    pub fn to_lanes(&self) -> Result<Vec<T::Lane>> {
        let mut lanes = zeros(self.shape().cells() * T::COUNT as u64)?;
        self.raw.read_packed(bytemuck::cast_slice_mut(&mut lanes))?;
        Ok(lanes)
    }
}

fn zeros<T: Zeroable>(count: u64) -> Result<Vec<T>> {
    let refused = |()| Error::OutOfMemory("copying an allocation to a vector".into());
    bytemuck::allocation::try_zeroed_vec(count as usize).map_err(refused)
}

impl RawAllocation {
    /// The same allocation, if its cells have the layout of `T`. A YUV image has more than its cells, and is refused.
    pub fn typed<T: CellType>(&self) -> Result<Allocation<T>> {
        let element = T::element();
        let fits = self.element().fits(element.data_type()) && self.allocation_type().yuv_format().is_none();
        require!(fits, "{self} is not an allocation of {element}");
        let (size, rust_size) = (element.size() as usize, size_of::<T>());
        require!(size == rust_size, "{element} takes {size} bytes, but its Rust type takes {rust_size}");
        Ok(Allocation { raw: self.clone(), cells: PhantomData })
    }
}

impl<T> Deref for Allocation<T> {
    type Target = RawAllocation;

    fn deref(&self) -> &RawAllocation {
        &self.raw
    }
}

impl<T> AsRef<RawAllocation> for Allocation<T> {
    fn as_ref(&self) -> &RawAllocation {
        &self.raw
    }
}

impl<T> From<Allocation<T>> for Object {
    fn from(allocation: Allocation<T>) -> Self {
        Self::Allocation(allocation.raw)
    }
}

impl<T> From<&Allocation<T>> for Object {
    fn from(allocation: &Allocation<T>) -> Self {
        Self::Allocation(allocation.raw.clone())
    }
}

impl<T: CellType> TryFrom<Object> for Allocation<T> {
    type Error = Error;

    fn try_from(object: Object) -> Result<Self> {
        RawAllocation::try_from(object)?.typed()
    }
}

impl<T> fmt::Debug for Allocation<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(f)
    }
}
