//! Launches on Vulkan: choosing a kernel's code, binding what it asks for, and reading what it reports.

mod dispatch;
mod heat;
mod knowledge;
mod object_paths;
mod offer;
mod pacing;
mod recording;
mod report;
mod routine;
mod shaders;
mod split;
mod target;
mod trial;
mod variants;

use crate::engine::job::{Attempt, Background, Events, Executor, Job, Preparation};
use crate::program::{Program, ProgramCache};
use crate::types::{Counters, Error, Result, Tuning};
use pacing::Pacer;
use report::Report;
use routine::ProgramCode;
use rsc_driver::{Buffer, Device, DeviceKind};
use rsc_ir::{Precision, Routine};
use rsc_spirv::abi;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
pub(crate) use target::unfitness;

/// Work of this many cells is submitted when its call ends, so that the device starts on it while the caller goes on.
const SUBMIT_CELLS: u64 = 4 << 20;

/// Stands in on a device that does not say how many compute units it has.
const ASSUMED_COMPUTE_UNITS: u32 = 16;

/// The settings of a context that bear on its launches.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
    pub tuning: Tuning,
    pub deny_fallback: bool,
}

/// A context's Vulkan device.
pub(crate) struct Gpu {
    pub device: Device,
    pub report: Report,
    /// The device as the compiler sees it.
    target: abi::Device,
    /// For relaxed and for full precision.
    unfitness: [Option<String>; 2],
    tuning: Tuning,
    tuner: Background,
    pacer: Pacer,
    /// What the self-test did, which the counters leave out.
    before_use: rsc_driver::Counters,
    /// Bound where a kernel's object is no allocation.
    placeholder: Buffer,
    /// Whether a launch that the device cannot run is an error.
    deny_fallback: bool,
    programs: ProgramCache<ProgramCode>,
    launches: AtomicU64,
    lowerings: AtomicU64,
    unsubmitted_cells: AtomicU64,
}

impl Gpu {
    /// Runs the self-test, unless its verdict is known.
    pub fn new(device: Device, Policy { tuning, deny_fallback }: Policy) -> Result<Self> {
        let verdict = device.verdict();
        Ok(Self {
            tuner: Background::default(),
            report: Report::new(&device),
            target: target::target(device.info(), verdict.clone().unwrap_or_default(), tuning == Tuning::Eager),
            unfitness: [Precision::Relaxed, Precision::Full].map(|precision| unfitness(&verdict, precision)),
            tuning,
            pacer: Pacer::new(device.info()),
            before_use: device.counters(),
            placeholder: device.buffer(256)?,
            deny_fallback,
            programs: ProgramCache::default(),
            launches: AtomicU64::new(0),
            lowerings: AtomicU64::new(0),
            unsubmitted_cells: AtomicU64::new(0),
            device,
        })
    }

    /// Why the device is not trusted with scripts of this precision.
    pub fn unfitness(&self, precision: Precision) -> Option<String> {
        self.unfitness[usize::from(precision == Precision::Full)].clone()
    }

    /// A processor's times say more of its other work than of the code, and lavapipe compiles within them.
    fn holds_trials(&self) -> bool {
        self.tuning == Tuning::Eager || !self.device.info().runs_on_cpu()
    }

    /// Waits for the tuning that is under way, and keeps the pipelines for the next process.
    pub fn prepare_for_exit(&self) {
        self.tuner.wait();
        self.device.store_pipelines();
    }

    fn prepare_in_background(&self, prepare: Preparation) {
        let device = self.device.clone();
        self.tuner.start(move || {
            prepare().unwrap_or_else(|error| log::info!("cannot tune: {error}"));
            // An app's process is killed rather than closed.
            device.store_pipelines();
        });
    }

    /// About how long the driver takes over so many words of SPIR-V. Lavapipe's time grows with their square.
    fn compile_seconds(&self, words: usize) -> f64 {
        let seconds = words as f64 * 1e-4;
        if self.device.info().runs_on_cpu() { seconds * (1.0 + seconds) } else { seconds }
    }

    fn compute_units(&self) -> u32 {
        self.device.info().compute_units.unwrap_or(ASSUMED_COMPUTE_UNITS).max(1)
    }

    /// The size of the parts in which an allocation is bound if it is too large for one binding.
    fn bank_bytes(&self) -> u32 {
        1 << self.device.info().limits.storage_range.ilog2()
    }

    /// A launch's cells for each compute unit, to two significant bits so that like sizes share code. A processor needs
    /// so few that only a single row, whose cells may each scan a line of a picture, is worth telling of.
    fn cells_per_unit(&self, cells: u64, is_row: bool) -> Option<u32> {
        let share = (cells / u64::from(self.compute_units())).clamp(1, u32::MAX.into()) as u32;
        let matters = self.tuning != Tuning::Eager && (is_row || self.device.info().kind != DeviceKind::Software);
        matters.then(|| share & u32::MAX << share.ilog2().saturating_sub(1))
    }

    /// Why the device cannot run a routine, whatever the launch. It compiles, so the order should not be held.
    pub fn objection(&self, program: &Program, routine: Routine, checked: bool) -> Option<String> {
        self.programs.get_or_make(program, || ProgramCode::new(program)).objection(self, program, routine, checked)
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
        let (device, before) = (self.device.counters(), self.before_use);
        Counters {
            gpu_launches: self.launches.load(Relaxed),
            variants: self.lowerings.load(Relaxed),
            dispatches: device.dispatches - before.dispatches,
            submits: device.submits - before.submits,
            waits: device.waits - before.waits,
            bytes_uploaded: device.bytes_uploaded - before.bytes_uploaded,
            bytes_downloaded: device.bytes_downloaded - before.bytes_downloaded,
            pipelines: device.pipelines,
            device_bytes: device.live_bytes,
            ..Counters::default()
        }
    }
}

impl Executor for Gpu {
    fn attempt(&self, job: &Job<'_>) -> Result<Attempt> {
        let program = &job.instance.program;
        let attempt = self.programs.get_or_make(program, || ProgramCode::new(program)).attempt(self, job)?;
        if matches!(attempt, Attempt::Issued(_)) {
            self.launches.fetch_add(1, Relaxed);
            self.unsubmitted_cells.fetch_add(job.cells.count().min(SUBMIT_CELLS), Relaxed);
        }
        Ok(attempt)
    }
}
