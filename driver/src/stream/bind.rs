//! Binding a dispatch's state, repeating none that the command buffer already has.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;

use super::batch::Batch;
use crate::types::Result;
use crate::vulkan::RawPipeline;

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

/// Brings the command buffer's pipeline, descriptors and push constants up to date.
pub(crate) fn bind(
    batch: &mut Batch,
    pipeline: &Arc<RawPipeline>,
    descriptors: &[vk::DescriptorBufferInfo],
    push: &[u8],
) -> Result<()> {
    let device = &pipeline.gpu.raw;
    let changed = batch.bound.pipeline != pipeline.raw;
    if changed {
        batch.pipelines.push(pipeline.clone());
        // SAFETY: the batch is recording and now holds the pipeline.
        unsafe { device.cmd_bind_pipeline(batch.commands, COMPUTE, pipeline.raw) };
    }
    let same = |(a, b): (&vk::DescriptorBufferInfo, &vk::DescriptorBufferInfo)| {
        a.buffer == b.buffer && a.offset == b.offset && a.range == b.range
    };
    if changed || !batch.bound.descriptors.iter().zip(descriptors).all(same) {
        // A failure may leave some of the sets bound.
        batch.bound.pipeline = vk::Pipeline::null();
        bind_descriptors(batch, pipeline, descriptors)?;
        descriptors.clone_into(&mut batch.bound.descriptors);
        batch.bound.pipeline = pipeline.raw;
    }
    let size = pipeline.entry.push_constant_size as usize;
    let push = &push[..size.min(push.len())];
    if size > 0 && (changed || batch.bound.push != push) {
        let padded = &mut batch.bound.push;
        push.clone_into(padded);
        padded.resize(size, 0);
        // SAFETY: the layout has exactly this range.
        unsafe { device.cmd_push_constants(batch.commands, pipeline.layout, vk::ShaderStageFlags::COMPUTE, 0, padded) };
    }
    Ok(())
}

fn bind_descriptors(batch: &mut Batch, pipeline: &RawPipeline, descriptors: &[vk::DescriptorBufferInfo]) -> Result<()> {
    let gpu = &pipeline.gpu;
    for (number, set) in (0..).zip(&pipeline.sets).filter(|(_, set)| !set.descriptors.is_empty()) {
        let push = gpu.push_descriptor.as_ref().filter(|_| set.pushed);
        let target = match push {
            Some(_) => vk::DescriptorSet::null(),
            None => batch.descriptor_set(set.layout, set.descriptors.len() as u32)?,
        };
        // An array takes a single write, since lavapipe 22 ignores the first element of one that is pushed.
        let mut writes = SmallVec::<[_; 16]>::new();
        let mut rest = &descriptors[set.descriptors.clone()];
        for elements in pipeline.descriptors[set.descriptors.clone()].chunk_by(|a, b| a.binding == b.binding) {
            let (slot, (own, later)) = (&elements[0], rest.split_at(elements.len()));
            rest = later;
            let write = vk::WriteDescriptorSet::default().dst_set(target).descriptor_type(slot.kind);
            writes.push(write.dst_binding(slot.binding).buffer_info(own));
        }
        // SAFETY: the writes cover the set's layout, with ranges that `resolve` checked.
        unsafe {
            match push {
                Some(push) => push.cmd_push_descriptor_set(batch.commands, COMPUTE, pipeline.layout, number, &writes),
                None => {
                    gpu.raw.update_descriptor_sets(&writes, &[]);
                    gpu.raw.cmd_bind_descriptor_sets(batch.commands, COMPUTE, pipeline.layout, number, &[target], &[]);
                }
            }
        }
    }
    Ok(())
}
