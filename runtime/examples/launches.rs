//! Measures the cost of 10,000 small dependent launches, issued from Rust and from an invokable.
//!
//! `cargo run --release -p rsc-runtime --example launches`. The `overhead` example of `rsc-driver` times the same chain
//! in plain Vulkan.

use rsc_runtime::{Allocation, Context, Launch, Program, Result, Script, Value};
use std::time::Instant;

const SOURCE: &str = "
#pragma version(1)

rs_allocation even, odd;
uint turn;

uint RS_KERNEL affine(uint in) {
    return in * 3 + turn;
}

void chain(uint launches) {
    for (turn = 0; turn < launches; turn++) {
        if (turn % 2) rsForEach(affine, odd, even);
        else rsForEach(affine, even, odd);
    }
}
";

const LAUNCHES: u32 = 10_000;
const CELLS: u32 = 64;
const RUNS: usize = 9;

fn main() -> Result<()> {
    let context = Context::new()?;
    let script = Script::new(&context, &Program::compile("chain.rs", SOURCE)?)?;
    let data = [Allocation::<u32>::new(&context, CELLS)?, Allocation::<u32>::new(&context, CELLS)?];
    script.set_object("even", Some((&data[0]).into()))?;
    script.set_object("odd", Some((&data[1]).into()))?;

    let from_rust = || {
        (0..LAUNCHES).try_for_each(|round| {
            let (from, to) = (&data[round as usize % 2], &data[1 - round as usize % 2]);
            script.set_as("turn", &round)?;
            script.launch("affine", &Launch::new().input(from).output(to))
        })
    };
    let from_script = || script.invoke("chain", &Value::of(&LAUNCHES));

    println!("{LAUNCHES} dependent launches on {}, median of {RUNS} runs", context.device().name);
    let mut expected = 0u32;
    for (label, issue) in [("from Rust", &from_rust as &dyn Fn() -> Result<()>), ("from an invokable", &from_script)] {
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let start = Instant::now();
            issue()?;
            let issued = start.elapsed();
            context.finish()?;
            times.push((start.elapsed(), issued));
            expected = (0..LAUNCHES).fold(expected, |value, round| value.wrapping_mul(3).wrapping_add(round));
        }
        assert_eq!(data[0].to_vec()?, [expected; CELLS as usize]);
        times.sort();
        let [total, issued] = <[_; 2]>::from(times[RUNS / 2]).map(|time| time.as_secs_f64() * 1e3);
        println!("{label:18} {total:7.2} ms in all, {issued:7.2} ms to issue");
    }
    Ok(())
}
