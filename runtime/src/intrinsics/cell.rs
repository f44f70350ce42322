//! The cells that intrinsics take, as traits for the typed API and as values for the untyped one.

use crate::api::{CellType, Float2, Float3, Float4, Int2, Int3, Int4, Uchar2, Uchar3, Uchar4, Uint2, Uint3, Uint4};
use crate::types::{Element, Result, invalid};

/// One to four lanes of `u8` or `f32`.
pub trait ImageCell: CellType {}
/// One to four lanes of `u8`.
pub trait ByteCell: ImageCell {}
/// `u8` or [`Uchar4`].
pub trait BlurCell: ByteCell {}
/// One to four lanes of `u32` or `i32`.
pub trait BinCell: CellType {}

macro_rules! implement {
    ($name:ident: $($ty:ty),+) => { $(impl $name for $ty {})+ };
}
implement!(ImageCell: u8, Uchar2, Uchar3, Uchar4, f32, Float2, Float3, Float4);
implement!(ByteCell: u8, Uchar2, Uchar3, Uchar4);
implement!(BlurCell: u8, Uchar4);
implement!(BinCell: u32, Uint2, Uint3, Uint4, i32, Int2, Int3, Int4);

/// A cell's name in RenderScript, which ends the names of the kernels for it.
pub(super) type Cell = &'static str;

pub(super) const IMAGE_CELLS: &[Cell] = &["uchar", "uchar2", "uchar3", "uchar4", "float", "float2", "float3", "float4"];
pub(super) const BYTE_CELLS: &[Cell] = IMAGE_CELLS.split_at(4).0;
pub(super) const BLUR_CELLS: &[Cell] = &["uchar", PIXEL];
pub(super) const BIN_CELLS: &[Cell] = &["uint", "uint2", "uint3", "uint4", "int", "int2", "int3", "int4"];
pub(super) const PIXEL: Cell = "uchar4";

/// Which of `allowed` an element is. `role` names its allocation in the error.
pub(super) fn identify(element: &Element, allowed: &[Cell], role: std::fmt::Arguments<'_>) -> Result<Cell> {
    let name = element.data_type().to_string();
    allowed.iter().copied().find(|&cell| cell == name).ok_or_else(|| {
        let (last, others) = allowed.split_last().expect("some cell is allowed");
        let choice = if others.is_empty() { last.to_string() } else { format!("{} or {last}", others.join(", ")) };
        invalid!("{role} must be {choice}, but is {element}")
    })
}

/// The name of a typed cell.
pub(super) fn of<T: CellType>(allowed: &[Cell]) -> Result<Cell> {
    identify(&T::element(), allowed, format_args!("the cell"))
}

pub(super) fn lanes(cell: Cell) -> u32 {
    cell.chars().last().and_then(|digit| digit.to_digit(10)).unwrap_or(1)
}
