//! Runs the example on both engines, against ranks found by sorting.

use std::path::Path;
use std::process::Command;

#[test]
fn each_level_becomes_its_rank() {
    let input = Path::new(env!("CARGO_MANIFEST_DIR")).join("../astronaut.png");
    let levels = image::open(&input).unwrap().into_luma8().into_raw();
    let mut sorted = levels.clone();
    sorted.sort_unstable();
    let rank = |&level: &u8| (sorted.partition_point(|&other| other <= level) * 255 / sorted.len()) as u8;
    let expected: Vec<_> = levels.iter().map(rank).collect();

    for device in ["host", "vulkan"] {
        let output = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("equalized-{device}.png"));
        let mut example = Command::new(env!("CARGO_BIN_EXE_equalize"));
        assert!(example.args([&input, &output]).env("RSC_DEVICE", device).status().unwrap().success());
        assert!(image::open(output).unwrap().into_luma8().into_raw() == expected, "on {device}");
    }
}
