//! Measures what the driver adds to plain Vulkan: small dependent launches, and large transfers.
//!
//! Run it with `cargo run --release -p rsc-driver --example overhead`. It uses the best device.

#[allow(dead_code, reason = "the tests use the other kernels")]
#[path = "../../tests/driver/kernels.rs"]
mod kernels;
mod plain;

use std::hint::black_box;
use std::time::Instant;

use plain::Plain;
use rsc_driver::{Access, Binding, Device, Module, Options};
use rspirv::spirv::StorageClass;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const LAUNCHES: u32 = 10_000;
const TRANSFER_BYTES: usize = 256 << 20;
const REPEATS: usize = 9;

fn main() -> Result<()> {
    let device = Device::open(&Options::from_env()?)?;
    let info = device.info();
    let units = info.compute_units.map_or("unknown".into(), |units| units.to_string());
    let memory = if info.unified_memory { "unified" } else { "staged" };
    println!("{} ({}), {units} compute units, {memory} memory; medians of {REPEATS}", info.name, info.driver);
    let plain = Plain::open(&info.name)?;
    launches(&device, &plain)?;
    transfers(&device, &plain)
}

/// The median wall time in milliseconds, after one run to warm up.
fn median(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..=REPEATS {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    times[1..].sort_by(f64::total_cmp);
    Ok(times[1 + REPEATS / 2])
}

/// Each launch reads what the last one wrote. The time covers recording, submitting and waiting.
fn launches(device: &Device, plain: &Plain) -> Result<()> {
    let words = kernels::affine(StorageClass::Uniform, 0);
    let chain = plain.chain(&words, 4 * u64::from(kernels::GROUP))?;
    let baseline = median(|| plain.run_chain(&chain, LAUNCHES))?;
    println!("{LAUNCHES} dependent launches, one plain command buffer  {baseline:8.2} ms");

    let pipeline = device.pipeline(&Module::from_words(&words)?, None, &[])?;
    for (label, step) in [("the same snapshot each time", 0), ("a new snapshot each time", 2)] {
        let buffers = [device.buffer(4 * u64::from(kernels::GROUP))?, device.buffer(4 * u64::from(kernels::GROUP))?];
        let mut expected = 0u32;
        let time = median(|| {
            for round in 0..LAUNCHES {
                let factor = 3 + step * round;
                let snapshot = factor.to_ne_bytes();
                let bindings = [
                    Binding::buffer(0, &buffers[round as usize % 2], Access::Read),
                    Binding::buffer(1, &buffers[1 - round as usize % 2], Access::Write),
                    Binding::bytes(2, &snapshot),
                ];
                // SAFETY: the kernel writes only binding 1.
                unsafe { device.dispatch(&pipeline, &bindings, &round.to_ne_bytes(), [1; 3]) }?;
                expected = expected.wrapping_mul(factor).wrapping_add(round);
            }
            Ok(device.finish()?)
        })?;
        let mut result = [0; 4];
        buffers[0].download(0, &mut result)?;
        assert_eq!(u32::from_ne_bytes(result), expected);
        println!("  rsc-driver, {label:38} {time:8.2} ms  {:.2}x", time / baseline);
    }
    Ok(())
}

fn transfers(device: &Device, plain: &Plain) -> Result<()> {
    let source: Vec<_> = (0..TRANSFER_BYTES as u32).map(|i| (i.wrapping_mul(0x9e37_79b9) >> 24) as u8).collect();
    let mut copy = vec![1; TRANSFER_BYTES];
    let memcpy = median(|| {
        black_box(&mut copy).copy_from_slice(black_box(&source));
        Ok(())
    })?;
    let (host, local) = (plain.buffer(TRANSFER_BYTES as u64, true)?, plain.buffer(TRANSFER_BYTES as u64, false)?);
    let bus_up = median(|| plain.copy(host, local, TRANSFER_BYTES as u64))?;
    let bus_down = median(|| plain.copy(local, host, TRANSFER_BYTES as u64))?;

    let buffer = device.buffer(TRANSFER_BYTES as u64)?;
    let up = median(|| Ok(buffer.upload(0, &source).and_then(|()| device.finish())?))?;
    copy.fill(0);
    let down = median(|| Ok(buffer.download(0, &mut copy)?))?;
    assert!(copy == source);

    let rate = |milliseconds: f64| TRANSFER_BYTES as f64 / milliseconds / 1e6;
    println!("{} MiB, memcpy {:.1} GB/s", TRANSFER_BYTES >> 20, rate(memcpy));
    for (label, time, bus) in [("upload", up, bus_up), ("download", down, bus_down)] {
        let share = 100.0 * memcpy.max(bus) / time;
        println!(
            "  {label:8} {:5.1} GB/s, bus {:5.1} GB/s: {share:.0}% of the slower of bus and memcpy",
            rate(time),
            rate(bus)
        );
    }
    Ok(())
}
