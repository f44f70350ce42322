//! Script groups: fused and split give the same bytes, and both match a reference.

use crate::support::*;
use rsc_runtime::*;

const STRATEGIES: [Strategy; 2] = [Strategy::Fused, Strategy::Split];

fn launches(context: &Context) -> u64 {
    context.counters().gpu_launches + context.counters().host_launches
}

/// A chain from one input to one output.
fn chain(context: &Context, strategy: Strategy, kernels: &[(&Script, &str)]) -> Result<Group> {
    let mut group = GroupBuilder::new(context);
    group.strategy(strategy);
    let mut source = group.input();
    for &(script, kernel) in kernels {
        let step = group.kernel(script, kernel)?;
        group.feed(source, step);
        source = step.output();
    }
    group.output(source);
    group.build()
}

const FILTERS: &str = "
    int amount;
    static const uchar curve[8] = {3, 200, 17, 90, 255, 0, 128, 64};
    uchar4 RS_KERNEL scale(uchar4 in) { return convert_uchar4(clamp(convert_float4(in) * (amount * 0.015625f), 0.f, 255.f)); }
    uchar4 RS_KERNEL shift(uchar4 in, uint x, uint y) { return in.yzwx + (uchar)(amount + x + 3 * y); }
    uchar4 RS_KERNEL lookUp(uchar4 in) { in.x = curve[(in.y + amount) & 7]; return in; }
    void patch(const uchar4 *in, uchar4 *out) { if (in->x > amount) *out = *in; else out->y += 5; }
    uchar4 RS_KERNEL blend(uchar4 a, uchar4 b) { return (a >> 1) + (b >> 1); }";

fn filter(kernel: &str, amount: u8, [a, b]: [[u8; 4]; 2], x: u32, y: u32) -> [u8; 4] {
    match kernel {
        "scale" => a.map(|lane| (u32::from(lane) * u32::from(amount) / 64).min(255) as u8),
        "shift" => [a[1], a[2], a[3], a[0]].map(|lane| lane.wrapping_add(amount).wrapping_add((x + 3 * y) as u8)),
        "lookUp" => [[3, 200, 17, 90, 255, 0, 128, 64][usize::from(a[1].wrapping_add(amount) & 7)], a[1], a[2], a[3]],
        "patch" if a[0] > amount => a,
        "patch" => [0, 5, 0, 0],
        _ => std::array::from_fn(|lane| a[lane] / 2 + b[lane] / 2),
    }
}

#[test]
fn random_graphs_match_a_reference_fused_and_split() {
    let program = program(FILTERS);
    for (context, seed) in contexts()
        .into_iter()
        .zip([0, 100, 200])
        .flat_map(|(context, base)| (base..base + 5).map(move |seed| (context.clone(), seed)))
    {
        let scripts = [(); 2].map(|()| Script::new(&context, &program).unwrap());
        for strategy in STRATEGIES {
            let mut random = fastrand::Rng::with_seed(seed);
            let (width, height) = (1 + random.u32(..70), 1 + random.u32(..6));
            let pixels: Vec<[u8; 4]> = (0..width * height).map(|_| random.u32(..).to_le_bytes()).collect();
            let (left, windowed) = (random.u32(..width), random.u32(..3) == 0);
            let mut group = GroupBuilder::new(&context);
            group.strategy(strategy);
            let mut values = vec![(group.input(), pixels.clone())];
            for _ in 0..2 + random.u32(..5) {
                let kernel = ["scale", "shift", "lookUp", "patch", "blend"][random.usize(..5)];
                let step = group.kernel(&scripts[random.usize(..2)], kernel).unwrap();
                let (amount, other) = (random.u8(..), random.usize(..values.len()));
                let (first, second) = (&values[values.len() - 1], &values[other]);
                group.set(step, "amount", Value::of(&i32::from(amount))).unwrap();
                group.feed(first.0, step);
                if kernel == "blend" {
                    group.feed(second.0, step);
                }
                let start = if windowed && random.u32(..4) > 0 { left } else { 0 };
                if start > 0 {
                    group.range(step, CellRange::ALL.x(start..width));
                }
                let cell = |(i, (&a, &b))| {
                    if i % width < start { [0; 4] } else { filter(kernel, amount, [a, b], i % width, i / width) }
                };
                values.push((step.output(), (0..).zip(first.1.iter().zip(&second.1)).map(cell).collect()));
            }
            let (last, expected) = values.pop().unwrap();
            group.output(last);
            let group = group.build().unwrap();
            let input = Allocation::<Uchar4>::from_lanes(&context, (width, height), pixels.as_flattened()).unwrap();
            // The second run reuses the temporaries of the first.
            for _ in 0..2 {
                let output = Allocation::<Uchar4>::new(&context, (width, height)).unwrap();
                group.run(&[&input], &[&output]).unwrap();
                assert_eq!(output.to_lanes().unwrap(), expected.as_flattened(), "{group:?}, seed {seed}, {strategy:?}");
            }
        }
    }
}

#[test]
fn only_a_kernel_that_may_leave_cells_alone_needs_a_cleared_temporary() {
    let program = program(FILTERS);
    let needs_zeros = program.kernels().iter().filter(|kernel| !rsc_ir::fuse::fills_output(program.module(), kernel));
    assert_eq!(needs_zeros.map(|kernel| &*kernel.name).collect::<Vec<_>>(), ["patch"]);
}

#[test]
fn a_fused_chain_is_one_launch_with_no_temporary_and_a_split_one_reuses_two() {
    let programs = [
        "float gain = 1; float RS_KERNEL widen(uchar in) { return in * gain; } float RS_KERNEL bump(float in) { return in + 1; }",
        "short RS_KERNEL narrow(float in) { return in; }",
    ]
    .map(program);
    for builder in builders() {
        let context = builder.build().unwrap();
        let [first, second] = programs.each_ref().map(|program| Script::new(&context, program).unwrap());
        let input = Allocation::from_slice(&context, 4, &[1u8, 2, 3, 4]).unwrap();
        let output = Allocation::<i16>::new(&context, 4).unwrap();
        let kernels = [(&first, "widen"), (&first, "bump"), (&first, "bump"), (&first, "bump"), (&second, "narrow")];
        for (strategy, count, temporaries) in [(Strategy::Fused, 1, 0), (Strategy::Split, 5, 2)] {
            let group = chain(&context, strategy, &kernels).unwrap();
            let (before, bytes) = (launches(&context), context.counters().device_bytes);
            for gain in [10, 100] {
                first.set_as("gain", &f32::from(gain)).unwrap();
                group.run(&[&input], &[&output]).unwrap();
                assert_eq!(output.to_vec().unwrap(), [1, 2, 3, 4].map(|cell| cell * gain + 3));
            }
            assert_eq!(launches(&context) - before, 2 * count);
            let on_device = u64::from(context.device().vulkan.is_some());
            assert_eq!(context.counters().device_bytes - bytes, 16 * temporaries * on_device);
        }
    }
}

#[test]
fn hazards_make_a_chain_run_split() {
    let program = program(
        "rs_allocation whole; int total;
        int RS_KERNEL twice(int in) { return 2 * in; }
        int RS_KERNEL tally(int in) { rsAtomicAdd(&total, in); return in; }
        int RS_KERNEL share(int in) { return in + total; }
        void behind(const int *in, int *out, uint x) { *out = x ? in[-1] : 0; }
        int RS_KERNEL mirror(int in, uint x) { return in + rsGetElementAt_int(whole, 3 - x); }",
    );
    for builder in builders() {
        let context = builder.build().unwrap();
        let script = Script::new(&context, &program).unwrap();
        let check = |group: &Group, count: u64, expected: [i32; 4]| {
            let input = Allocation::from_slice(&context, 4, &[1, 2, 3, 4]).unwrap();
            let output = Allocation::from_slice(&context, 4, &[10, 20, 30, 40]).unwrap();
            script.set_object("whole", Some((&output).into())).unwrap();
            let before = launches(&context);
            group.run(&[&input], &[&output]).unwrap();
            assert_eq!(
                (output.to_vec().unwrap(), launches(&context) - before),
                (expected.to_vec(), count),
                "{group:?}"
            );
        };
        let pair = |first, second| chain(&context, Strategy::Fused, &[(&script, first), (&script, second)]).unwrap();
        check(&pair("tally", "share"), 2, [11, 12, 13, 14]);
        check(&pair("twice", "share"), 1, [12, 14, 16, 18]);
        check(&pair("twice", "behind"), 2, [0, 2, 4, 6]);
        // The first kernel gathers from what turns out to be the output.
        check(&pair("mirror", "twice"), 2, [82, 64, 46, 28]);

        let mut group = GroupBuilder::new(&context);
        let [twice, mirror] = ["twice", "mirror"].map(|kernel| group.kernel(&script, kernel).unwrap());
        let input = group.input();
        group.feed(input, twice);
        group.feed(twice.output(), mirror);
        group.bind(twice.output(), mirror, "whole").unwrap();
        group.output(mirror.output());
        check(&group.build().unwrap(), 2, [10; 4]);
    }
}

#[test]
fn invokables_fill_results_and_forward_globals() {
    let source = "
        int peak, ceiling;
        int RS_KERNEL square(int in) { return in * in; }
        int RS_KERNEL below(int in) { return ceiling - in; }
        void survey(rs_allocation from, int bias, rs_allocation to) {
            rsForEach(square, from, to);
            peak = rsGetElementAt_int(to, rsAllocationGetDimX(to) - 1) + bias;
        }";
    for (context, first) in scripts(source) {
        let second = Script::new(&context, first.program()).unwrap();
        let mut group = GroupBuilder::new(&context);
        let mut arguments = Value::zeroed(72);
        arguments.put(32, &1);
        // Added out of order, to be sorted.
        let below = group.kernel(&second, "below").unwrap();
        let survey = group.invoke(&first, "survey", arguments).unwrap();
        let input = group.input();
        group.pass(input, survey, "from").unwrap();
        assert_fails(group.pass(input, survey, "bias"), &["`bias`", "`from`, `to`"]);
        let squares = group.result(survey, "to", Element::of::<i32>()).unwrap();
        group.feed(squares, below);
        group.forward((survey, "peak"), (below, "ceiling")).unwrap();
        group.output(below.output());
        let group = group.build().unwrap();
        for (cells, expected) in [(&[1, 2, 3][..], &[9, 6, 1][..]), (&[4, 5], &[10, 1])] {
            let data = Allocation::from_slice(&context, cells.len() as u32, cells).unwrap();
            group.run(&[&data], &[&data]).unwrap();
            assert_eq!(data.to_vec().unwrap(), expected);
        }
    }
}

#[test]
fn a_cycle_or_a_mismatch_is_an_error() {
    let context = host();
    let source = "float RS_KERNEL widen(int in) { return in; } int RS_KERNEL next(int in) { return in + 1; }
        int RS_KERNEL again(int in) { return in; } void RS_KERNEL sink(int in) {}";
    let script = script(&context, source);
    let pair = |first, second| chain(&context, Strategy::Split, &[(&script, first), (&script, second)]);
    assert_fails(pair("widen", "next"), &["`next` is int", "`widen` is float"]);
    assert_fails(pair("sink", "next"), &["`sink` has no output"]);

    let mut group = GroupBuilder::new(&context);
    let [next, again] = ["next", "again"].map(|kernel| group.kernel(&script, kernel).unwrap());
    group.feed(next.output(), again);
    group.feed(again.output(), next);
    assert_fails(group.build(), &["cycle: `next` needs `again` needs `next`"]);

    let mut group = GroupBuilder::new(&context);
    let own = group.kernel(&script, "next").unwrap();
    group.feed(again.output(), own);
    assert_fails(group.build(), &["another group"]);

    let group = pair("next", "widen").unwrap();
    let (ints, floats) = (Allocation::<i32>::new(&context, 4).unwrap(), Allocation::<f32>::new(&context, 5).unwrap());
    assert_fails(group.run(&[&ints], &[]), &["1 output", "0"]);
    assert_fails(group.run(&[&ints], &[&ints]), &["`widen` is float", "int[4]"]);
    assert_fails(group.run(&[&floats], &[&floats]), &["`next` is int", "float[5]"]);
    assert_fails(group.run(&[&ints], &[&floats]), &["`widen`", "4", "5"]);
}

#[test]
fn a_last_kernel_that_scatters_does_not_overwrite_what_the_first_has_yet_to_read() {
    let source = "int RS_KERNEL twice(int in) { return 2 * in; }
        void ahead(const int *in, int *out, uint x) { if (x < 99) out[1] = *in; }";
    for (context, script) in scripts(source) {
        let group = chain(&context, Strategy::Fused, &[(&script, "twice"), (&script, "ahead")]).unwrap();
        let cells = Allocation::from_slice(&context, 100, &(1..=100).collect::<Vec<i32>>()).unwrap();
        group.run(&[&cells], &[&cells]).unwrap();
        assert_eq!(cells.to_vec().unwrap(), (0..100).map(|x| (2 * x).max(1)).collect::<Vec<_>>());
    }
}

#[test]
fn a_result_that_rust_or_a_script_keeps_is_not_overwritten_by_the_next_run() -> Result<()> {
    let source = "rs_allocation now, before;
        int RS_KERNEL twice(int in) { return 2 * in; }
        int RS_KERNEL mirror(uint x) { return rsGetElementAt_int(now, 2 - x); }
        int RS_KERNEL recall(uint x) { return rsGetElementAt_int(before, x); }
        void keep() { before = now; }";
    for (context, script) in scripts(source) {
        let mut group = GroupBuilder::new(&context);
        let (input, twice, mirror) = (group.input(), group.kernel(&script, "twice")?, group.kernel(&script, "mirror")?);
        group.feed(input, twice);
        group.bind(twice.output(), mirror, "now")?;
        group.output(mirror.output());
        let (group, output) = (group.build()?, Allocation::<i32>::new(&context, 3)?);
        let run = |cells: [i32; 3]| group.run(&[&*Allocation::from_slice(&context, 3, &cells)?], &[&output]);

        run([1, 2, 3])?;
        let first = RawAllocation::try_from(script.get_object("now")?.unwrap())?;
        run([4, 5, 6])?;
        assert_eq!(first.to_bytes()?, bytemuck::bytes_of(&[2, 4, 6]));
        script.invoke("keep", &Value::default())?;
        run([7, 8, 9])?;
        assert_eq!(output.to_vec()?, [18, 16, 14]);
        script.launch("recall", &Launch::new().output(&output))?;
        assert_eq!(output.to_vec()?, [8, 10, 12]);
    }
    Ok(())
}

#[test]
fn the_result_of_an_invokable_starts_as_zeros_in_each_run() -> Result<()> {
    let source = "void bump(rs_allocation to) { rsSetElementAt_int(to, rsGetElementAt_int(to, 1) + 1, 1); }
        int RS_KERNEL twice(int in) { return 2 * in; }";
    for (context, script) in scripts(source) {
        let mut group = GroupBuilder::new(&context);
        let (bump, twice) = (group.invoke(&script, "bump", Value::zeroed(32))?, group.kernel(&script, "twice")?);
        let counts = group.result(bump, "to", Element::of::<i32>())?;
        group.feed(counts, twice);
        group.output(twice.output());
        let (group, output) = (group.build()?, Allocation::<i32>::new(&context, 3)?);
        (0..3).try_for_each(|_| group.run(&[], &[&output]))?;
        assert_eq!(output.to_vec()?, [0, 2, 0]);
    }
    Ok(())
}

#[test]
fn a_kernel_may_gather_from_its_result_of_the_last_run_and_two_temporaries_take_turns() -> Result<()> {
    let program = program(
        "rs_allocation last;
        int RS_KERNEL advance(int in, uint x) { return in + rsGetElementAt_int(last, (x + 3) % 4); }
        int RS_KERNEL show(uint x) { return rsGetElementAt_int(last, x); }",
    );
    for builder in builders() {
        let context = builder.build()?;
        let script = Script::new(&context, &program)?;
        let [cells, output] = [[1, 10, 100, 1000], [0; 4]].map(|it| Allocation::from_slice(&context, 4, &it).unwrap());
        script.set_object("last", Some((&cells).into()))?;
        let mut group = GroupBuilder::new(&context);
        let (input, advance, show) = (group.input(), group.kernel(&script, "advance")?, group.kernel(&script, "show")?);
        group.feed(input, advance);
        group.bind(advance.output(), show, "last")?;
        group.output(show.output());
        let (group, objects) = (group.build()?, context.counters().live_objects);
        (0..7).try_for_each(|_| group.run(&[&cells], &[&output]))?;
        assert_eq!(output.to_vec()?, [2222; 4]);
        assert_eq!(context.counters().live_objects - objects, 2);
    }
    Ok(())
}

#[test]
fn a_precise_kernel_stays_precise_when_it_is_fused_with_a_relaxed_one() -> Result<()> {
    let sources = [
        "#pragma rs_fp_relaxed\nfloat RS_KERNEL square(float in) { return in * in; }",
        "float RS_KERNEL lower(float in) { return in - 1.f; }",
    ];
    // Rounding each square once, as a fused multiply and add would, changes most of these.
    let cells: Vec<_> = (1..200u8).map(|step| 1.0 + f32::from(step) / 8191.0).collect();
    for context in engines() {
        let [relaxed, precise] = sources.map(|source| script(&context, source));
        let data = Allocation::from_slice(&context, 199, &cells)?;
        chain(&context, Strategy::Fused, &[(&relaxed, "square"), (&precise, "lower")])?.run(&[&data], &[&data])?;
        assert_eq!(data.to_vec()?, cells.iter().map(|cell| cell * cell - 1.0).collect::<Vec<_>>());
    }
    Ok(())
}
