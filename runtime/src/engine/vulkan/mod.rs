//! Launches on Vulkan: choosing a kernel's code, binding what it asks for, and reading what it reports.

mod dispatch;
mod heat;
mod object_paths;
mod report;
mod shaders;
mod split;
mod variants;

use crate::engine::job::{Attempt, Events, Executor, Job};
use crate::program::{Program, ProgramCache};
use crate::types::{Counters, Error, Result};
use report::Report;
use rsc_driver::{Buffer, Device, DeviceKind};
use rsc_ir::Routine;
use rsc_spirv::abi;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use variants::Variants;

/// Work of this many cells is submitted when its call ends, so that the device starts on it while the caller goes on.
const SUBMIT_CELLS: u64 = 4 << 20;

/// Stands in on a device that does not say how many compute units it has.
const ASSUMED_COMPUTE_UNITS: u32 = 16;

/// A context's Vulkan device.
pub(crate) struct Gpu {
    pub device: Device,
    pub report: Report,
    /// The device as the compiler sees it.
    target: abi::Device,
    /// `RSC_TUNE=eager`, for tests and benchmarks: every launch gets the code that a huge one would.
    tunes_eagerly: bool,
    /// Bound where a kernel's object is no allocation.
    placeholder: Buffer,
    /// Whether a launch that the device cannot run is an error.
    deny_fallback: bool,
    programs: ProgramCache<Variants>,
    launches: AtomicU64,
    lowerings: AtomicU64,
    unsubmitted_cells: AtomicU64,
}

impl Gpu {
    pub fn new(device: Device, deny_fallback: bool) -> Result<Self> {
        let info = device.info();
        let modes = |controls: rsc_driver::FloatControls| abi::FloatModes {
            specials: controls.signed_zero_inf_nan_preserve,
            subnormals: controls.denorm_preserve,
            nearest_even: controls.round_to_even,
        };
        let division = match info.kind {
            DeviceKind::Software => abi::Division::Exact,
            _ if info.vendor_id == 0x10de => abi::Division::Fused,
            _ => abi::Division::Estimated,
        };
        let keeps_subnormals = info.features.float_controls32.denorm_preserve || info.name.starts_with("llvmpipe");
        let target = abi::Device {
            arithmetic: abi::Arithmetic { flushes_subnormals: !keeps_subnormals, division },
            features: abi::Features {
                int64: info.features.int64,
                float64: info.features.float64,
                float32_modes: modes(info.features.float_controls32),
                float64_modes: modes(info.features.float_controls64),
                subgroup_shuffle: info.subgroup.basic && info.subgroup.shuffle,
            },
            max_storage_buffers: info.limits.storage_buffers,
            max_workgroup_size: info.limits.workgroup_invocations.min(info.limits.workgroup_size[0]),
            vendor: Some(info.vendor_id),
        };
        Ok(Self {
            report: Report::new(&device),
            target,
            tunes_eagerly: std::env::var_os("RSC_TUNE").is_some_and(|tuning| tuning == "eager"),
            placeholder: device.buffer(256)?,
            deny_fallback,
            programs: ProgramCache::default(),
            launches: AtomicU64::new(0),
            lowerings: AtomicU64::new(0),
            unsubmitted_cells: AtomicU64::new(0),
            device,
        })
    }

    fn compute_units(&self) -> u32 {
        self.device.info().compute_units.unwrap_or(ASSUMED_COMPUTE_UNITS).max(1)
    }

    /// The most cells for each thread that leave a launch enough threads to fill the device. A processor needs few.
    fn max_tile_cells(&self, cells: u64, threads_per_unit: u32) -> Option<u32> {
        let share = cells / (u64::from(self.compute_units()) * u64::from(threads_per_unit.max(1)));
        let matters = !self.tunes_eagerly && self.device.info().kind != DeviceKind::Software;
        matters.then(|| 1 << share.clamp(1, u32::MAX.into()).ilog2())
    }

    /// Why the device cannot run a routine, whatever the launch. It compiles, so the order should not be held.
    pub fn objection(&self, program: &Program, routine: Routine, checked: bool) -> Option<String> {
        self.programs.get_or_make(program, || Variants::new(program)).objection(self, program, routine, checked)
    }

    pub fn end_call<T>(&self, result: Result<T>, events: &Events) -> Result<T> {
        match result {
            Err(Error::Device(rsc_driver::Error::LoopCut { .. })) => {
                // The caller is about to hear of it; this only marks what was cut, and keeps the context usable.
                drop(self.report.drain(events));
            }
            Ok(_) if self.unsubmitted_cells.load(Relaxed) >= SUBMIT_CELLS => {
                self.unsubmitted_cells.store(0, Relaxed);
                self.device.flush()?;
            }
            _ => {}
        }
        result
    }

    pub fn counters(&self) -> Counters {
        let device = self.device.counters();
        Counters {
            gpu_launches: self.launches.load(Relaxed),
            variants: self.lowerings.load(Relaxed),
            dispatches: device.dispatches,
            submits: device.submits,
            waits: device.waits,
            bytes_uploaded: device.bytes_uploaded,
            bytes_downloaded: device.bytes_downloaded,
            pipelines: device.pipelines,
            device_bytes: device.live_bytes,
            ..Counters::default()
        }
    }
}

impl Executor for Gpu {
    fn attempt(&self, job: &Job<'_>) -> Result<Attempt> {
        let program = &job.instance.program;
        let attempt = self.programs.get_or_make(program, || Variants::new(program)).attempt(self, job)?;
        if matches!(attempt, Attempt::Issued(_)) && !job.rehearsal {
            self.launches.fetch_add(1, Relaxed);
            self.unsubmitted_cells.fetch_add(job.cells.count().min(SUBMIT_CELLS), Relaxed);
        }
        Ok(attempt)
    }
}
