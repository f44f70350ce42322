//! A test of every device, written up for a bug report.

use crate::api::Context;
use crate::api::typed::{Allocation, Uchar4};
use crate::engine::vulkan::unfitness;
use crate::intrinsics::{Convolve3x3, Histogram};
use crate::schedule::{DeviceChoice, DeviceInfo, devices};
use crate::types::{Result, Tuning};
use rsc_driver::{Check, Device, Options, Selector};
use rsc_ir::Precision;
use std::fmt;

/// What [`test_devices`] found. It displays as text.
#[derive(Clone, Debug)]
pub struct DeviceReport {
    lines: Vec<String>,
    is_wrong: bool,
}

/// Runs the self-test on each device, and then some kernels with every workaround in effect.
pub fn test_devices() -> DeviceReport {
    use std::env::consts::{ARCH, OS};
    let lines = vec![format!("rsc {} on {OS} {ARCH}", env!("CARGO_PKG_VERSION"))];
    let mut report = DeviceReport { lines, is_wrong: false };
    for device in devices() {
        report.lines.push(format!("{}: {}", device.index, device.name));
        if device.vulkan.as_ref().is_none_or(|info| report.test_driver(info)) {
            report.test_kernels(&device);
        }
    }
    report
}

impl DeviceReport {
    /// Whether some kernel gave a wrong result, which rsc did not know to work around.
    pub fn is_wrong(&self) -> bool {
        self.is_wrong
    }

    fn add(&mut self, label: impl fmt::Display, fact: impl fmt::Display) {
        self.lines.push(format!("   {label:<19}{fact}"));
    }

    /// Says whether the device opens.
    fn test_driver(&mut self, info: &rsc_driver::DeviceInfo) -> bool {
        let rsc_driver::DeviceInfo { vendor, vendor_id, device_id, kind, driver, driver_id, driver_version, .. } = info;
        let [major, minor, patch] = info.api_version;
        self.add(
            "device",
            format_args!("{vendor} {vendor_id:04x}:{device_id:04x}, {kind}, Vulkan {major}.{minor}.{patch}"),
        );
        self.add("driver", format_args!("{}, ID {driver_id}, version {driver_version:#x}", driver.trim()));
        for known in info.known_faults() {
            self.add("known fault", format_args!("{} ({}): {:?}", known.fault, known.source, known.workaround));
        }
        let opened = Options::from_env().and_then(|mut options| {
            options.device = Selector::Index(info.index);
            Device::open(&options)
        });
        let device = match opened {
            Ok(device) => device,
            Err(error) => {
                self.add("not used", error);
                return false;
            }
        };
        let verdict = device.self_test();
        if let Ok(verdict) = verdict {
            for check in Check::ALL {
                self.add(
                    check,
                    if verdict.passed(check) {
                        "yes"
                    } else if check.is_required() {
                        "WRONG"
                    } else {
                        "no"
                    },
                );
            }
        }
        if let Ok(Some(limit)) = device.loop_limit() {
            self.add("loops", format_args!("cut after {limit} rounds"));
        }
        let unfit = |precision, label| Some((label, unfitness(&verdict, precision)?));
        if let Some((label, reason)) =
            unfit(Precision::Relaxed, "all scripts").or(unfit(Precision::Full, "full precision"))
        {
            self.add(label, format_args!("on the host, because {reason}"));
        }
        true
    }

    fn test_kernels(&mut self, device: &DeviceInfo) {
        for (label, tuning) in [("first kernels", Tuning::Background), ("tuned kernels", Tuning::Eager)] {
            let context = Context::builder().device(DeviceChoice::Index(device.index)).tuning(tuning).build();
            match context.and_then(|context| first_wrong_kernel(&context)) {
                Ok(None) => self.add(label, "right"),
                Ok(Some(name)) => {
                    self.is_wrong = true;
                    self.add(label, format_args!("WRONG: {name}"));
                }
                Err(error) => self.add(label, format_args!("failed: {error}")),
            }
            if device.vulkan.is_none() {
                break;
            }
        }
    }
}

/// Between them these store parts of words, compute with floats, share workgroup memory and count with atomics.
fn first_wrong_kernel(context: &Context) -> Result<Option<&'static str>> {
    const SIZE: (u32, u32) = (67, 45);
    let bytes: Vec<u8> = (0..4 * SIZE.0 * SIZE.1).map(|at| (at.wrapping_mul(0x9e37_79b9) >> 25) as u8).collect();

    let grey = &bytes[..bytes.len() / 4];
    let (convolve, output) = (Convolve3x3::new(context)?, Allocation::<u8>::new(context, SIZE)?);
    convolve.set_coefficients(&[0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0])?;
    convolve.run(&Allocation::from_slice(context, SIZE, grey)?, &output)?;
    let at = |x: u32, y: u32| grey[(y * SIZE.0 + x.min(SIZE.0 - 1)) as usize];
    let above_plus_right =
        (0..SIZE.1).flat_map(|y| (0..SIZE.0).map(move |x| at(x, y.saturating_sub(1)) + at(x + 1, y)));
    if !output.to_vec()?.into_iter().eq(above_plus_right) {
        return Ok(Some("convolution"));
    }

    let pixels = Allocation::<Uchar4>::from_slice(context, SIZE, &bytemuck::pod_collect_to_vec(&bytes))?;
    let (bins, mut counts) = (Allocation::<u32>::new(context, 256)?, [0; 256]);
    Histogram::new(context)?.run(&pixels, &bins)?;
    bytes.iter().step_by(4).for_each(|&red| counts[usize::from(red)] += 1);
    Ok((bins.to_vec()? != counts).then_some("histogram"))
}

impl fmt::Display for DeviceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines.join("\n"))
    }
}
