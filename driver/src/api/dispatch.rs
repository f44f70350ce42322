//! Bindings and dispatches. This is the hot path: it allocates nothing.

use std::ops::Range;

use ash::vk;
use smallvec::SmallVec;

use super::buffer::Buffer;
use super::device::Device;
use super::pipeline::Pipeline;
use crate::spirv::BindingKind;
use crate::stream::{Site, Timed, Use, bind};
use crate::types::{Access, Error, Limits, Result, require};
use crate::vulkan::{Descriptor, RawPipeline};

type Few<T> = SmallVec<[T; 16]>;

/// What one binding of a dispatch holds. For an array of buffers, repeat the binding's number for each element.
#[derive(Clone, Copy, Debug)]
pub struct Binding<'a> {
    set: u32,
    number: u32,
    resource: Resource<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Resource<'a> {
    Buffer { buffer: &'a Buffer, start: u64, end: u64, access: Access },
    Bytes(&'a [u8]),
}

impl<'a> Binding<'a> {
    /// Binds a whole buffer, with the zeros that pad it to a whole number of words.
    pub fn buffer(number: u32, buffer: &'a Buffer, access: Access) -> Self {
        Self::range(number, buffer, 0..buffer.0.raw.size, access)
    }

    /// Binds part of a buffer. The start must be a multiple of the device's alignment for that kind of binding.
    pub fn range(number: u32, buffer: &'a Buffer, range: Range<u64>, access: Access) -> Self {
        Self { set: 0, number, resource: Resource::Buffer { buffer, start: range.start, end: range.end, access } }
    }

    /// Binds a copy of `bytes` that the dispatch only reads, padded with zeros to the size that the module declares.
    pub fn bytes(number: u32, bytes: &'a [u8]) -> Self {
        Self { set: 0, number, resource: Resource::Bytes(bytes) }
    }

    /// Moves the binding from descriptor set 0 to another.
    pub fn in_set(self, set: u32) -> Self {
        Self { set, ..self }
    }
}

/// A descriptor's contents, checked against the module and the device.
enum Resolved<'a> {
    Buffer(vk::DescriptorBufferInfo),
    Bytes(&'a [u8], u64),
}

impl Device {
    /// Records a dispatch of `groups` workgroups, after all the recorded work that it depends on.
    ///
    /// Bindings may come in any order, and those that the entry point does not use are ignored. `push` is cut, or
    /// padded with zeros, to the size of the entry point's push constants. If this fails, nothing is recorded.
    /// With no workgroups nothing runs, but a driver that compiles late, as lavapipe does, compiles the pipeline.
    ///
    /// # Safety
    ///
    /// The module must be valid SPIR-V for Vulkan and free of undefined behaviour for these arguments: robust buffer
    /// access covers bindings, but not local or workgroup arrays. It must not write a binding given as bytes or with
    /// [`Access::Read`].
    pub unsafe fn dispatch(
        &self,
        pipeline: &Pipeline,
        bindings: &[Binding<'_>],
        push: &[u8],
        groups: [u32; 3],
    ) -> Result<()> {
        require!(self.same_as(&pipeline.device), "the pipeline belongs to another device");
        let (gpu, pipeline) = (&self.0.gpu, &pipeline.raw);
        let most = gpu.info.limits.workgroup_count;
        if groups[0] > most[0] || groups[1] > most[1] || groups[2] > most[2] {
            return Err(Error::Unsupported(format!("{groups:?} workgroups pass the device's limit of {most:?}")));
        }
        let mut uses = Few::new();
        let mut resolved = Few::new();
        for slot in &pipeline.descriptors {
            resolved.push(self.resolve(pipeline, slot, bindings, &mut uses)?);
        }

        let mut stream = self.stream()?;
        let batch = stream.record(&uses, Timed::Yes)?;
        let mut descriptors = Few::new();
        for (position, resolved) in resolved.iter().enumerate() {
            descriptors.push(match *resolved {
                Resolved::Buffer(descriptor) => descriptor,
                Resolved::Bytes(bytes, size) => batch.arena.snapshot(gpu, position, bytes, size)?,
            });
        }
        bind(batch, pipeline, &descriptors, push)?;
        // SAFETY: everything that the pipeline uses is bound and held by the batch; the caller vouches for the code.
        unsafe { gpu.raw.cmd_dispatch(batch.commands, groups[0], groups[1], groups[2]) };
        gpu.tallies.dispatches.add(1);
        Ok(())
    }

    /// Finds and checks what a descriptor is to hold, and notes the use of a buffer.
    fn resolve<'a>(
        &'a self,
        pipeline: &'a RawPipeline,
        slot: &Descriptor,
        bindings: &[Binding<'a>],
        uses: &mut Few<Use<'a>>,
    ) -> Result<Resolved<'a>> {
        let Some(declared) = pipeline.entry.bindings.get(slot.declaration) else {
            let buffer = &self.0.loop_report.get().expect("the only undeclared descriptor is the loop report").buffer;
            uses.push(Use { buffer, range: 0..buffer.size, access: Access::Write, site: Site::Storage });
            return Ok(Resolved::Buffer(vk::DescriptorBufferInfo {
                buffer: buffer.raw,
                offset: 0,
                range: buffer.size,
            }));
        };
        let name = || format!("{declared} of `{}`", pipeline.entry.name);
        let mut given = bindings.iter().filter(|given| given.number == declared.binding && given.set == slot.set);
        let Some(given) = given.nth(slot.element as usize) else {
            return Err(Error::InvalidArgument(match declared.count {
                1 => format!("{} is not bound", name()),
                count => format!("{} needs {count} buffers, but has {}", name(), slot.element),
            }));
        };
        let Limits { storage_range, storage_alignment, uniform_range, uniform_alignment, .. } = self.info().limits;
        let (site, most, alignment) = match declared.kind {
            BindingKind::Storage => (Site::Storage, storage_range, storage_alignment),
            BindingKind::Uniform => (Site::Uniform, uniform_range, uniform_alignment),
        };
        let (resolved, size) = match given.resource {
            Resource::Bytes(bytes) => {
                let size = (bytes.len() as u64).max(declared.min_size).max(1).next_multiple_of(16);
                (Resolved::Bytes(bytes, size), size)
            }
            Resource::Buffer { buffer, start, end, access } => {
                let raw = &buffer.0.raw;
                require!(self.same_as(&buffer.0.device), "{} is a buffer of another device", name());
                require!(
                    start < end && end <= raw.size,
                    "{} is given bytes {start}..{end} of {}",
                    name(),
                    buffer.size()
                );
                require!(start % alignment == 0, "{} starts at {start}, not at a multiple of {alignment}", name());
                let (size, least) = (end - start, declared.min_size);
                require!(size >= least, "{} needs {least} bytes, but has {size}", name());
                let access = if declared.writable { access } else { Access::Read };
                uses.push(Use { buffer: raw, range: start..end, access, site });
                (Resolved::Buffer(vk::DescriptorBufferInfo { buffer: raw.raw, offset: start, range: size }), size)
            }
        };
        if size > most {
            return Err(Error::Unsupported(format!("{} has {size} bytes, past the device's limit of {most}", name())));
        }
        Ok(resolved)
    }
}
