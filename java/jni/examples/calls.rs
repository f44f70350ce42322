//! Times from Rust the calls that `benchmarks/java/Calls.java` times from Java. Its argument is the script's package.

use rsc_runtime::bytemuck::{cast_slice, cast_slice_mut};
use rsc_runtime::{Allocation, Context, Launch, Program, Result, Script};
use std::time::{Duration, Instant};

const ROUNDS: u32 = 200;
const COPIED_CELLS: usize = 1 << 20;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let package = std::fs::read(std::env::args_os().nth(1).ok_or("give the path of calls.rspkg")?)?;
    let context = Context::new()?;
    let script = Script::new(&context, &Program::from_package(&package)?)?;
    let small = Allocation::from_slice(&context, 64, &[0i32; 64])?;
    time("launch", 500, &context, || script.launch(0, &Launch::new().input(&small).output(&small)))?;

    let mut cells = vec![1i32; COPIED_CELLS];
    let large = Allocation::from_slice(&context, COPIED_CELLS as u32, &cells)?;
    time("write 4 MiB", 1, &context, || large.write(cast_slice(&cells)))?;
    Ok(time("read 4 MiB", 1, &context, || large.read(cast_slice_mut(&mut cells)))?)
}

/// Prints the time of a call in the quickest round, which other processes disturbed least.
fn time(name: &str, calls_in_round: u32, context: &Context, mut call: impl FnMut() -> Result<()>) -> Result<()> {
    let mut best = Duration::MAX;
    for _ in 0..ROUNDS {
        let start = Instant::now();
        (0..calls_in_round).try_for_each(|_| call())?;
        context.finish()?;
        best = best.min(start.elapsed());
    }
    println!("Rust  {name:20} {:9.2} us", best.as_secs_f64() * 1e6 / f64::from(calls_in_round));
    Ok(())
}
