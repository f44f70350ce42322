//! What keeps results right, and launches prompt, whatever the driver does.

use crate::support::*;
use rsc_runtime::*;
use rsc_spirv::abi::{Alternative, Device, Facts, Profile, Routine};

const STIR: &str = "int rounds;
    static uint stir(uint s, uint rounds) { for (uint i = 0; i != rounds; i++) s = s * 3 + (s >> 7); return s; }
    uint RS_KERNEL counted(uint x, uint y) { return stir(x + y * 1000, rounds); }
    uint RS_KERNEL guessed(uint in) { return stir(in, in); }
    #pragma rs reduce(total) accumulator(add) combiner(merge)
    static void add(uint *sum, uint in) { *sum += stir(in, in); }
    static void merge(uint *sum, const uint *other) { *sum += *other; }";

fn stir(seed: u32, rounds: u32) -> u32 {
    (0..rounds).fold(seed, |s, _| s.wrapping_mul(3).wrapping_add(s >> 7))
}

fn module(source: &str) -> rsc_ir::Module {
    let source = format!("#pragma version(1)\n{source}");
    rsc_front::compile("test.rscript".as_ref(), &Default::default(), |_: &_| Ok(source.clone().into())).0.unwrap()
}

fn runs_on_cpu(context: &Context) -> bool {
    context.device().vulkan.as_ref().unwrap().runs_on_cpu()
}

#[test]
fn refused_code_falls_back_to_untuned_code_and_then_to_the_host() -> Result<()> {
    for (tuning, launches) in [(Tuning::Immediate, (2, 0)), (Tuning::Background, (0, 2))] {
        let context = vulkan_builder().tuning(tuning).build()?;
        let (script, cells) =
            (script(&context, "int RS_KERNEL next(int in) { return in + 1; }"), Allocation::<i32>::new(&context, 3)?);
        context.vulkan_device().unwrap().inject(rsc_driver::Fault::Pipeline);
        (0..2).try_for_each(|_| script.launch("next", &Launch::new().input(&cells).output(&cells)))?;
        assert_eq!(cells.to_vec()?, [2; 3]);
        assert_eq!((context.counters().gpu_launches, context.counters().host_launches), launches);
    }
    Ok(())
}

#[test]
fn a_long_launch_and_a_long_chain_take_several_submissions() -> Result<()> {
    let context = vulkan_builder().deny_fallback(true).build()?;
    let (script, output) = (script(&context, STIR), Allocation::<u32>::new(&context, (301, 200))?);
    for (rounds, launches) in [(3000, 1), (100, 30)] {
        script.set_as("rounds", &rounds)?;
        let before = context.counters().submits;
        (0..launches).try_for_each(|_| script.launch("counted", &Launch::new().output(&output)))?;
        assert!(context.counters().submits - before >= 2 || !runs_on_cpu(&context));
        for (at, cell) in (0..).zip(output.to_vec()?).step_by(97) {
            assert_eq!(cell, stir(at % 301 + at / 301 * 1000, rounds));
        }
    }
    Ok(())
}

#[test]
fn loops_that_the_data_ends_are_sliced_in_kernels_and_reductions() -> Result<()> {
    let context = vulkan_builder().deny_fallback(true).build()?;
    let (script, rounds) = (script(&context, STIR), (0..150 * 133).map(|at| at % 41).collect::<Vec<_>>());
    let (input, output) =
        (Allocation::from_slice(&context, (150, 133), &rounds)?, Allocation::<u32>::new(&context, (150, 133))?);
    let expected: Vec<_> = rounds.iter().map(|&rounds| stir(rounds, rounds)).collect();
    for _ in 0..2 {
        script.launch("guessed", &Launch::new().input(&input).output(&output))?;
        let total = script.reduce("total", &Launch::new().input(&input))?.typed::<u32>();
        assert_eq!(total.wait()?, expected.iter().fold(0u32, |sum, cell| sum.wrapping_add(*cell)));
        assert!(output.to_vec()? == expected);
    }
    assert!(context.counters().dispatches > 12 || !runs_on_cpu(&context));
    Ok(())
}

#[test]
fn a_loop_past_the_drivers_limit_is_whole_or_fails_every_read() -> Result<()> {
    const ROUNDS: u32 = 700_000;
    for builder in [vulkan_builder(), staged_builder().tuning(Tuning::Background)] {
        let context = builder.build()?;
        let (script, output) = (script(&context, STIR), Allocation::<u32>::new(&context, 2)?);
        script.set_as("rounds", &ROUNDS)?;
        script.launch("counted", &Launch::new().output(&output))?;
        assert_eq!(output.to_vec()?, [0, stir(1, ROUNDS)], "a count is known in time for the host to step in");

        let (input, copy) = (Allocation::from_slice(&context, 2, &[5, ROUNDS])?, Allocation::<u32>::new(&context, 2)?);
        script.launch("guessed", &Launch::new().input(&input).output(&output))?;
        copy.copy_from([0; 3], &output, CellRange::ALL)?;
        let total = script.reduce("total", &Launch::new().input(&input))?.typed::<u32>();
        if context.vulkan_device().unwrap().loop_limit()?.is_none() {
            assert_eq!(copy.to_vec()?, [stir(5, 5), stir(ROUNDS, ROUNDS)]);
            continue;
        }
        for cells in [&output, &output, &copy] {
            assert_fails(cells.to_vec(), &["cut the loops"]);
        }
        assert_fails(total.wait(), &["cut the loops"]);
        assert_eq!(input.to_vec()?, [5, ROUNDS]);
    }
    Ok(())
}

#[test]
fn the_automatic_choice_opens_no_gpu_for_small_work_and_keeps_its_data() -> Result<()> {
    let (announce, lines) = std::sync::mpsc::channel();
    let builder = Context::builder().device(DeviceChoice::Auto).tuning(Tuning::Background).validate(false);
    let context = builder.on_device(move |line| announce.send(line.to_owned()).unwrap()).build()?;
    let script = script(&context, "int total; int RS_KERNEL next(int in) { rsAtomicInc(&total); return in + 1; }");
    let cells = Allocation::from_slice(&context, 3, &[1, 2, 3])?;
    let next = || script.launch("next", &Launch::new().input(&cells).output(&cells));
    next()?;
    assert!(lines.try_recv().unwrap().contains("too small") && context.counters().host_launches == 1);
    let large = Allocation::<i32>::new(&context, 4 << 20)?;
    script.launch("next", &Launch::new().input(&large).output(&large))?;
    let has_gpu = !lines.try_recv().unwrap().contains("the host engine");
    next()?;
    assert_eq!((cells.to_vec()?, script.get_as::<i32>("total")?), (vec![3, 4, 5], 6 + (4 << 20)));
    assert_eq!(context.counters().gpu_launches, if has_gpu { 2 } else { 0 });
    Ok(())
}

#[test]
fn every_device_passes_its_test() {
    let report = test_devices();
    let text = report.to_string();
    assert!(!report.is_wrong() && !text.contains("WRONG") && !text.contains("failed"), "{text}");
    assert_eq!(text.matches("kernels      right").count(), 2 * devices().len() - 1, "{text}");
}

#[test]
fn a_kernel_that_is_huge_once_inlined_starts_on_the_host() -> Result<()> {
    let source = doubling_calls(13) + "uint RS_KERNEL huge(uint x) { return f13(x); }";
    let context = vulkan_builder().tuning(Tuning::Background).build()?;
    let output = Allocation::<u32>::new(&context, 3)?;
    script(&context, &source).launch("huge", &Launch::new().output(&output))?;
    assert_eq!(output.to_vec()?, [0, 1, 2].map(|x| stir(x, 1 << 13)));
    assert_eq!((context.counters().host_launches, context.counters().pipelines), (1, 0));
    Ok(())
}

#[test]
fn each_candidate_of_a_hot_kernel_gives_the_same_picture() -> Result<()> {
    let context = vulkan_builder().tuning(Tuning::Eager).deny_fallback(true).build()?;
    let source = "rs_allocation source;
        uchar RS_KERNEL turn(uint x, uint y) { return rsGetElementAt_uchar(source, y, x) + 1; }";
    let (script, first) = (script(&context, source), random_bytes(5, 4099).repeat(256));
    let pictures = [(); 2].map(|()| Allocation::from_slice(&context, (1024, 1024), &first[..1 << 20]).unwrap());
    let mut pipelines = Vec::new();
    for round in 0..32 {
        script.set_object("source", Some((&pictures[round % 2]).into()))?;
        script.launch("turn", &Launch::new().output(&pictures[1 - round % 2]))?;
        pipelines.push(context.counters().pipelines);
    }
    assert!(pictures[0].to_vec()?.iter().zip(&first).all(|(last, first)| *last == first.wrapping_add(32)));
    assert!(pipelines[0] == pipelines[14] && pipelines[31] > pipelines[0] + 1, "{pipelines:?}");
    Ok(())
}

#[test]
fn relaxed_and_sifted_candidates_give_the_same_bits() -> Result<()> {
    let context = vulkan_builder().tuning(Tuning::Eager).deny_fallback(true).build()?;
    let source = "#pragma rs_fp_relaxed
        int rounds;
        float RS_KERNEL light(uchar in, int x, int y) { return in * 0.1f * x - y * 0.3f + sqrt(x + 0.7f); }
        float RS_KERNEL rare(uchar in, int x, int y) {
            float sum = in;
            if (in <= 250) return sum;
            for (int i = 0; i < rounds + in % 4; i++)
                sum = sum * 0.9f + x * 0.1f * (i - y * 0.3f) + sqrt(sum + 1e6f) + sin(sum);
            return sum;
        }";
    let (script, input) =
        (script(&context, source), Allocation::from_slice(&context, (1024, 1024), &random_bytes(5, 1 << 20))?);
    let output = Allocation::<f32>::new(&context, (1024, 1024))?;
    script.set_as("rounds", &20)?;
    let device = Device { vendor: Some(0x10de), ..Profile::Desktop.device() };
    for (index, kernel, first_rival) in [(0, "light", Alternative::Plain), (1, "rare", Alternative::Sifted)] {
        let variant = rsc_spirv::lower(&module(source), true, Routine::Kernel(index), &device, &Facts::default());
        assert_eq!(variant.unwrap().plan.alternatives[0], first_rival);
        let launch =
            || script.launch(kernel, &Launch::new().input(&input).output(&output)).and_then(|()| output.to_bytes());
        let (first, before) = (launch()?, context.counters().pipelines);
        for _ in 0..36 {
            assert!(launch()? == first, "{kernel}");
        }
        assert!(context.counters().pipelines > before, "{kernel}");
    }
    Ok(())
}

#[test]
fn no_candidate_computes_what_another_has_as_a_constant() {
    let alternatives = |pragma, body| {
        let module = module(&format!("#pragma {pragma}\nfloat RS_KERNEL k(int in, int x) {{ {body} }}"));
        let device = Device { vendor: Some(0x10de), ..Profile::Desktop.device() };
        rsc_spirv::lower(&module, true, Routine::Kernel(0), &device, &Facts::default()).unwrap().plan.alternatives
    };
    let unrolled = "float sum = 0; for (int i = 1; i < 6; i++) sum += in * rsqrt((float)i); return sum;";
    assert_eq!(alternatives("rs_fp_full", unrolled), [Alternative::Plain]);
    assert_eq!(alternatives("rs_fp_full", "return in / 7.f;"), [Alternative::Untuned]);
    assert_eq!(alternatives("rs_fp_relaxed", "return in / 7.f;"), [Alternative::Plain]);
    // In a tile of four, each cell's quotient is known.
    assert_eq!(alternatives("rs_fp_relaxed", "return in + (x & 3) / 7.f;"), []);
}

#[test]
fn every_candidate_has_threads_however_few_the_cells() {
    let module = module(
        "rs_allocation picture, mask;
        int height;
        int RS_KERNEL first_dark(uint x) {
            for (int y = 0; y < height; y++)
                if (rsGetElementAt_uchar(picture, x, y) == 0 && rsGetElementAt_uchar(mask, x, y) < 64) return y;
            return -1;
        }",
    );
    let device = Device { vendor: Some(0x10de), ..Profile::Desktop.device() };
    for cells in [1, 24, 48, 192, 4096] {
        let plan = |alternative| {
            let facts = Facts { cells_per_unit: Some(cells), alternative, ..Facts::default() };
            rsc_spirv::lower(&module, true, Routine::Kernel(0), &device, &facts).unwrap().plan
        };
        for alternative in plan(None).alternatives {
            assert!(plan(Some(alternative)).stages[0].workgroup_size > 0, "{cells} {alternative:?}");
        }
    }
}

#[test]
fn only_nvidia_takes_relaxed_sines_from_the_hardware() {
    let module = module("#pragma rs_fp_relaxed\nfloat RS_KERNEL wave(float in) { return sin(in); }");
    let has_sine = |vendor| {
        let device = Device { vendor: Some(vendor), ..Profile::Desktop.device() };
        let variant = rsc_spirv::lower(&module, true, Routine::Kernel(0), &device, &Facts::default()).unwrap();
        // An `OpExtInst` with one operand, which is GLSL's `Sin`.
        variant.spirv[0].windows(6).any(|words| words[0] == 6 << 16 | 12 && words[4] == 13)
    };
    assert_eq!([0x10de, 0x13b5].map(has_sine), [true, false]);
}

#[test]
fn code_for_a_flat_and_broad_launch_gives_way_for_others() -> Result<()> {
    let source = "rs_allocation source;
        int RS_KERNEL pick(int x, int y, int z) { return rsGetElementAt_int(source, (int)(x * 0.5f)) + y * 1000 + z * 7; }";
    let entry = |facts| {
        let variant = rsc_spirv::lower(&module(source), true, Routine::Kernel(0), &Profile::Desktop.device(), &facts);
        variant.unwrap().plan.stages.remove(0)
    };
    let (general, short) =
        (entry(Facts::default()), entry(Facts { is_flat: true, is_broad: true, ..Facts::default() }));
    assert!(short.has_fixed_width && !general.has_fixed_width && short.push_words.len() < general.push_words.len());

    let context = vulkan_builder().tuning(Tuning::Immediate).deny_fallback(true).build()?;
    let (script, halves) = (script(&context, source), Allocation::from_slice(&context, 100, &Vec::from_iter(0..100))?);
    script.set_object("source", Some((&halves).into()))?;
    for shape @ (width, height, depth) in [(199, 131, 1), (9, 5, 3), (199, 2, 1)] {
        let output = Allocation::<i32>::new(&context, shape)?;
        script.launch("pick", &Launch::new().output(&output))?;
        let cell = |at: u32| (at % width / 2 + at / width % height * 1000 + at / width / height * 7) as i32;
        assert!(output.to_vec()? == Vec::from_iter((0..width * height * depth).map(cell)), "{shape:?}");
    }
    Ok(())
}
