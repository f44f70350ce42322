//! Every form of kernel, over every kind of range.

use crate::support::*;
use rsc_runtime::*;

#[test]
fn any_size_runs_with_the_right_coordinates() {
    let source = "uint RS_KERNEL place(uchar in, rs_kernel_context context, uint x, uint y, uint z) {
        return in + x * 3 + y * 1009 + z * 100003 + rsGetDimY(context);
    }";
    for (context, script) in scripts(source) {
        for shape in [Shape::from(1), 1000.into(), (67, 5).into(), (1, 100_000).into(), (5, 3, 7).into()] {
            let cells = random_bytes(4, shape.cells() as usize);
            let input = Allocation::from_slice(&context, shape, &cells).unwrap();
            let output = Allocation::<u32>::new(&context, shape).unwrap();
            script.launch("place", &Launch::new().input(&input).output(&output)).unwrap();
            let (width, height) = (shape.x, shape.y.max(1));
            let place = |(i, &cell): (u32, &u8)| {
                u32::from(cell) + i % width * 3 + i / width % height * 1009 + i / width / height * 100_003 + shape.y
            };
            assert!(output.to_vec().unwrap() == (0..).zip(&cells).map(place).collect::<Vec<_>>(), "{shape}");
        }
    }
}

#[test]
fn a_row_of_twenty_million_runs() {
    for context in engines() {
        let script = script(&context, "uchar RS_KERNEL ramp(uint x) { return x % 251; }");
        let output = Allocation::<u8>::new(&context, 20_000_001).unwrap();
        script.launch("ramp", &Launch::new().output(&output)).unwrap();
        let period: Vec<u8> = (0..251).collect();
        assert!(output.to_vec().unwrap().chunks(251).all(|chunk| chunk == &period[..chunk.len()]));
    }
}

#[test]
fn a_range_leaves_other_cells_alone_in_place() {
    for (context, script) in scripts("uchar RS_KERNEL mark(uchar in, uint x, uint y) { return in + x + 2 * y + 1; }") {
        let mut random = fastrand::Rng::with_seed(5);
        let mut model = random_bytes(random.u64(..), 37 * 11);
        let canvas = Allocation::from_slice(&context, (37, 11), &model).unwrap();
        for _ in 0..30 {
            let (left, top) = (random.u32(..37), random.u32(..11));
            let (right, bottom) = (left + 1 + random.u32(..40), top + 1 + random.u32(..12));
            let range = CellRange::ALL.x(left..right).y(top..bottom);
            script.launch("mark", &Launch::new().input(&canvas).output(&canvas).range(range)).unwrap();
            for (x, y) in (top..bottom.min(11)).flat_map(|y| (left..right.min(37)).map(move |x| (x, y))) {
                let cell = &mut model[(y * 37 + x) as usize];
                *cell = cell.wrapping_add((x + 2 * y + 1) as u8);
            }
        }
        assert_eq!(canvas.to_vec().unwrap(), model);
    }
}

#[test]
fn eight_inputs_may_be_one_allocation_or_several() {
    let source = "int RS_KERNEL weigh(int a, int b, int c, int d, int e, int f, int g, int h) {
        return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
    }";
    for (context, script) in scripts(source) {
        for picks in [[0, 1, 2, 3, 4, 5, 6, 7], [0; 8], [3, 1, 3, 1, 0, 0, 7, 3]] {
            let all: Vec<_> = (0..8).map(|n| Allocation::from_slice(&context, 3, &[n, 10 * n, -1]).unwrap()).collect();
            let launch = picks.iter().fold(Launch::new(), |launch, &pick| launch.input(&all[pick]));
            script.launch("weigh", &launch.output(&all[3])).unwrap();
            let sum: i32 = (1..).zip(picks).map(|(weight, pick)| weight * pick as i32).sum();
            assert_eq!(all[3].to_vec().unwrap(), [sum, 10 * sum, -36]);
        }
    }
}

#[test]
fn old_style_kernels_take_user_data_or_null() {
    let source = "
        typedef struct { int scale; short bias; } Settings;
        void root(const int *in, int *out, const Settings *settings, uint x) {
            if (x != 1) *out = settings ? *in * settings->scale + settings->bias : -*in;
        }";
    for (context, script) in scripts(source) {
        let input = Allocation::from_slice(&context, 3, &[1, 2, 3]).unwrap();
        let output = Allocation::from_slice(&context, 3, &[9, 9, 9]).unwrap();
        let launch = Launch::new().input(&input).output(&output);
        script.launch("root", &launch.clone().user_data(bytemuck::bytes_of(&[10, 5]))).unwrap();
        assert_eq!(output.to_vec().unwrap(), [15, 9, 35]);
        script.launch("root", &launch).unwrap();
        assert_eq!(output.to_vec().unwrap(), [-1, 9, -3]);
        assert_fails(script.launch("root", &launch.user_data(&[0; 4])), &["Settings", "8 bytes", "4"]);
    }
}

#[test]
fn user_data_may_hold_a_handle() {
    let source = "
        typedef struct { int bias; rs_allocation table; } Settings;
        void root(int *out, const Settings *own, uint x) { *out = rsGetElementAt_int(own->table, 1 - x) + own->bias; }";
    for (context, script) in scripts(source) {
        let mut settings = Value::zeroed(40);
        settings.put(0, &100);
        settings.put_object(8, Some(Allocation::from_slice(&context, 2, &[1, 2]).unwrap().into()));
        let output = Allocation::<i32>::new(&context, 2).unwrap();
        script.launch("root", &Launch::new().output(&output).user_value(&settings)).unwrap();
        drop(settings);
        assert_eq!(output.to_vec().unwrap(), [102, 101]);
    }
}

#[test]
fn each_launch_sees_the_globals_as_they_were() {
    let source = "
        int gain; int small[5]; int large[6000];
        int RS_KERNEL look(uint x) { return gain * 1000000 + small[x] * 1000 + large[x * 1000]; }";
    for (context, script) in scripts(source) {
        let outputs = [1, 2, 2, 3].map(|round: i32| {
            script.set_as("gain", &round).unwrap();
            script.set_as("small", &[round + 10; 5]).unwrap();
            script.set_as("large", &[round + 20; 6000]).unwrap();
            let output = Allocation::<i32>::new(&context, 5).unwrap();
            script.launch("look", &Launch::new().output(&output)).unwrap();
            output
        });
        let expected = [1_011_021, 2_012_022, 2_012_022, 3_013_023].map(|value| vec![value; 5]);
        assert_eq!(outputs.map(|output| output.to_vec().unwrap()), expected);
    }
}

#[test]
fn a_pointer_may_be_bound_moved_or_aimed_at_a_global() {
    let source = "
        int *cursor; static int own[4] = {50, 60, 70, 80};
        void advance() { cursor++; }
        void aim() { cursor = own + 1; }
        int total;
        void add() { total = own[1] + own[2]; own[1] = 0; }
        int RS_KERNEL take(uint x) { return cursor[x]++; }";
    for (context, script) in scripts(source) {
        let data = Allocation::from_slice(&context, 4, &[1, 2, 3, 4]).unwrap();
        let output = Allocation::<i32>::new(&context, 2).unwrap();
        let take = || script.launch("take", &Launch::new().output(&output)).and_then(|()| output.to_vec()).unwrap();
        script.set_object("cursor", Some((&data).into())).unwrap();
        assert_eq!(take(), [1, 2]);
        script.invoke("advance", &Value::default()).unwrap();
        assert_eq!(take(), [3, 3]);
        assert_eq!(data.to_vec().unwrap(), [2, 4, 4, 4]);
        script.invoke("aim", &Value::default()).unwrap();
        assert_eq!(take(), [60, 70]);
        script.invoke("add", &Value::default()).unwrap();
        assert_eq!(script.get_as::<i32>("total").unwrap(), 132);
        assert_eq!(take(), [0, 71]);
    }
}

#[test]
fn program_order_holds_through_two_names_for_one_allocation() {
    let source = "
        rs_allocation a, b;
        int RS_KERNEL relay(uint x) { rsSetElementAt_int(a, x + 1, x); return rsGetElementAt_int(b, x); }";
    for (context, script) in scripts(source) {
        for same in [false, true, false] {
            let [first, second, output] = [(); 3].map(|()| Allocation::<i32>::new(&context, 3).unwrap());
            script.set_object("a", Some((&first).into())).unwrap();
            script.set_object("b", Some(if same { first } else { second }.into())).unwrap();
            script.launch("relay", &Launch::new().output(&output)).unwrap();
            assert_eq!(output.to_vec().unwrap(), if same { [1, 2, 3] } else { [0; 3] });
        }
    }
}

#[test]
fn a_kernel_is_compiled_again_only_for_hot_loop_bounds() {
    let context = vulkan_builder().deny_fallback(true).build().unwrap();
    let source = "int rounds;
        uchar RS_KERNEL spin(uint x) { uint sum = x; for (int i = 0; i < rounds; i++) sum = sum * 3 + 1; return sum; }";
    let script = script(&context, source);
    let output = Allocation::<u8>::new(&context, (4096, 4096)).unwrap();
    let run = |rounds: i32, range: CellRange| {
        script.set_as("rounds", &rounds).unwrap();
        script.launch("spin", &Launch::new().output(&output).range(range)).unwrap();
        let expected = (0..rounds).fold(5u8, |sum, _| sum.wrapping_mul(3).wrapping_add(1));
        assert_eq!(output.cell([5, 1, 0]).unwrap().bytes(), [expected]);
        context.counters().variants
    };
    let corner = CellRange::ALL.x(0..8).y(0..8);
    let general = run(1, corner);
    assert!((2..20).all(|rounds| run(rounds, corner) == general));
    assert_eq!(run(2, CellRange::ALL), general + 1);
    assert_eq!([run(3, CellRange::ALL), run(2, corner), run(4, corner)], [general + 1; 3]);
}

#[test]
fn a_hot_exponent_gets_code_without_the_other_ways_to_a_power() -> Result<()> {
    let context = vulkan_builder().tuning(Tuning::Eager).deny_fallback(true).build()?;
    let source = "#pragma rs_fp_relaxed
        float gamma;
        float4 RS_KERNEL curve(float4 in) { return pow(in, gamma); }";
    let (script, bases) = (script(&context, source), [1.0f32, 9.0, 16.0, 49.0]);
    let (input, output) = (Allocation::from_slice(&context, 1, &[Float4::from(bases)])?, Allocation::new(&context, 1)?);
    let mut variants = Vec::new();
    for (gamma, tolerance) in [(2.2f32, 1e-5), (3.0, 0.0), (1.5, 0.0), (0.5, 0.0)] {
        script.set_as("gamma", &gamma)?;
        script.launch("curve", &Launch::new().input(&input).output(&output))?;
        let powers: Vec<Float4> = output.to_vec()?;
        for (got, base) in <[f32; 4]>::from(powers[0]).into_iter().zip(bases) {
            assert!((got / libm::powf(base, gamma) - 1.0).abs() <= tolerance, "{base} to the {gamma} is not {got}");
        }
        variants.push(context.counters().variants);
    }
    assert!(variants.is_sorted_by(|fewer, more| fewer < more), "{variants:?}");
    Ok(())
}

#[test]
fn errors_name_what_was_given_and_what_fits() {
    let context = host();
    let source = "const int fixed = 1; float gain; rs_allocation table; static int hidden;
        uchar4 RS_KERNEL tint(uchar4 color) { return color + hidden; }
        void RS_KERNEL visit(uint x) { hidden = x; }";
    let script = script(&context, source);
    let new = |name: &str, shape: (u32, u32)| RawAllocation::new(&context, name.parse().unwrap(), shape).unwrap();
    let (pixels, floats, wide) = (new("uchar4", (4, 3)), new("float", (4, 3)), new("uchar4", (5, 3)));
    let tint = |launch: Launch<'_>| script.launch("tint", &launch);
    assert_fails(script.launch("tnit", &Launch::new()), &["`tnit`", "`tint`", "`visit`"]);
    assert_fails(tint(Launch::new().output(&pixels)), &["1 input", "uchar4 color", "given 0"]);
    assert_fails(tint(Launch::new().input(&floats).output(&pixels)), &["`color`", "uchar4", "float[4x3]"]);
    assert_fails(tint(Launch::new().input(&pixels).output(&floats)), &["output", "uchar4", "float[4x3]"]);
    assert_fails(tint(Launch::new().input(&pixels)), &["needs an output of uchar4"]);
    assert_fails(tint(Launch::new().input(&pixels).output(&wide)), &["4x3", "5x3"]);
    assert_fails(tint(Launch::new().input(&pixels).output(&pixels).range(CellRange::ALL.x(4..9))), &["4..9", "4x3"]);
    assert_fails(script.launch("visit", &Launch::new()), &["needs a size"]);
    assert_fails(script.get("hidden"), &["`hidden`", "`gain`"]);
    assert_fails(script.set_as("gain", &1.0f64), &["`gain`", "float", "4 bytes", "8"]);
    assert_fails(script.set_as("fixed", &2), &["`fixed`", "const"]);
    assert_fails(script.set_object("table", Some((&script).into())), &["`table`", "rs_script"]);
    let foreign = Allocation::<Uchar4>::new(&host_builder().build().unwrap(), (4, 3)).unwrap();
    assert_fails(tint(Launch::new().input(&foreign).output(&pixels)), &["another context"]);
    assert_fails(script.set_object("table", Some(foreign.into())), &["another context"]);
    assert_fails(Program::compile("bad.rscript", "#pragma version(1)\nint x = ;"), &["bad.rscript:2:9"]);
}

#[test]
fn devices_are_chosen_by_index_or_name() {
    let all = devices();
    assert_eq!(all.last().unwrap().kind, "host");
    for device in &all {
        let open = |choice: &str| Context::builder().device(choice.parse().unwrap()).build().unwrap();
        assert_eq!(open(&device.index.to_string()).device().index, device.index);
        assert_eq!(open(&device.name.to_uppercase()).device().name, device.name);
    }
    assert_fails(Context::builder().device(DeviceChoice::Index(99)).build(), &["99", "host engine"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_host_context_never_loads_vulkan() {
    if in_own_process() {
        let context = host_builder().build().unwrap();
        let again = Context::builder().device(DeviceChoice::Index(context.device().index)).build().unwrap();
        assert_eq!(again.device().kind, "host");
        assert!(!std::fs::read_to_string("/proc/self/maps").unwrap().contains("libvulkan"));
    }
}
