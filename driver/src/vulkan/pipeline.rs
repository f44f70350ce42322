//! A compute pipeline and the layout of its descriptors.

use std::ffi::CString;
use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::gpu::Gpu;
use super::pipeline_cache::PipelineCache;
use crate::spirv::{BindingKind, EntryPoint, Patched};
use crate::types::{During, Fault, Result};

pub(crate) struct RawPipeline {
    pub gpu: Arc<Gpu>,
    pub raw: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub entry: EntryPoint,
    /// In order of set, binding and element.
    pub descriptors: Vec<Descriptor>,
    pub sets: Vec<DescriptorSet>,
}

pub(crate) struct Descriptor {
    pub set: u32,
    pub binding: u32,
    pub element: u32,
    pub kind: vk::DescriptorType,
    /// The position in the entry point's bindings, or past their end for the loop report.
    pub declaration: usize,
}

pub(crate) struct DescriptorSet {
    pub layout: vk::DescriptorSetLayout,
    pub descriptors: Range<usize>,
    /// Whether its descriptors go straight into the command buffer. Only one set's may.
    pub pushed: bool,
}

fn descriptors(Patched { entry, added, .. }: &Patched) -> Vec<Descriptor> {
    let declared = entry.bindings.iter().enumerate().map(|(declaration, info)| (info.set, info.binding, declaration));
    let mut descriptors = Vec::new();
    for (set, binding, declaration) in declared.chain(added.iter().copied()) {
        let (kind, count) = match entry.bindings.get(declaration) {
            Some(info) if info.kind == BindingKind::Uniform => (vk::DescriptorType::UNIFORM_BUFFER, info.count),
            info => (vk::DescriptorType::STORAGE_BUFFER, info.map_or(1, |info| info.count)),
        };
        descriptors.extend((0..count).map(|element| Descriptor { set, binding, element, kind, declaration }));
    }
    descriptors.sort_by_key(|descriptor| descriptor.set);
    descriptors
}

impl RawPipeline {
    /// Compiles a module that has passed the checks of `support`, with a value for each of its constants.
    pub fn new(gpu: &Arc<Gpu>, cache: &PipelineCache, patched: Patched, values: &[u64]) -> Result<Self> {
        let (descriptors, Patched { entry, words, .. }) = (descriptors(&patched), patched);
        let (raw, layout) = (vk::Pipeline::null(), vk::PipelineLayout::null());
        let mut pipeline = Self { gpu: gpu.clone(), raw, layout, entry, descriptors, sets: Vec::new() };
        pipeline.create_layout()?;
        pipeline.create(&words, values, cache.raw)?;
        Ok(pipeline)
    }

    fn create_layout(&mut self) -> Result<()> {
        let (device, stage) = (&self.gpu.raw, vk::ShaderStageFlags::COMPUTE);
        for set in 0..self.descriptors.last().map_or(0, |slot| slot.set + 1) {
            let descriptors = self.descriptors.partition_point(|slot| slot.set < set)
                ..self.descriptors.partition_point(|slot| slot.set <= set);
            let describe = |elements: &[Descriptor]| {
                let binding = vk::DescriptorSetLayoutBinding::default().binding(elements[0].binding).stage_flags(stage);
                binding.descriptor_type(elements[0].kind).descriptor_count(elements.len() as u32)
            };
            let bindings: Vec<_> =
                self.descriptors[descriptors.clone()].chunk_by(|a, b| a.binding == b.binding).map(describe).collect();
            let pushed = set == 0 && (1..=self.gpu.adapter.push_descriptors as usize).contains(&descriptors.len());
            let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            if pushed {
                info.flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
            }
            // SAFETY: `support::check` has compared the bindings with the device's limits.
            let layout = unsafe { device.create_descriptor_set_layout(&info, None) }.during("creating a pipeline")?;
            self.sets.push(DescriptorSet { layout, descriptors, pushed });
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

        let _turn = self.gpu.turn_to_compile();
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: the words are a well-formed module that needs only what the device has.
        let module = unsafe { device.create_shader_module(&info, None) }.during("loading a module")?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).module(module);
        let mut stage = stage.name(&name).specialization_info(&constants);
        if self.can_fill_subgroups(words[1]) {
            stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        }
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        // SAFETY: the layout was read from the module. A pipeline does not need its module once it is made.
        let made = unsafe {
            let made = device.create_compute_pipelines(cache, &[info], None);
            device.destroy_shader_module(module, None);
            made
        };
        self.raw = made.map_err(|(_, code)| code).during("creating a pipeline")?[0];
        if self.raw == vk::Pipeline::null() || self.gpu.take_injected(Fault::Pipeline) {
            return Err(vk::Result::ERROR_UNKNOWN).during("creating a pipeline");
        }
        Ok(())
    }

    /// From SPIR-V 1.6 a subgroup's size may vary, and the width would have to suit the greatest.
    fn can_fill_subgroups(&self, version: u32) -> bool {
        let subgroup = self.gpu.info.subgroup;
        subgroup.full
            && version < 0x1_0600
            && self.entry.workgroup_size[0].is_multiple_of(subgroup.size)
            && self.entry.capabilities.iter().any(|name| name.starts_with("GroupNonUniform"))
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
