//! Android's ten image intrinsics, with their element types, parameters and results.
//!
//! Each is a RenderScript script that this crate's build compiles, so it runs on either engine. `run` applies one to
//! allocations, `run_range` to part of them, and `add_to` makes it a stage of a [`Group`](crate::Group). A group sees
//! the parameters as they are when it runs, and fuses the intrinsics that read only their own cell with their
//! neighbours. [`Intrinsic`] is the same without types.
//!
//! ```
//! use rsc_runtime::{Allocation, Context, intrinsics::Blur};
//!
//! let context = Context::new()?;
//! let image = Allocation::from_slice(&context, (5, 1), &[0u8, 0, 255, 0, 0])?;
//! let blur = Blur::new(&context)?;
//! blur.set_radius(1.0)?;
//! blur.run(&image, &image)?;
//! assert_eq!(image.to_vec()?, [0, 70, 115, 70, 0]);
//! # Ok::<(), rsc_runtime::Error>(())
//! ```

mod blend;
mod blur;
mod cell;
mod color_matrix;
mod convolve;
mod definition;
mod histogram;
mod lut;
mod lut3d;
mod resize;
mod untyped;
mod yuv_to_rgb;

pub use blend::{Blend, BlendMode};
pub use blur::Blur;
pub use cell::{BinCell, BlurCell, ByteCell, ImageCell};
pub use color_matrix::ColorMatrix;
pub use convolve::{Convolve3x3, Convolve5x5};
pub use histogram::Histogram;
pub use lut::Lut;
pub use lut3d::Lut3d;
pub use resize::Resize;
pub use untyped::Intrinsic;
pub use yuv_to_rgb::YuvToRgb;
