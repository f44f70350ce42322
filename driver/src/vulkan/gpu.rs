//! The Vulkan device and what lives exactly as long as it does. Every Vulkan object keeps it alive.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use ash::khr::push_descriptor;
use ash::vk;
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocation, Allocator, AllocatorCreateDesc};

use super::adapter::Adapter;
use super::dedicated::{Spare, Spares};
use super::instance::{Instance, lifecycle_lock};
use crate::types::{DeviceInfo, Error, Fault, Options, Result, Tallies, Workaround, choose, lock};

pub(crate) struct Gpu {
    pub raw: ash::Device,
    /// The facts after the options have hidden some.
    pub info: DeviceInfo,
    pub adapter: Adapter,
    pub push_descriptor: Option<push_descriptor::Device>,
    pub allocator: ManuallyDrop<Mutex<Allocator>>,
    pub(super) spares: Mutex<Spares>,
    pub tallies: Tallies,
    /// One bit for each injected [`Fault`].
    faults: AtomicU8,
    pub cache_folder: Option<PathBuf>,
    /// [`Options::portable`].
    pub portable: bool,
    /// Held, on the drivers that need it, while compiling and while waiting.
    compiling: Mutex<()>,
    waiting: Mutex<()>,
    pub instance: Arc<Instance>,
}

impl Gpu {
    pub fn open(options: &Options) -> Result<Self> {
        let instance = Instance::get(options.validate)?;
        let mut adapters = Adapter::all(&instance)?;
        let infos: Vec<_> = adapters.iter().map(|adapter| adapter.info.clone()).collect();
        let mut info = choose(&infos, &options.device)?.clone().with_profile(options.profile);
        let mut adapter = adapters.swap_remove(info.index);
        info.unified_memory &= !options.staged;
        for known in info.known_faults() {
            log::debug!("known fault of the driver: {}; workaround: {:?}", known.fault, known.workaround);
        }
        if options.portable || info.needs(Workaround::NoPushDescriptors) {
            adapter.push_descriptors = 0;
        }
        if options.portable {
            adapter.memory.make_plain();
        }
        let raw = adapter.create_device(&instance)?;
        let allocator = allocator(&instance.raw, &raw, adapter.raw).inspect_err(|_| {
            // SAFETY: nothing has been made from the device.
            unsafe { raw.destroy_device(None) }
        })?;
        Ok(Self {
            push_descriptor: (adapter.push_descriptors > 0).then(|| push_descriptor::Device::new(&instance.raw, &raw)),
            allocator: ManuallyDrop::new(Mutex::new(allocator)),
            spares: Mutex::default(),
            tallies: Tallies::default(),
            faults: AtomicU8::new(0),
            cache_folder: options.cache_folder.clone(),
            portable: options.portable,
            compiling: Mutex::default(),
            waiting: Mutex::default(),
            raw,
            info,
            adapter,
            instance,
        })
    }

    pub fn needs(&self, workaround: Workaround) -> bool {
        use Workaround::{ClampIndices, SeparateAliases, SerialCompiles, SerialWaits};
        self.info.needs(workaround)
            || self.portable && matches!(workaround, ClampIndices | SeparateAliases | SerialCompiles | SerialWaits)
    }

    pub fn turn_to_compile(&self) -> Option<MutexGuard<'_, ()>> {
        self.needs(Workaround::SerialCompiles).then(|| lock(&self.compiling))
    }

    /// Waits for a fence that has been submitted, and that no one resets meanwhile.
    pub unsafe fn wait_for(&self, fence: vk::Fence) -> Result<(), vk::Result> {
        let _turn = self.needs(Workaround::SerialWaits).then(|| lock(&self.waiting));
        // SAFETY: the caller vouches for the fence.
        unsafe { self.raw.wait_for_fences(&[fence], true, u64::MAX) }
    }

    /// Frees a buffer that no work uses.
    pub(super) unsafe fn free(&self, raw: vk::Buffer, memory: Option<Allocation>) {
        // SAFETY: the caller vouches for the buffer.
        unsafe { self.raw.destroy_buffer(raw, None) };
        if let Some(Err(cause)) = memory.map(|memory| lock(&self.allocator).free(memory)) {
            log::error!("cannot free a buffer's memory: {cause}");
        }
    }

    /// Frees the spares that `choose` takes out.
    pub(super) fn free_spares(&self, choose: impl FnOnce(&mut Spares) -> Vec<Spare>) {
        let chosen = choose(&mut lock(&self.spares));
        for Spare { raw, memory, .. } in chosen {
            // SAFETY: nothing uses a spare.
            unsafe { self.free(raw, Some(memory)) };
        }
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
        self.free_spares(Spares::take_all);
        let _guard = lifecycle_lock();
        // SAFETY: every object made from the device holds this `Gpu`, so all are gone; the allocator is not used again.
        unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            self.raw.destroy_device(None);
        }
    }
}
