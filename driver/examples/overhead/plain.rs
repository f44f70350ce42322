//! The baselines, in plain Vulkan as one would write it for speed. Everything lives until the process ends.

use ash::vk;

use crate::Result;

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

pub struct Plain {
    device: ash::Device,
    memory: vk::PhysicalDeviceMemoryProperties,
    queue: vk::Queue,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
}

/// The `affine` kernel, with a ready descriptor set for each direction between two buffers.
pub struct Chain {
    pipeline: vk::Pipeline,
    layout: vk::PipelineLayout,
    sets: Vec<vk::DescriptorSet>,
}

impl Plain {
    pub fn open(name: &str) -> Result<Self> {
        // SAFETY: each object is made from valid descriptions and from objects made just before it.
        unsafe {
            let entry = Box::leak(Box::new(ash::Entry::load()?));
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let is_named = |&physical: &vk::PhysicalDevice| {
                let properties = instance.get_physical_device_properties(physical);
                properties.device_name_as_c_str().is_ok_and(|own| own.to_bytes() == name.as_bytes())
            };
            let physical =
                instance.enumerate_physical_devices()?.into_iter().find(is_named).ok_or("the device is gone")?;
            let families = instance.get_physical_device_queue_family_properties(physical);
            let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
            let family = family.ok_or("the device has no compute queue")? as u32;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let device =
                instance.create_device(physical, &vk::DeviceCreateInfo::default().queue_create_infos(&queues), None)?;
            let pool =
                device.create_command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(family), None)?;
            let one = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            Ok(Self {
                memory: instance.get_physical_device_memory_properties(physical),
                queue: device.get_device_queue(family, 0),
                commands: device.allocate_command_buffers(&one)?[0],
                fence: device.create_fence(&Default::default(), None)?,
                pool,
                device,
            })
        }
    }

    /// A buffer in the host's cached memory, or in the device's.
    pub fn buffer(&self, size: u64, on_host: bool) -> Result<vk::Buffer> {
        use vk::{BufferUsageFlags as Use, MemoryPropertyFlags as Flags};
        let uses = Use::STORAGE_BUFFER | Use::UNIFORM_BUFFER | Use::TRANSFER_SRC | Use::TRANSFER_DST;
        let flags = if on_host { Flags::HOST_VISIBLE | Flags::HOST_CACHED } else { Flags::DEVICE_LOCAL };
        // SAFETY: the memory meets the buffer's requirements.
        unsafe {
            let buffer = self.device.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(uses), None)?;
            let needs = self.device.get_buffer_memory_requirements(buffer);
            let fits = |&index: &u32| {
                needs.memory_type_bits >> index & 1 != 0
                    && self.memory.memory_types[index as usize].property_flags.contains(flags)
            };
            let index = (0..self.memory.memory_type_count).find(fits).ok_or("no memory type fits")?;
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
            self.device.bind_buffer_memory(buffer, self.device.allocate_memory(&info, None)?, 0)?;
            Ok(buffer)
        }
    }

    pub fn chain(&self, words: &[u32], size: u64) -> Result<Chain> {
        use vk::DescriptorType as Type;
        let device = &self.device;
        let kinds = [Type::STORAGE_BUFFER, Type::STORAGE_BUFFER, Type::UNIFORM_BUFFER];
        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_count(1).stage_flags(STAGE);
        let bindings = [0, 1, 2].map(|n| binding.binding(n).descriptor_type(kinds[n as usize]));
        let push = [vk::PushConstantRange { stage_flags: STAGE, offset: 0, size: 4 }];
        let sizes = kinds.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 2 });
        let (a, b, factor) = (self.buffer(size, false)?, self.buffer(size, false)?, self.buffer(16, false)?);
        // SAFETY: the layout is the kernel's, and each descriptor is written once.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let layouts = [device.create_descriptor_set_layout(&info, None)?; 2];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts[..1]).push_constant_ranges(&push);
            let layout = device.create_pipeline_layout(&info, None)?;
            let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(STAGE).module(module).name(c"affine");
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            let pipeline =
                device.create_compute_pipelines(Default::default(), &[info], None).map_err(|(_, code)| code)?[0];
            let pool = device.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(2).pool_sizes(&sizes),
                None,
            )?;
            let sets = device.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts),
            )?;
            for (&set, buffers) in sets.iter().zip([[a, b, factor], [b, a, factor]]) {
                for ((n, buffer), kind) in (0..).zip(buffers).zip(kinds) {
                    let whole = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
                    let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(n).descriptor_type(kind);
                    device.update_descriptor_sets(&[write.buffer_info(&whole)], &[]);
                }
            }
            Ok(Chain { pipeline, layout, sets })
        }
    }

    pub fn run_chain(&self, chain: &Chain, launches: u32) -> Result<()> {
        let (device, stage) = (&self.device, vk::PipelineStageFlags::COMPUTE_SHADER);
        let barrier = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::SHADER_READ | vk::AccessFlags::SHADER_WRITE)];
        // SAFETY: all that the kernel uses is bound, and one workgroup stays within the buffers.
        self.run(|commands| unsafe {
            device.cmd_bind_pipeline(commands, COMPUTE, chain.pipeline);
            for round in 0..launches {
                device.cmd_bind_descriptor_sets(
                    commands,
                    COMPUTE,
                    chain.layout,
                    0,
                    &[chain.sets[round as usize % 2]],
                    &[],
                );
                device.cmd_push_constants(commands, chain.layout, STAGE, 0, &round.to_ne_bytes());
                device.cmd_dispatch(commands, 1, 1, 1);
                device.cmd_pipeline_barrier(commands, stage, stage, Default::default(), &barrier, &[], &[]);
            }
        })
    }

    pub fn copy(&self, from: vk::Buffer, to: vk::Buffer, size: u64) -> Result<()> {
        // SAFETY: the caller made both buffers with this size.
        self.run(|commands| unsafe {
            self.device.cmd_copy_buffer(commands, from, to, &[vk::BufferCopy::default().size(size)])
        })
    }

    /// Records one command buffer, submits it and waits.
    fn run(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        let (device, commands) = (&self.device, [self.commands]);
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the last run has finished with the pool and the fence.
        unsafe {
            device.reset_command_pool(self.pool, Default::default())?;
            device.begin_command_buffer(self.commands, &once)?;
            record(self.commands);
            device.end_command_buffer(self.commands)?;
            device.queue_submit(self.queue, &[vk::SubmitInfo::default().command_buffers(&commands)], self.fence)?;
            device.wait_for_fences(&[self.fence], true, u64::MAX)?;
            Ok(device.reset_fences(&[self.fence])?)
        }
    }
}
