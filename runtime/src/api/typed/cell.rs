//! The Rust types that can be an allocation's cells.

use crate::types::Element;
use bytemuck::{Pod, Zeroable};
use half::f16;
use rsc_ir::interface::{DataType, Number};
use std::sync::Arc;

/// A Rust type with the layout of a RenderScript type. Generated bindings implement it for a script's structs.
pub trait CellType: Pod {
    /// The RenderScript type.
    fn element() -> Element;
}

impl Element {
    /// The element whose cells are `T`.
    pub fn of<T: CellType>() -> Self {
        T::element()
    }
}

/// A number, or a vector of numbers.
pub trait Lanes: CellType {
    /// The type of each lane.
    type Lane: CellType;
    /// 1 for a number.
    const COUNT: usize;
}

macro_rules! numbers {
    ($($ty:ty: $number:ident),*) => {$(
        impl CellType for $ty {
            fn element() -> Element {
                Element::new(DataType::Number(Number::$number, 1))
            }
        }

        impl Lanes for $ty {
            type Lane = Self;
            const COUNT: usize = 1;
        }
    )*};
}

numbers!(i8: I8, u8: U8, i16: I16, u16: U16, i32: I32, u32: U32, i64: I64, u64: U64, f16: F16, f32: F32, f64: F64);

/// A C array. For a vector, see [`Float4`](crate::Float4) and its kin.
impl<T: CellType, const N: usize> CellType for [T; N] {
    fn element() -> Element {
        Element::new(DataType::Array(Arc::new(T::element().data_type().clone()), N as u32))
    }
}

/// A script's `bool`. Unlike Rust's, it may hold any byte; all but 0 are true.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Bool(pub u8);

impl CellType for Bool {
    fn element() -> Element {
        Element::new(DataType::Bool)
    }
}

impl From<bool> for Bool {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl From<Bool> for bool {
    fn from(value: Bool) -> Self {
        value.0 != 0
    }
}

macro_rules! matrices {
    ($($name:ident: $order:literal),*) => {$(
        #[doc = concat!("`rs_matrix", $order, "x", $order, "`: its floats, column by column.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(pub [f32; $order * $order]);

        impl $name {
            /// Ones on the diagonal, and zeros elsewhere.
            pub fn identity() -> Self {
                Self(std::array::from_fn(|index| if index % ($order + 1) == 0 { 1.0 } else { 0.0 }))
            }
        }

        impl CellType for $name {
            fn element() -> Element {
                Element::new(DataType::Matrix($order))
            }
        }
    )*};
}

matrices!(Matrix2x2: 2, Matrix3x3: 3, Matrix4x4: 4);
