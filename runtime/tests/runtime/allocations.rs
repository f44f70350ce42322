//! Copies into, out of and between allocations.

use crate::support::*;
use rsc_runtime::*;

#[test]
fn allocations_start_as_zeros_and_keep_what_is_written() {
    for context in contexts() {
        for shape in [Shape::from(1), (67, 5).into(), (3, 4, 5).into(), (301, 300).into(), (1101, 70).into()] {
            let allocation = Allocation::<u8>::new(&context, shape).unwrap();
            assert_eq!(allocation.to_vec().unwrap(), vec![0; shape.cells() as usize]);
            let cells = random_bytes(1, shape.cells() as usize);
            allocation.copy_from_slice(&cells).unwrap();
            assert_eq!(allocation.to_vec().unwrap(), cells);
        }
    }
}

/// Range writes, reads and copies, with kernels and invokables in between to move the data about.
#[test]
fn random_range_copies_match_a_model() {
    let source = "
        ushort RS_KERNEL bump(ushort in) { return in + 1; }
        void poke(rs_allocation a) { rsSetElementAt_ushort(a, rsGetElementAt_ushort(a, 1, 1, 1) + 7, 0, 0, 0); }";
    for ((context, script), size) in scripts(source).into_iter().flat_map(|pair| [(pair.clone(), 7), (pair, 37)]) {
        let mut random = fastrand::Rng::with_seed(size.into());
        let index = |[x, y, z]: [u32; 3]| ((z * size + y) * size + x) as usize;
        let pair = [(); 2].map(|()| Allocation::<u16>::new(&context, (size, size, size)).unwrap());
        let mut models = [(); 2].map(|()| vec![0u16; size.pow(3) as usize]);
        for _ in 0..60 {
            let (one, other) = (random.usize(..2), random.usize(..2));
            let extent = [(); 3].map(|()| random.u32(..=size));
            let [at, from] = [(); 2].map(|()| extent.map(|length| random.u32(..=size - length)));
            let range =
                |[x, y, z]: [u32; 3]| CellRange::ALL.x(x..x + extent[0]).y(y..y + extent[1]).z(z..z + extent[2]);
            let cells = |[x, y, z]: [u32; 3]| {
                let rows = (z..z + extent[2]).flat_map(move |z| (y..y + extent[1]).map(move |y| (y, z)));
                rows.flat_map(move |(y, z)| (x..x + extent[0]).map(move |x| index([x, y, z])))
            };
            match random.u32(..5) {
                0 => {
                    let values: Vec<u16> = cells(at).map(|_| random.u16(..)).collect();
                    pair[one].write_range(range(at), bytemuck::cast_slice(&values)).unwrap();
                    cells(at).zip(values).for_each(|(cell, value)| models[one][cell] = value);
                }
                1 => {
                    let mut values = vec![0u16; cells(at).count()];
                    pair[one].read_range(range(at), bytemuck::cast_slice_mut(&mut values)).unwrap();
                    assert_eq!(values, cells(at).map(|cell| models[one][cell]).collect::<Vec<_>>());
                }
                2 => {
                    pair[one].copy_from(at, &pair[other], range(from)).unwrap();
                    let values: Vec<_> = cells(from).map(|cell| models[other][cell]).collect();
                    cells(at).zip(values).for_each(|(cell, value)| models[one][cell] = value);
                }
                3 => {
                    script.launch("bump", &Launch::new().input(&pair[other]).output(&pair[one])).unwrap();
                    models[one] = models[other].iter().map(|value| value.wrapping_add(1)).collect();
                }
                _ => {
                    let mut arguments = Value::zeroed(32);
                    arguments.put_object(0, Some((&pair[one]).into()));
                    script.invoke("poke", &arguments).unwrap();
                    models[one][0] = models[one][index([1; 3])].wrapping_add(7);
                }
            }
        }
        assert_eq!(pair.map(|allocation| allocation.to_vec().unwrap()), models);
    }
}

#[test]
fn a_copy_of_data_on_the_device_stays_there() {
    let context = staged_builder().build().unwrap();
    let traffic = traffic_meter(&context);
    let script = script(&context, "uint RS_KERNEL fill(uint x, uint y) { return x + 100 * y; }");
    let [from, to] = [(); 2].map(|()| Allocation::<u32>::new(&context, (4, 3)).unwrap());
    script.launch("fill", &Launch::new().output(&from)).unwrap();
    to.copy_from([0, 1, 0], &from, CellRange::ALL.x(2..4).y(0..2)).unwrap();
    assert_eq!(traffic(), [0; 3]);
    assert_eq!(to.to_vec().unwrap(), [0, 0, 0, 0, 2, 3, 0, 0, 102, 103, 0, 0]);
}

#[test]
fn three_lanes_copy_padded_or_packed() {
    for (context, script) in scripts("uchar3 RS_KERNEL turn(uchar3 in) { return in.zxy; }") {
        let colors = Allocation::<Uchar3>::from_lanes(&context, 2, &[1, 2, 3, 4, 5, 6]).unwrap();
        assert_eq!(colors.to_bytes().unwrap(), [1, 2, 3, 0, 4, 5, 6, 0]);
        script.launch("turn", &Launch::new().input(&colors).output(&colors)).unwrap();
        assert_eq!(colors.to_lanes().unwrap(), [3, 1, 2, 6, 4, 5]);
        assert_eq!(colors.to_vec().unwrap(), [Uchar3::new(3, 1, 2), Uchar3::new(6, 4, 5)]);
    }
}

#[test]
fn yuv_images_read_alike_in_every_format() {
    let source = "
        rs_allocation image;
        uchar4 RS_KERNEL sample(uint x, uint y) {
            return (uchar4){rsGetElementAtYuv_uchar_Y(image, x, y), rsGetElementAtYuv_uchar_U(image, x, y),
                            rsGetElementAtYuv_uchar_V(image, x, y), 0};
        }";
    let (luma, chroma) = (random_bytes(2, 40 * 5), random_bytes(3, 50 * 3));
    let plane = |data, row_stride, pixel_stride| Plane { data, row_stride, pixel_stride };
    let at = |x: usize, y: usize| {
        Uchar4::new(luma[y * 40 + x], chroma[y / 2 * 50 + x / 2 * 2], chroma[y / 2 * 50 + x / 2 * 2 + 1], 0)
    };
    let expected: Vec<_> = (0..5).flat_map(|y| (0..35).map(move |x| at(x, y))).collect();
    for (context, script) in scripts(source) {
        for format in [YuvFormat::Nv21, YuvFormat::Yv12, YuvFormat::Planar] {
            let image = RawAllocation::with_type(&context, &AllocationType::yuv(format, 35, 5).unwrap()).unwrap();
            image.write_planes([plane(&luma, 40, 1), plane(&chroma, 50, 2), plane(&chroma[1..], 50, 2)]).unwrap();
            let first_chroma = if format == YuvFormat::Planar { chroma[0] } else { chroma[1] };
            assert_eq!(image.to_bytes().unwrap()[35 * 5], first_chroma);
            let samples = Allocation::<Uchar4>::new(&context, (35, 5)).unwrap();
            script.set_object("image", Some((&image).into())).unwrap();
            script.launch("sample", &Launch::new().output(&samples)).unwrap();
            assert_eq!(samples.to_vec().unwrap(), expected, "{format:?}");
            assert_fails(image.write_planes([plane(&luma[..190], 40, 1); 3]), &["Y plane", "195", "190"]);
        }
    }
}

#[test]
fn images_and_arrays_go_both_ways() {
    let context = host();
    let picture = image::RgbImage::from_fn(5, 3, |x, y| image::Rgb([x as u8, y as u8, 9]));
    let pixels = Allocation::<Uchar3>::from_image(&context, &picture).unwrap();
    assert_eq!(pixels.to_vec().unwrap()[7], Uchar3::new(2, 1, 9));
    assert_eq!(pixels.to_image().unwrap(), picture);

    let transposed = ndarray::arr2(&[[1, 2, 3], [4, 5, 6]]).reversed_axes();
    let cells = Allocation::<i32>::from_array(&context, &transposed).unwrap();
    assert_eq!((cells.shape(), cells.to_vec().unwrap()), ((2, 3).into(), vec![1, 4, 2, 5, 3, 6]));
    assert_eq!(cells.to_array().unwrap(), transposed.into_dyn());
}

#[test]
fn vectors_have_the_layout_of_the_language() {
    fn check<T: CellType>(name: &str) {
        let element: Element = name.parse().unwrap();
        assert_eq!(element, T::element());
        assert_eq!((size_of::<T>() as u32, align_of::<T>() as u32), (element.size(), element.data_type().align()));
    }
    check::<Char2>("char2");
    check::<Uchar3>("uchar3");
    check::<Half3>("half3");
    check::<Float3>("float3");
    check::<Long2>("long2");
    check::<Double4>("double4");
    check::<Matrix3x3>("rs_matrix3x3");
    check::<Bool>("bool");
}

#[test]
fn wrong_sizes_are_refused() {
    let context = host();
    let grid = Allocation::<f32>::new(&context, (4, 3)).unwrap();
    assert_fails(Allocation::<f32>::new(&context, 0), &["no cells"]);
    assert_fails(Allocation::<Float4>::new(&context, (65_536, 65_536)), &["float4[65536x65536]", "4 GiB"]);
    assert_fails(grid.copy_from_slice(&[0.0; 11]), &["float[4x3]", "12", "11"]);
    assert_fails(grid.read_range(CellRange::ALL.x(2..5), &mut [0; 36]), &["2..5", "4x3"]);
    assert_fails(grid.copy_from([u32::MAX, 0, 0], &grid, CellRange::ALL), &["4x3"]);
    assert_fails(grid.typed::<u32>(), &["float[4x3]", "uint"]);
    assert_fails("float5".parse::<Element>(), &["float5", "uchar"]);
}
