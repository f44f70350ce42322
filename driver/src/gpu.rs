//! The Vulkan device and what lives exactly as long as it does. Every Vulkan object keeps it alive.

use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use ash::khr::push_descriptor;
use gpu_allocator::vulkan::Allocator;

use crate::discovery::{Adapter, Instance};
use crate::{DeviceInfo, Options, Result, choose, memory};

/// What a device has done since it was opened, and what it holds now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Dispatches recorded.
    pub dispatches: u64,
    /// Batches handed to Vulkan.
    pub submits: u64,
    /// Waits for work that was not known to be complete.
    pub waits: u64,
    /// Barriers recorded for a hazard.
    pub barriers: u64,
    /// Bytes that [`Buffer::upload`](crate::Buffer::upload) and its strided form copied.
    pub bytes_uploaded: u64,
    /// Bytes that [`Buffer::download`](crate::Buffer::download) and its strided form copied.
    pub bytes_downloaded: u64,
    /// Pipelines made.
    pub pipelines: u64,
    /// Buffers not yet freed, which includes dropped ones that unfinished work uses but not the staging memory.
    pub live_buffers: u64,
    /// The size of those buffers.
    pub live_bytes: u64,
}

/// A failure that [`Device::inject`](crate::Device::inject) can cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// [`Device::buffer`](crate::Device::buffer) finds no memory.
    Allocation,
    /// Vulkan does not accept a batch.
    Submit,
    /// A wait fails.
    Wait,
    /// A wait finds the device lost.
    DeviceLost,
}

#[derive(Default)]
pub(crate) struct Tally(AtomicU64);

impl Tally {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn subtract(&self, amount: u64) {
        self.0.fetch_sub(amount, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// The live form of [`Counters`].
#[derive(Default)]
pub(crate) struct Tallies {
    pub dispatches: Tally,
    pub submits: Tally,
    pub waits: Tally,
    pub barriers: Tally,
    pub bytes_uploaded: Tally,
    pub bytes_downloaded: Tally,
    pub pipelines: Tally,
    pub live_buffers: Tally,
    pub live_bytes: Tally,
    /// The weight of the buffers that only unfinished work keeps alive.
    pub garbage: Tally,
}

impl Tallies {
    pub fn read(&self) -> Counters {
        Counters {
            dispatches: self.dispatches.get(),
            submits: self.submits.get(),
            waits: self.waits.get(),
            barriers: self.barriers.get(),
            bytes_uploaded: self.bytes_uploaded.get(),
            bytes_downloaded: self.bytes_downloaded.get(),
            pipelines: self.pipelines.get(),
            live_buffers: self.live_buffers.get(),
            live_bytes: self.live_bytes.get(),
        }
    }
}

pub(crate) struct Gpu {
    pub raw: ash::Device,
    /// The facts after the options have hidden some.
    pub info: DeviceInfo,
    pub adapter: Adapter,
    pub push_descriptor: Option<push_descriptor::Device>,
    pub allocator: ManuallyDrop<Mutex<Allocator>>,
    pub tallies: Tallies,
    /// One bit for each injected [`Fault`].
    faults: AtomicU8,
    pub instance: Instance,
}

impl Gpu {
    pub fn open(options: &Options) -> Result<Self> {
        let instance = Instance::new(options.validate)?;
        let mut adapters = Adapter::all(&instance)?;
        let infos: Vec<_> = adapters.iter().map(|adapter| adapter.info.clone()).collect();
        let mut info = choose(&infos, &options.device)?.clone().with_profile(options.profile);
        let mut adapter = adapters.swap_remove(info.index);
        info.unified_memory &= !options.staged;
        if options.portable {
            adapter.push_descriptors = 0;
            adapter.memory.forget_shared();
        }
        let raw = adapter.create_device(&instance)?;
        let allocator = memory::allocator(&instance.raw, &raw, adapter.raw).inspect_err(|_| {
            // SAFETY: nothing has been made from the device.
            unsafe { raw.destroy_device(None) }
        })?;
        Ok(Self {
            push_descriptor: (adapter.push_descriptors > 0).then(|| push_descriptor::Device::new(&instance.raw, &raw)),
            allocator: ManuallyDrop::new(Mutex::new(allocator)),
            tallies: Tallies::default(),
            faults: AtomicU8::new(0),
            raw,
            info,
            adapter,
            instance,
        })
    }

    pub fn inject(&self, fault: Fault) {
        self.faults.fetch_or(1 << fault as u8, Relaxed);
    }

    /// Whether `fault` was injected. It strikes once.
    pub fn strikes(&self, fault: Fault) -> bool {
        let bit = 1 << fault as u8;
        self.faults.load(Relaxed) & bit != 0 && self.faults.fetch_and(!bit, Relaxed) & bit != 0
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: every object made from the device holds this `Gpu`, so all are gone; the allocator is not used again.
        unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            self.raw.destroy_device(None);
        }
    }
}
