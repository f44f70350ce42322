//! Vulkan buffers with their memory.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use gpu_allocator::{AllocationError, MemoryLocation};

use super::dedicated::{Spare, Spares, deserves_own_memory};
use super::gpu::Gpu;
use super::memory_types::Placement;
use crate::spirv::SINK_BYTES;
use crate::types::{During, Error, Result, Workaround, lock};

/// The greatest `nonCoherentAtomSize` that Vulkan allows.
const ATOM_BYTES: u64 = 256;

/// A `VkBuffer` and its memory, which holds anything at first.
pub(crate) struct RawBuffer {
    pub gpu: Arc<Gpu>,
    pub raw: vk::Buffer,
    /// A multiple of 4, and not zero.
    pub size: u64,
    memory: Option<Allocation>,
    needs_flushes: bool,
    /// Whether it becomes a [`Spare`].
    is_reusable: bool,
}

impl RawBuffer {
    pub fn new(gpu: &Arc<Gpu>, size: u64, placement: Placement) -> Result<Self> {
        use vk::BufferUsageFlags as Use;
        let size = size.max(1).next_multiple_of(4);
        let has_own_memory = placement == Placement::Device && deserves_own_memory(size, gpu.tallies.live_bytes.get());
        let holding = |raw, memory: Option<_>| Self {
            gpu: gpu.clone(),
            raw,
            size,
            is_reusable: memory.is_some(),
            memory,
            needs_flushes: false,
        };
        if let Some(Spare { raw, memory, .. }) = has_own_memory.then(|| lock(&gpu.spares).take(size)).flatten() {
            return Ok(holding(raw, Some(memory)));
        }
        let uses = Use::STORAGE_BUFFER | Use::UNIFORM_BUFFER | Use::TRANSFER_SRC | Use::TRANSFER_DST;
        let sink = if gpu.needs(Workaround::ClampIndices) { SINK_BYTES } else { 0 };
        let info = vk::BufferCreateInfo::default().size(size + sink).usage(uses);
        // SAFETY: `info` is valid; callers keep the size within the device's limit.
        let raw = unsafe { gpu.raw.create_buffer(&info, None) }.during("creating a buffer")?;
        let mut buffer = holding(raw, None);
        // SAFETY: `raw` was just made.
        let requirements = unsafe { gpu.raw.get_buffer_memory_requirements(raw) };
        let scheme =
            if has_own_memory { AllocationScheme::DedicatedBuffer(raw) } else { AllocationScheme::GpuAllocatorManaged };
        let (memory, index) = allocate(gpu, requirements, placement, scheme).or_else(|_| {
            gpu.free_spares(Spares::take_all);
            allocate(gpu, requirements, placement, AllocationScheme::GpuAllocatorManaged)
        })?;
        buffer.needs_flushes = placement == Placement::Bulk && !gpu.adapter.memory.is_coherent(index);
        let memory = buffer.memory.insert(memory);
        // SAFETY: the memory meets the buffer's requirements and nothing else uses it.
        unsafe { gpu.raw.bind_buffer_memory(raw, memory.memory(), memory.offset()) }.during("binding memory")?;
        buffer.is_reusable = has_own_memory;
        Ok(buffer)
    }

    /// The host's address of the byte at `offset`, for any placement but [`Placement::Device`].
    pub fn host(&self, offset: u64) -> NonNull<u8> {
        assert!(offset <= self.size);
        let start = self.memory.as_ref().and_then(Allocation::mapped_ptr).expect("the placement is host-visible");
        // SAFETY: the whole buffer is mapped, and `offset` is within it.
        unsafe { start.cast::<u8>().add(offset as usize) }
    }

    /// Lets the device see what the host wrote to the first `bytes` of [`Placement::Bulk`] memory.
    pub fn flush(&self, bytes: u64) -> Result<()> {
        // SAFETY: the range is mapped, and made of whole atoms of this buffer's own memory.
        self.atoms(bytes)
            .map_or(Ok(()), |range| unsafe { self.gpu.raw.flush_mapped_memory_ranges(&[range]) })
            .during("flushing memory")
    }

    /// Lets the host see what the device wrote there.
    pub fn invalidate(&self, bytes: u64) -> Result<()> {
        // SAFETY: as in `flush`.
        self.atoms(bytes)
            .map_or(Ok(()), |range| unsafe { self.gpu.raw.invalidate_mapped_memory_ranges(&[range]) })
            .during("reading memory")
    }

    fn atoms(&self, bytes: u64) -> Option<vk::MappedMemoryRange<'static>> {
        let (memory, size) = (self.memory.as_ref().filter(|_| self.needs_flushes)?, bytes.next_multiple_of(ATOM_BYTES));
        assert!(size <= self.size);
        // SAFETY: the handle is only named in a range, and not freed.
        Some(vk::MappedMemoryRange::default().memory(unsafe { memory.memory() }).offset(memory.offset()).size(size))
    }
}

/// Gives the memory and the index of its type.
fn allocate(
    gpu: &Gpu,
    requirements: vk::MemoryRequirements,
    placement: Placement,
    allocation_scheme: AllocationScheme,
) -> Result<(Allocation, u32)> {
    let allowed = |index: &&u32| requirements.memory_type_bits & (1 << **index) != 0;
    // Whole atoms are also whole lines of any cache, so that a warp's aligned access takes one line and not two.
    let alignment = ATOM_BYTES;
    for index in gpu.adapter.memory.of(placement).iter().filter(allowed) {
        let requirements = requirements.memory_type_bits(1 << index).alignment(requirements.alignment.max(alignment));
        let request = AllocationCreateDesc {
            name: "",
            requirements,
            location: MemoryLocation::Unknown,
            linear: true,
            allocation_scheme,
        };
        match lock(&gpu.allocator).allocate(&request) {
            Ok(memory) => return Ok((memory, *index)),
            // The allocator reports Vulkan's other failures, a lack of host memory among them, as text.
            Err(AllocationError::OutOfMemory) => {}
            Err(cause) => log::debug!("memory type {index} failed: {cause}"),
        }
    }
    Err(Error::OutOfMemory(format!("allocating {} bytes", requirements.size)))
}

impl Drop for RawBuffer {
    fn drop(&mut self) {
        match self.memory.take() {
            Some(memory) if self.is_reusable => {
                self.gpu.free_spares(|spares| spares.keep(Spare { raw: self.raw, size: self.size, memory }));
            }
            // SAFETY: each batch holds the buffers that it uses, so no work uses this one.
            memory => unsafe { self.gpu.free(self.raw, memory) },
        }
    }
}
