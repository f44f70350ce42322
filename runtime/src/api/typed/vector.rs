//! RenderScript's vectors, with their size and alignment. Three lanes take the room of four.

use super::{CellType, Lanes};
use crate::types::Element;
use bytemuck::{Pod, Zeroable};
use half::f16;
use rsc_ir::interface::{DataType, Number};
use std::fmt;

macro_rules! vector {
    ($name:ident, $lane:ty, $number:ident, $count:literal, $align:literal, [$($field:ident),+] $(, $spare:ident)?) => {
        #[doc = concat!("A vector of ", $count, " `", stringify!($lane), "`s.")]
        #[derive(Clone, Copy, Default)]
        #[repr(C, align($align))]
        pub struct $name {
            $(
                #[doc = concat!("The lane `", stringify!($field), "`.")]
                pub $field: $lane,
            )+
            $($spare: $lane,)?
        }

        const _: () = assert!(size_of::<$name>() == size_of::<$lane>() * usize::next_power_of_two($count));

        // SAFETY: every field is a number, for which zero is a value.
        unsafe impl Zeroable for $name {}
        // SAFETY: every field is a number, and the assertion above shows that they leave no padding.
        unsafe impl Pod for $name {}

        impl $name {
            /// From its lanes.
            pub const fn new($($field: $lane),+) -> Self {
                Self { $($field,)+ $($spare: <$lane>::from_ne_bytes([0; size_of::<$lane>()]),)? }
            }

            /// With the same value in every lane.
            pub const fn splat(value: $lane) -> Self {
                $(let $field = value;)+
                Self::new($($field),+)
            }

            /// Its lanes.
            pub const fn to_array(self) -> [$lane; $count] {
                [$(self.$field),+]
            }
        }

        impl From<[$lane; $count]> for $name {
            fn from([$($field),+]: [$lane; $count]) -> Self {
                Self::new($($field),+)
            }
        }

        impl From<$name> for [$lane; $count] {
            fn from(vector: $name) -> Self {
                vector.to_array()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_array() == other.to_array()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name))$(.field(&self.$field))+.finish()
            }
        }

        impl CellType for $name {
            fn element() -> Element {
                Element::new(DataType::Number(Number::$number, $count))
            }
        }

        impl Lanes for $name {
            type Lane = $lane;
            const COUNT: usize = $count;
        }
    };
}

/// Each row has the lane, the three names, and the alignments of two lanes and of more.
macro_rules! vectors {
    ($($lane:ty, $number:ident: $two:ident $three:ident $four:ident, $narrow:literal $wide:literal;)*) => {$(
        vector!($two, $lane, $number, 2, $narrow, [x, y]);
        vector!($three, $lane, $number, 3, $wide, [x, y, z], _spare);
        vector!($four, $lane, $number, 4, $wide, [x, y, z, w]);
    )*};
}

vectors! {
    i8, I8: Char2 Char3 Char4, 2 4;
    u8, U8: Uchar2 Uchar3 Uchar4, 2 4;
    i16, I16: Short2 Short3 Short4, 4 8;
    u16, U16: Ushort2 Ushort3 Ushort4, 4 8;
    i32, I32: Int2 Int3 Int4, 8 16;
    u32, U32: Uint2 Uint3 Uint4, 8 16;
    i64, I64: Long2 Long3 Long4, 16 16;
    u64, U64: Ulong2 Ulong3 Ulong4, 16 16;
    f16, F16: Half2 Half3 Half4, 4 8;
    f32, F32: Float2 Float3 Float4, 8 16;
    f64, F64: Double2 Double3 Double4, 16 16;
}
