//! Memory types, and Vulkan buffers with sub-allocated memory.

use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use ash::vk::{self, MemoryPropertyFlags as Flags};
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationError, AllocationSizes, MemoryLocation};

use crate::error::During;
use crate::gpu::Gpu;
use crate::stream::Usage;
use crate::{DeviceKind, Error, Result, lock};

/// What memory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// The fastest for kernels. The host does not touch it.
    Device,
    /// As fast for kernels, and cached for the host.
    Unified,
    /// As fast for kernels, and the host can write it, but may be slow to read it.
    Shared,
    /// The host's memory, cached if possible, for copies to and from the device.
    Staging,
}

/// For each [`Placement`], the memory types that serve, best first. All that the host touches are coherent.
#[derive(Debug, Default)]
pub(crate) struct MemoryTypes {
    choices: [Vec<u32>; 4],
    /// The size of the largest device-local heap.
    pub device_bytes: u64,
}

impl MemoryTypes {
    pub fn new(properties: &vk::PhysicalDeviceMemoryProperties, kind: DeviceKind) -> Self {
        const LOCAL: Flags = Flags::DEVICE_LOCAL;
        const CACHED: Flags = Flags::HOST_CACHED;
        const NONE: Flags = Flags::empty();
        let mapped = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        // Vulkan lists the faster of two like types first, and the sort is stable.
        let rank = |required: Flags, preferred: Flags, avoided: Flags| {
            let flags = |index: u32| properties.memory_types[index as usize].property_flags;
            let mut types: Vec<u32> = (0..properties.memory_type_count)
                // Protected, lazy and AMD's uncached types have other flags, and need features or are slow.
                .filter(|&index| flags(index).contains(required) && (LOCAL | mapped | CACHED).contains(flags(index)))
                .collect();
            types.sort_by_key(|&index| (!flags(index).contains(preferred), flags(index).intersects(avoided)));
            types
        };
        let shares_memory = matches!(kind, DeviceKind::Integrated | DeviceKind::Software);
        let heaps = properties.memory_heaps_as_slice().iter();
        let local_heaps = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        Self {
            choices: [
                // An integrated GPU's local heap may be a small carve-out, and the rest is nearly as fast.
                rank(if shares_memory { NONE } else { LOCAL }, LOCAL, mapped),
                if shares_memory { rank(LOCAL | mapped | CACHED, NONE, NONE) } else { Vec::new() },
                rank(LOCAL | mapped, NONE, NONE),
                rank(mapped, CACHED, LOCAL),
            ],
            device_bytes: local_heaps.map(|heap| heap.size).max().unwrap_or(0),
        }
    }

    pub fn is_unified(&self) -> bool {
        !self.of(Placement::Unified).is_empty()
    }

    pub fn forget_shared(&mut self) {
        self.choices[Placement::Shared as usize].clear();
    }

    fn of(&self, placement: Placement) -> &[u32] {
        &self.choices[placement as usize]
    }
}

pub(crate) fn allocator(instance: &ash::Instance, device: &ash::Device, raw: vk::PhysicalDevice) -> Result<Allocator> {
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

/// A `VkBuffer` and its memory, which holds anything at first. Work that uses it keeps it alive.
pub(crate) struct RawBuffer {
    pub gpu: Arc<Gpu>,
    pub raw: vk::Buffer,
    /// A multiple of 4, and not zero.
    pub size: u64,
    pub usage: Mutex<Usage>,
    /// Set for a user's buffer, which the counters follow.
    pub account: Option<crate::buffer::Account>,
    memory: Option<Allocation>,
}

impl RawBuffer {
    pub fn new(gpu: &Arc<Gpu>, size: u64, placement: Placement) -> Result<Self> {
        use vk::BufferUsageFlags as Use;
        let size = size.max(1).next_multiple_of(4);
        let uses = Use::STORAGE_BUFFER | Use::UNIFORM_BUFFER | Use::TRANSFER_SRC | Use::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(size).usage(uses);
        // SAFETY: `info` is valid; callers keep the size within the device's limit.
        let raw = unsafe { gpu.raw.create_buffer(&info, None) }.during("creating a buffer")?;
        let mut buffer = Self { gpu: gpu.clone(), raw, size, usage: Mutex::default(), account: None, memory: None };
        // SAFETY: `raw` was just made.
        let requirements = unsafe { gpu.raw.get_buffer_memory_requirements(raw) };
        let memory = buffer.memory.insert(allocate(gpu, requirements, placement)?);
        // SAFETY: the memory meets the buffer's requirements and nothing else uses it.
        unsafe { gpu.raw.bind_buffer_memory(raw, memory.memory(), memory.offset()) }.during("binding memory")?;
        Ok(buffer)
    }

    /// The host's address of the byte at `offset`, for any placement but [`Placement::Device`].
    pub fn host(&self, offset: u64) -> NonNull<u8> {
        assert!(offset <= self.size);
        let start = self.memory.as_ref().and_then(Allocation::mapped_ptr).expect("the placement is host-visible");
        // SAFETY: the whole buffer is mapped, and `offset` is within it.
        unsafe { start.cast::<u8>().add(offset as usize) }
    }
}

fn allocate(gpu: &Gpu, requirements: vk::MemoryRequirements, placement: Placement) -> Result<Allocation> {
    let allowed = |index: &&u32| requirements.memory_type_bits & (1 << **index) != 0;
    for index in gpu.adapter.memory.of(placement).iter().filter(allowed) {
        // A whole cache line each keeps neighbours apart, and suits the host's vector loads.
        let requirements = requirements.memory_type_bits(1 << index).alignment(requirements.alignment.max(64));
        let request = AllocationCreateDesc {
            name: "",
            requirements,
            location: MemoryLocation::Unknown,
            linear: true,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        };
        match lock(&gpu.allocator).allocate(&request) {
            Ok(memory) => return Ok(memory),
            // The allocator reports Vulkan's other failures, a lack of host memory among them, as text.
            Err(AllocationError::OutOfMemory) => {}
            Err(cause) => log::debug!("memory type {index} failed: {cause}"),
        }
    }
    Err(Error::OutOfMemory(format!("allocating {} bytes", requirements.size)))
}

impl Drop for RawBuffer {
    fn drop(&mut self) {
        // SAFETY: each batch holds the buffers that it uses, so no work uses this one.
        unsafe { self.gpu.raw.destroy_buffer(self.raw, None) };
        if let Some(Err(cause)) = self.memory.take().map(|memory| lock(&self.gpu.allocator).free(memory)) {
            log::error!("cannot free a buffer's memory: {cause}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ranks types given by their flags: 1 device-local, 6 visible and coherent, 8 cached.
    fn choices(kind: DeviceKind, types: &[u32]) -> [Vec<u32>; 4] {
        let types: Vec<_> =
            types.iter().map(|&raw| vk::MemoryType::default().property_flags(Flags::from_raw(raw))).collect();
        MemoryTypes::new(&vk::PhysicalDeviceMemoryProperties::default().memory_types(&types), kind).choices
    }

    #[test]
    fn a_discrete_gpu_stages_in_cached_host_memory() {
        let [device, unified, shared, staging] = choices(DeviceKind::Discrete, &[0, 1, 6, 14, 7]);
        assert_eq!((device, unified, shared, staging), (vec![1, 4], vec![], vec![4], vec![3, 2, 4]));
    }

    #[test]
    fn an_integrated_gpu_is_unified_only_where_the_host_reads_quickly() {
        assert_eq!(choices(DeviceKind::Integrated, &[1, 7, 15])[Placement::Unified as usize], [2]);
        let [device, unified, ..] = choices(DeviceKind::Integrated, &[1, 6, 7, 14, 0xc1]);
        assert_eq!((device, unified), (vec![0, 2, 1, 3], vec![]));
    }
}
