//! Images: PNG, JPEG, WebP, TIFF, BMP and GIF.
//!
//! One to four lanes are grey, grey with alpha, RGB and RGBA. `uchar` and `ushort` lanes span their whole range, and
//! floating-point lanes span 0 to 1. Values are as stored: a colour profile is carried along, never applied.

mod alpha;
mod decode;
mod encode;
mod exif;
mod lanes;

use std::path::Path;

use image::ImageFormat;

pub use alpha::{Alpha, is_opaque, make_opaque, premultiply, unpremultiply};
pub use decode::Picture;
pub use encode::Draft;

/// The format that a file's extension names, if it is one of ours.
pub fn format_of(path: &Path) -> Option<ImageFormat> {
    ImageFormat::from_path(path).ok().filter(ImageFormat::reading_enabled)
}
