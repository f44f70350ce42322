//! Runs a chain of four photo filters as a script group, fused and then split, and prints the time that each takes.
//!
//! `cargo run --release -p rsc-runtime --example group [SIDE]`, for an image of `SIDE` x `SIDE` pixels.

use rsc_runtime::{Allocation, Context, Group, GroupBuilder, Program, Result, Script, Strategy, Uchar4};
use std::sync::mpsc;
use std::time::Duration;

const FILTERS: &str = "
#pragma version(1)

float saturation = 1.4f, contrast = 1.2f;
int brightness = 12;

uchar4 RS_KERNEL saturate(uchar4 in) {
    float4 color = rsUnpackColor8888(in);
    float3 grey = dot(color.rgb, (float3){0.299f, 0.587f, 0.114f});
    return rsPackColorTo8888(mix(grey, color.rgb, saturation));
}

uchar4 RS_KERNEL stretch(uchar4 in) {
    in.rgb = convert_uchar3(clamp((convert_float3(in.rgb) - 128.f) * contrast + 128.f, 0.f, 255.f));
    return in;
}

uchar4 RS_KERNEL brighten(uchar4 in) {
    in.rgb = convert_uchar3(clamp(convert_int3(in.rgb) + brightness, 0, 255));
    return in;
}

uchar4 RS_KERNEL invert(uchar4 in) {
    in.rgb = 255 - in.rgb;
    return in;
}
";

const RUNS: usize = 9;

fn chain(script: &Script, strategy: Strategy) -> Result<Group> {
    let mut builder = GroupBuilder::new(script.context());
    builder.strategy(strategy);
    let mut image = builder.input();
    for kernel in ["saturate", "stretch", "brighten", "invert"] {
        let step = builder.kernel(script, kernel)?;
        builder.feed(image, step);
        image = step.output();
    }
    builder.output(image);
    builder.build()
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let side: u32 = std::env::args().nth(1).map_or(Ok(2048), |side| side.parse())?;
    let (sender, timings) = mpsc::channel();
    let context = Context::builder().on_timing(move |timing| sender.send(timing.duration).unwrap_or(())).build()?;
    let script = Script::new(&context, &Program::compile("filters.rs", FILTERS)?)?;

    let input = Allocation::<Uchar4>::new(&context, (side, side))?;
    let noise = (0..side * side).map(|index| Uchar4::from(index.wrapping_mul(0x9e37_79b1).to_le_bytes()));
    input.copy_from_slice(&noise.collect::<Vec<_>>())?;

    println!("{side} x {side} on {}, median of {RUNS} runs", context.device().name);
    let mut images = Vec::new();
    for strategy in [Strategy::Fused, Strategy::Split] {
        let group = chain(&script, strategy)?;
        let output = Allocation::<Uchar4>::new(&context, (side, side))?;
        let mut times = Vec::new();
        for _ in 0..RUNS {
            group.run(&[&input], &[&output])?;
            context.finish()?;
            times.push(timings.try_iter().sum::<Duration>());
        }
        times.sort();
        println!("{strategy:?}: {:.3} ms", times[RUNS / 2].as_secs_f64() * 1e3);
        images.push(output.to_bytes()?);
    }
    assert!(images[0] == images[1], "the two strategies give the same bytes");
    Ok(())
}
