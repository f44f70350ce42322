//! Times unchanged RenderScript under rsc against ports to CUDA and GLSL, and prints tables in Markdown.

mod bandwidth;
mod cuda;
mod data;
mod glsl;
mod measure;
mod renderscript;
mod tools;
mod workloads;

use anyhow::{Context, Result};
use clap::Parser;
use cuda::Cuda;
use glsl::Peaks;
use measure::Measured;
use renderscript::Rsc;
use workloads::{OUTPUT, Workload};

/// Needs `glslc`, and for the CUDA ports `nvcc` and an NVIDIA GPU.
#[derive(Parser)]
struct Arguments {
    /// The workloads to run, or `bandwidth` for reductions, groups and intrinsics [default: all]
    only: Vec<String>,
    /// An image size; the width is a multiple of 64
    #[arg(long = "size", value_name = "WxH", default_values = ["8192x8192", "1920x1080"], value_parser = parse_size)]
    sizes: Vec<[u32; 2]>,
    /// Leaves out full precision
    #[arg(long)]
    relaxed: bool,
    /// Leaves out the ports and -O0, and so the check of results
    #[arg(long)]
    alone: bool,
}

fn parse_size(text: &str) -> Result<[u32; 2]> {
    let (width, height) = text.split_once('x').context("expected WxH")?;
    let size = [width.parse()?, height.parse()?];
    anyhow::ensure!(size[0] % 64 == 0 && size[1] % 4 == 0, "the width must be a multiple of 64, and the height of 4");
    Ok(size)
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let is_wanted = |name: &str| arguments.only.is_empty() || arguments.only.iter().any(|it| it == name);
    let rsc = Rsc::new()?;
    // Its context also keeps an NVIDIA GPU from slowing its clocks while a kernel compiles.
    let cuda = Cuda::new().inspect_err(|why| eprintln!("no CUDA: {why}")).ok();
    let peaks = rsc.glsl.peaks()?;
    let Peaks { copied, read, multiply_adds } = peaks;
    let name = &rsc.context.device().name;
    println!(
        "{name}: copy {:.0} GB/s, read {:.0} GB/s, {:.1} T multiply-adds/s",
        copied / 1e6,
        read / 1e6,
        multiply_adds / 1e9
    );

    let bench = Bench { rsc: &rsc, cuda: cuda.as_ref().filter(|_| !arguments.alone), peaks, alone: arguments.alone };
    for &[width, height] in &arguments.sizes {
        let mut suite = workloads::suite(width, height);
        suite.retain(|workload| is_wanted(workload.name));
        for relaxed in [true, false].into_iter().filter(|&relaxed| (relaxed || !arguments.relaxed) && !suite.is_empty())
        {
            println!("\n### {width} x {height}, {} precision\n", if relaxed { "relaxed" } else { "full" });
            bench.table(&suite, relaxed)?;
        }
    }
    if is_wanted("bandwidth") {
        bandwidth::report(&rsc, peaks, arguments.sizes[0])?;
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
        println!("| Workload | rsc | -O0 | CUDA | GLSL | Floor | Against the faster port |\n|{}", " --- |".repeat(7));
        let mut gains = Vec::new();
        for workload in suite {
            let gain = self.row(workload, relaxed).with_context(|| workload.name)?;
            // Its gain is so large that it would hide the rest.
            gains.extend(gain.filter(|_| workload.name != "histogram"));
        }
        if !gains.is_empty() {
            let mean = (gains.iter().map(|gain| gain.ln()).sum::<f64>() / gains.len() as f64).exp();
            println!("| Geometric mean, less the histogram | | | | | | {mean:.2}x |");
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
        let has_glsl = !self.alone && (relaxed || !workload.glsl_is_relaxed_only);
        let glsl = checked("GLSL", has_glsl.then(|| self.rsc.glsl.measure(workload, &data, relaxed)))?;

        let arithmetic = (workload.arithmetic)(workload, &ours.result) / self.peaks.multiply_adds;
        let floor = arithmetic.max(workload.traffic() / self.peaks.copied);
        let gain = cuda.into_iter().chain(glsl).reduce(f64::min).map(|port| port / ours.milliseconds);
        let times = [Some(ours.milliseconds), plain, cuda, glsl, Some(floor)];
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
