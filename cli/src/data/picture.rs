//! PNG and JPEG.
//!
//! One to four lanes are grey, grey with alpha, RGB and RGBA. `uchar` and `ushort` lanes span their whole range, and
//! floating-point lanes span 0 to 1. Values are as stored: no colour profile or gamma is applied.

use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageFormat, ImageReader, Limits};
use rsc_ir::interface::{DataType, Number};

use super::cells::Cells;
use super::shape;
use crate::value::{Exact, Kind};

const JPEG_QUALITY: u8 = 95;

/// The type of a lane and their number, if cells of this type can be pixels.
fn channels(element: &DataType) -> Result<(Number, usize)> {
    use Number::{F16, F32, F64, U8, U16};
    match *element {
        DataType::Number(number @ (U8 | U16 | F16 | F32 | F64), lanes) => Ok((number, lanes.into())),
        _ => bail!("pixels are 1 to 4 lanes of `uchar`, `ushort` or a floating-point type, not `{element}`; use .npy"),
    }
}

pub fn decode(bytes: &[u8], element: &DataType) -> Result<Cells> {
    let format = match image::guess_format(bytes) {
        Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => format,
        Ok(other) => bail!("it is {}; convert it to PNG or JPEG", format!("{other:?}").to_uppercase()),
        Err(_) if bytes.is_empty() => bail!("it is empty"),
        Err(_) => bail!("it is not a PNG, a JPEG or a .npy array"),
    };
    ensure!(format != ImageFormat::Jpeg || jpeg_is_whole(bytes), "it is cut short");
    let (number, lanes) = channels(element)?;
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = Limits::default();
    limits.max_alloc = Some(u32::MAX.into());
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    let mut cells = Cells::zeros(element.clone(), shape::from_lengths(&[width.into(), height.into()])?)?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    cells.shape = (image.width(), image.height()).into();

    let samples = match (number, lanes) {
        (Number::U8, 1) => image.into_luma8().into_raw(),
        (Number::U8, 2) => image.into_luma_alpha8().into_raw(),
        (Number::U8, 3) => image.into_rgb8().into_raw(),
        (Number::U8, _) => image.into_rgba8().into_raw(),
        (_, 1) => from_16_bits(&image.into_luma16(), number)?,
        (_, 2) => from_16_bits(&image.into_luma_alpha16(), number)?,
        (_, 3) => from_16_bits(&image.into_rgb16(), number)?,
        _ => from_16_bits(&image.into_rgba16(), number)?,
    };
    if lanes == 3 {
        let pixel = 3 * Kind::of(number).bytes();
        let cells = cells.bytes.chunks_exact_mut(element.size() as usize);
        cells.zip(samples.chunks_exact(pixel)).for_each(|(cell, samples)| cell[..pixel].copy_from_slice(samples));
    } else {
        cells.bytes = samples;
    }
    Ok(cells)
}

/// Whether the picture reaches its end marker. The decoder would silently paint a missing part grey.
fn jpeg_is_whole(bytes: &[u8]) -> bool {
    // The segments before the first scan are skipped, since a thumbnail among them has an end of its own.
    let mut rest = &bytes[2..];
    while let &[0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] = rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    rest.windows(2).any(|marker| marker == [0xff, 0xd9])
}

fn from_16_bits(samples: &[u16], number: Number) -> Result<Vec<u8>> {
    let kind = Kind::of(number);
    let exact = |sample: u16| match number {
        Number::U16 => Exact::Int(sample.into()),
        _ => Exact::Float(f64::from(sample) / f64::from(u16::MAX)),
    };
    let table = (0..=u16::MAX).map(|sample| kind.encode(exact(sample))).collect::<Result<Vec<_>>>()?;
    let mut bytes = Vec::with_capacity(samples.len() * kind.bytes());
    for &sample in samples {
        bytes.extend_from_slice(&table[usize::from(sample)].to_le_bytes()[..kind.bytes()]);
    }
    Ok(bytes)
}

/// `ushort` gives a PNG of 16 bits, and all else 8 bits. JPEG drops alpha.
pub fn encode(cells: &Cells, format: ImageFormat) -> Result<Vec<u8>> {
    let (number, lanes) = channels(&cells.element)?;
    let [width, height, depth] = shape::extents(cells.shape);
    ensure!(depth == 1, "an image has two dimensions, but the cells are {}; use .npy", cells.shape);
    let kind = Kind::of(number);
    let pixels = cells.bytes.chunks_exact(cells.element.size() as usize);
    let samples = pixels.flat_map(|cell| cell.chunks_exact(kind.bytes()).take(lanes));
    let image = if number == Number::U16 {
        let samples = samples.map(|sample| u16::from_le_bytes([sample[0], sample[1]])).collect();
        match lanes {
            1 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma16),
            2 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLumaA16),
            3 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb16),
            _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba16),
        }
    } else {
        let to_byte = |sample| match kind.load(sample) {
            Exact::Int(int) => int as u8,
            Exact::Float(float) => (float * 255.0).round() as u8,
        };
        let is_ready = number == Number::U8 && lanes != 3;
        let samples = if is_ready { cells.bytes.clone() } else { samples.map(to_byte).collect() };
        match lanes {
            1 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma8),
            2 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLumaA8),
            3 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
            _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba8),
        }
    };
    let image = image.context("the cells do not fill their shape")?;

    let mut bytes = Vec::new();
    if format == ImageFormat::Jpeg {
        let opaque = if lanes < 3 { DynamicImage::from(image.into_luma8()) } else { image.into_rgb8().into() };
        opaque.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))?;
    } else {
        image.write_to(Cursor::new(&mut bytes), format)?;
    }
    Ok(bytes)
}
