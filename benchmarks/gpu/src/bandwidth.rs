//! What has no port, and is held against the device's bandwidth instead: reductions, script groups and intrinsics.

use crate::data::contents;
use crate::glsl::Peaks;
use crate::renderscript::Rsc;
use crate::workloads::{Cells, given};
use anyhow::{Result, ensure};
use rsc_runtime::intrinsics::{Blend, BlendMode, Blur, ColorMatrix, Convolve3x3, Convolve5x5, Histogram, Lut};
use rsc_runtime::{Allocation, GroupBuilder, Int4, Launch, RawAllocation, Strategy, Uchar4, bytemuck};

fn print_row(name: &str, milliseconds: f64, bytes: usize, (peak_name, peak): (&str, f64)) {
    let share = 100.0 * bytes as f64 / milliseconds / peak;
    println!("| {name} | {milliseconds:.3} | {share:.0}% of {peak_name} |");
}

pub fn report(rsc: &Rsc, peaks: Peaks, [width, height]: [u32; 2]) -> Result<()> {
    println!("\n### Against bandwidth, {width} x {height}\n\n| Work | ms | Bandwidth |\n| --- | --- | --- |");
    let image = given(Cells::Uchar4, [width, height, 0]);
    let bytes = contents(image);
    let [pixels, output] = [rsc.allocation(image, &bytes)?, rsc.allocation(image, &bytes)?];
    reductions(rsc, peaks, &bytes, &pixels)?;
    chain(rsc, peaks, &bytes, [&pixels, &output])?;
    intrinsics(rsc, peaks, &bytes, [&pixels.typed()?, &output.typed()?])
}

/// Their results are checked by the runtime's tests, against plain references.
fn intrinsics(rsc: &Rsc, peaks: Peaks, bytes: &[u8], [input, output]: [&Allocation<Uchar4>; 2]) -> Result<()> {
    let context = &rsc.context;
    let row = |name: &str, images: usize, run: &dyn Fn() -> rsc_runtime::Result<()>| -> Result<()> {
        print_row(name, rsc.time(|| Ok(run()?))?, images * bytes.len(), ("copy", peaks.copied));
        Ok(())
    };
    let (matrix, blend, lut) = (ColorMatrix::new(context)?, Blend::new(context)?, Lut::new(context)?);
    row("ColorMatrix", 2, &|| matrix.run(input, output))?;
    row("Blend, source over", 3, &|| blend.run(BlendMode::SrcOver, input, output))?;
    row("LUT", 2, &|| lut.run(input, output))?;
    let (histogram, bins) = (Histogram::new(context)?, Allocation::<Int4>::new(context, 256)?);
    row("Histogram, four channels", 1, &|| histogram.run(input, &bins))?;
    let bins = Allocation::<i32>::new(context, 256)?;
    row("Histogram, dot", 1, &|| histogram.run_dot(input, &bins))?;
    let (small, large, blur) = (Convolve3x3::new(context)?, Convolve5x5::new(context)?, Blur::new(context)?);
    row("Convolve3x3", 2, &|| small.run(input, output))?;
    row("Convolve5x5", 2, &|| large.run(input, output))?;
    blur.set_radius(25.0)?;
    row("Blur, radius 25", 2, &|| blur.run(input, output))
}

fn reductions(rsc: &Rsc, peaks: Peaks, bytes: &[u8], pixels: &RawAllocation) -> Result<()> {
    let script = rsc.script(include_str!("../workloads/reductions.rscript"), true, true)?;
    let numbers: Vec<i32> = bytemuck::pod_collect_to_vec(bytes);
    let line = rsc.allocation(given(Cells::Int, [numbers.len() as u32, 0, 0]), bytes)?;
    let sum = numbers.iter().fold(0, |sum, &number| number.wrapping_add(sum));
    let least = numbers.iter().copied().zip(0..).min().map(<[i32; 2]>::from).unwrap_or_default();
    let mut bins = vec![0; 256];
    for pixel in bytes.chunks(4) {
        bins[[77, 150, 29].iter().zip(pixel).map(|(weight, &lane)| weight * usize::from(lane)).sum::<usize>() >> 8] +=
            1;
    }
    for (name, input, expected) in
        [("sum", &line, vec![sum]), ("least", &line, least.into()), ("histogram", pixels, bins)]
    {
        let reduce = || script.reduce(name, &Launch::new().input(input))?.wait();
        ensure!(reduce()? == bytemuck::cast_slice::<i32, u8>(&expected), "the reduction `{name}` is wrong");
        let milliseconds = rsc.time(|| Ok(reduce().map(drop)?))?;
        print_row(&format!("reduction: {name}"), milliseconds, bytes.len(), ("read", peaks.read));
    }
    Ok(())
}

fn chain(rsc: &Rsc, peaks: Peaks, bytes: &[u8], [input, output]: [&RawAllocation; 2]) -> Result<()> {
    let script = rsc.script(include_str!("../workloads/chain.rscript"), true, true)?;
    let mut results = Vec::new();
    for (name, strategy) in [("fused", Strategy::Fused), ("split", Strategy::Split)] {
        let mut builder = GroupBuilder::new(&rsc.context);
        let mut source = builder.input();
        for kernel in script.program().kernels() {
            let step = builder.kernel(&script, kernel.name.as_str())?;
            builder.feed(source, step);
            source = step.output();
        }
        builder.output(source);
        builder.strategy(strategy);
        let group = builder.build()?;
        output.write(bytes)?;
        let milliseconds = rsc.time(|| Ok(group.run(&[input], &[output])?))?;
        print_row(&format!("four kernels, {name}"), milliseconds, 2 * bytes.len(), ("copy", peaks.copied));
        results.push(output.to_bytes()?);
    }
    ensure!(results[0] == results[1] && results[0] != bytes, "the fused chain and the split one disagree");
    Ok(())
}
