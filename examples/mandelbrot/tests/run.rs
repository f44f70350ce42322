//! Runs the example on both engines, against the same arithmetic in Rust.

use std::process::Command;

fn shade(x: usize, y: usize) -> char {
    let c = (x as f32 / 32.0 - 2.0, y as f32 / 16.0 - 1.0);
    let next = |&(re, im): &(f32, f32)| Some((re * re - im * im + c.0, 2.0 * re * im + c.1));
    let orbit = std::iter::successors(Some((0.0, 0.0)), next);
    match orbit.take(100).take_while(|(re, im)| re * re + im * im <= 4.0).count() {
        100 => '@',
        12.. => '+',
        6.. => '.',
        _ => ' ',
    }
}

#[test]
fn draws_the_set() {
    let expected: String = (0..33).flat_map(|y| (0..80).map(move |x| shade(x, y)).chain(['\n'])).collect();
    for device in ["host", "vulkan"] {
        let output = Command::new(env!("CARGO_BIN_EXE_mandelbrot")).env("RSC_DEVICE", device).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "on {device}");
    }
}
