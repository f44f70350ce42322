//! What happens past a device's limits, and when it fails.

use crate::support::*;
use rsc_runtime::*;

#[test]
fn allocations_past_the_range_of_a_binding_are_split_or_bound_in_parts() {
    let context = vulkan_builder().android_profile(true).build().unwrap();
    let source = "
        rs_allocation big;
        uint4 RS_KERNEL fill(uint x, uint y) { return (uint4){x, y, 1, 0}; }
        uchar RS_KERNEL narrow(uint4 in) { return in.x + 3 * in.y + in.z; }
        uint RS_KERNEL gather(uint x) { return rsGetElementAt_uint4(big, 5, x * 1000).y; }
        void RS_KERNEL scatter(uint x) {
            rsSetElementAt_uint4(big, x, 3000, 3000 - x * 1000);
            rsAtomicAdd((uint *)rsGetElementAt(big, 3000, 3000 - x * 1000), 7);
        }
        #pragma rs reduce(count) accumulator(add) combiner(merge)
        static void add(uint *total, uint4 in) { *total += in.y + in.z; }
        static void merge(uint *total, const uint *other) { *total += *other; }";
    let script = script(&context, source);
    // 144 MB, against the profile's 128 MiB.
    let (width, height) = (3001, 3001);
    let big = Allocation::<Uint4>::new(&context, (width, height)).unwrap();
    let small = Allocation::<u8>::new(&context, (width, height)).unwrap();
    script.launch("fill", &Launch::new().output(&big)).unwrap();
    script.launch("narrow", &Launch::new().input(&big).output(&small)).unwrap();
    let count = script.reduce("count", &Launch::new().input(&big)).unwrap().typed::<u32>();
    let ramp: Vec<u8> = (0..width + 256).map(|x| x as u8).collect();
    for (y, row) in small.to_vec().unwrap().chunks(width as usize).enumerate() {
        assert!(row == &ramp[(3 * y + 1) % 256..][..row.len()], "row {y}");
    }
    assert_eq!(count.wait().unwrap(), (1..=height).sum::<u32>().wrapping_mul(width));
    assert_eq!((context.counters().gpu_launches, context.counters().host_launches), (3, 0));

    let rows = Allocation::<u32>::new(&context, 4).unwrap();
    script.set_object("big", Some((&big).into())).unwrap();
    script.launch("gather", &Launch::new().output(&rows)).unwrap();
    assert_eq!(rows.to_vec().unwrap(), [0, 1000, 2000, 3000]);
    script.launch("scatter", &Launch::new().size(4)).unwrap();
    for x in 0..4 {
        let mut cell = [0u32; 4];
        let place = CellRange::ALL.x(3000..3001).y(3000 - x * 1000..3001 - x * 1000);
        big.as_ref().read_range(place, bytemuck::bytes_of_mut(&mut cell)).unwrap();
        assert_eq!(cell, [x + 7, x, x, x]);
    }
    assert_eq!(context.counters().host_launches, 0);
}

#[test]
fn a_blur_of_24_megapixels_stays_on_a_phones_gpu() -> Result<()> {
    let context = vulkan_builder().android_profile(true).deny_fallback(true).build()?;
    let (image, blur) = (Allocation::<Uchar4>::new(&context, (6000, 4000))?, intrinsics::Blur::new(&context)?);
    blur.set_radius(1.0)?;
    // Between the passes a row takes 48,000 bytes, so the first binding ends within row 2,796.
    let near = CellRange::ALL.x(1200..1232).y(2780..2812);
    let patch = random_bytes(24, 4 * 32 * 32);
    image.write_range(near, &patch)?;
    blur.run_range(&image, &image, CellRange::ALL.x(1201..1231).y(2781..2811))?;
    let mut blurred = vec![0; patch.len()];
    image.read_range(near, &mut blurred)?;

    let small = Allocation::<Uchar4>::from_slice(&context, (32, 32), &bytemuck::pod_collect_to_vec(&patch))?;
    blur.run_range(&small, &small, CellRange::ALL.x(1..31).y(1..31))?;
    assert!(blurred != patch && blurred == bytemuck::cast_slice::<_, u8>(&small.to_vec()?));
    Ok(())
}

#[test]
fn a_fallback_can_be_made_an_error() {
    let source = "static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        int RS_KERNEL deep(uint x) { return fib(x); }";
    let context = vulkan();
    let output = Allocation::<i32>::new(&context, 4).unwrap();
    let result = script(&context, source).launch("deep", &Launch::new().output(&output));
    assert!(matches!(assert_fails(result, &["`deep`", "test.rscript:", "recurs"]), Error::Fallback(_)));
}

#[test]
fn a_failed_submit_or_wait_loses_nothing_and_a_lost_device_gives_no_data() {
    use rsc_driver::Fault;
    for builder in [vulkan_builder(), staged_builder()] {
        let context = builder.deny_fallback(true).build().unwrap();
        let device = context.vulkan_device().unwrap();
        let script = script(&context, "int RS_KERNEL next(int in) { return in + 1; }");
        device.inject(Fault::Allocation);
        let cells = Allocation::<i32>::new(&context, 3).expect("a second try follows a collection");
        let next = || script.launch("next", &Launch::new().input(&cells).output(&cells)).unwrap();
        for (round, fault) in [(1, Fault::Submit), (2, Fault::Wait)] {
            next();
            device.inject(fault);
            assert!(matches!(cells.to_vec(), Err(Error::Device(_))));
            assert_eq!(cells.to_vec().unwrap(), [round; 3]);
        }
        next();
        device.inject(Fault::DeviceLost);
        assert_fails(cells.to_vec(), &["lost"]);
        assert_fails(cells.to_vec(), &["lost"]);
    }
}

#[test]
fn a_saved_pipeline_cache_is_taken_back_and_a_damaged_one_ignored() {
    let program = program("int RS_KERNEL five(uint x) { return 5; }");
    let run = |cache: Vec<u8>| {
        let context = vulkan_builder().pipeline_cache(cache).build().unwrap();
        let output = Allocation::<i32>::new(&context, 2).unwrap();
        Script::new(&context, &program).unwrap().launch("five", &Launch::new().output(&output)).unwrap();
        assert_eq!(output.to_vec().unwrap(), [5, 5]);
        context.pipeline_cache().unwrap()
    };
    let saved = run(random_bytes(8, 500));
    assert!(!run(saved).is_empty());
}
