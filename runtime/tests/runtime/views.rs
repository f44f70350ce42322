//! Mip levels, cube faces, views and resizing.

use crate::support::{assert_fails, contexts, host_builder, random_bytes, script, scripts, vulkan_builder};
use rsc_runtime::{
    Allocation, AllocationType, CellRange, Element, Filter, Float4, Launch, RawAllocation, Sampler, Value, Wrap,
};

fn with_mipmaps(element: Element, shape: (u32, u32)) -> AllocationType {
    AllocationType::new(element, shape).unwrap().with_mipmaps().unwrap()
}

fn image(allocation: &RawAllocation, level: u32, face: u32) -> RawAllocation {
    allocation.view(level, face, CellRange::ALL).unwrap()
}

#[test]
fn each_level_of_each_face_has_cells_of_its_own() {
    let source = "
        rs_allocation cube, flat; int facts[4];
        uchar RS_KERNEL invert(uchar in) { return ~in; }
        void look(void) {
            facts[0] = rsAllocationGetDimFaces(cube); facts[1] = rsAllocationGetDimLOD(cube);
            facts[2] = rsAllocationGetDimFaces(flat); facts[3] = rsAllocationGetDimLOD(flat);
            rsAllocationCopy2DRange(flat, 0, 0, 0, 0, 5, 5, cube, 0, 0, 1, RS_ALLOCATION_CUBEMAP_FACE_POSITIVE_Y);
        }";
    for (context, script) in scripts(source) {
        let ty = with_mipmaps(Element::of::<u8>(), (11, 11)).with_faces().unwrap();
        let (cube, mut random) = (RawAllocation::with_type(&context, &ty).unwrap(), fastrand::Rng::with_seed(1));
        let images: Vec<_> = (0..6)
            .flat_map(|face| (0..4).map(move |level| (level, face)))
            .map(|(level, face)| image(&cube, level, face))
            .collect();
        let mut expected: Vec<_> =
            [121, 25, 4, 1].repeat(6).into_iter().map(|cells| random_bytes(random.u64(..), cells)).collect();
        images.iter().zip(&expected).for_each(|(image, bytes)| image.write(bytes).unwrap());
        script.launch("invert", &Launch::new().input(&images[9]).output(&images[9])).unwrap();
        expected[9].iter_mut().for_each(|byte| *byte = !*byte);
        assert_eq!(images.iter().map(|image| image.to_bytes().unwrap()).collect::<Vec<_>>(), expected);
        assert_eq!(cube.to_bytes().unwrap(), expected[0]);

        let flat = Allocation::<u8>::new(&context, (5, 5)).unwrap();
        script.set_object("cube", Some((&cube).into())).unwrap();
        script.set_object("flat", Some((&flat).into())).unwrap();
        script.invoke("look", &Value::default()).unwrap();
        assert_eq!(script.get_as::<[i32; 4]>("facts").unwrap(), [1, 1, 0, 0]);
        assert_eq!(flat.to_vec().unwrap(), expected[9]);
        assert_fails(cube.view(4, 0, CellRange::ALL), &["no mip level 4"]);
    }
}

#[test]
fn a_launch_over_a_window_leaves_its_neighbours_alone() {
    for context in [host_builder(), vulkan_builder()].map(|builder| builder.build().unwrap()) {
        let script = script(&context, "uchar RS_KERNEL mark(uint x, uint y) { return 1 + x + 10 * y; }");
        for (columns, rows) in [(0..5, 0..3), (3..10, 2..4), (0..13, 4..6)] {
            let whole = Allocation::from_slice(&context, (64, 8), &[255u8; 512]).unwrap();
            let window = whole.view(0, 0, CellRange::ALL.x(columns.clone()).y(rows.clone())).unwrap();
            script.launch("mark", &Launch::new().output(&window)).unwrap();
            let cell = |(x, y)| match columns.contains(&x) && rows.contains(&y) {
                true => (1 + x - columns.start + 10 * (y - rows.start)) as u8,
                false => 255,
            };
            assert_eq!(whole.to_vec().unwrap(), (0..512).map(|at| cell((at % 64, at / 64))).collect::<Vec<_>>());
        }
    }
}

#[test]
fn generated_levels_are_means() {
    for context in contexts() {
        let bytes = RawAllocation::with_type(&context, &with_mipmaps(Element::of::<u8>(), (5, 2))).unwrap();
        bytes.write(&[0, 1, 10, 20, 99, 3, 3, 30, 40, 99]).unwrap();
        bytes.generate_mipmaps().unwrap();
        assert_eq!([1, 2].map(|level| image(&bytes, level, 0).to_bytes().unwrap()), [vec![1, 25], vec![13]]);

        let rgb_565 = Element::from_codes(13, 10, 3).unwrap();
        let packed = RawAllocation::with_type(&context, &with_mipmaps(rgb_565, (2, 2))).unwrap();
        packed.write(bytemuck::bytes_of(&[0xffffu16, 0xf800, 0, 0x001f])).unwrap();
        packed.generate_mipmaps().unwrap();
        assert_eq!(image(&packed, 1, 0).to_bytes().unwrap(), (15u16 << 11 | 15 << 5 | 15).to_le_bytes());
    }
}

#[test]
fn samplers_choose_and_blend_levels() {
    let source = "
        rs_allocation image; rs_sampler sampler;
        float4 RS_KERNEL sample(float lod) { return rsSample(image, sampler, (float2){0.3f, 0.6f}, lod); }";
    for (context, script) in scripts(source) {
        let pyramid = RawAllocation::with_type(&context, &with_mipmaps(Element::of::<f32>(), (70, 9))).unwrap();
        for level in (0..7).map(|level| (level, image(&pyramid, level, 0))) {
            level
                .1
                .write(bytemuck::cast_slice(&vec![10.0 * level.0 as f32; level.1.shape().cells() as usize]))
                .unwrap();
        }
        script.set_object("image", Some((&pyramid).into())).unwrap();
        let lods = Allocation::from_slice(&context, 5, &[-1.0f32, 0.25, 1.75, 5.0, 40.0]).unwrap();
        let colours = Allocation::<Float4>::new(&context, 5).unwrap();
        for (minification, expected) in [
            (Filter::Nearest, [0.0; 5]),
            (Filter::LinearMipNearest, [0.0, 0.0, 20.0, 50.0, 60.0]),
            (Filter::LinearMipLinear, [0.0, 2.5, 17.5, 50.0, 60.0]),
        ] {
            let mut sampler = Sampler::new(Filter::Nearest, Wrap::Clamp);
            sampler.minification = minification;
            script.set_object("sampler", Some(sampler.into())).unwrap();
            script.launch("sample", &Launch::new().input(&lods).output(&colours)).unwrap();
            let reds: Vec<_> = colours.to_lanes().unwrap().into_iter().step_by(4).collect();
            assert!(reds.iter().zip(expected).all(|(red, expected)| (red - expected).abs() < 1e-3), "{reds:?}");
        }
    }
}

#[test]
fn scripts_see_a_resized_allocation() {
    let source = "rs_allocation list; int RS_KERNEL read(uint x) { return 100 * rsAllocationGetDimX(list) + rsGetElementAt_int(list, x); }";
    for (context, script) in scripts(source) {
        let mut list = Allocation::from_slice(&context, 3, &[1, 2, 3]).unwrap().into_raw();
        script.set_object("list", Some((&list).into())).unwrap();
        for (cells, expected) in [(4, vec![401, 402, 403, 400]), (2, vec![201, 202])] {
            list.resize(cells).unwrap();
            let seen = Allocation::<i32>::new(&context, cells).unwrap();
            script.launch("read", &Launch::new().output(&seen)).unwrap();
            assert_eq!(seen.to_vec().unwrap(), expected);
        }
        assert_fails(Allocation::<i32>::new(&context, (2, 2)).unwrap().into_raw().resize(9), &["cannot be resized"]);
    }
}

#[test]
fn a_pointer_is_not_bound_to_padded_rows() {
    for (context, script) in scripts("uchar4 *pixels; rs_allocation handle;") {
        let image = |width| Some(Allocation::<u32>::new(&context, (width, 45)).unwrap().into());
        assert_fails(script.set_object("pixels", image(67)), &["`pixels`", "padded", "3015 cells"]);
        script.set_object("pixels", image(68)).unwrap();
        script.set_object("handle", image(67)).unwrap();
    }
}
