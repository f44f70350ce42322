//! Allocations from and to the `image` crate's buffers.

use super::*;
use crate::types::invalid;
use ::image::{ImageBuffer, Luma, LumaA, Pixel, Rgb, Rgba};

/// A cell that is one of the `image` crate's pixels.
pub trait PixelCell: Lanes {
    /// The pixel with the same lanes.
    type Pixel: Pixel<Subpixel = Self::Lane>;
}

macro_rules! pixels {
    ($($cell:ty: $pixel:ident),*) => {$(
        impl PixelCell for $cell {
            type Pixel = $pixel<Self::Lane>;
        }
    )*};
}

pixels!(u8: Luma, Uchar2: LumaA, Uchar3: Rgb, Uchar4: Rgba);
pixels!(u16: Luma, Ushort2: LumaA, Ushort3: Rgb, Ushort4: Rgba);
pixels!(f32: Luma, Float2: LumaA, Float3: Rgb, Float4: Rgba);

impl<T: PixelCell> Allocation<T> {
    /// A 2-D allocation with a cell for each pixel: [`Uchar4`] for an `RgbaImage`, `u8` for a `GrayImage`.
    pub fn from_image<C>(context: &Context, image: &ImageBuffer<T::Pixel, C>) -> Result<Self>
    where
        C: Deref<Target = [T::Lane]>,
    {
        let (width, height) = image.dimensions();
        require!(height > 0, "the image has no pixels");
        // The container may be longer than the image.
        Self::from_lanes(context, (width, height), &image.as_raw()[..width as usize * height as usize * T::COUNT])
    }

    /// An image with a pixel for each cell. Fails in three dimensions.
    pub fn to_image(&self) -> Result<ImageBuffer<T::Pixel, Vec<T::Lane>>> {
        let [width, height, depth] = self.shape().extents();
        let image = if depth == 1 { ImageBuffer::from_raw(width, height, self.to_lanes()?) } else { None };
        image.ok_or_else(|| invalid!("{} is not an image", self.raw))
    }
}
