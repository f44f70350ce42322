//! Camera frames made from pixels, with BT.601's limited range: the inverse of `rsYuvToRGBA_uchar4`.

use anyhow::Result;
use rsc_runtime::YuvFormat;

use super::cells::{CellType, Cells};

/// For Y, U and V: the weights of red, green and blue, and the value for black.
const PLANES: [([f32; 3], f32); 3] = [
    ([0.256_788, 0.504_129, 0.097_906], 16.0),
    ([-0.148_223, -0.290_993, 0.439_216], 128.0),
    ([0.439_216, -0.367_788, -0.071_427], 128.0),
];

/// `pixels` are `uchar4`. Each sample of U and V is the mean of two by two pixels.
pub fn from_pixels(pixels: &Cells, format: YuvFormat) -> Result<Cells> {
    let mut frame = Cells::zeros(CellType::camera_frame(format), pixels.shape)?;
    let (width, height) = (pixels.shape.x as usize, pixels.shape.y as usize);
    let sample = |plane: usize, x: usize, y: usize| {
        let (weights, black) = PLANES[plane];
        let pixel = &pixels.bytes[4 * (y.min(height - 1) * width + x.min(width - 1))..];
        black + weights.iter().zip(pixel).map(|(weight, &channel)| weight * f32::from(channel)).sum::<f32>()
    };
    let (luma, chroma) = frame.bytes.split_at_mut(width * height);
    for (index, place) in luma.iter_mut().enumerate() {
        *place = sample(0, index % width, index / width).round() as u8;
    }
    let count = chroma.len() / 2;
    for index in 0..count {
        let (x, y) = (2 * (index % width.div_ceil(2)), 2 * (index / width.div_ceil(2)));
        let mean = |plane| (0..4).map(|corner| sample(plane, x + corner % 2, y + corner / 2)).sum::<f32>() / 4.0;
        let (u, v) = match format {
            YuvFormat::Nv21 => (2 * index + 1, 2 * index),
            YuvFormat::Yv12 => (count + index, index),
            _ => (index, count + index),
        };
        (chroma[u], chroma[v]) = (mean(1).round() as u8, mean(2).round() as u8);
    }
    Ok(frame)
}
