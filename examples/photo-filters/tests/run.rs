//! Runs the example on both engines, against the same filters in Rust.

use std::path::Path;
use std::process::Command;

use image::RgbaImage;

fn luma([red, green, blue]: [f64; 3]) -> f64 {
    0.2126 * red + 0.7152 * green + 0.0722 * blue
}

fn filtered(photo: &RgbaImage, x: u32, y: u32) -> [f64; 3] {
    let (width, height) = photo.dimensions();
    let pixel = |dx: i32, dy: i32| {
        let pixel = photo[(x.saturating_add_signed(dx).min(width - 1), y.saturating_add_signed(dy).min(height - 1))];
        [0, 1, 2].map(|channel| f64::from(pixel[channel]))
    };
    let around: f64 = [(-1, 0), (1, 0), (0, -1), (0, 1)].iter().map(|&(dx, dy)| luma(pixel(dx, dy)) / 4.0).sum();
    let sharp = pixel(0, 0).map(|value| (value + 1.5 * (luma(pixel(0, 0)) - around)).clamp(0.0, 255.0));
    let saturated = sharp.map(|value| (luma(sharp) + 1.4 * (value - luma(sharp))).clamp(0.0, 255.0));
    let from_center = |at: u32, size: u32| ((f64::from(at) + 0.5) / f64::from(size) - 0.5).powi(2);
    saturated.map(|value| value * (1.0 - 1.4 * (from_center(x, width) + from_center(y, height))))
}

#[test]
fn filters_the_photo() {
    // Each of the three filters rounds to a byte, and saturating widens the first one's error.
    const TOLERANCE: f64 = 2.0;
    let input = Path::new(env!("CARGO_MANIFEST_DIR")).join("../astronaut.png");
    let photo = image::open(&input).unwrap().into_rgba8();
    for device in ["host", "vulkan"] {
        let output = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("filtered-{device}.png"));
        let mut example = Command::new(env!("CARGO_BIN_EXE_photo-filters"));
        assert!(example.args([&input, &output]).env("RSC_DEVICE", device).status().unwrap().success());
        let result = image::open(output).unwrap().into_rgba8();
        assert_eq!(result.dimensions(), photo.dimensions());
        for (x, y, pixel) in result.enumerate_pixels() {
            let expected = filtered(&photo, x, y);
            let is_close = |channel: usize| (f64::from(pixel[channel]) - expected[channel]).abs() <= TOLERANCE;
            assert!((0..3).all(is_close) && pixel[3] == 255, "{pixel:?} for {expected:?} at {x}, {y} on {device}");
        }
    }
}
