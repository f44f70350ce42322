//! The one order in which things happen to a context's memory, and which engine runs what.
//!
//! Each call that touches script memory holds the order for its whole length. Work for the device is only recorded
//! meanwhile, so a call waits only when it needs what the device wrote. A call that lacks code lets go of the order
//! before it has done anything, makes the code, and starts again. An invokable or a group, which cannot, pauses.

mod device;
mod late_gpu;
mod order;

pub use device::{DeviceChoice, DeviceInfo, devices};

use crate::engine::host::{self, Host};
use crate::engine::job::{Attempt, Events, Executor, Job, Outcome, Preparation, Queue, Resources};
use crate::engine::vulkan::Gpu;
use crate::memory::{Heap, Held, Instance, Reach, Root};
use crate::program::Program;
use crate::types::{Counters, LocalTime, Result, Tuning};
pub(crate) use late_gpu::Announcer;
use late_gpu::LateGpu;
use order::Order;
use rsc_ir::{FunctionId, Routine};
use std::sync::Arc;
use std::time::Instant;

/// A result, or the work that must come first.
type Prepared<T> = Result<T, Preparation>;

pub(crate) struct Scheduler {
    pub heap: Heap,
    pub local_time: LocalTime,
    gpu: LateGpu,
    host: Host,
    events: Events,
    checked: bool,
    order: Order,
}

impl Scheduler {
    pub fn new(gpu: LateGpu, tuning: Tuning, events: Events, checked: bool) -> Self {
        let scheduler = Self {
            heap: Heap::default(),
            local_time: LocalTime::default(),
            gpu,
            host: Host::new(tuning),
            events,
            checked,
            order: Order::default(),
        };
        scheduler.gpu();
        scheduler
    }

    /// The GPU, if it is open. From then on, new memory starts there.
    pub fn gpu(&self) -> Option<&Gpu> {
        self.gpu.get().inspect(|gpu| self.heap.use_device(&gpu.device))
    }

    /// Whether it is known that every launch will run on the host engine.
    pub fn is_host_only(&self) -> bool {
        self.gpu.is_decided() && self.gpu.get().is_none()
    }

    /// The GPU, opened now if that was put off.
    pub fn await_gpu(&self) -> Option<&Gpu> {
        self.gpu.open_now();
        self.gpu()
    }

    pub fn prepare_for_exit(&self) {
        self.gpu.prepare_for_exit();
    }

    pub fn resources(&self) -> Resources<'_> {
        Resources {
            heap: &self.heap,
            events: &self.events,
            local_time: &self.local_time,
            queue: self,
            checked: self.checked,
        }
    }

    /// Runs `work`, which touches only what `roots` lead to, as the next event. Then frees what became unreachable and
    /// runs the callbacks that are due.
    pub fn in_order<T>(&self, roots: &[&dyn Root], work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.run_event(false, roots, work)
    }

    /// As [`in_order`](Self::in_order), for work that may [launch](Queue::launch) half way through.
    pub fn in_order_pausing<T>(&self, roots: &[&dyn Root], work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.run_event(true, roots, work)
    }

    fn run_event<T>(&self, may_pause: bool, roots: &[&dyn Root], work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        Events::refuse_reentry()?;
        let order = self.order.hold(may_pause, &|| Reach::of(roots, &self.heap.objects));
        let mut result = work(self);
        if let Some(gpu) = self.gpu() {
            result = gpu.end_call(result, &self.events);
        }
        self.heap.objects.collect_if_due(&|_| {});
        let events = self.events.take_ready();
        drop(order);
        self.events.deliver(events);
        result
    }

    /// As [`in_order`](Self::in_order), again and again until `work` lacks no code.
    pub fn in_order_when_prepared<T>(
        &self,
        roots: &[&dyn Root],
        mut work: impl FnMut(&Self) -> Result<Prepared<T>>,
    ) -> Result<T> {
        loop {
            match self.in_order(roots, &mut work)? {
                Ok(done) => return Ok(done),
                Err(prepare) => prepare()?,
            }
        }
    }

    /// Offers a job to the device, and then to the host engine.
    pub fn attempt(&self, job: &Job<'_>) -> Result<Prepared<Outcome>> {
        job.inputs.iter().copied().chain(job.output.filter(|_| !job.overwrites)).try_for_each(|it| it.check())?;
        if job.instance.program.pointer_use().keeps_pointers_to_cells || self.heap.objects.searches_bytes() {
            // Their handles must outlast the launch, and tracing must look into their cells.
            job.allocations().try_for_each(|it| self.heap.objects.publish(Held::Allocation(it.clone())).map(drop))?;
        }
        if let Some(preparation) = self.gpu.preparation_for(job) {
            return Ok(Err(preparation));
        }
        let started = (!self.gpu.is_decided()).then(Instant::now);
        for engine in self.gpu().map(|gpu| gpu as &dyn Executor).into_iter().chain([&self.host as &dyn Executor]) {
            match engine.attempt(job)? {
                Attempt::Issued(outcome) => {
                    started.inspect(|started| {
                        self.gpu.note_host_launch(job.cells.count(), started.elapsed().as_secs_f64())
                    });
                    return Ok(Ok(outcome));
                }
                Attempt::Unprepared(preparation) => return Ok(Err(preparation)),
                Attempt::Declined => {}
            }
        }
        unreachable!("the host engine declines nothing")
    }

    /// Compiles `init` or an invokable, unless that has been done. The order should not be held.
    /// A failure is left for the run to report.
    pub fn prepare_invokable(&self, program: &Program, function: FunctionId) {
        drop(program.host_code().prepare(rsc_host::Export::Invokable(function), self.checked));
    }

    /// Runs `init` or an invokable to its end.
    pub fn invoke(&self, instance: &Arc<Instance>, function: FunctionId, name: &str, arguments: &[u8]) -> Result<()> {
        host::invoke(self.resources(), instance, function, name, arguments)
    }

    /// Why a routine would leave the device, if there is one. It compiles, so the order should not be held.
    pub fn objection(&self, program: &Program, routine: Routine) -> Option<String> {
        self.gpu()?.objection(program, routine, self.checked)
    }

    /// Frees what no script can reach, if that is due and no call is under way.
    pub fn collect_if_idle(&self) {
        if self.heap.objects.is_due()
            && let Some(_order) = self.order.hold_if_idle()
        {
            self.heap.objects.collect(&|_| {});
        }
    }

    pub fn counters(&self) -> Counters {
        Counters {
            host_launches: self.host.launches(),
            live_objects: self.heap.objects.count(),
            ..self.gpu().map(Gpu::counters).unwrap_or_default()
        }
    }
}

impl Queue for Scheduler {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        loop {
            match self.attempt(job)? {
                Ok(outcome) => return Ok(outcome),
                Err(prepare) => {
                    // Other calls must neither free what this one holds nor deliver its messages.
                    let (_pinned, events) = (self.heap.objects.pin_all(), self.events.take_ready());
                    let pause = self.order.pause();
                    let prepared = prepare();
                    drop(pause);
                    self.events.put_back(events);
                    prepared?;
                }
            }
        }
    }

    fn await_reports(&self) -> Result<()> {
        let Some(gpu) = self.gpu() else { return Ok(()) };
        self.events.read_clocks()?;
        gpu.report.drain(&self.events)
    }

    fn await_debug_lines(&self) -> Result<()> {
        self.gpu().map_or(Ok(()), |gpu| gpu.report.drain_lines(&self.events))
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        if let Err(error) = self.await_reports() {
            log::error!("{error}");
        }
        self.events.deliver(self.events.take_ready());
    }
}
