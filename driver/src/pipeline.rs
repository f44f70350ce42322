//! Making pipelines, and remembering them within a run and between runs.

use std::ffi::CString;
use std::fmt;
use std::hash::Hasher;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use ash::vk;
use rustc_hash::{FxHashMap, FxHasher};

use crate::error::{During, require};
use crate::gpu::Gpu;
use crate::memory::RawBuffer;
use crate::module::Parsed;
use crate::{BindingKind, ConstantKind, Device, EntryPoint, Module, Result, lock, support};

/// An entry point compiled for a device. Clones share it.
#[derive(Clone)]
pub struct Pipeline {
    pub(crate) raw: Arc<RawPipeline>,
    pub(crate) device: Device,
}

pub(crate) struct RawPipeline {
    pub gpu: Arc<Gpu>,
    pub raw: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub entry: EntryPoint,
    /// The descriptors, in order of set, binding and element.
    pub slots: Vec<Slot>,
    pub sets: Vec<Set>,
    /// Where the entry point reports that its loops were cut, on a driver that does that.
    pub loop_report: Option<Arc<RawBuffer>>,
}

/// One descriptor.
pub(crate) struct Slot {
    pub set: u32,
    pub binding: u32,
    pub element: u32,
    pub kind: vk::DescriptorType,
    /// The position in the entry point's bindings, or past their end for the loop report.
    pub declaration: usize,
}

pub(crate) struct Set {
    pub layout: vk::DescriptorSetLayout,
    pub slots: Range<usize>,
    /// Whether its descriptors go straight into the command buffer. Only one set's may.
    pub pushed: bool,
}

/// A module's address, an entry point's position, and the value of each of its constants.
type Key = (usize, usize, Vec<u64>);

pub(crate) struct Pipelines {
    gpu: Arc<Gpu>,
    cache: vk::PipelineCache,
    made: Mutex<FxHashMap<Key, Made>>,
}

struct Made {
    /// Keeps the module's address from being reused, and shows when the module is gone.
    module: Weak<Parsed>,
    pipeline: Arc<RawPipeline>,
}

impl Device {
    /// Compiles an entry point, named as for [`Module::entry_point`], or returns the pipeline made for it before.
    ///
    /// `constants` pairs the ID of a specialisation constant with the bits of its value. An entry point that needs
    /// more than the device has is refused with [`Error::Unsupported`](crate::Error::Unsupported); what its siblings
    /// need does not matter.
    ///
    /// The module goes to the Vulkan driver's compiler, which may crash on one that `spirv-val` would refuse.
    pub fn pipeline(&self, module: &Module, entry: Option<&str>, constants: &[(u32, u64)]) -> Result<Pipeline> {
        let position = module.position(entry)?;
        let values = constant_values(&module.entry_points()[position], constants)?;
        let key = (Arc::as_ptr(&module.0).addr(), position, values);
        let made = &self.0.pipelines.made;
        if let Some(made) = lock(made).get(&key) {
            return Ok(Pipeline { raw: made.pipeline.clone(), device: self.clone() });
        }
        // No lock is held meanwhile, so threads compile side by side.
        let pipeline = self.compile(module, position, &key.2, true)?;
        self.0.gpu.tallies.pipelines.add(1);
        let mut made = lock(made);
        made.retain(|_, made| made.module.strong_count() > 0);
        made.insert(key, Made { module: Arc::downgrade(&module.0), pipeline: pipeline.raw.clone() });
        Ok(pipeline)
    }

    pub(crate) fn compile(
        &self,
        module: &Module,
        position: usize,
        values: &[u64],
        watch_loops: bool,
    ) -> Result<Pipeline> {
        let (gpu, private) = (&self.0.gpu, module.entry(position));
        let mut entry = module.entry_points()[position].clone();
        for (constant, &value) in entry.constants.iter().zip(values) {
            for axis in (0..3).filter(|&axis| private.size_constants[axis] == Some(constant.id)) {
                entry.workgroup_size[axis] = value as u32;
            }
        }
        support::check(gpu, module.version(), &entry, private)?;

        let mut words = module.slice(position, &entry.name);
        let mut slots = slots(&entry);
        let mut loop_report = None;
        if watch_loops && entry.has_loops && self.loop_limit()?.is_some() {
            let position = slots.partition_point(|slot| slot.set == 0);
            let binding = slots[..position].last().map_or(0, |slot| slot.binding + 1);
            let kind = vk::DescriptorType::STORAGE_BUFFER;
            slots.insert(position, Slot { set: 0, binding, element: 0, kind, declaration: entry.bindings.len() });
            loop_report = Some(self.watch_loops(&entry, &mut words, binding)?);
        }
        let (raw, layout) = (vk::Pipeline::null(), vk::PipelineLayout::null());
        let mut pipeline = RawPipeline { gpu: gpu.clone(), raw, layout, entry, slots, sets: Vec::new(), loop_report };
        pipeline.create_layout()?;
        pipeline.create(&words, values, self.0.pipelines.cache)?;
        Ok(Pipeline { raw: Arc::new(pipeline), device: self.clone() })
    }

    /// The Vulkan driver's compiled code, to be given back in [`Options::pipeline_cache`](crate::Options) next time.
    pub fn pipeline_cache(&self) -> Result<Vec<u8>> {
        let Pipelines { gpu, cache, .. } = &self.0.pipelines;
        // SAFETY: the cache is alive, and Vulkan synchronises access to it.
        let mut bytes = unsafe { gpu.raw.get_pipeline_cache_data(*cache) }.during("saving the pipeline cache")?;
        bytes.extend(checksum(gpu, &bytes));
        Ok(bytes)
    }
}

impl Pipeline {
    /// The entry point, with its workgroup size after specialisation.
    pub fn entry_point(&self) -> &EntryPoint {
        &self.raw.entry
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pipeline").field(&self.raw.entry.name).finish()
    }
}

/// The value of each of the entry point's constants.
fn constant_values(entry: &EntryPoint, given: &[(u32, u64)]) -> Result<Vec<u64>> {
    let mut values: Vec<_> = entry.constants.iter().map(|constant| constant.default).collect();
    for &(id, value) in given {
        let position = entry.constants.partition_point(|constant| constant.id < id);
        require!(
            entry.constants.get(position).is_some_and(|constant| constant.id == id),
            "`{}` has no specialisation constant {id}; its IDs are {:?}",
            entry.name,
            entry.constants.iter().map(|constant| constant.id).collect::<Vec<_>>()
        );
        values[position] =
            if entry.constants[position].kind == ConstantKind::Bool { (value != 0).into() } else { value };
    }
    Ok(values)
}

fn slots(entry: &EntryPoint) -> Vec<Slot> {
    let mut slots = Vec::new();
    for (declaration, info) in entry.bindings.iter().enumerate() {
        let kind = match info.kind {
            BindingKind::Storage => vk::DescriptorType::STORAGE_BUFFER,
            BindingKind::Uniform => vk::DescriptorType::UNIFORM_BUFFER,
        };
        slots.extend((0..info.count).map(|element| Slot {
            set: info.set,
            binding: info.binding,
            element,
            kind,
            declaration,
        }));
    }
    slots
}

impl RawPipeline {
    fn create_layout(&mut self) -> Result<()> {
        let (device, stage) = (&self.gpu.raw, vk::ShaderStageFlags::COMPUTE);
        for set in 0..self.slots.last().map_or(0, |slot| slot.set + 1) {
            let slots =
                self.slots.partition_point(|slot| slot.set < set)..self.slots.partition_point(|slot| slot.set <= set);
            let describe = |elements: &[Slot]| {
                let binding = vk::DescriptorSetLayoutBinding::default().binding(elements[0].binding).stage_flags(stage);
                binding.descriptor_type(elements[0].kind).descriptor_count(elements.len() as u32)
            };
            let bindings: Vec<_> =
                self.slots[slots.clone()].chunk_by(|a, b| a.binding == b.binding).map(describe).collect();
            let pushed = set == 0 && (1..=self.gpu.adapter.push_descriptors as usize).contains(&slots.len());
            let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            if pushed {
                info.flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
            }
            // SAFETY: `support::check` has compared the bindings with the device's limits.
            let layout = unsafe { device.create_descriptor_set_layout(&info, None) }.during("creating a pipeline")?;
            self.sets.push(Set { layout, slots, pushed });
        }
        let layouts: Vec<_> = self.sets.iter().map(|set| set.layout).collect();
        let push = vk::PushConstantRange { stage_flags: stage, offset: 0, size: self.entry.push_constant_size };
        let push = (push.size > 0).then_some(push);
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts).push_constant_ranges(push.as_slice());
        // SAFETY: as above.
        self.layout = unsafe { device.create_pipeline_layout(&info, None) }.during("creating a pipeline")?;
        Ok(())
    }

    fn create(&mut self, words: &[u32], values: &[u64], cache: vk::PipelineCache) -> Result<()> {
        let device = &self.gpu.raw;
        // Each value is the low bytes of eight.
        let data: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let entries = (0..).step_by(8).zip(&self.entry.constants).map(|(offset, constant)| {
            vk::SpecializationMapEntry { constant_id: constant.id, offset, size: constant.bits.min(64) as usize / 8 }
        });
        let entries: Vec<_> = entries.collect();
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let name = CString::new(&*self.entry.name).expect("a SPIR-V string ends at its first zero");

        let info = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: the words are a well-formed module that needs only what the device has.
        let module = unsafe { device.create_shader_module(&info, None) }.during("loading a module")?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).module(module);
        let stage = stage.name(&name).specialization_info(&constants);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        // SAFETY: the layout was read from the module. A pipeline does not need its module once it is made.
        let made = unsafe {
            let made = device.create_compute_pipelines(cache, &[info], None);
            device.destroy_shader_module(module, None);
            made
        };
        self.raw = made.map_err(|(_, code)| code).during("creating a pipeline")?[0];
        Ok(())
    }
}

impl Drop for RawPipeline {
    fn drop(&mut self) {
        let device = &self.gpu.raw;
        // SAFETY: each batch holds the pipelines that it uses, so no work uses this one. Null handles are ignored.
        unsafe {
            device.destroy_pipeline(self.raw, None);
            device.destroy_pipeline_layout(self.layout, None);
            self.sets.iter().for_each(|set| device.destroy_descriptor_set_layout(set.layout, None));
        }
    }
}

impl Pipelines {
    pub fn new(gpu: &Arc<Gpu>, saved: &[u8]) -> Result<Self> {
        // Drivers check a cache's header but tend to trust the rest.
        let intact = saved.split_last_chunk().filter(|(data, sum)| checksum(gpu, data) == **sum).map(|(data, _)| data);
        if intact.is_none() && !saved.is_empty() {
            log::info!("ignoring the pipeline cache: it is damaged, or from another device or driver");
        }
        let info = vk::PipelineCacheCreateInfo::default().initial_data(intact.unwrap_or_default());
        // SAFETY: the data is empty, or what this driver gave out for this device.
        let cache = unsafe { gpu.raw.create_pipeline_cache(&info, None) }.during("creating a pipeline cache")?;
        Ok(Self { gpu: gpu.clone(), cache, made: Mutex::default() })
    }
}

impl Drop for Pipelines {
    fn drop(&mut self) {
        // SAFETY: the last handle to the device is gone, so no thread uses the cache.
        unsafe { self.gpu.raw.destroy_pipeline_cache(self.cache, None) }
    }
}

/// A hash of a cache's bytes and of the device and driver that they are for.
fn checksum(gpu: &Gpu, data: &[u8]) -> [u8; 8] {
    let (uuid, driver_version) = gpu.adapter.cache_identity;
    let mut hasher = FxHasher::default();
    [gpu.info.vendor_id, gpu.info.device_id, driver_version].into_iter().for_each(|word| hasher.write_u32(word));
    hasher.write(&uuid);
    hasher.write(data);
    hasher.finish().to_le_bytes()
}
