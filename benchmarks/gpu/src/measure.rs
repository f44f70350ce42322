//! What every contender is timed by.

use crate::workloads::Workload;
use anyhow::Result;
use std::time::{Duration, Instant};

const RUNS: usize = 15;
const WARM_UP: Duration = Duration::from_millis(30);

/// The bytes that are read before each run, so that it finds nothing of its own in the cache.
pub const SWEPT_BYTES: usize = 256 << 20;

/// The workgroups that a port is tried with; the best counts.
const BLOCKS: [[u32; 2]; 4] = [[32, 8], [16, 16], [8, 32], [256, 1]];
const ROW_BLOCKS: [[u32; 2]; 4] = [[32, 1], [64, 1], [128, 1], [256, 1]];

/// The result of a workload's first run, and the median time of later ones.
pub struct Measured {
    pub result: Vec<u8>,
    pub milliseconds: f64,
}

/// The median of several runs, after one that may compile and enough more to wake the device's clocks.
pub fn median(mut run: impl FnMut() -> Result<f64>) -> Result<f64> {
    run()?;
    let start = Instant::now();
    while start.elapsed() < WARM_UP {
        run()?;
    }
    Ok(middle((0..RUNS).map(|_| run()).collect::<Result<_>>()?))
}

pub fn middle(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// What each of several empty launches adds to a span, and what the span takes beyond that, given a way to time so many.
pub fn launch_and_clock(time: impl Fn(usize) -> Result<f64>) -> Result<[f64; 2]> {
    let (one, nine) = (time(1)?, time(9)?);
    let launch = (nine - one) / 8.0;
    Ok([launch, one - launch])
}

/// The least time over the workgroups that suit a workload.
pub fn best_block(workload: &Workload, time: impl FnMut([u32; 2]) -> Result<f64>) -> Result<f64> {
    let times = (if workload.grid[1] == 1 { ROW_BLOCKS } else { BLOCKS }).into_iter().map(time);
    Ok(times.collect::<Result<Vec<_>>>()?.into_iter().fold(f64::INFINITY, f64::min))
}

/// The workgroups that cover a grid.
pub fn groups(grid: [u32; 3], block: [u32; 2]) -> [u32; 3] {
    [grid[0].div_ceil(block[0]), grid[1].div_ceil(block[1]), grid[2]]
}

/// The parameters and the grid with which `sweep` or `copy` covers [`SWEPT_BYTES`].
pub fn sweep_launch() -> (Vec<u8>, [u32; 3]) {
    let grid = [4096, (SWEPT_BYTES / 16 / 4096) as u32, 1];
    ([grid[0], grid[1]].into_iter().chain([0; 54]).flat_map(u32::to_le_bytes).collect(), grid)
}
