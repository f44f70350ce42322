//! Images as people have them.

use image::codecs::jpeg::JpegEncoder;
use image::{ColorType, DynamicImage, GrayImage, ImageEncoder, Luma, RgbaImage};
use png::BitDepth::{Eight, One, Sixteen};
use png::ColorType::{Grayscale, GrayscaleAlpha, Indexed, Rgb};
use serde_json::json;

use crate::{Folder, places};

/// A PNG of two pixels side by side.
fn png(color: png::ColorType, depth: png::BitDepth, data: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 2, 1);
    encoder.set_color(color);
    encoder.set_depth(depth);
    if color == Indexed {
        encoder.set_palette(vec![1, 2, 3, 4, 5, 6]);
        encoder.set_trns(vec![7]);
    }
    encoder.write_header().unwrap().write_image_data(data).unwrap();
    bytes
}

#[test]
fn every_kind_of_png_gives_rgba() {
    let folder = Folder::new();
    for (color, depth, data, expected) in [
        (Grayscale, One, &[0x40][..], [0, 0, 0, 255, 255, 255, 255, 255]),
        (Grayscale, Eight, &[9, 200], [9, 9, 9, 255, 200, 200, 200, 255]),
        (GrayscaleAlpha, Eight, &[9, 1, 200, 2], [9, 9, 9, 1, 200, 200, 200, 2]),
        (Indexed, Eight, &[1, 0], [4, 5, 6, 255, 1, 2, 3, 7]),
        (Rgb, Sixteen, &[1, 1, 2, 2, 3, 3, 255, 255, 128, 0, 0, 255], [1, 2, 3, 255, 255, 128, 1, 255]),
    ] {
        // The name misleads, as it often does.
        folder.write("a.jpg", png(color, depth, data));
        assert_eq!(folder.load("a.jpg"), [json!([2, 1, 0]), json!(expected)], "{color:?} at {depth:?}");
    }
}

#[test]
fn the_kernel_or_a_prefix_chooses_the_element() {
    let folder = Folder::new();
    folder.write("a.png", png(Rgb, Eight, &[255, 0, 51, 80, 80, 80]));
    assert_eq!(folder.load("uchar3:a.png")[1], json!([255, 0, 51, 80, 80, 80]));
    assert_eq!(folder.load("float4:a.png")[1].as_array().unwrap()[..4], [1.0, 0.0, 0.2, 1.0]);
    assert_eq!(folder.run("--kernel grey --in a.png --out @b --get @b")[0][1], 80);
    folder.assert_fails("--set a=int:a.png", "not `int`; use .npy");
}

#[test]
fn saving_what_was_loaded_loses_nothing() {
    let folder = Folder::new();
    folder.write("deep.png", png(Grayscale, Sixteen, &[1, 2, 254, 253]));
    folder.run("--set a=ushort:deep.png --save @a=b.png");
    assert_eq!(image::open(folder.path("b.png")).unwrap().as_luma16().unwrap().as_raw(), &[0x0102, 0xfefd]);

    let all = RgbaImage::from_raw(8, 8, (0..=255).collect()).unwrap();
    all.save(folder.path("a.png")).unwrap();
    for element in ["uchar4", "ushort4", "half4", "float4", "double4"] {
        folder.run(&format!("--set a={element}:a.png --save @a=b.PNG"));
        assert_eq!(image::open(folder.path("b.PNG")).unwrap().into_rgba8(), all, "{element}");
    }
    folder.run("--set a=a.png --save @a=b.jpeg");
    assert_eq!(image::open(folder.path("b.jpeg")).unwrap().color(), ColorType::Rgb8);
}

#[test]
fn a_jpeg_is_turned_as_its_orientation_tag_says() {
    let folder = Folder::new();
    let lit_at_top_left = GrayImage::from_fn(16, 8, |x, y| Luma([if x < 8 && y < 4 { 255 } else { 0 }]));
    for (orientation, shape, corner) in [(1, [16, 8], [0, 0]), (3, [16, 8], [15, 7]), (6, [8, 16], [7, 0])] {
        // A little-endian TIFF header, and a directory whose one entry is the orientation.
        let exif = [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", &[orientation, 0, 0, 0, 0, 0, 0, 0][..]];
        let mut bytes = Vec::new();
        let mut encoder = JpegEncoder::new(&mut bytes);
        encoder.set_exif_metadata(exif.concat()).unwrap();
        lit_at_top_left.write_with_encoder(encoder).unwrap();
        folder.write("a.jpg", bytes);

        let loaded = folder.load("uchar:a.jpg");
        assert_eq!(loaded[0], json!([shape[0], shape[1], 0]));
        assert!(loaded[1][corner[1] * shape[0] + corner[0]].as_u64() > Some(200), "orientation {orientation}");
    }
}

#[test]
fn a_file_that_is_no_usable_image_gets_its_cause() {
    let folder = Folder::new();
    let whole = png(Grayscale, Eight, &[1, 2]);
    let mut jpeg = Vec::new();
    let noise = GrayImage::from_fn(64, 64, |x, y| Luma([(x * 37 + y * y * 11) as u8]));
    noise.write_with_encoder(JpegEncoder::new(&mut jpeg)).unwrap();
    let half_a_scan = [&jpeg[..jpeg.len() / 2], &[0xff, 0xd9]].concat();
    let mut absurd = jpeg.clone();
    let frame = absurd.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    absurd[frame + 5..frame + 9].fill(0xff);
    for (bytes, cause) in [
        (&b""[..], "cannot load a.png: it is empty"),
        (b"qoif......", "it is QOI; convert it to PNG or JPEG"),
        (b"<html>", "it is neither an image nor a .npy array"),
        (&whole[..44], "cannot load a.png"),
        (&jpeg[..jpeg.len() - 20], "it is cut short"),
        (&half_a_scan, "it is cut short"),
        (&absurd, "its 65535 x 65535 pixels are too many"),
    ] {
        folder.write("a.png", bytes);
        folder.assert_fails("--set a=a.png", cause);
    }
    folder.assert_fails("--set a=uchar[2x2x2] --save @a=b.png", "an image has two dimensions, but the cells are 2x2x2");
}

#[test]
fn a_progressive_jpeg_loads_only_if_its_last_scan_is_whole() {
    let (folder, noise) = (Folder::new(), GrayImage::from_fn(64, 64, |x, y| Luma([(x * 37 + y * y * 11) as u8])));
    for restart_interval in [0, 3, 8] {
        let mut jpeg = Vec::new();
        let mut encoder = jpeg_encoder::Encoder::new(&mut jpeg, 100);
        encoder.set_progressive(true);
        encoder.set_restart_interval(restart_interval);
        encoder.encode(&noise, 64, 64, jpeg_encoder::ColorType::Luma).unwrap();
        folder.write("a.jpg", &jpeg);
        folder.run("--set a=uchar:a.jpg --save @a=b.png");
        let loaded = image::open(folder.path("b.png")).unwrap().into_luma8();
        assert!(loaded.iter().zip(noise.iter()).all(|(got, want)| got.abs_diff(*want) <= 2));
        let last_restart = jpeg.windows(2).rposition(|marker| matches!(marker, [0xff, 0xd0..=0xd7]));
        for end in (1..10).map(|tenths| jpeg.len() * tenths / 10).chain(last_restart) {
            folder.write("a.jpg", [&jpeg[..end], &[0xff, 0xd9]].concat());
            folder.assert_fails("--set a=a.jpg", "it is cut short or damaged");
        }
    }
}

#[test]
fn an_image_too_large_for_memory_is_an_error() {
    let (folder, mut bytes) = (Folder::new(), Vec::new());
    let mut encoder = png::Encoder::new(&mut bytes, 30_000, 30_000);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_chunk(png::chunk::IDAT, &[0x78, 0x9c]).unwrap();
    folder.write("a.png", &bytes);
    folder.assert_fails("--set a=a.png", "its 30000 x 30000 pixels are too many: it has only");
    bytes.resize(100_000, 0);
    folder.write("a.png", bytes);
    let mut capped = std::process::Command::new("bash");
    capped.args(["-c", r#"ulimit -v 3000000; "$0" run script.rs --device host --set a=a.png"#]).arg(places::rsc());
    let output = capped.current_dir(folder.path("")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("MiB of memory"), "{output:?}");
}

#[test]
fn every_format_is_read_and_written_under_a_name_with_a_colon() {
    let folder = Folder::new();
    let colours = RgbaImage::from_fn(5, 3, |x, y| [50 * x as u8, 100 * y as u8, 7, 255].into());
    colours.save(folder.path("a.png")).unwrap();
    for extension in ["png", "webp", "tif", "tiff", "bmp", "gif"] {
        folder.run(&format!("--set a=a.png --save @a=shot:1.{extension}"));
        assert_eq!(folder.image(&format!("shot:1.{extension}")), colours, "{extension}");
        assert_eq!(folder.load(&format!("uchar4:shot:1.{extension}"))[1], json!(colours.as_raw()), "{extension}");
        for element in ["uchar", "uchar2", "uchar3", "ushort2", "float4"] {
            folder.run(&format!("--set a={element}:a.png --save @a=b.{extension}"));
            assert_eq!(folder.image(&format!("b.{extension}")).dimensions(), (5, 3));
        }
    }
}

#[test]
fn the_engines_agree_on_the_example_photograph() {
    let (folder, examples) = (Folder::new(), places::repository().join("examples"));
    let photo = examples.join("astronaut.png");
    let [host, vulkan] = ["host", "vulkan"].map(|device| {
        let mut rsc = folder.rsc();
        rsc.arg("run").arg(examples.join("engrave.rscript")).arg("--in").arg(&photo);
        assert!(rsc.args(["--out", "out.png", "--device", device, "--deny-fallback"]).status().unwrap().success());
        image::open(folder.path("out.png")).unwrap().into_rgba8()
    });
    assert!(host.iter().zip(vulkan.iter()).all(|(a, b)| a.abs_diff(*b) <= 1));

    // From afar the lines blend, and the engraving is light and dark where the photograph is.
    let from_afar = |image: DynamicImage| image.thumbnail_exact(16, 16).into_luma8();
    let (engraving, photo) = (from_afar(host.into()), from_afar(image::open(photo).unwrap()));
    let mut by_light: Vec<_> = photo.iter().zip(engraving.iter()).collect();
    by_light.sort();
    let quarters = by_light.chunks(64).map(|cells| cells.iter().map(|(_, light)| u32::from(**light)).sum::<u32>() / 64);
    assert!(quarters.is_sorted_by(|darker, lighter| darker + 10 < *lighter));
}
