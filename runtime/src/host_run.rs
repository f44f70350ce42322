//! Runs on the host engine: the runtime's side of an invokable, a kernel or a reduction there.

use crate::context::Core;
use crate::events::Clock;
use crate::host::{self, Access, Cause, Environment, Failure, ScriptMemory};
use crate::instance::Instance;
use crate::integrity::Stamp;
use crate::launch::Job;
use crate::memory::Fresh;
use crate::objects::{Held, argument_handle};
use crate::storage::Storage;
use crate::{Error, Fault, Result, lock};
use rsc_ir::{FunctionId, GlobalId, Query, Service};
use rsc_spirv::abi::Routine;
use smallvec::SmallVec;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// One run of one instance, within the context's turn.
pub(crate) struct Run<'a> {
    pub core: &'a Core,
    pub instance: &'a Arc<Instance>,
    job: Option<&'a Job<'a>>,
    /// The time spent fetching data from the device, which timings leave out.
    fetching: Mutex<Duration>,
    written: Mutex<Written>,
}

/// What a launch has asked to write, which is incomplete if it fails.
#[derive(Default)]
struct Written {
    allocations: Vec<Arc<Storage>>,
    globals: Vec<GlobalId>,
}

pub(crate) fn invoke(
    core: &Core,
    instance: &Arc<Instance>,
    function: FunctionId,
    name: &str,
    arguments: &[u8],
) -> Result<()> {
    let run = Run::new(core, instance, None);
    let result = instance.program.engine().invoke(&run, function, arguments, core.checked);
    core.objects.suspect_invokable();
    result.map_err(|failure| run.explain(name, failure))
}

/// Runs a kernel or a reduction to its end, and gives a reduction's result.
pub(crate) fn launch(job: &Job<'_>) -> Result<Vec<u8>> {
    let Job { core, instance, cells, .. } = *job;
    let run = Run::new(core, instance, Some(job));
    let inputs: SmallVec<[u32; 8]> = job.inputs.iter().map(|input| job.handle(input)).collect();
    let launch = host::Launch {
        dimensions: job.shape.dimensions(),
        ranges: std::array::from_fn(|axis| cells.begin[axis]..cells.end[axis]),
        inputs: &inputs,
        output: job.output.map(|output| job.handle(output)),
        user_data: job.user_data,
    };
    let engine = instance.program.engine();
    let compiled = match job.routine {
        Routine::Kernel(index) => engine.prepare(host::Export::Kernel(index as usize), core.checked),
        Routine::Reduction(index) => engine.prepare(host::Export::Reduction(index as usize), core.checked),
    };
    compiled.map_err(|failure| run.explain(job.name(), failure))?;
    let start = Instant::now();
    let result = match job.routine {
        Routine::Kernel(index) => engine.launch(&run, index as usize, &launch, core.checked).map(|()| Vec::new()),
        Routine::Reduction(index) => engine.reduce(&run, index as usize, &launch, core.checked),
    };
    let result = result.map_err(|failure| run.explain(job.name(), failure)).inspect_err(|error| run.condemn(error))?;
    if let Some(output) = job.output {
        output.integrity.clear();
    }
    if core.events.wants_timings() {
        core.events.timed(job.name(), Clock::Host(start.elapsed().saturating_sub(*lock(&run.fetching))))?;
    }
    Ok(result)
}

impl<'a> Run<'a> {
    fn new(core: &'a Core, instance: &'a Arc<Instance>, job: Option<&'a Job<'a>>) -> Self {
        Self { core, instance, job, fetching: Mutex::default(), written: Mutex::default() }
    }

    fn condemn(&self, error: &Error) {
        let (stamp, written) = (Stamp::failed(error), lock(&self.written));
        written.allocations.iter().for_each(|storage| storage.integrity.stamp(&stamp));
        written.globals.iter().for_each(|global| self.instance.integrity[global.index()].stamp(&stamp));
    }

    pub fn object(&self, handle: u32) -> Option<Held> {
        self.core.objects.get(handle).or_else(|| {
            let mut allocations = self.job?.allocations().enumerate();
            let (_, storage) = allocations.find(|(position, _)| argument_handle(*position) == handle)?;
            Some(Held::Allocation(storage.clone()))
        })
    }

    /// Runs `bring`. If that means waiting for the device, its report is read first: a fault must not pass for data.
    fn fetch<T>(&self, awaits_device: bool, bring: impl FnOnce() -> Result<T>) -> Result<T> {
        if !awaits_device {
            return bring();
        }
        let mut fetching = lock(&self.fetching);
        let start = Instant::now();
        let result = self.core.settle().and_then(|()| bring());
        *fetching += start.elapsed();
        result
    }

    fn explain(&self, function: &str, Failure { cause, span, cell }: Failure) -> Error {
        let cause = match cause {
            Cause::Environment(error) => match error.downcast::<Error>().map(|error| *error) {
                // The script asked for something wrong, so say where.
                Ok(Error::InvalidArgument(message) | Error::NotFound(message)) => message,
                Ok(other) => return other,
                Err(foreign) => foreign.to_string(),
            },
            Cause::OutOfMemory => return Error::OutOfMemory(format!("running `{function}`")),
            other => other.to_string(),
        };
        let location = self.instance.program.module().describe(span).to_string();
        Fault { function: function.into(), location, cell, cause }.into()
    }
}

// SAFETY: the run holds the instance and the launch's allocations, and the table of objects holds any other until a
// collection, which happens only in a service that `moves_memory`, and never while a kernel runs. Memory never moves or
// changes size. The turn keeps all other users out, and Rust's references to script memory last only for a service.
unsafe impl Environment for Run<'_> {
    fn globals(&self) -> NonNull<[u8]> {
        self.instance.block()
    }

    fn acquire_global(&self, global: GlobalId, access: Access) -> Result<(), Cause> {
        let instance = self.instance;
        self.fetch(instance.awaits_device(global), || {
            instance.check(global).and_then(|()| instance.on_host(global, access))
        })?;
        if self.job.is_some() && access == Access::Write {
            lock(&self.written).globals.push(global);
        }
        Ok(())
    }

    fn region(&self, handle: u32, access: Access) -> Result<Option<NonNull<[u8]>>, Cause> {
        let Some(Held::Allocation(storage)) = self.object(handle) else { return Ok(None) };
        let launch_writes = self.job.filter(|_| access == Access::Write);
        let replaces = |job: &Job<'_>| job.overwrites && job.output.is_some_and(|output| Arc::ptr_eq(output, &storage));
        let memory = self.fetch(storage.fresh() == Fresh::Device || storage.integrity.is_unsettled(), || {
            if !launch_writes.is_some_and(replaces) {
                storage.check()?;
            }
            storage.on_host(access)
        })?;
        if launch_writes.is_some() {
            lock(&self.written).allocations.push(storage);
        }
        Ok(Some(memory))
    }

    fn query(&self, handle: u32, query: Query) -> u32 {
        self.object(handle).map_or(0, |object| self.core.objects.query(&object, query))
    }

    fn service(&self, service: Service, arguments: &[u32], memory: &mut ScriptMemory<'_>) -> Result<u64, Cause> {
        self.serve(service, arguments, memory)
    }
}
