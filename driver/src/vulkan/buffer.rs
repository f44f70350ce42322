//! Vulkan buffers with sub-allocated memory.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use gpu_allocator::{AllocationError, MemoryLocation};

use super::gpu::Gpu;
use super::memory_types::Placement;
use crate::types::{During, Error, Result, lock};

/// A `VkBuffer` and its memory, which holds anything at first.
pub(crate) struct RawBuffer {
    pub gpu: Arc<Gpu>,
    pub raw: vk::Buffer,
    /// A multiple of 4, and not zero.
    pub size: u64,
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
        let mut buffer = Self { gpu: gpu.clone(), raw, size, memory: None };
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
