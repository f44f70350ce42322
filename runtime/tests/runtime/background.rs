//! The default way to code: a quick start, tuning on another thread, and the change from one to the other.

use crate::support::*;
use rsc_runtime::*;
use std::time::{Duration, Instant};

const SIDE: u32 = 512;

const FILTERS: &str = "
    rs_allocation source;
    int radius, counts[256];
    uchar RS_KERNEL next(uchar in) { return in + 1; }
    uchar RS_KERNEL window(uint x, uint y) {
        if (!rsIsObject(source)) return 9;
        int sum = 0;
        for (int i = 0; i <= radius; i++) sum += rsGetElementAt_uchar(source, min(x + i, 511u), y);
        return sum;
    }
    void RS_KERNEL count(uchar in) { rsAtomicInc(&counts[in]); }
    void count_twice(rs_allocation cells) { rsForEach(count, cells); rsForEach(count, cells); }
    #pragma rs reduce(total) accumulator(add) combiner(merge)
    static void add(int *sum, uchar in) { *sum += in; }
    static void merge(int *sum, const int *other) { *sum += *other; }";

fn background() -> ContextBuilder {
    vulkan_builder().tuning(Tuning::Background)
}

/// Repeats `round` until `is_done`, and twice more, since new code is taken up by the launch after it arrives.
fn repeat_until(is_done: impl Fn() -> bool, mut round: impl FnMut() -> Result<()>) -> Result<()> {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < Duration::from_secs(600), "the code never came");
        round()?;
        std::thread::sleep(Duration::from_millis(10));
    }
    round().and_then(|()| round())
}

/// Launches until a context is at work on the `steps`th step of tuning: lowering first, and last the driver's work.
fn start_tuning(steps: usize) -> Result<Context> {
    let context = background().build()?;
    let (script, cells) = (script(&context, FILTERS), Allocation::<u8>::new(&context, (2 * SIDE, 2 * SIDE))?);
    for launches in 1..=1 + steps as u8 {
        context.prepare_for_exit()?;
        script.launch("next", &Launch::new().input(&cells).output(&cells))?;
        assert_eq!(cells.cell([0; 3])?.bytes(), [launches]);
    }
    assert!(context.counters().variants > 1);
    Ok(context)
}

#[test]
fn a_kernel_starts_untuned_and_is_tuned_once_it_is_used() -> Result<()> {
    let context = background().deny_fallback(true).build()?;
    let script = script(&context, FILTERS);
    let [small, large] = [(8, 8), (SIDE, SIDE)].map(|shape| Allocation::<u8>::new(&context, shape).unwrap());
    let next = |cells: &Allocation<u8>| script.launch("next", &Launch::new().input(cells).output(cells));
    (0..20).try_for_each(|_| next(&small))?;
    assert_eq!((small.to_vec()?, context.counters().variants), (vec![20; 64], 1));

    let mut launches = 0u32;
    let round = || {
        launches += 1;
        next(&large).and_then(|()| context.finish())
    };
    repeat_until(|| context.counters().pipelines >= 2, round)?;
    assert!(launches > 4 && large.to_vec()?.iter().all(|&cell| cell == launches as u8));
    Ok(())
}

#[test]
fn results_hold_while_threads_change_what_their_launches_show() -> Result<()> {
    let (context, program) = (background().deny_fallback(true).build()?, program(FILTERS));
    let work = |seed: u64| {
        let (script, mut random) = (Script::new(&context, &program)?, fastrand::Rng::with_seed(seed));
        let cells = random_bytes(seed, (SIDE * SIDE) as usize);
        let (input, output) =
            (Allocation::from_slice(&context, (SIDE, SIDE), &cells)?, Allocation::<u8>::new(&context, (SIDE, SIDE))?);
        let (mut counts, total) = ([0; 256], cells.iter().map(|&cell| i32::from(cell)).sum());
        cells.iter().for_each(|&cell| counts[usize::from(cell)] += 2);
        let mut arguments = Value::zeroed(32);
        arguments.put_object(0, Some((&input).into()));
        let round = || {
            let (radius, rows, is_set) = (random.usize(1..3), [1, SIDE, SIDE][random.usize(..3)], random.u32(..4) > 0);
            script.set_as("radius", &(radius as i32))?;
            script.set_object("source", is_set.then(|| (&input).into()))?;
            script.launch("window", &Launch::new().output(&output).range(CellRange::ALL.y(0..rows)))?;
            let sums = output.to_vec()?;
            for at in (0..(rows * SIDE) as usize).step_by(7) {
                let sum = (0..=radius).map(|i| cells[(at + i).min(at | 511)]).fold(0, u8::wrapping_add);
                assert_eq!(sums[at], if is_set { sum } else { 9 });
            }
            script.set_as("counts", &[0; 256])?;
            script.invoke("count_twice", &arguments)?;
            assert_eq!(script.get_as::<[i32; 256]>("counts")?, counts);
            assert_eq!(script.reduce("total", &Launch::new().input(&input))?.typed::<i32>().wait()?, total);
            Ok(())
        };
        // The untuned code takes five at most.
        repeat_until(|| context.counters().pipelines >= 10, round)
    };
    std::thread::scope(|scope| {
        [1, 2].map(|seed| scope.spawn(move || work(seed))).into_iter().try_for_each(|it| it.join().unwrap())
    })
}

#[test]
fn a_bulky_kernel_starts_on_the_host_and_moves_to_the_device() -> Result<()> {
    let source = doubling_calls(10) + "uint RS_KERNEL bulky(uint in) { return f10(in); }";
    let context = background().build()?;
    let (script, mut expected) = (script(&context, &source), [1u32, 2, 3]);
    let cells = Allocation::from_slice(&context, 3, &expected)?;
    let round = || {
        script.launch("bulky", &Launch::new().input(&cells).output(&cells))?;
        expected = expected.map(|cell| (0..1024).fold(cell, |s, _| s.wrapping_mul(3).wrapping_add(s >> 7)));
        assert_eq!(cells.to_vec()?, expected);
        assert!(context.counters().host_launches > 0);
        Ok(())
    };
    repeat_until(|| context.counters().gpu_launches > 0, round)
}

#[test]
fn a_context_may_be_dropped_while_it_tunes() -> Result<()> {
    (1..=3).try_for_each(|steps| start_tuning(steps).map(drop))
}

#[test]
fn a_process_may_exit_while_it_tunes() -> Result<()> {
    if in_own_process() {
        std::mem::forget(start_tuning(2)?);
    }
    Ok(())
}
