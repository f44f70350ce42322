//! Times unchanged RenderScript under rsc against ports to CUDA and GLSL, and prints tables in Markdown.

mod bandwidth;
mod cuda;
mod data;
mod everyday;
mod glsl;
mod measure;
mod renderscript;
mod scripts;
mod tools;
mod workloads;

use anyhow::{Context, Result};
use clap::Parser;
use cuda::Cuda;
use glsl::Peaks;
use measure::{Measured, launch_and_clock};
use renderscript::Rsc;
use std::path::PathBuf;
use workloads::{OUTPUT, Ports, Workload};

const LARGE: [u32; 2] = [8192, 8192];

/// A suite's name, its workloads for a size, and its usual sizes.
type Suite = (&'static str, fn(u32, u32) -> Vec<Workload>, &'static [[u32; 2]]);
const SUITES: [Suite; 2] =
    [("everyday", everyday::everyday, &[[4000, 3000]]), ("classic", workloads::classic, &[LARGE, [1920, 1080]])];

/// Needs `glslc`, and for the CUDA ports `nvcc` and an NVIDIA GPU.
#[derive(Parser)]
struct Arguments {
    /// The workloads to run; a suite, `classic` or `everyday`; or `bandwidth` for reductions, groups and intrinsics [default: all]
    only: Vec<String>,
    /// An image size; the width is a multiple of 16 [default: 8192x8192 and 1920x1080 for classic, else 4000x3000]
    #[arg(long = "size", value_name = "WxH", value_parser = parse_size)]
    sizes: Vec<[u32; 2]>,
    /// Leaves out full precision
    #[arg(long)]
    relaxed: bool,
    /// Leaves out the ports and -O0, and so the check of results
    #[arg(long)]
    alone: bool,
    /// Times the kernels of these scripts instead, tuned and at -O0, with made-up parameters [default size: 2048x1536]
    #[arg(long, value_name = "FILE", num_args = 1..)]
    scripts: Vec<PathBuf>,
}

fn parse_size(text: &str) -> Result<[u32; 2]> {
    let (width, height) = text.split_once('x').context("expected WxH")?;
    let size = [width.parse()?, height.parse()?];
    anyhow::ensure!(size[0] % 16 == 0 && size[1] % 4 == 0, "the width must be a multiple of 16, and the height of 4");
    Ok(size)
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let is_wanted = |name: &str| arguments.only.is_empty() || arguments.only.iter().any(|it| it == name);
    let rsc = Rsc::new()?;
    // Its context also keeps an NVIDIA GPU from slowing its clocks while a kernel compiles.
    let cuda = Cuda::new().inspect_err(|why| eprintln!("no CUDA: {why}")).ok();
    if !arguments.scripts.is_empty() {
        return scripts::report(&rsc, &arguments.scripts, arguments.sizes.first().copied().unwrap_or([2048, 1536]));
    }
    let peaks = rsc.glsl.peaks()?;
    let Peaks { copied, read, multiply_adds } = peaks;
    let name = &rsc.context.device().name;
    println!(
        "{name}: copy {:.0} GB/s, read {:.0} GB/s, {:.1} T multiply-adds/s",
        copied / 1e6,
        read / 1e6,
        multiply_adds / 1e9
    );
    if let Some(cuda) = &cuda {
        let ours = launch_and_clock(|launches| rsc.glsl.time_empty(launches))?;
        for (name, times) in [("Vulkan", ours), ("CUDA", launch_and_clock(|launches| cuda.time_empty(launches))?)] {
            let [launch, clock] = times.map(|milliseconds| milliseconds * 1e3);
            println!("{name}: an empty launch takes {launch:.2} µs, and timing anything adds {clock:.2}");
        }
    }

    let bench = Bench { rsc: &rsc, cuda: cuda.as_ref().filter(|_| !arguments.alone), peaks, alone: arguments.alone };
    for (name, make, usual_sizes) in SUITES {
        for &[width, height] in if arguments.sizes.is_empty() { usual_sizes } else { &arguments.sizes } {
            let mut suite = make(width, height);
            suite.retain(|workload| is_wanted(name) || is_wanted(workload.name));
            for relaxed in [true, false].into_iter().filter(|&it| (it || !arguments.relaxed) && !suite.is_empty()) {
                println!("\n### {name}, {width} x {height}, {} precision\n", if relaxed { "relaxed" } else { "full" });
                bench.table(&suite, relaxed)?;
            }
        }
    }
    if is_wanted("bandwidth") {
        bandwidth::report(&rsc, peaks, arguments.sizes.first().copied().unwrap_or(LARGE))?;
    }
    Ok(())
}

struct Bench<'a> {
    rsc: &'a Rsc,
    cuda: Option<&'a Cuda>,
    peaks: Peaks,
    alone: bool,
}

impl Bench<'_> {
    fn table(&self, suite: &[Workload], relaxed: bool) -> Result<()> {
        println!("| Workload | rsc | -O0 | CUDA | GLSL | Expert | Floor | Against the faster port |");
        println!("|{}", " --- |".repeat(8));
        let mut gains = Vec::new();
        for workload in suite {
            let gain = self.row(workload, relaxed).with_context(|| workload.name)?;
            // Its gain is so large that it would hide the rest.
            gains.extend(gain.filter(|_| workload.name != "histogram"));
        }
        if !gains.is_empty() {
            let mean = (gains.iter().map(|gain| gain.ln()).sum::<f64>() / gains.len() as f64).exp();
            println!("| Geometric mean, less the histogram | | | | | | | {mean:.2}x |");
        }
        Ok(())
    }

    /// Prints a workload's times in milliseconds, and gives how many times faster rsc is than the faster port.
    fn row(&self, workload: &Workload, relaxed: bool) -> Result<Option<f64>> {
        let data: Vec<_> = workload.buffers.iter().copied().map(data::contents).collect();
        let ours = self.rsc.measure(workload, &data, relaxed, true)?;
        let checked = |name: &'static str, theirs: Option<Result<Measured>>| -> Result<Option<f64>> {
            let Some(theirs) = theirs.transpose()? else { return Ok(None) };
            let cells = workload.buffers[OUTPUT].cells;
            data::compare(cells, &ours.result, &theirs.result, workload.may_differ).context(name)?;
            Ok(Some(theirs.milliseconds))
        };
        let plain = checked("-O0", (!self.alone).then(|| self.rsc.measure(workload, &data, relaxed, false)))?;
        let cuda = checked("CUDA", self.cuda.map(|cuda| cuda.measure(workload, &data, relaxed)))?;
        let has_glsl = !self.alone && (workload.ports == Ports::Both || relaxed && workload.ports != Ports::Cuda);
        let glsl = checked("GLSL", has_glsl.then(|| self.rsc.glsl.measure(workload, &data, relaxed)))?;
        let expert = self.cuda.zip(workload.expert).filter(|_| relaxed);
        let expert = checked("the expert's", expert.map(|(cuda, it)| cuda.measure_expert(workload, &data, it)))?;

        let arithmetic = (workload.arithmetic)(workload, &ours.result) / self.peaks.multiply_adds;
        let floor = arithmetic.max(workload.traffic() / self.peaks.copied);
        let gain = cuda.into_iter().chain(glsl).reduce(f64::min).map(|port| port / ours.milliseconds);
        let times = [Some(ours.milliseconds), plain, cuda, glsl, expert, Some(floor)];
        let times =
            times.map(|time| time.map_or(String::new(), |time| format!("{time:.*}", if time < 0.1 { 4 } else { 3 })));
        println!(
            "| {} | {} | {} |",
            workload.name,
            times.join(" | "),
            gain.map_or(String::new(), |it| format!("{it:.2}x"))
        );
        Ok(gain)
    }
}
