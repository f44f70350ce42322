//! Runs invokables, kernels and reductions on the processor.

mod run;
mod services;

use crate::engine::job::{Attempt, Clock, Executor, Job, Outcome, Resources};
use crate::memory::Instance;
use crate::types::{Result, Tuning, lock};
use rsc_host::Export;
use rsc_ir::{FunctionId, Routine};
use run::{HostRun, explain};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// A context's use of the host engine.
pub(crate) struct Host {
    tuning: Tuning,
    launches: AtomicU64,
}

impl Host {
    pub fn new(tuning: Tuning) -> Self {
        Self { tuning, launches: AtomicU64::new(0) }
    }

    pub fn launches(&self) -> u64 {
        self.launches.load(Relaxed)
    }
}

pub(crate) fn invoke(
    resources: Resources<'_>,
    instance: &Arc<Instance>,
    function: FunctionId,
    name: &str,
    arguments: &[u8],
) -> Result<()> {
    let run = HostRun::new(resources, instance, None);
    let result = instance.program.host_code().invoke(&run, function, arguments, resources.checked);
    resources.heap.objects.note_invokable();
    result.map_err(|failure| explain(&instance.program, name, failure))
}

impl Executor for Host {
    fn attempt(&self, job: &Job<'_>) -> Result<Attempt> {
        let Job { resources, instance, cells, .. } = *job;
        let (code, checked) = (instance.program.host_code(), resources.checked);
        let export = match job.routine {
            Routine::Kernel(index) => Export::Kernel(index as usize),
            Routine::Reduction(index) => Export::Reduction(index as usize),
        };
        if !code.is_ready(export, checked) {
            let (program, name) = (instance.program.clone(), job.name().to_owned());
            let prepare =
                move || program.host_code().prepare(export, checked).map_err(|it| explain(&program, &name, it));
            return Ok(Attempt::Unprepared(Box::new(prepare)));
        }
        let run = HostRun::new(resources, instance, Some(job));
        if let (Export::Kernel(kernel), false) = (export, checked)
            && let Some(settings) =
                code.settings_due(&run, kernel, (self.tuning != Tuning::Eager).then(|| cells.count()))
        {
            let program = instance.program.clone();
            return Ok(Attempt::Unprepared(Box::new(move || {
                program.host_code().specialize(kernel, &settings);
                Ok(())
            })));
        }
        self.launches.fetch_add(1, Relaxed);
        let inputs: SmallVec<[u32; 8]> = job.inputs.iter().map(|input| job.handle(input)).collect();
        let launch = rsc_host::Launch {
            dimensions: job.shape.dimensions(),
            ranges: std::array::from_fn(|axis| cells.begin[axis]..cells.end[axis]),
            inputs: &inputs,
            output: job.output.map(|output| job.handle(output)),
            user_data: job.user_data,
        };
        let start = Instant::now();
        let result = match job.routine {
            Routine::Kernel(index) => code.launch(&run, index as usize, &launch, checked).map(|()| Vec::new()),
            Routine::Reduction(index) => code.reduce(&run, index as usize, &launch, checked),
        };
        let result = result.map_err(|failure| explain(&instance.program, job.name(), failure));
        let result = result.inspect_err(|error| run.mark_written_incomplete(error))?;
        if let Some(output) = job.output.filter(|_| job.overwrites) {
            output.integrity().clear();
        }
        if resources.events.wants_timings() {
            resources.events.timed(job.name(), Clock::Host(start.elapsed().saturating_sub(*lock(&run.fetching))))?;
        }
        Ok(Attempt::Issued(Outcome::Ready(result)))
    }
}
