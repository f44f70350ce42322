//! Reductions and their futures.

use crate::support::*;
use rsc_runtime::*;

const SOURCE: &str = "
    #pragma rs reduce(sum) accumulator(add)
    static void add(int *total, int value) { *total += value; }

    #pragma rs reduce(lowest) initializer(start) accumulator(visit) combiner(merge) outconverter(finish)
    typedef struct { int value; int x; int y; } Best;
    static void start(Best *best) { best->value = 0x7fffffff; }
    static void merge(Best *best, const Best *other) { if (other->value < best->value) *best = *other; }
    static void visit(Best *best, int value, int x, int y) { Best here = {value, x, y}; merge(best, &here); }
    static void finish(int2 *at, const Best *best) { *at = (int2){best->x, best->y}; }

    #pragma rs reduce(histogram) accumulator(count) combiner(pool)
    typedef uint Bins[256];
    static void count(Bins *bins, uchar a, uchar b) { (*bins)[a ^ b]++; }
    static void pool(Bins *bins, const Bins *other) { for (int i = 0; i < 256; i++) (*bins)[i] += (*other)[i]; }";

#[test]
fn sums_and_minima_match_over_sizes_and_ranges() {
    for (context, script) in scripts(SOURCE) {
        for (width, height) in [(1, 1), (67, 5), (1, 3000), (531, 157)] {
            // Distinct values, so that the place of the least is settled.
            let cells: Vec<i32> = (1..=width * height).map(|i: u32| i.wrapping_mul(0x9e37_79b1) as i32).collect();
            let input = Allocation::from_slice(&context, (width, height), &cells).unwrap();
            for (xs, ys) in [(0..width, 0..height), (width / 3..width - width / 5, height / 2..height)] {
                let places = ys.clone().flat_map(|y| xs.clone().map(move |x| (x, y)));
                let value = |&(x, y): &(u32, u32)| cells[(y * width + x) as usize];
                let launch = Launch::new().input(&input).range(CellRange::ALL.x(xs.clone()).y(ys.clone()));
                let sum = script.reduce("sum", &launch).unwrap().typed::<i32>();
                let lowest = script.reduce("lowest", &launch).unwrap().typed::<[u32; 2]>();
                assert_eq!(lowest.wait().unwrap(), <[u32; 2]>::from(places.clone().min_by_key(value).unwrap()));
                assert_eq!(sum.wait().unwrap(), places.map(|at| value(&at)).fold(0, i32::wrapping_add));
            }
        }
    }
}

#[test]
fn a_histogram_of_two_inputs_matches() {
    for (context, script) in scripts(SOURCE) {
        let (a, b) = (random_bytes(6, 10_007), random_bytes(7, 10_007));
        let mut expected = [0u32; 256];
        a.iter().zip(&b).for_each(|(a, b)| expected[usize::from(a ^ b)] += 1);
        let [a, b] = [a, b].map(|bytes| Allocation::from_slice(&context, 10_007, &bytes).unwrap());
        let bins = script.reduce("histogram", &Launch::new().input(&a).input(&b)).unwrap();
        assert_eq!(bins.typed::<[u32; 256]>().wait().unwrap(), expected);
    }
}

#[test]
fn a_future_keeps_its_result_and_only_waiting_waits() {
    let context = staged_builder().deny_fallback(true).build().unwrap();
    let script = script(&context, SOURCE);
    let traffic = traffic_meter(&context);
    let input = Allocation::<i32>::new(&context, 100).unwrap();
    let futures = [1, 2, 3].map(|value| {
        input.copy_from_slice(&[value; 100]).unwrap();
        script.reduce("sum", &Launch::new().input(&input)).unwrap()
    });
    assert_eq!(traffic(), [3 * 400, 0, 0]);
    drop((traffic, script, input, context));
    let [first, second, third] = futures;
    assert_eq!(third.typed::<i32>().wait().unwrap(), 300);
    assert_eq!(first.wait().unwrap(), 100i32.to_le_bytes());
    assert_fails(second.typed::<i64>().wait(), &["int", "4 bytes", "8"]);
}
