//! The Vulkan device and what lives exactly as long as it does. Every Vulkan object keeps it alive.

use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use ash::khr::push_descriptor;
use ash::vk;
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};

use super::adapter::Adapter;
use super::instance::Instance;
use crate::types::{DeviceInfo, Error, Fault, Options, Result, Tallies, choose};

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
        let allocator = allocator(&instance.raw, &raw, adapter.raw).inspect_err(|_| {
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

    /// Whether `fault` was injected since the last call.
    pub fn take_injected(&self, fault: Fault) -> bool {
        let bit = 1 << fault as u8;
        self.faults.load(Relaxed) & bit != 0 && self.faults.fetch_and(!bit, Relaxed) & bit != 0
    }
}

fn allocator(instance: &ash::Instance, device: &ash::Device, raw: vk::PhysicalDevice) -> Result<Allocator> {
    // Blocks start small, so that a small program stays small, and double.
    let allocation_sizes = AllocationSizes::new(32 << 20, 8 << 20)
        .with_max_device_memblock_size(256 << 20)
        .with_max_host_memblock_size(64 << 20);
    Allocator::new(&AllocatorCreateDesc {
        instance: instance.clone(),
        device: device.clone(),
        physical_device: raw,
        debug_settings: Default::default(),
        buffer_device_address: false,
        allocation_sizes,
    })
    .map_err(|cause| Error::Vulkan { action: "creating an allocator", cause: cause.to_string() })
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
