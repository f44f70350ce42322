//! One submission: its commands, and all that must live until they have run.

use std::sync::Arc;

use ash::vk::{self, AccessFlags, PipelineStageFlags};

use super::arena::Arena;
use super::hazard::{Barrier, TrackedBuffer};
use crate::types::{During, Result, Tally};
use crate::vulkan::{Gpu, RawPipeline};

/// Enough commands to make a submission cheap, and few enough that the device starts while the host still records.
const MOST_COMMANDS: u32 = 256;
const MOST_ARENA_BYTES: u64 = 8 << 20;

/// A fence that a thread can wait on without holding the stream's lock.
pub(super) struct Fence {
    gpu: Arc<Gpu>,
    pub raw: vk::Fence,
}

impl Drop for Fence {
    fn drop(&mut self) {
        // SAFETY: the batch holds its fence until the work is done.
        unsafe { self.gpu.raw.destroy_fence(self.raw, None) }
    }
}

/// Commands between two timestamps, and the timers that they count towards.
struct Segment {
    timers: Vec<Arc<Tally>>,
    closed: bool,
}

/// The state that a batch's command buffer has.
#[derive(Default)]
pub(super) struct Bound {
    pub pipeline: vk::Pipeline,
    pub descriptors: Vec<vk::DescriptorBufferInfo>,
    pub push: Vec<u8>,
}

pub(crate) struct Batch {
    pub gpu: Arc<Gpu>,
    pub commands: vk::CommandBuffer,
    pub arena: Arena,
    pub(super) bound: Bound,
    pub(super) pipelines: Vec<Arc<RawPipeline>>,
    pub(super) buffers: Vec<Arc<TrackedBuffer>>,
    pub(super) serial: u64,
    pub(super) command_count: u32,
    pub(super) fence: Arc<Fence>,
    pool: vk::CommandPool,
    /// Runs before `commands`, if the arena needs copies or timestamps need resetting.
    head: vk::CommandBuffer,
    descriptor_pools: Vec<vk::DescriptorPool>,
    /// How many more descriptors the last pool has room for.
    descriptors_left: u32,
    timestamps: vk::QueryPool,
    segments: Vec<Segment>,
}

impl Batch {
    pub(super) fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        // SAFETY: the default description is valid.
        let fence = unsafe { gpu.raw.create_fence(&Default::default(), None) }.during("creating a fence")?;
        let fence = Arc::new(Fence { gpu: gpu.clone(), raw: fence });
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.adapter.queue_family);
        // SAFETY: the device has a queue of that family.
        let pool = unsafe { gpu.raw.create_command_pool(&info, None) }.during("creating a command pool")?;
        let mut batch = Self {
            gpu: gpu.clone(),
            commands: vk::CommandBuffer::null(),
            arena: Arena::default(),
            bound: Bound::default(),
            pipelines: Vec::new(),
            buffers: Vec::new(),
            serial: 0,
            command_count: 0,
            fence,
            pool,
            head: vk::CommandBuffer::null(),
            descriptor_pools: Vec::new(),
            descriptors_left: 0,
            timestamps: vk::QueryPool::null(),
            segments: Vec::new(),
        };
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(2);
        // SAFETY: the pool was just made.
        let buffers = unsafe { gpu.raw.allocate_command_buffers(&info) }.during("creating command buffers")?;
        (batch.head, batch.commands) = (buffers[0], buffers[1]);
        Ok(batch)
    }

    /// Starts recording a batch that is new or retired, and whose fence no one else holds.
    pub(super) fn begin(&mut self, serial: u64) -> Result<()> {
        self.serial = serial;
        // SAFETY: neither the device nor another thread uses the fence or the pool.
        unsafe {
            self.gpu.raw.reset_fences(&[self.fence.raw]).during("resetting a fence")?;
            self.gpu.raw.reset_command_pool(self.pool, Default::default()).during("resetting commands")?;
        }
        self.begin_commands(self.commands)
    }

    fn begin_commands(&self, commands: vk::CommandBuffer) -> Result<()> {
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the pool has been reset since the command buffer was last recorded.
        unsafe { self.gpu.raw.begin_command_buffer(commands, &info) }.during("recording commands")
    }

    pub(super) fn is_full(&self) -> bool {
        self.command_count >= MOST_COMMANDS || self.arena.used >= MOST_ARENA_BYTES
    }

    pub(super) fn barrier(&self, commands: vk::CommandBuffer, barrier: Barrier) {
        let mut writes = AccessFlags::empty();
        if barrier.before.contains(PipelineStageFlags::COMPUTE_SHADER) {
            writes |= AccessFlags::SHADER_WRITE;
        }
        if barrier.before.contains(PipelineStageFlags::TRANSFER) {
            writes |= AccessFlags::TRANSFER_WRITE;
        }
        let memory = [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(barrier.accesses)];
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the command buffer is recording, and the accesses belong to the stages.
        unsafe { self.gpu.raw.cmd_pipeline_barrier(commands, barrier.before, barrier.after, flags, &memory, &[], &[]) }
    }

    /// Allocates a set with that many descriptors, which lives until the batch retires.
    pub(super) fn descriptor_set(
        &mut self,
        layout: vk::DescriptorSetLayout,
        descriptors: u32,
    ) -> Result<vk::DescriptorSet> {
        if self.descriptors_left < descriptors {
            let room = descriptors.max(1024);
            let sizes = [vk::DescriptorType::STORAGE_BUFFER, vk::DescriptorType::UNIFORM_BUFFER]
                .map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: room });
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(room).pool_sizes(&sizes);
            // SAFETY: `info` is valid.
            let pool = unsafe { self.gpu.raw.create_descriptor_pool(&info, None) }.during("creating descriptors")?;
            self.descriptor_pools.push(pool);
            self.descriptors_left = room;
        }
        self.descriptors_left -= descriptors;
        let layouts = [layout];
        let pool = *self.descriptor_pools.last().expect("a set has at least one descriptor");
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        // SAFETY: the pool has room, and only this batch uses it.
        Ok(unsafe { self.gpu.raw.allocate_descriptor_sets(&info) }.during("creating descriptors")?[0])
    }

    /// Makes the commands that follow count towards `timers`, unless they do already.
    pub(super) fn open_segment(&mut self, timers: &[Arc<Tally>]) -> Result<()> {
        if timers.is_empty() || self.segments.last().is_some_and(|segment| !segment.closed) {
            return Ok(());
        }
        if self.timestamps == vk::QueryPool::null() {
            // Each segment has a command.
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
            // SAFETY: the description is valid.
            let pool = unsafe { self.gpu.raw.create_query_pool(&info.query_count(2 * MOST_COMMANDS), None) };
            self.timestamps = pool.during("creating timestamps")?;
        }
        let first = 2 * self.segments.len() as u32;
        self.segments.push(Segment { timers: timers.to_vec(), closed: false });
        // The timed commands must not get a head start while earlier ones finish.
        let stages = PipelineStageFlags::COMPUTE_SHADER | PipelineStageFlags::TRANSFER;
        self.barrier(self.commands, Barrier { before: stages, after: stages, accesses: AccessFlags::empty() });
        self.timestamp(first);
        Ok(())
    }

    pub(super) fn close_segment(&mut self) {
        if let Some(segment) = self.segments.last_mut().filter(|segment| !segment.closed) {
            segment.closed = true;
            self.timestamp(2 * self.segments.len() as u32 - 1);
        }
    }

    fn timestamp(&self, query: u32) {
        let stage = PipelineStageFlags::BOTTOM_OF_PIPE;
        // SAFETY: the head resets the query; timers are started only on queues that have timestamps.
        unsafe { self.gpu.raw.cmd_write_timestamp(self.commands, stage, self.timestamps, query) }
    }

    /// Ends recording. The host will see all that the batch writes.
    pub(super) fn seal(&mut self) -> Result<()> {
        self.close_segment();
        let before = PipelineStageFlags::COMPUTE_SHADER | PipelineStageFlags::TRANSFER;
        let accesses = AccessFlags::HOST_READ | AccessFlags::HOST_WRITE;
        self.barrier(self.commands, Barrier { before, after: PipelineStageFlags::HOST, accesses });
        // SAFETY: the command buffer is recording.
        unsafe { self.gpu.raw.end_command_buffer(self.commands) }.during("recording commands")?;
        if !self.has_head() {
            return Ok(());
        }
        self.begin_commands(self.head)?;
        // Just before a timestamp, NVIDIA's driver would add over a microsecond to the time that follows.
        if !self.segments.is_empty() {
            let count = 2 * self.segments.len() as u32;
            // SAFETY: the command buffer is recording, and the pool has these queries.
            unsafe { self.gpu.raw.cmd_reset_query_pool(self.head, self.timestamps, 0, count) };
        }
        for (source, destination, size) in self.arena.copies() {
            let region = [vk::BufferCopy::default().size(size)];
            // SAFETY: both buffers have `size` bytes, and no other batch uses them.
            unsafe { self.gpu.raw.cmd_copy_buffer(self.head, source, destination, &region) };
        }
        let (before, after) = (PipelineStageFlags::TRANSFER, PipelineStageFlags::COMPUTE_SHADER);
        self.barrier(
            self.head,
            Barrier { before, after, accesses: AccessFlags::SHADER_READ | AccessFlags::UNIFORM_READ },
        );
        // SAFETY: the command buffer is recording.
        unsafe { self.gpu.raw.end_command_buffer(self.head) }.during("recording commands")
    }

    fn has_head(&self) -> bool {
        self.arena.copies().next().is_some() || !self.segments.is_empty()
    }

    /// Submits a sealed batch. The stream's lock guards the queue.
    pub(super) fn submit(&self, queue: vk::Queue) -> Result<(), vk::Result> {
        let both = [self.head, self.commands];
        let info = vk::SubmitInfo::default().command_buffers(if self.has_head() { &both } else { &both[1..] });
        // SAFETY: the commands are complete and the fence is reset; the batch holds what they use until it retires.
        unsafe { self.gpu.raw.queue_submit(queue, &[info], self.fence.raw) }
    }

    /// Reads the timestamps of a finished batch and lets go of what it used.
    pub(super) fn retire(&mut self) -> Result<(), vk::Result> {
        if !self.segments.is_empty() {
            let mut ticks = vec![0u64; 2 * self.segments.len()];
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: the batch wrote all of these queries.
            unsafe { self.gpu.raw.get_query_pool_results(self.timestamps, 0, &mut ticks, flags) }?;
            let mask = u64::MAX >> (64 - self.gpu.adapter.timestamp_bits);
            for (segment, pair) in self.segments.drain(..).zip(ticks.chunks(2)) {
                segment.timers.iter().for_each(|timer| timer.add(pair[1].wrapping_sub(pair[0]) & mask));
            }
        }
        self.destroy_descriptors();
        self.arena.reset();
        self.bound.pipeline = vk::Pipeline::null();
        self.pipelines.clear();
        self.buffers.clear();
        self.command_count = 0;
        Ok(())
    }

    fn destroy_descriptors(&mut self) {
        self.descriptors_left = 0;
        for pool in self.descriptor_pools.drain(..) {
            // SAFETY: the batch is finished or was never submitted.
            unsafe { self.gpu.raw.destroy_descriptor_pool(pool, None) }
        }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // SAFETY: the stream drops a batch only if it is finished or was never submitted. A null pool is ignored.
        unsafe {
            self.gpu.raw.destroy_command_pool(self.pool, None);
            self.gpu.raw.destroy_query_pool(self.timestamps, None);
        }
        self.destroy_descriptors();
    }
}
