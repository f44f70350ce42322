//! Allocations from and to `ndarray`'s arrays, whose axes are `[[z,] y,] x`.

use super::{Allocation, CellType};
use crate::api::Context;
use crate::types::{Result, Shape, invalid};
use ::ndarray::{ArrayD, ArrayRef, Dimension};

impl<T: CellType> Allocation<T> {
    /// An allocation with the cells of an array of one to three axes, `[[z,] y,] x`, in any memory order.
    pub fn from_array<D: Dimension>(context: &Context, array: &ArrayRef<T, D>) -> Result<Self> {
        let axes: Option<Vec<u32>> =
            array.shape().iter().map(|&length| u32::try_from(length).ok().filter(|&length| length > 0)).collect();
        let shape: Shape = match axes.as_deref() {
            Some(&[x]) => x.into(),
            Some(&[y, x]) => (x, y).into(),
            Some(&[z, y, x]) => (x, y, z).into(),
            _ => return Err(invalid!("an allocation has 1 to 3 axes with cells on each, not {:?}", array.shape())),
        };
        Self::from_slice(context, shape, array.as_standard_layout().as_slice().expect("the layout is standard"))
    }

    /// The cells as an array with the axes `[[z,] y,] x`.
    pub fn to_array(&self) -> Result<ArrayD<T>> {
        let Shape { x, y, z } = self.shape();
        let axes: Vec<_> = [z, y, x].into_iter().filter(|&length| length > 0).map(|length| length as usize).collect();
        Ok(ArrayD::from_shape_vec(axes, self.to_vec()?).expect("the shape is the allocation's"))
    }
}
