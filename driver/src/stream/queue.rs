//! Opening, submitting and retiring batches.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use ash::vk;

use super::batch::Batch;
use super::hazard::{Barrier, Hazards, Site, TrackedBuffer, Usage, Use};
use crate::types::{Access, Error, Fault, Result, Tally, lock};
use crate::vulkan::Gpu;

/// How far the host may run ahead of the device. It bounds the memory that recorded work holds.
const MOST_BATCHES: usize = 64;

/// Whether timers count a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timed {
    Yes,
    No,
}

pub(crate) struct Stream {
    gpu: Arc<Gpu>,
    queue: vk::Queue,
    open: Option<Batch>,
    /// Sealed batches, oldest first. Those past `submitted` are waiting to be tried again.
    sealed: VecDeque<Batch>,
    spare: Vec<Batch>,
    /// The serial numbers of the last batch that was opened, submitted and retired.
    opened: u64,
    submitted: u64,
    completed: u64,
    hazards: Hazards,
    timers: Vec<Arc<Tally>>,
    /// Set once work has been lost, after which no result can be trusted.
    broken: Option<Error>,
}

impl Stream {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self {
            // SAFETY: the device was made with this queue.
            queue: unsafe { gpu.raw.get_device_queue(gpu.adapter.queue_family, 0) },
            gpu,
            open: None,
            sealed: VecDeque::new(),
            spare: Vec::new(),
            opened: 0,
            submitted: 0,
            completed: 0,
            hazards: Hazards::default(),
            timers: Vec::new(),
            broken: None,
        }
    }

    /// The serial number that covers all work so far.
    pub fn latest(&self) -> u64 {
        self.opened
    }

    pub fn completed(&self) -> u64 {
        self.completed
    }

    pub fn check_intact(&self) -> Result<()> {
        self.broken.clone().map_or(Ok(()), Err)
    }

    /// The batch to wait for before recording more, if the host is too far ahead.
    pub fn backlog(&self) -> Option<u64> {
        (self.sealed.len() >= MOST_BATCHES).then_some(self.completed + 1)
    }

    /// Prepares for one command: fills new buffers with zeros, records a barrier if there is a hazard, and keeps the
    /// buffers alive. If this fails, the command is not to be recorded; if it is not recorded, no harm is done.
    pub fn record(&mut self, uses: &[Use<'_>], timed: Timed) -> Result<&mut Batch> {
        self.check_intact()?;
        if self.open.as_ref().is_some_and(Batch::is_full) {
            self.flush()?;
        }
        if self.open.is_none() {
            self.open = Some(self.next_batch()?);
        }
        let batch = self.open.as_mut().expect("it was just opened");
        batch.command_count += 1;
        let mut barrier = Barrier::default();
        for next in uses {
            let mut usage = lock(&next.buffer.usage);
            if std::mem::take(&mut usage.needs_zeros) {
                batch.close_segment();
                // SAFETY: the batch is recording, and no earlier command uses the buffer.
                unsafe { self.gpu.raw.cmd_fill_buffer(batch.commands, next.buffer.raw, 0, vk::WHOLE_SIZE, 0) };
                let fill = Use { range: 0..next.buffer.size, access: Access::Write, site: Site::Transfer, ..*next };
                note(&mut self.hazards, batch, &mut usage, &fill);
            }
        }
        for next in uses {
            self.hazards.check(&lock(&next.buffer.usage), next, &mut barrier);
        }
        if !barrier.after.is_empty() {
            batch.barrier(batch.commands, barrier);
            self.gpu.tallies.barriers.add(1);
        }
        for next in uses {
            note(&mut self.hazards, batch, &mut lock(&next.buffer.usage), next);
        }
        match timed {
            Timed::Yes => batch.open_segment(&self.timers)?,
            Timed::No => batch.close_segment(),
        }
        Ok(batch)
    }

    fn next_batch(&mut self) -> Result<Batch> {
        self.poll()?;
        let mut batch = self.spare.pop().map_or_else(|| Batch::new(&self.gpu), Ok)?;
        batch.begin(self.opened + 1)?;
        self.opened += 1;
        Ok(batch)
    }

    /// Changes the set of running timers.
    pub fn timers(&mut self) -> &mut Vec<Arc<Tally>> {
        if let Some(batch) = &mut self.open {
            batch.close_segment();
        }
        &mut self.timers
    }

    /// Submits all that is recorded.
    pub fn flush(&mut self) -> Result<()> {
        self.check_intact()?;
        if let Some(mut batch) = self.open.take() {
            if let Err(cause) = batch.seal() {
                // Vulkan has thrown the commands away, so the buffers will never hold what they should.
                log::error!("{cause}");
                return Err(self.lose());
            }
            self.sealed.push_back(batch);
        }
        while let Some(batch) = self.sealed.get((self.submitted - self.completed) as usize) {
            let injected = self.gpu.take_injected(Fault::Submit).then_some(Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
            // A submission that fails for any cause but a lost device changes nothing.
            injected.unwrap_or_else(|| batch.submit(self.queue)).map_err(|code| self.fail(code, Error::Submit))?;
            self.submitted += 1;
            self.gpu.tallies.submits.add(1);
        }
        Ok(())
    }

    /// Retires the batches that have finished, without waiting.
    pub fn poll(&mut self) -> Result<()> {
        while self.completed < self.submitted {
            let batch = &mut self.sealed[0];
            // SAFETY: the fence is alive.
            match unsafe { self.gpu.raw.get_fence_status(batch.fence.raw) } {
                Ok(false) => break,
                status => status.and_then(|_| batch.retire()).map_err(|code| self.fail(code, Error::Wait))?,
            }
            self.completed += 1;
            // A fence that another thread still waits on cannot be reset, so its batch is not reused.
            self.spare.extend(self.sealed.pop_front().filter(|batch| Arc::strong_count(&batch.fence) == 1));
        }
        Ok(())
    }

    /// Waits until batch `serial` has retired. Other threads may record meanwhile.
    pub fn wait(stream: &Mutex<Self>, serial: u64) -> Result<()> {
        let mut this = lock(stream);
        this.check_intact()?;
        if this.gpu.take_injected(Fault::DeviceLost) {
            return Err(this.lose());
        }
        if this.gpu.take_injected(Fault::Wait) {
            return Err(this.fail(vk::Result::ERROR_OUT_OF_HOST_MEMORY, Error::Wait));
        }
        if serial > this.completed {
            this.gpu.tallies.waits.add(1);
        }
        if serial > this.submitted {
            this.flush()?;
        }
        let gpu = this.gpu.clone();
        let mut next = serial;
        while serial > this.completed {
            let fence = this.sealed[(next - this.completed - 1) as usize].fence.clone();
            drop(this);
            // SAFETY: the fence was submitted, and is not reset while it is held here.
            let waited = unsafe { gpu.wait_for(fence.raw) };
            drop(fence);
            this = lock(stream);
            waited.map_err(|code| this.fail(code, Error::Wait))?;
            this.poll()?;
            // Vulkan does not promise that the fences of earlier batches show as signalled yet.
            next = this.completed + 1;
        }
        this.check_intact()
    }

    fn fail(&mut self, code: vk::Result, error: fn(String) -> Error) -> Error {
        if code == vk::Result::ERROR_DEVICE_LOST { self.lose() } else { error(format!("{code:?}")) }
    }

    fn lose(&mut self) -> Error {
        self.broken.insert(Error::DeviceLost).clone()
    }
}

impl Batch {
    /// Keeps a buffer alive and marks it busy until the batch retires.
    pub fn hold(&mut self, buffer: &Arc<TrackedBuffer>, usage: &mut Usage) {
        if usage.last_use != self.serial {
            usage.last_use = self.serial;
            self.buffers.push(buffer.clone());
        }
    }
}

fn note(hazards: &mut Hazards, batch: &mut Batch, usage: &mut Usage, next: &Use<'_>) {
    hazards.note(usage, next);
    batch.hold(next.buffer, usage);
    if next.access == Access::Write {
        usage.last_write = batch.serial;
    }
}

impl Drop for Stream {
    /// Work that was not submitted is dropped: with the last handle gone, no one could see its results.
    fn drop(&mut self) {
        // SAFETY: no other thread has the queue.
        match unsafe { self.gpu.raw.queue_wait_idle(self.queue) } {
            Ok(()) | Err(vk::Result::ERROR_DEVICE_LOST) => {}
            Err(code) => {
                log::error!("cannot wait for the device ({code:?}), so the memory that it may still use is not freed");
                std::mem::forget(std::mem::take(&mut self.sealed));
            }
        }
    }
}
