//! From cells to a file's bytes.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::codecs::bmp::BmpEncoder;
use image::codecs::gif::GifEncoder;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::codecs::tiff::TiffEncoder;
use image::codecs::webp::WebPEncoder;
use image::{DynamicImage, ImageBuffer, ImageEncoder, ImageFormat};
use rsc_ir::interface::{DataType, Number};

use super::alpha::{self, Alpha};
use super::decode::Picture;
use super::exif;
use super::lanes::Lanes;
use crate::data::cells::{Cells, require_memory};
use crate::data::shape;
use crate::words::count;

const JPEG_QUALITY: u8 = 95;
/// What one segment of a JPEG holds, after its length and its mark.
const MAX_JPEG_EXIF: usize = 65_527;
/// From 1 to 30: the search for a palette samples one pixel in so many.
const GIF_SPEED: i32 = 10;

/// An image that is yet to be encoded, which is slow enough to be worth leaving to another time.
pub struct Draft {
    cells: Cells,
    name: PathBuf,
    format: ImageFormat,
    is_premultiplied: bool,
    /// Whether it gets 16 bits for each channel.
    is_deep: bool,
    exif: Option<Vec<u8>>,
    profile: Option<Vec<u8>>,
}

impl Draft {
    pub fn new(
        cells: Cells,
        name: &Path,
        format: ImageFormat,
        source: Option<&Picture>,
        alpha: Option<Alpha>,
    ) -> Result<Self> {
        ensure!(cells.yuv.is_none(), "a camera frame is no image; convert it with intrinsic:yuv_to_rgb, or use .raw");
        let lanes = Lanes::of(&cells.element)?;
        ensure!(cells.shape.z <= 1, "an image has two dimensions, but the cells are {}; use .npy", cells.shape);
        let has_depth = lanes.number == Number::U16 || lanes.is_float() && source.is_some_and(Picture::is_deep);
        let [width, height, _] = shape::extents(cells.shape);
        Ok(Self {
            cells,
            name: name.to_owned(),
            format,
            is_premultiplied: alpha == Some(Alpha::Premultiplied),
            is_deep: has_depth && matches!(format, ImageFormat::Png | ImageFormat::Tiff),
            exif: source.and_then(|source| exif::for_copy(source.exif.clone()?, width, height)),
            profile: source.and_then(|source| source.profile.clone()),
        })
    }

    pub fn encode(mut self) -> Result<Vec<u8>> {
        require_memory(3 * self.cells.bytes.len() as u64)?;
        self.warn_of_surprises()?;
        // A JPEG has no alpha, so it shows the image over black, which is what premultiplied colours are.
        match (self.format == ImageFormat::Jpeg, self.is_premultiplied) {
            (true, false) => alpha::premultiply(&mut self.cells),
            (false, true) => alpha::unpremultiply(&mut self.cells),
            _ => {}
        }
        let is_for_grey = self.profile.as_ref().is_some_and(|profile| profile.get(16..20) == Some(b"GRAY"));
        let image = fit(to_image(self.cells, self.is_deep)?, self.format, is_for_grey);
        let space = if image.color().has_color() { b"RGB " } else { b"GRAY" };
        let profile = self.profile.filter(|profile| profile.get(16..20) == Some(space));
        let exif = self.exif.filter(|exif| self.format != ImageFormat::Jpeg || exif.len() <= MAX_JPEG_EXIF);

        let mut bytes = Vec::new();
        match self.format {
            ImageFormat::Png => write(&image, PngEncoder::new(&mut bytes), exif, profile),
            ImageFormat::Jpeg => write(&image, JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY), exif, profile),
            ImageFormat::WebP => write(&image, WebPEncoder::new_lossless(&mut bytes), exif, profile),
            ImageFormat::Tiff => write(&image, TiffEncoder::new(Cursor::new(&mut bytes)), exif, profile),
            ImageFormat::Gif => write(&image, GifEncoder::new_with_speed(&mut bytes, GIF_SPEED), exif, profile),
            _ => write(&image, BmpEncoder::new(&mut bytes), exif, profile),
        }?;
        Ok(bytes)
    }

    /// Says why the image will be black or blank.
    fn warn_of_surprises(&self) -> Result<()> {
        let (lanes, name) = (Lanes::of(&self.cells.element)?, self.name.display());
        let has_nan = |cell: &[u8]| (0..lanes.count).any(|lane| lanes.get(cell, lane).is_nan());
        let mut nans = self.cells.iter().take_while(|_| lanes.is_float()).enumerate().filter(|(_, cell)| has_nan(cell));
        if let Some((first, _)) = nans.next() {
            let (pixels, first) = (count(1 + nans.count(), "pixel"), self.cells.position(first));
            log::warn!("{name} has NaN in {pixels}, saved as 0; the first is at {first}");
        }
        if alpha::is_invisible(&self.cells) && !(self.format == ImageFormat::Jpeg && self.is_premultiplied) {
            log::warn!("every pixel of {name} is transparent, so it shows nothing; does the kernel set alpha?");
        }
        Ok(())
    }
}

fn to_image(cells: Cells, is_deep: bool) -> Result<DynamicImage> {
    let (from, [width, height, _]) = (Lanes::of(&cells.element)?, shape::extents(cells.shape));
    let to = Lanes { number: if is_deep { Number::U16 } else { Number::U8 }, ..from };
    let bytes = if from.number == to.number {
        cells.into_raw()
    } else {
        let mut converted = Cells::zeros(DataType::Number(to.number, to.count as u8), cells.shape)?;
        for (place, cell) in converted.bytes.chunks_exact_mut(converted.element.size() as usize).zip(cells.iter()) {
            (0..to.count).for_each(|lane| to.set(place, lane, from.get(cell, lane)));
        }
        converted.into_raw()
    };
    let wide = || bytes.as_chunks().0.iter().map(|&sample| u16::from_le_bytes(sample)).collect();
    let image = match (is_deep, to.count) {
        (true, 1) => ImageBuffer::from_raw(width, height, wide()).map(DynamicImage::ImageLuma16),
        (true, 2) => ImageBuffer::from_raw(width, height, wide()).map(DynamicImage::ImageLumaA16),
        (true, 3) => ImageBuffer::from_raw(width, height, wide()).map(DynamicImage::ImageRgb16),
        (true, _) => ImageBuffer::from_raw(width, height, wide()).map(DynamicImage::ImageRgba16),
        (false, 1) => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageLuma8),
        (false, 2) => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageLumaA8),
        (false, 3) => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageRgb8),
        (false, _) => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageRgba8),
    };
    image.context("the cells do not fill their shape")
}

/// The image with channels that the format has. One whose profile `is_for_grey` stays grey if it can, to keep that.
fn fit(image: DynamicImage, format: ImageFormat, is_for_grey: bool) -> DynamicImage {
    let is_still_grey = || image.to_rgb16().pixels().all(|pixel| pixel[0] == pixel[1] && pixel[1] == pixel[2]);
    let image = if is_for_grey && is_still_grey() { image.grayscale() } else { image };
    match (format, &image) {
        (ImageFormat::Jpeg, _) if image.color().has_color() => image.into_rgb8().into(),
        (ImageFormat::Jpeg, _) => image.into_luma8().into(),
        (ImageFormat::Gif, _) | (ImageFormat::Bmp | ImageFormat::Tiff, DynamicImage::ImageLumaA8(_)) => {
            image.into_rgba8().into()
        }
        (ImageFormat::Tiff, DynamicImage::ImageLumaA16(_)) => image.into_rgba16().into(),
        _ => image,
    }
}

/// The metadata goes in if the format has a place for it.
fn write(
    image: &DynamicImage,
    mut encoder: impl ImageEncoder,
    exif: Option<Vec<u8>>,
    profile: Option<Vec<u8>>,
) -> Result<()> {
    let _ = exif.map(|exif| encoder.set_exif_metadata(exif));
    let _ = profile.map(|profile| encoder.set_icc_profile(profile));
    Ok(encoder.write_image(image.as_bytes(), image.width(), image.height(), image.color().into())?)
}
