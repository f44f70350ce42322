//! What a saved image keeps of the one that it was made from.

use image::codecs::jpeg::JpegEncoder;
use image::{ImageBuffer, ImageDecoder, ImageEncoder, ImageReader, Rgb, RgbImage, RgbaImage};

use crate::Folder;

#[test]
fn the_pixels_outside_a_range_are_the_inputs() {
    let folder = Folder::new();
    let photo = RgbaImage::from_fn(6, 4, |x, y| [40 * x as u8, 60 * y as u8, 9, 255 - 50 * y as u8].into());
    photo.save(folder.path("a.png")).unwrap();
    RgbaImage::from_pixel(6, 4, [1, 2, 3, 255].into()).save(folder.path("top.png")).unwrap();
    for steps in [
        "--kernel invert --in a.png RANGE --out b.png",
        "--kernel invert --in a.png RANGE --then widen --then narrow --out b.png",
        "--kernel widen --in a.png RANGE --then narrow --then invert --out b.png",
        "--set a=a.png --kernel mirror --size 6x4 RANGE --out b.png",
        "--kernel intrinsic:blur --in a.png RANGE --out b.png",
        "--kernel intrinsic:blend.src --in top.png --in a.png RANGE --out b.png",
    ] {
        folder.run(&steps.replace("RANGE", "--range 1:3,2:9"));
        for (x, y, pixel) in folder.image("b.png").enumerate_pixels() {
            assert_eq!(*pixel != photo[(x, y)], (1..3).contains(&x) && y >= 2, "{steps} at {x}, {y}");
        }
    }
    assert_eq!(folder.run("--kernel invert --in a.png --range 1:3 --out @b --get @b")[0][2], 0);
}

#[test]
fn sixteen_bits_stay_sixteen_through_floats() {
    let folder = Folder::new();
    let deep = ImageBuffer::from_fn(4, 4, |x, y| Rgb([1000 + x as u16, 30_001 + y as u16, 65_534]));
    deep.save(folder.path("a.png")).unwrap();
    for (steps, name) in [
        ("--kernel same --in a.png --out b.png", "b.png"),
        ("--kernel intrinsic:resize --in a.png --size 4x4 --out b.tif", "b.tif"),
        (
            "--kernel intrinsic:resize --in a.png --size 4x4 --out @b --kernel same --in @b --out @c --save @c=c.png",
            "c.png",
        ),
    ] {
        folder.run(steps);
        assert_eq!(image::open(folder.path(name)).unwrap().into_rgb16(), deep, "{steps}");
    }
    folder.run("--kernel intrinsic:resize --in a.png --size 2x2 --out @b --kernel invert --in @b --out d.png");
    assert_eq!(folder.image("d.png")[(0, 0)].0, [251, 138, 0, 255]);
}

#[test]
fn exif_and_the_profile_are_carried_over_upright_and_without_the_thumbnail() {
    let entry = |tag: u16, kind: u16, value: [u8; 4]| {
        [&tag.to_be_bytes()[..], &kind.to_be_bytes(), &[0, 0, 0, 1], &value].concat()
    };
    let exif = [
        &b"MM\0*\0\0\0\x08\0\x02"[..],
        &entry(0x0100, 3, [0, 16, 0, 0]),
        &entry(0x0112, 3, [0, 6, 0, 0]),
        &[0, 0, 0, 38, 0, 2],
        &entry(0x0201, 4, [0, 0, 0, 68]),
        &entry(0x0202, 4, [0, 0, 0, 5]),
        b"\0\0\0\0THUMBMaker",
    ];
    let mut profile = vec![7; 200];
    profile[16..20].copy_from_slice(b"RGB ");
    let (folder, mut jpeg) = (Folder::new(), Vec::new());
    let mut encoder = JpegEncoder::new(&mut jpeg);
    encoder.set_exif_metadata(exif.concat()).unwrap();
    encoder.set_icc_profile(profile.clone()).unwrap();
    RgbImage::new(16, 8).write_with_encoder(encoder).unwrap();
    folder.write("a.jpg", jpeg);

    folder.run("--kernel invert --in a.jpg --out b.jpg --kernel widen --in a.jpg --out @b --save @b=b.png");
    folder.run("--set a=a.jpg --kernel mirror --size 8x16 --out b.webp");
    for name in ["b.jpg", "b.png", "b.webp"] {
        let mut decoder = ImageReader::open(folder.path(name)).unwrap().into_decoder().unwrap();
        assert_eq!((decoder.dimensions(), decoder.icc_profile().unwrap()), ((8, 16), Some(profile.clone())), "{name}");
        let exif = decoder.exif_metadata().unwrap().unwrap();
        let first_directory = [entry(0x0100, 4, [0, 0, 0, 8]), entry(0x0112, 3, [0, 1, 0, 0]), vec![0; 4]].concat();
        assert_eq!(exif[10..38], first_directory, "{name}");
        assert!(exif.ends_with(b"\0\0\0\0\0Maker"), "{name}");
    }
}

/// Red on the left, and on the right a green that alpha has erased.
fn cut_out(folder: &Folder) {
    let pixel = |x, _| if x < 16 { [255, 0, 0, 255] } else { [0, 255, 0, 0] }.into();
    RgbaImage::from_fn(32, 16, pixel).save(folder.path("a.png")).unwrap();
}

#[test]
fn erased_colours_leave_no_fringe() {
    let folder = Folder::new();
    cut_out(&folder);
    let has_fringe = |steps: &str| {
        folder.run(&format!("{steps} --out b.png"));
        let image = folder.image("b.png");
        assert!(image.pixels().any(|pixel| (1..255).contains(&pixel[3])), "{steps}");
        image.pixels().any(|pixel| pixel[3] > 0 && pixel.0[..3] != [255, 0, 0])
    };
    for steps in [
        "--kernel intrinsic:blur --in a.png",
        "--kernel intrinsic:resize --in a.png --size 21x9",
        "--kernel invert --in a.png --then invert --then intrinsic:convolve5x5 --then invert --then invert",
        "--kernel intrinsic:blur --in a.png --out @b --kernel intrinsic:blend.src_over --in a.png --in @b",
    ] {
        assert!(!has_fringe(steps) && has_fringe(&format!("--alpha straight {steps}")), "{steps}");
    }
    assert!(!has_fringe("--alpha premultiplied --kernel intrinsic:blur --in a.png"));
    assert_eq!(folder.run("--set a=a.png --get @a")[0][4 * 16 + 1], 255);
    assert_eq!(folder.run("--alpha premultiplied --set a=a.png --get @a")[0][4 * 16 + 1], 0);
}

#[test]
fn a_fourth_lane_between_two_kernels_is_no_alpha() {
    let folder = Folder::new();
    RgbImage::from_pixel(4, 4, [10, 20, 30].into()).save(folder.path("a.png")).unwrap();
    folder.run("--kernel flip_alpha --in a.png --then intrinsic:blur --then flip_alpha --out b.png");
    assert_eq!(folder.image("b.png")[(1, 1)].0, [10, 20, 30, 255]);
}

#[test]
fn a_jpeg_shows_nothing_that_alpha_erased() {
    let folder = Folder::new();
    cut_out(&folder);
    for steps in ["--set a=a.png --save @a=b.jpg", "--kernel intrinsic:blur --in a.png --out b.jpg"] {
        folder.run(steps);
        let image = folder.image("b.jpg");
        assert!(image[(2, 8)][0] > 250 && image[(30, 8)].0[..3].iter().all(|&channel| channel < 4), "{steps}");
    }
}
