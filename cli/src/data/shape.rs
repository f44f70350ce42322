//! Shapes, to and from lists of lengths.

use anyhow::{Context, Result, ensure};
use rsc_ir::MAX_DIMENSION;
use rsc_runtime::Shape;

/// From one to three lengths, x first.
pub fn from_lengths(lengths: &[u64]) -> Result<Shape> {
    ensure!((1..=3).contains(&lengths.len()), "{} axes were given, but there can be 1 to 3", lengths.len());
    let mut shape = [0; 3];
    for (axis, &length) in shape.iter_mut().zip(lengths) {
        let fits = (1..=MAX_DIMENSION.into()).contains(&length);
        ensure!(fits, "an axis holds 1 to {MAX_DIMENSION} cells, not {length}");
        *axis = length as u32;
    }
    let [x, y, z] = shape;
    Ok(Shape { x, y, z })
}

/// The lengths of the axes that a shape has, x first.
pub fn lengths(Shape { x, y, z }: Shape) -> impl DoubleEndedIterator<Item = u64> {
    [x, y, z].into_iter().filter(|&length| length != 0).map(u64::from)
}

/// The lengths along x, y and z, with 1 for an absent axis.
pub fn extents(Shape { x, y, z }: Shape) -> [u32; 3] {
    [x, y.max(1), z.max(1)]
}

pub fn parse(text: &str) -> Result<Shape> {
    let lengths: Result<Vec<_>, _> = text.split(['x', 'X', '×']).map(|length| length.trim().parse()).collect();
    from_lengths(&lengths.context("a size is written W, WxH or WxHxD, as in 640x480")?)
}

/// The coordinates of the cell of this number, on the axes that the shape has: `x=3, y=0`.
pub fn position(shape: Shape, mut index: u64) -> String {
    let coordinate = |(axis, length): (char, u64)| {
        let text = format!("{axis}={}", index % length);
        index /= length;
        text
    };
    "xyz".chars().zip(lengths(shape)).map(coordinate).collect::<Vec<_>>().join(", ")
}
