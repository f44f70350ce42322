//! An open device.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::gpu::Gpu;
use crate::loops::LoopWatch;
use crate::memory::{Placement, RawBuffer};
use crate::pipeline::Pipelines;
use crate::stream::Stream;
use crate::{Counters, DeviceInfo, Error, Fault, Options, Result, lock};

/// An open Vulkan device with one ordered stream of work.
///
/// Commands take effect in the order in which they are recorded, from whichever thread. They are submitted in batches,
/// and only a read waits, unless the host gets very far ahead. Clones share the device. Buffers and pipelines keep it
/// open, so handles may be dropped in any order and with work in flight.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    /// First, since dropping it waits for the device.
    pub stream: Mutex<Stream>,
    pub gpu: Arc<Gpu>,
    pub pipelines: Pipelines,
    pub loops: LoopWatch,
    /// Staging buffers for large transfers. One that only this list holds is free.
    pub chunks: Mutex<Vec<Arc<RawBuffer>>>,
}

impl Device {
    /// Opens the device that the options select.
    pub fn open(options: &Options) -> Result<Self> {
        let gpu = Arc::new(Gpu::open(options)?);
        Ok(Self(Arc::new(Shared {
            stream: Mutex::new(Stream::new(gpu.clone())),
            pipelines: Pipelines::new(&gpu, &options.pipeline_cache)?,
            loops: LoopWatch::default(),
            chunks: Mutex::default(),
            gpu,
        })))
    }

    /// The device's facts, less what the options hide.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.gpu.info
    }

    /// Submits all recorded work without waiting for it.
    pub fn flush(&self) -> Result<()> {
        lock(&self.0.stream).flush()
    }

    /// Waits for all recorded work.
    pub fn finish(&self) -> Result<()> {
        self.wait_to_read(self.latest())
    }

    /// What the device has done and what it holds.
    pub fn counters(&self) -> Counters {
        self.0.gpu.tallies.read()
    }

    /// Makes the next operation of that kind fail, to test how a program copes.
    pub fn inject(&self, fault: Fault) {
        self.0.gpu.inject(fault);
    }

    pub(crate) fn same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn latest(&self) -> u64 {
        lock(&self.0.stream).latest()
    }

    /// Locks the stream in order to record, once it has room.
    pub(crate) fn stream(&self) -> Result<MutexGuard<'_, Stream>> {
        loop {
            let stream = lock(&self.0.stream);
            let Some(serial) = stream.backlog() else { return Ok(stream) };
            drop(stream);
            self.wait(serial)?;
        }
    }

    pub(crate) fn wait(&self, serial: u64) -> Result<()> {
        Stream::wait(&self.0.stream, serial)
    }

    /// Waits for batch `serial`, and fails if there is any sign that results are wrong.
    pub(crate) fn wait_to_read(&self, serial: u64) -> Result<()> {
        self.wait(serial)?;
        self.0.gpu.instance.check_messages()?;
        self.0.loops.check()
    }

    /// Makes a buffer. If memory is short, tries again after unfinished work has released what it holds.
    pub(crate) fn allocate(&self, size: u64, placement: Placement) -> Result<RawBuffer> {
        match RawBuffer::new(&self.0.gpu, size, placement) {
            Err(Error::OutOfMemory(_)) => {
                self.wait(self.latest())?;
                lock(&self.0.chunks).retain(|chunk| Arc::strong_count(chunk) > 1);
                RawBuffer::new(&self.0.gpu, size, placement)
            }
            result => result,
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.info().name).finish()
    }
}
