//! The intrinsics on both engines, against the plain formulas in `reference`.

mod grouped;
mod reference;

use crate::support::{assert_fails, engines, host, random_bytes, script};
use reference::Image;
use rsc_runtime::intrinsics::*;
use rsc_runtime::{Allocation, AllocationType, CellRange, CellType, Context, Element, Plane, RawAllocation};
use rsc_runtime::{Float2, Float3, Float4, Int2, Matrix4x4, Result, Uchar2, Uchar3, Uchar4, Uint4, YuvFormat};

const SIZES: [(u32, u32); 3] = [(1, 1), (5, 3), (67, 41)];

fn noise(size: (u32, u32), seed: u64) -> Image {
    let mut random = fastrand::Rng::with_seed(seed);
    Image::from_fn(size, |_, _| [(); 4].map(|()| random.u32(..256).into()))
}

fn is_float(element: &Element) -> bool {
    element.to_string().starts_with("float")
}

fn lanes(element: &Element) -> usize {
    element.packed_size() as usize / if is_float(element) { 4 } else { 1 }
}

/// An allocation of the image's first lanes. A float holds 1 for 255.
fn upload<T: CellType>(context: &Context, image: &Image) -> Allocation<T> {
    let (allocation, lanes) = (Allocation::new(context, image.size).unwrap(), lanes(&T::element()));
    let values = image.cells.iter().flat_map(|cell| &cell[..lanes]);
    let bytes: Vec<_> = match is_float(&T::element()) {
        true => values.flat_map(|value| (*value as f32 / 255.0).to_ne_bytes()).collect(),
        false => values.map(|&value| value as u8).collect(),
    };
    allocation.write_packed(&bytes).unwrap();
    allocation
}

/// Bytes may be `slack` from the expected value once that is saturated and truncated; floats, a hundredth of a level.
#[track_caller]
fn assert_near(actual: &RawAllocation, expected: &Image, slack: f64) {
    let (bytes, lanes, float) =
        (actual.to_packed_bytes().unwrap(), lanes(actual.element()), is_float(actual.element()));
    let values: Vec<f64> = match float {
        true => bytes.as_chunks().0.iter().map(|&word| f64::from(f32::from_ne_bytes(word)) * 255.0).collect(),
        false => bytes.into_iter().map(f64::from).collect(),
    };
    assert_eq!(values.len(), expected.cells.len() * lanes);
    let mut drift = 0.0;
    for (index, (got, &wanted)) in values.iter().zip(expected.cells.iter().flat_map(|cell| &cell[..lanes])).enumerate()
    {
        let (wanted, slack) = if float { (wanted, 0.01) } else { (wanted.clamp(0.0, 255.0).floor(), slack) };
        let device = &actual.context().device().name;
        assert!((got - wanted).abs() <= slack, "{actual} on {device}: value {index} is {got}, not {wanted}");
        drift += got - wanted;
    }
    // Within the slack, this still tells rounding from truncation.
    assert!(drift.abs() <= 3.0 + 0.05 * values.len() as f64, "{actual} is off by {drift} in all");
}

/// What is added before a result is truncated.
fn rounding<T: CellType>() -> f64 {
    if is_float(&T::element()) { 0.0 } else { 0.5 }
}

/// Checks a filter at each size, whole and over a range, outside which the output must stay as it was.
#[track_caller]
fn check_filter<I: CellType, O: CellType>(
    context: &Context,
    slack: f64,
    run: impl Fn(&Allocation<I>, &Allocation<O>, CellRange) -> Result<()>,
    reference: impl Fn(&Image, &Image) -> Image,
) {
    let whole = SIZES.map(|size| (size, 0..size.0, 0..size.1, CellRange::ALL));
    let part = ((67, 41), 3..50, 29..34, CellRange::ALL.x(3..50).y(29..34));
    for (size, xs, ys, range) in whole.into_iter().chain([part]) {
        let (input, before) = (noise(size, 1).first_lanes(lanes(&I::element())), noise(size, 2));
        let (output, after) = (upload(context, &before), reference(&input, &before));
        run(&upload(context, &input), &output, range).unwrap();
        let pick = |x, y| if xs.contains(&(x as u32)) && ys.contains(&(y as u32)) { &after } else { &before };
        assert_near(&output, &Image::from_fn(size, |x, y| pick(x, y).at(x, y)), slack);
    }
}

#[test]
fn blur() {
    fn check<T: BlurCell>(context: &Context, blur: &Blur, radius: f64) {
        check_filter::<T, T>(
            context,
            1.0,
            |i, o, range| blur.run_range(i, o, range),
            |i, _| reference::blur(i, radius).plus(0.5),
        );
    }
    for context in engines() {
        let blur = Blur::new(&context).unwrap();
        check::<u8>(&context, &blur, 5.0);
        for radius in [0.3, 25.0] {
            blur.set_radius(radius).unwrap();
            check::<Uchar4>(&context, &blur, radius.into());
        }
        let flat = Image::from_fn((9, 9), |_, _| [0.0, 1.0, 128.0, 255.0]);
        let image = upload::<Uchar4>(&context, &flat);
        blur.run(&image, &image).unwrap();
        assert_near(&image, &flat, 0.0);
    }
}

#[test]
fn convolutions() {
    fn weights<const N: usize>() -> [f32; N] {
        std::array::from_fn(|i| ((i * 7 % 11) as f32 - 3.3) / (2 * N) as f32)
    }
    fn small<T: ImageCell>(context: &Context, filter: &Convolve3x3, weights: &[f32]) {
        let reference = |input: &Image, _: &Image| reference::convolve(input, weights).plus(rounding::<T>());
        check_filter::<T, T>(context, 1.0, |i, o, range| filter.run_range(i, o, range), reference);
    }
    fn large<T: ImageCell>(context: &Context, filter: &Convolve5x5, weights: &[f32]) {
        let reference = |input: &Image, _: &Image| reference::convolve(input, weights).plus(rounding::<T>());
        check_filter::<T, T>(context, 1.0, |i, o, range| filter.run_range(i, o, range), reference);
    }
    for context in engines() {
        let (three, five) = (Convolve3x3::new(&context).unwrap(), Convolve5x5::new(&context).unwrap());
        small::<Uchar2>(&context, &three, &[0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
        large::<f32>(&context, &five, &[1.0 / 25.0; 25]);
        three.set_coefficients(&weights()).unwrap();
        five.set_coefficients(&weights()).unwrap();
        small::<Uchar4>(&context, &three, &weights::<9>());
        small::<Float3>(&context, &three, &weights::<9>());
        large::<Uchar4>(&context, &five, &weights::<25>());
        // From those that fit 16 bits of fixed point, through whole numbers, to those that need floats.
        for gain in [0.99, 2.1, 3.9, 8.0, 14.3, 64.0, 200.0] {
            let sharpen = [0.0, -gain / 4.0, 0.0, -gain / 4.0, gain, -gain / 4.0, 0.0, -gain / 4.0, 0.3];
            let spread = weights::<25>().map(|weight| (weight - 0.03) * gain);
            three.set_coefficients(&sharpen).and_then(|()| five.set_coefficients(&spread)).unwrap();
            small::<Uchar4>(&context, &three, &sharpen);
            large::<Uchar4>(&context, &five, &spread);
        }
    }
}

#[test]
fn color_matrix() {
    const MATRIX: [f32; 16] = [0.9, -0.2, 0.3, 0.1, 0.4, 1.1, 0.0, 0.2, -0.5, 0.3, 0.6, 0.3, 0.1, 0.05, 0.15, 0.7];
    const ADD: [f32; 4] = [0.1013, -0.1307, 0.0009, 0.0211];
    fn check<I: ImageCell, O: ImageCell>(context: &Context, filter: &ColorMatrix) {
        let reference = |input: &Image, _: &Image| reference::color_matrix(input, MATRIX, ADD).plus(rounding::<O>());
        check_filter::<I, O>(context, 1.0, |i, o, range| filter.run_range(i, o, range), reference);
    }
    for context in engines() {
        let filter = ColorMatrix::new(&context).unwrap();
        check_filter::<Uchar4, Uchar4>(&context, 0.0, |i, o, range| filter.run_range(i, o, range), |i, _| i.plus(0.0));
        filter.set_matrix(&Matrix4x4(MATRIX)).and_then(|()| filter.set_add(ADD.into())).unwrap();
        check::<Uchar4, Uchar4>(&context, &filter);
        check::<Uchar3, u8>(&context, &filter);
        check::<u8, Float3>(&context, &filter);
        check::<Float2, Uchar3>(&context, &filter);
        check::<Float4, Float2>(&context, &filter);
    }
}

#[test]
fn weights_that_sum_to_nearly_one_keep_every_grey() {
    let greys = Image::from_fn((256, 1), |x, _| [x, x, x, 255].map(f64::from));
    for context in engines() {
        let (filter, cells) = (ColorMatrix::new(&context).unwrap(), upload::<Uchar4>(&context, &greys));
        let mut short_of_one = ColorMatrix::GREYSCALE;
        short_of_one.0[..3].fill(0.2989);
        for matrix in [ColorMatrix::GREYSCALE, short_of_one] {
            filter.set_matrix(&matrix).and_then(|()| filter.run(&cells, &cells)).unwrap();
            assert_near(&cells, &greys, 0.0);
        }
    }
}

#[test]
fn the_yuv_matrices_undo_each_other_and_share_the_luma_of_greyscale() {
    let (context, image) = (host(), noise((5, 3), 1));
    let (filter, cells) = (ColorMatrix::new(&context).unwrap(), upload::<Float4>(&context, &image));
    for matrix in [ColorMatrix::RGB_TO_YUV, ColorMatrix::YUV_TO_RGB, ColorMatrix::GREYSCALE] {
        filter.set_matrix(&matrix).and_then(|()| filter.run(&cells, &cells)).unwrap();
    }
    let luma = |[r, g, b, _]: [f64; 4]| 0.299 * r + 0.587 * g + 0.114 * b;
    assert_near(&cells, &image.map(|cell| [luma(cell), luma(cell), luma(cell), cell[3]]), 0.0);
}

#[test]
fn blend() {
    use BlendMode::*;
    let modes = [Clear, Src, Dst, SrcOver, DstOver, SrcIn, DstIn, SrcOut, DstOut, SrcAtop, DstAtop, Xor, Multiply, Add];
    for context in engines() {
        let blend = Blend::new(&context).unwrap();
        for mode in modes.into_iter().chain([Subtract]) {
            check_filter(
                &context,
                0.0,
                |s, d, range| blend.run_range(mode, s, d, range),
                |s, d| reference::blend(mode, s, d),
            );
        }
    }
}

#[test]
fn lut() {
    let tables: [[u8; 256]; 4] = [1, 2, 3, 4].map(|seed| random_bytes(seed, 256).try_into().unwrap());
    for context in engines() {
        let lut = Lut::new(&context).unwrap();
        check_filter(&context, 0.0, |i, o, range| lut.run_range(i, o, range), |i, _| i.plus(0.0));
        for (set, table) in [Lut::set_red, Lut::set_green, Lut::set_blue, Lut::set_alpha].into_iter().zip(&tables) {
            set(&lut, table).unwrap();
        }
        let look_up = |cell: [f64; 4]| [0, 1, 2, 3].map(|lane| tables[lane][cell[lane] as usize].into());
        check_filter(&context, 0.0, |i, o, range| lut.run_range(i, o, range), |i, _| i.map(look_up));
    }
}

#[test]
fn lut3d() {
    for context in engines() {
        for sides in [(1, 1, 1), (2, 2, 2), (17, 5, 256)] {
            let (table, bytes) = (
                Allocation::new(&context, sides).unwrap(),
                random_bytes(9, 4 * (sides.0 * sides.1 * sides.2) as usize),
            );
            table.write(&bytes).unwrap();
            let lut = Lut3d::new(&table).unwrap();
            let reference = |input: &Image, _: &Image| reference::lut3d(input, &bytes, sides.into());
            check_filter(&context, 1.0, |i, o, range| lut.run_range(i, o, range), reference);
        }
    }
}

/// The bins of the first `lanes` lanes, as they lie in an allocation.
fn counts(cells: impl Iterator<Item = [f64; 4]>, lanes: usize) -> Vec<u32> {
    let mut bins = vec![0; 256 * lanes];
    cells.for_each(|cell| (0..lanes).for_each(|lane| bins[cell[lane] as usize * lanes + lane] += 1));
    bins
}

#[test]
fn histogram() {
    for context in engines() {
        let histogram = Histogram::new(&context).unwrap();
        let (one, four) =
            (Allocation::<u32>::new(&context, 256).unwrap(), Allocation::<Uint4>::new(&context, 256).unwrap());
        for image in SIZES.map(|size| noise(size, 3)) {
            let cells = || image.cells.iter().copied();
            histogram.run(&upload::<Uchar4>(&context, &image), &four).unwrap();
            assert_eq!(four.to_lanes().unwrap(), counts(cells(), 4));
            histogram.run(&upload::<u8>(&context, &image), &one).unwrap();
            assert_eq!(one.to_vec().unwrap(), counts(cells(), 1));
            histogram.run_dot(&upload::<Uchar4>(&context, &image), &one).unwrap();
            let luma = cells().map(|[r, g, b, _]| [(77.0 * r + 150.0 * g + 29.0 * b + 127.0) / 256.0; 4]);
            assert_eq!(one.to_vec().unwrap(), counts(luma, 1));
        }

        let (image, two) = (noise((67, 41), 4), Allocation::<Int2>::new(&context, 256).unwrap());
        histogram.run_range(&upload::<Uchar3>(&context, &image), &two, CellRange::ALL.x(5..6).y(2..40)).unwrap();
        let expected = counts((2..40).map(|y| image.at(5, y)), 2);
        assert_eq!(two.to_lanes().unwrap(), expected.into_iter().map(|count| count as i32).collect::<Vec<_>>());

        // These round to 258 256ths, which must not carry white past the last bin.
        histogram.set_weights([63.5, 63.5, 64.5, 64.5].map(|weight| weight / 256.0)).unwrap();
        histogram.run_dot(&upload::<Uchar4>(&context, &Image::from_fn((5, 3), |_, _| [255.0; 4])), &one).unwrap();
        assert_eq!(one.to_vec().unwrap()[255], 15);
    }
}

#[test]
fn resize() {
    fn check<T: ImageCell>(context: &Context, resize: &Resize) {
        for source in SIZES.map(|size| noise(size, 5)) {
            let input = upload::<T>(context, &source);
            let reference = |_: &Image, output: &Image| reference::resize(&source, output.size).plus(rounding::<T>());
            check_filter::<T, T>(context, 1.0, |_, output, range| resize.run_range(&input, output, range), reference);
        }
    }
    for context in engines() {
        let resize = Resize::new(&context).unwrap();
        check::<Uchar4>(&context, &resize);
        check::<f32>(&context, &resize);
    }
}

/// The image's lanes as Y, U and V, the last two taken from the top left quarter.
fn yuv(context: &Context, format: YuvFormat, image: &Image) -> RawAllocation {
    let (width, height) = image.size;
    let allocation = RawAllocation::with_type(context, &AllocationType::yuv(format, width, height).unwrap()).unwrap();
    let bytes: Vec<_> = image.cells.as_flattened().iter().map(|&value| value as u8).collect();
    let plane = |lane: usize| Plane { data: &bytes[lane..], row_stride: 4 * width as usize, pixel_stride: 4 };
    allocation.write_planes([0, 1, 2].map(plane)).unwrap();
    allocation
}

#[test]
fn yuv_to_rgb() {
    for context in engines() {
        let convert = YuvToRgb::new(&context).unwrap();
        for format in [YuvFormat::Nv21, YuvFormat::Yv12, YuvFormat::Planar] {
            let run = |_: &Allocation<u8>, output: &Allocation<Uchar4>, range| {
                let shape = output.shape();
                convert.run_range(&yuv(&context, format, &noise((shape.x, shape.y), 6)), output, range)
            };
            check_filter(&context, 0.0, run, |_, output| reference::yuv_to_rgb(&noise(output.size, 6)));
        }

        let image = noise((66, 41), 7);
        let pairs = (0..21).flat_map(|y| (0..33).map(move |x| (x, y))).map(|(x, y)| image.at(x, y));
        let luma = image.cells.iter().map(|cell| cell[0]);
        let nv21: Vec<_> = luma.chain(pairs.flat_map(|cell| [cell[2], cell[1]])).map(|value| value as u8).collect();
        let (flat, rows) =
            (Allocation::from_slice(&context, 66 * 62, &nv21), Allocation::from_slice(&context, (66, 62), &nv21));
        for input in [flat.unwrap(), rows.unwrap()] {
            let output = Allocation::new(&context, image.size).unwrap();
            convert.run(&input, &output).unwrap();
            assert_near(&output, &reference::yuv_to_rgb(&image), 0.0);
        }
    }
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let context = host();
    for radius in [0.0, -1.0, 25.5, f32::NAN] {
        assert_fails(Blur::new(&context)?.set_radius(radius), &["at most 25", &radius.to_string()]);
    }
    for weights in [[0.5, 0.6, 0.0, 0.0], [-0.1, 0.0, 0.0, 0.0]] {
        assert_fails(Histogram::new(&context)?.set_weights(weights), &["weights", &format!("{weights:?}")]);
    }
    assert_fails(Lut3d::new(&Allocation::new(&context, (4, 4))?), &["three dimensions", "4x4"]);
    assert_fails(Intrinsic::new(&context, "sharpen"), &["`sharpen`", "`blur`", "`yuv_to_rgb`"]);

    let new =
        |element: &str, size: (u32, u32, u32)| RawAllocation::new(&context, element.parse().unwrap(), size).unwrap();
    let [pixels, other, wide, deep] = [(4, 2, 0), (4, 2, 0), (5, 2, 0), (4, 2, 2)].map(|size| new("uchar4", size));
    let (floats, bytes, bins) = (new("float4", (4, 2, 0)), new("uchar", (11, 0, 0)), new("uint2", (256, 0, 0)));
    let cases = [
        ("blur", None, &floats, &floats, "the input of `blur` must be uchar or uchar4, but is float4"),
        ("blur", None, &pixels, &wide, "needs one shape, but was given 4x2 and 5x2"),
        ("blur", None, &deep, &deep, "two dimensions, but was given 4x2x2"),
        ("blur", None, &bytes, &bytes, "two dimensions, but was given 11"),
        ("Convolve3x3", None, &pixels, &pixels, "cannot run in place"),
        ("resize", None, &pixels, &floats, "the output of `resize` must be uchar4, but is float4"),
        ("blend", None, &pixels, &other, "takes 2 inputs, but was given 1"),
        ("blend", Some("screen"), &pixels, &other, "no operation `screen`; it has `src_over`"),
        ("3DLUT", None, &pixels, &other, "needs its `table`"),
        ("histogram", None, &pixels, &other, "256 cells"),
        ("histogram", None, &bytes, &bins, "more lanes"),
        ("histogram", Some("dot"), &pixels, &bins, "one lane"),
        ("YuvToRGB", None, &bytes, &pixels, "NV21 of 4x2 takes 12 bytes, but the input of `yuv_to_rgb` has 11"),
    ];
    for (name, operation, input, output, message) in cases {
        let intrinsic = Intrinsic::new(&context, name)?;
        assert_fails(
            intrinsic.run(operation.unwrap_or(intrinsic.operations()[0]), &[input], output, CellRange::ALL),
            &[message],
        );
    }
    Ok(())
}
