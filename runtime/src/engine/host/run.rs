//! The memory that one run on the host engine may reach, and what its failure means.

use crate::engine::job::{Job, Resources};
use crate::memory::{Access, Held, Instance, Stamp, Storage, argument_handle};
use crate::program::Program;
use crate::types::{Error, Fault, Result, lock};
use rsc_host::{Cause, Environment, Failure, ScriptMemory};
use rsc_ir::{GlobalId, Query, Service};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// One run of one instance, while its context's order is held.
pub(super) struct HostRun<'a> {
    pub resources: Resources<'a>,
    pub instance: &'a Arc<Instance>,
    job: Option<&'a Job<'a>>,
    /// The time spent fetching data from the device, which timings leave out.
    pub fetching: Mutex<Duration>,
    written: Mutex<Written>,
}

/// What a launch has asked to write, which is incomplete if it fails.
#[derive(Default)]
struct Written {
    allocations: Vec<Arc<Storage>>,
    globals: Vec<GlobalId>,
}

impl<'a> HostRun<'a> {
    pub fn new(resources: Resources<'a>, instance: &'a Arc<Instance>, job: Option<&'a Job<'a>>) -> Self {
        Self { resources, instance, job, fetching: Mutex::default(), written: Mutex::default() }
    }

    pub fn mark_written_incomplete(&self, error: &Error) {
        let (stamp, written) = (Stamp::failed(error), lock(&self.written));
        written.allocations.iter().for_each(|storage| storage.integrity().stamp(&stamp));
        written.globals.iter().for_each(|global| self.instance.integrity[global.index()].stamp(&stamp));
    }

    pub fn object(&self, handle: u32) -> Option<Held> {
        self.resources.heap.objects.get(handle).or_else(|| {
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
        let result = self.resources.queue.await_reports().and_then(|()| bring());
        *fetching += start.elapsed();
        result
    }
}

// SAFETY: the run holds the instance and the launch's allocations, and the table of objects holds any other until a
// collection, which happens only in a service that `moves_memory`, and never while a kernel runs. Memory never moves or
// changes size. The order keeps all other users out, and Rust's references to script memory last only for a service.
unsafe impl Environment for HostRun<'_> {
    fn globals(&self) -> NonNull<[u8]> {
        self.instance.block()
    }

    fn acquire_global(&self, global: GlobalId, access: rsc_host::Access) -> Result<(), Cause> {
        let access = memory_access(access);
        let instance = self.instance;
        self.fetch(instance.awaits_device(global), || {
            instance.check(global).and_then(|()| instance.on_host(global, access))
        })?;
        if self.job.is_some() && access == Access::Write {
            lock(&self.written).globals.push(global);
        }
        Ok(())
    }

    fn region(&self, handle: u32, access: rsc_host::Access) -> Result<Option<NonNull<[u8]>>, Cause> {
        let access = memory_access(access);
        let Some(Held::Allocation(storage)) = self.object(handle) else { return Ok(None) };
        let launch_writes = self.job.filter(|_| access == Access::Write);
        let replaces = |job: &Job<'_>| job.overwrites && job.output.is_some_and(|output| Arc::ptr_eq(output, &storage));
        let memory = self.fetch(storage.awaits_device(), || {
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

    fn is_at_hand(&self, handle: u32, access: rsc_host::Access) -> bool {
        matches!(self.object(handle), Some(Held::Allocation(storage)) if storage.is_at_hand(memory_access(access)))
    }

    fn query(&self, handle: u32, query: Query) -> u32 {
        self.object(handle).map_or(0, |object| self.resources.heap.objects.query(&object, query))
    }

    fn service(&self, service: Service, arguments: &[u32], memory: &mut ScriptMemory<'_>) -> Result<u64, Cause> {
        self.serve(service, arguments, memory)
    }
}

fn memory_access(access: rsc_host::Access) -> Access {
    match access {
        rsc_host::Access::Read => Access::Read,
        rsc_host::Access::Write => Access::Write,
    }
}

/// The error for a failure of a kernel, a reduction or an invokable.
pub(super) fn explain(program: &Program, function: &str, Failure { cause, span, cell }: Failure) -> Error {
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
    let location = program.module().describe(span).to_string();
    Fault { function: function.into(), location, cell, cause }.into()
}
