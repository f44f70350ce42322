//! An open device.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use rustc_hash::FxHashMap;

use crate::spirv::Parsed;
use crate::stream::{LoopReport, Stream, TrackedBuffer};
use crate::types::{Counters, DeviceInfo, Error, Fault, Options, Result, Verdict, lock};
use crate::vulkan::{Gpu, PipelineCache, Placement, RawBuffer, RawPipeline};

/// An open Vulkan device with one ordered stream of work.
///
/// Commands take effect in the order in which they are recorded, from whichever thread. They are submitted in batches,
/// and only a read waits, unless the host gets very far ahead. Clones share the device. Buffers and pipelines keep it
/// open, so handles may be dropped in any order and with work in flight.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Shared>);

/// By a module's address, an entry point's position and the values of its constants. The weak handle keeps the address
/// from being reused, and shows when the module is gone.
type MadePipelines = FxHashMap<(usize, usize, Vec<u64>), (Weak<Parsed>, Arc<RawPipeline>)>;

pub(crate) struct Shared {
    /// First, since dropping it waits for the device.
    pub stream: Mutex<Stream>,
    pub gpu: Arc<Gpu>,
    pub pipeline_cache: PipelineCache,
    pub pipelines: Mutex<MadePipelines>,
    pub verdict: OnceLock<Verdict>,
    pub loop_limit: OnceLock<Option<u32>>,
    pub loop_report: OnceLock<LoopReport>,
    /// Staging buffers for large transfers. One that only this list holds is free.
    pub chunks: Mutex<Vec<Arc<TrackedBuffer>>>,
}

impl Device {
    /// Opens the device that the options select.
    pub fn open(options: &Options) -> Result<Self> {
        let gpu = Arc::new(Gpu::open(options)?);
        Ok(Self(Arc::new(Shared {
            stream: Mutex::new(Stream::new(gpu.clone())),
            pipeline_cache: PipelineCache::new(&gpu, &options.pipeline_cache),
            pipelines: Mutex::default(),
            verdict: OnceLock::new(),
            loop_limit: OnceLock::new(),
            loop_report: OnceLock::new(),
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

    /// Makes the next operation of that kind fail. For tests.
    #[doc(hidden)]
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
        let cut =
            self.0.loop_report.get().and_then(LoopReport::cut_entry).zip(self.0.loop_limit.get().copied().flatten());
        cut.map_or(Ok(()), |(entry, limit)| Err(Error::LoopCut { entry, limit }))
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
