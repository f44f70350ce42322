//! `--each` and `--frames`.

use std::fs;
use std::process::Output;

use image::RgbaImage;
use serde_json::json;

use crate::Folder;

fn photos(folder: &Folder, names: &[&str]) {
    fs::create_dir(folder.path("in")).unwrap();
    for (red, name) in (0..).zip(names) {
        RgbaImage::from_pixel(3, 2, [red, 0, 0, 255].into()).save(folder.path("in").join(name)).unwrap();
    }
}

#[test]
fn each_image_of_a_folder_gets_a_fresh_script_in_order() {
    let (folder, names) = (Folder::new(), ["@a.png", "b[2].webp", "c {stem}.PNG", "uchar:d.bmp", "v1.2.png"]);
    photos(&folder, &names);
    folder.write("in/notes.txt", "no image");
    folder.write("in/._a.png", "no image");
    let steps = "--each in --set a={} --invoke tick --get count --stats @a --kernel invert --in {} --then invert \
                 --then invert --out out/{stem}.png";
    let printed = folder.run(steps);
    for (index, name) in names.iter().enumerate() {
        assert_eq!((&printed[2 * index], &printed[2 * index + 1]["max"][0]), (&json!(1), &json!(index)));
        let stem = name.rsplit_once('.').unwrap().0;
        assert_eq!(folder.image(&format!("out/{stem}.png"))[(2, 1)].0, [255 - index as u8, 255, 255, 255]);
    }
}

#[test]
fn a_bad_file_is_named_and_the_others_go_on() {
    let folder = Folder::new();
    photos(&folder, &["a.png", "c.bmp", "c.png", "d.png"]);
    folder.write("in/b.png", "no image");
    let output = folder.output("--each in absent.png --kernel invert --in {} --out {stem}.png");
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    for part in ["in/b.png: ", "in/c.png: its output c.png is also a file of in/c.bmp", "absent.png: ", "3 of 6 files"]
    {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(["a.png", "c.png", "d.png"].map(|name| folder.image(name)[(0, 0)][0]), [255, 254, 252]);
    folder.assert_fails("--each in --kernel invert --in {} --out one.png", "put `{stem}` in its name");
}

fn stream(folder: &Folder, steps: &str, input: &[u8]) -> Output {
    folder.write("input", input);
    let mut rsc = folder.rsc();
    rsc.args(["run", "script.rs"]).args(steps.split(' '));
    rsc.stdin(fs::File::open(folder.path("input")).unwrap()).output().unwrap()
}

#[test]
fn frames_pass_through_and_globals_persist() {
    let (folder, input): (_, Vec<u8>) = (Folder::new(), (0..24).collect());
    let inverted: Vec<_> = input.iter().map(|&byte| if byte % 4 == 3 { byte } else { 255 - byte }).collect();
    for device in ["host", "vulkan"] {
        let steps = "--set count=10 --frames uchar4[2x1] --invoke tick --get count --kernel widen --in - --then narrow \
                     --then invert --out -";
        let output = stream(&folder, &format!("--device {device} {steps}"), &input);
        assert!(output.status.success(), "{output:?}");
        assert_eq!((&output.stdout, &output.stderr[..]), (&inverted, &b"11\n12\n13\n"[..]));
    }
    let output = stream(&folder, "--device host --frames uchar3[2x2] --set a=- --save @a=- --save @a=last.raw", &input);
    assert_eq!((output.stdout, &fs::read(folder.path("last.raw")).unwrap()[..]), (input.clone(), &input[12..]));

    let output = stream(&folder, "--device host --frames uchar4[2x1] --kernel invert --in - --out -", &input[..19]);
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &inverted[..16]));
    assert!(String::from_utf8_lossy(&output.stderr).contains("frame 3: the input ends after 3 of its 8 bytes"));
}

#[test]
fn camera_frames_come_from_bytes_or_from_an_image() {
    let folder = Folder::new();
    let blocks = RgbaImage::from_fn(5, 3, |x, y| [100 * (x / 2) as u8, 200 - 150 * (y / 2) as u8, 30, 255].into());
    blocks.save(folder.path("a.png")).unwrap();
    for format in ["nv21", "yv12", "i420"] {
        folder.run(&format!("--set a={format}:a.png --save @a={format}.raw"));
        let frame = fs::read(folder.path(&format!("{format}.raw"))).unwrap();
        let steps = format!("--device host --frames {format}[5x3] --kernel intrinsic:yuv_to_rgb --in - --out -");
        let pixels = stream(&folder, &steps, &frame).stdout;
        assert!(pixels.len() == 60 && pixels.iter().zip(blocks.iter()).all(|(a, b)| a.abs_diff(*b) <= 2), "{format}");
        folder.run(&format!("--kernel intrinsic:yuv_to_rgb --in {format}[5x3]:{format}.raw --out b.png"));
        assert_eq!(*folder.image("b.png"), pixels);
    }
}
