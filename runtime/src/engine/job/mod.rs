//! What an engine is given, and what it answers.

mod arguments;
pub(crate) mod debug;
mod deferred;
mod events;
#[cfg(all(unix, not(target_os = "android")))]
mod exit;

pub(crate) use arguments::Arguments;
pub(crate) use deferred::{Background, Deferred, Preparation};
pub(crate) use events::{Clock, Events};

use crate::memory::{Access, Heap, Instance, Stamp, Storage, argument_handle};
use crate::types::{CellBox, LocalTime, Result, Shape};
use rsc_ir::workload::{Estimate, LaunchFacts};
use rsc_ir::{Axis, GlobalId, Query, Routine};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

/// An engine, as its scheduler sees it.
pub(crate) trait Executor {
    /// Runs or records a job, if its code is at hand. It never compiles, since the context's order is held.
    fn attempt(&self, job: &Job<'_>) -> Result<Attempt>;
}

/// What came of offering a job to an engine.
pub(crate) enum Attempt {
    Issued(Outcome),
    /// Nothing has happened. Offer it again after this.
    Unprepared(Preparation),
    /// Another engine must run it.
    Declined,
}

/// A reduction's result; a kernel's is no bytes.
pub(crate) enum Outcome {
    Ready(Vec<u8>),
    /// At the start of this buffer.
    OnDevice(rsc_driver::Buffer, Stamp),
}

impl Outcome {
    pub const NOTHING: Self = Self::Ready(Vec::new());
}

/// The scheduler, as an engine sees it.
pub(crate) trait Queue: Sync {
    /// Issues a job on whichever engine takes it, pausing to make its code if need be.
    fn launch(&self, job: &Job<'_>) -> Result<Outcome>;

    /// Waits for the launches that have something to report, delivers it, and fails with their first fault.
    fn await_reports(&self) -> Result<()>;

    /// As `await_reports`, if there may be `rsDebug` lines, which must come out before a later one.
    fn await_debug_lines(&self) -> Result<()>;
}

/// What lies around a running script.
#[derive(Clone, Copy)]
pub(crate) struct Resources<'a> {
    pub heap: &'a Heap,
    pub events: &'a Events,
    pub local_time: &'a LocalTime,
    pub queue: &'a dyn Queue,
    /// Whether an access out of range is a fault.
    pub checked: bool,
}

impl Resources<'_> {
    /// Brings a global to the host to be read. Reports come first, since a fault must not pass for data.
    pub fn fetch_global(&self, instance: &Instance, global: GlobalId) -> Result<()> {
        if instance.awaits_device(global) {
            self.queue.await_reports()?;
            instance.on_host(global, Access::Read)?;
        }
        instance.check(global)
    }
}

/// A launch whose arguments fit its routine.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub resources: Resources<'a>,
    pub instance: &'a Arc<Instance>,
    pub routine: Routine,
    pub inputs: &'a [&'a Arc<Storage>],
    pub output: Option<&'a Arc<Storage>>,
    pub user_data: Option<&'a [u8]>,
    pub shape: Shape,
    pub cells: CellBox,
    /// Whether it is sure to replace all of its output's memory.
    pub overwrites: bool,
}

impl Job<'_> {
    pub fn name(&self) -> &str {
        self.instance.program.signature(self.routine).name
    }

    /// The work of one of its cells, or what must come first.
    pub fn estimate(&self) -> Result<Estimate, Preparation> {
        let (program, routine) = (&self.instance.program, self.routine);
        program.workload(routine).map(|workload| workload.estimate(self)).ok_or_else(|| {
            let program = program.clone();
            Box::new(move || {
                program.find_workload(routine);
                Ok(())
            }) as Preparation
        })
    }

    /// About how long the host engine would take, with so many operations in each cell.
    pub fn host_seconds(&self, operations: f64) -> f64 {
        static SPEED: LazyLock<f64> =
            LazyLock::new(|| 3e9 * std::thread::available_parallelism().map_or(1, usize::from) as f64);
        operations * self.cells.count() as f64 / *SPEED
    }

    /// The inputs, then the output.
    pub fn allocations(&self) -> impl Iterator<Item = &Arc<Storage>> {
        self.inputs.iter().copied().chain(self.output)
    }

    /// The one handle by which the launch knows an input or the output.
    pub fn handle(&self, storage: &Arc<Storage>) -> u32 {
        match storage.handle.load(Relaxed) {
            0 => argument_handle(self.allocations().take_while(|other| !Arc::ptr_eq(other, storage)).count()),
            handle => handle,
        }
    }

    /// A handle that no allocation has.
    pub fn user_data_handle(&self) -> u32 {
        argument_handle(self.inputs.len() + 1)
    }
}

impl LaunchFacts for Job<'_> {
    fn cells(&self) -> ([u32; 3], [u32; 3]) {
        (self.cells.begin, self.cells.end)
    }

    fn size(&self, axis: Axis) -> u32 {
        self.shape.dimensions()[axis as usize]
    }

    fn word(&self, global: GlobalId, offset: u32) -> Option<u32> {
        (!self.instance.awaits_device(global)).then(|| self.instance.word(global, offset))
    }

    fn query(&self, handle: u32, query: Query) -> u32 {
        let objects = &self.resources.heap.objects;
        objects.get(handle).map_or(0, |held| objects.query(&held, query))
    }
}
