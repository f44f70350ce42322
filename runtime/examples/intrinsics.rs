//! Turns a camera frame into a soft thumbnail and a histogram of its brightness, with one group of intrinsics.
//!
//! `cargo run --release -p rsc-runtime --example intrinsics`

use rsc_runtime::intrinsics::{Blur, Histogram, Resize, YuvToRgb};
use rsc_runtime::{Allocation, CellRange, Context, GroupBuilder, Result, Uchar4};

const WIDTH: u32 = 256;
const HEIGHT: u32 = 128;
const THUMBNAIL: (u32, u32) = (64, 16);

/// Grey rings, in NV21.
fn frame() -> Vec<u8> {
    let distance =
        |index: u32| (index % WIDTH).abs_diff(WIDTH / 2).pow(2) + (index / WIDTH).abs_diff(HEIGHT / 2).pow(2);
    let mut bytes: Vec<_> =
        (0..WIDTH * HEIGHT).map(|index| if distance(index).isqrt() % 48 < 24 { 235 } else { 16 }).collect();
    bytes.resize(bytes.len() * 3 / 2, 128);
    bytes
}

fn main() -> Result<()> {
    let context = Context::new()?;
    let blur = Blur::new(&context)?;
    blur.set_radius(6.0)?;

    let mut builder = GroupBuilder::new(&context);
    let camera = builder.input();
    let colour = YuvToRgb::new(&context)?.add_nv21_to(&mut builder, camera, WIDTH, HEIGHT)?;
    let soft = blur.add_to::<Uchar4>(&mut builder, colour.output())?;
    let small = Resize::new(&context)?.add_to::<Uchar4>(&mut builder, soft.output())?;
    let counts = Histogram::new(&context)?.add_dot_to::<Uchar4, u32>(&mut builder, small.output(), CellRange::ALL)?;
    builder.output(small.output());
    builder.output(counts.output());
    let group = builder.build()?;

    let frame = Allocation::from_slice(&context, WIDTH * HEIGHT * 3 / 2, &frame())?;
    let thumbnail = Allocation::<Uchar4>::new(&context, THUMBNAIL)?;
    let bins = Allocation::<u32>::new(&context, 256)?;
    group.run(&[&frame], &[&thumbnail, &bins])?;

    for row in thumbnail.to_vec()?.chunks(THUMBNAIL.0 as usize) {
        println!("{}", row.iter().map(|pixel| [' ', '.', '+', '#'][usize::from(pixel.y / 64)]).collect::<String>());
    }
    let quarters: Vec<u32> = bins.to_vec()?.chunks(64).map(|quarter| quarter.iter().sum()).collect();
    println!("pixels in each quarter of brightness: {quarters:?}");
    Ok(())
}
