//! From a file's bytes to pixels, and from pixels to cells.

use std::io::Cursor;

use anyhow::{Context, Result, anyhow, bail, ensure};
use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageFormat, ImageReader, Limits};
use rsc_ir::interface::{DataType, Number};
use rsc_runtime::Shape;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::lanes::Lanes;
use crate::data::cells::{Cells, PIXEL, require_memory};
use crate::data::shape;

/// Past what Deflate makes of one colour at one bit for each pixel.
const MAX_PIXELS_PER_BYTE: u64 = 10_000;
/// Other codings do better on a blank page, so an image of up to this many pixels may have any size.
const ALWAYS_PLAUSIBLE: u64 = 1 << 26;
const JPEG_END: [u8; 2] = [0xff, 0xd9];
/// Even a strict decoder finishes a progressive scan with zeros at the end marker. No code is all ones, so a scan that
/// runs on into these is an error.
const JPEG_ONES: &[u8] = b"\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0";
/// A progressive scan that is cut just where a restart is due looks for this marker, and so runs into the ones too.
const JPEG_RESTART: &[u8] = b"\xff\xd0";

/// An upright image, with what a copy of it should keep.
pub struct Picture {
    image: DynamicImage,
    pub(super) exif: Option<Vec<u8>>,
    pub(super) profile: Option<Vec<u8>>,
}

impl Picture {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (mut picture, orientation) = match image::guess_format(bytes) {
            Ok(ImageFormat::Jpeg) => decode_jpeg(bytes)?,
            Ok(format) if format.reading_enabled() => decode_other(bytes, format)?,
            Ok(other) => bail!("it is {}; convert it to PNG or JPEG", format!("{other:?}").to_uppercase()),
            // BigTIFF.
            Err(_) if bytes.starts_with(b"II+\0") || bytes.starts_with(b"MM\0+") => {
                decode_other(bytes, ImageFormat::Tiff)?
            }
            Err(_) if bytes.is_empty() => bail!("it is empty"),
            Err(_) => bail!("it is neither an image nor a .npy array; for raw cells, write `TYPE[WxH]:FILE`"),
        };
        // Some writers of WebP and PNG keep the mark that the data has in a JPEG.
        picture.exif = picture.exif.map(|exif| exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif).to_vec());
        let tagged = picture.exif.as_deref_mut().and_then(Orientation::remove_from_exif_chunk);
        picture.image.apply_orientation(tagged.unwrap_or(orientation));
        Ok(picture)
    }

    pub fn shape(&self) -> Shape {
        (self.image.width(), self.image.height()).into()
    }

    fn bytes_per_channel(&self) -> u8 {
        self.image.color().bytes_per_pixel() / self.image.color().channel_count()
    }

    /// Whether a channel has more than 8 bits.
    pub fn is_deep(&self) -> bool {
        self.bytes_per_channel() > 1
    }

    pub fn is_grey(&self) -> bool {
        !self.image.color().has_color()
    }

    pub fn has_transparency(&self) -> bool {
        let (color, alpha_bytes) = (self.image.color(), usize::from(self.bytes_per_channel()));
        let mut pixels = self.image.as_bytes().chunks_exact(color.bytes_per_pixel().into());
        color.has_alpha() && pixels.any(|pixel| pixel.iter().rev().take(alpha_bytes).any(|&byte| byte != u8::MAX))
    }

    pub fn cells(&self, element: &DataType) -> Result<Cells> {
        let (lanes, image, shape) = (Lanes::of(element)?, &self.image, self.shape());
        require_memory(2 * Cells::size(&element.clone().into(), shape)? as u64)?;
        if lanes.number == Number::U8 {
            let samples = match lanes.count {
                1 => image.to_luma8().into_raw(),
                2 => image.to_luma_alpha8().into_raw(),
                3 => image.to_rgb8().into_raw(),
                _ => image.to_rgba8().into_raw(),
            };
            return Cells::from_raw(element.clone().into(), shape, samples);
        }
        let mut cells = Cells::zeros(element.clone(), shape)?;
        let places = cells.bytes.chunks_exact_mut(element.size() as usize);
        if self.bytes_per_channel() > 2 && lanes.count > 2 {
            for (cell, pixel) in places.zip(image.to_rgba32f().pixels()) {
                (0..lanes.count).for_each(|lane| lanes.set(cell, lane, pixel[lane].into()));
            }
            return Ok(cells);
        }
        let samples = match lanes.count {
            1 => image.to_luma16().into_raw(),
            2 => image.to_luma_alpha16().into_raw(),
            3 => image.to_rgb16().into_raw(),
            _ => image.to_rgba16().into_raw(),
        };
        for (cell, pixel) in places.zip(samples.chunks_exact(lanes.count)) {
            (0..lanes.count).for_each(|lane| lanes.set(cell, lane, f64::from(pixel[lane]) / 65535.0));
        }
        Ok(cells)
    }
}

/// Refuses a size that the file or an allocation could not hold, or that leaves no room to decode and turn its `bytes`.
fn admit(file: &[u8], width: u64, height: u64, bytes: u64) -> Result<()> {
    let check = || {
        Cells::size(&PIXEL.into(), shape::from_lengths(&[width, height])?)?;
        let most = ALWAYS_PLAUSIBLE.max(MAX_PIXELS_PER_BYTE * file.len() as u64);
        ensure!(width * height <= most, "it has only {} bytes", file.len());
        require_memory(3 * bytes)
    };
    check().with_context(|| format!("its {width} x {height} pixels are too many"))
}

fn decode_other(bytes: &[u8], format: ImageFormat) -> Result<(Picture, Orientation)> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = Limits::default();
    limits.max_alloc = Some(u32::MAX.into());
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    admit(bytes, width.into(), height.into(), decoder.total_bytes())?;
    // Damaged metadata is no reason to refuse the pixels.
    let (exif, profile) = (decoder.exif_metadata().unwrap_or_default(), decoder.icc_profile().unwrap_or_default());
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((Picture { image: DynamicImage::from_decoder(decoder)?, exif, profile }, orientation))
}

/// `image` has the same decoder, but lets it paint a missing part grey.
fn decode_jpeg(bytes: &[u8]) -> Result<(Picture, Orientation)> {
    let explain = |error: DecodeErrors| anyhow!("it is cut short or damaged: {}", error.to_string().trim());
    // Cameras take liberties with headers, which cost no pixel, so only the scans are read strictly.
    let options = DecoderOptions::default().set_strict_mode(false).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let open = |bytes| {
        let mut decoder = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(bytes), options);
        decoder.decode_headers().map(|()| decoder).map_err(explain)
    };
    let restart = if open(bytes)?.info().is_some_and(|info| info.sof.is_progressive()) { JPEG_RESTART } else { &[] };
    let fenced = bytes.strip_suffix(&JPEG_END).map(|scans| [scans, JPEG_ONES, restart, JPEG_ONES, &JPEG_END].concat());
    let mut decoder = open(fenced.as_deref().unwrap_or(bytes))?;
    let (width, height) = decoder.dimensions().context("it has no size")?;
    let space = decoder.input_colorspace().filter(|space| *space == ColorSpace::Luma).unwrap_or(ColorSpace::RGB);
    admit(bytes, width as u64, height as u64, width as u64 * height as u64 * space.num_components() as u64)?;
    decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(space));
    let samples = decoder.decode().map_err(explain)?;
    let image = match space {
        ColorSpace::Luma => ImageBuffer::from_raw(width as u32, height as u32, samples).map(DynamicImage::ImageLuma8),
        _ => ImageBuffer::from_raw(width as u32, height as u32, samples).map(DynamicImage::ImageRgb8),
    };
    let image = image.context("it has fewer pixels than its header says")?;
    Ok((Picture { image, exif: decoder.exif().cloned(), profile: decoder.icc_profile() }, Orientation::NoTransforms))
}
