//! Makes allocations and instances, on a device if there is one, and frees what no script can reach when memory is short.

use super::instance::{Instance, word_at};
use super::objects::{Held, Objects};
use super::storage::Storage;
use crate::program::Program;
use crate::types::{AllocationType, Error, Result};
use rsc_driver::Device;
use rsc_ir::GlobalId;
use std::sync::{Arc, OnceLock};

/// The memory of one context.
#[derive(Default)]
pub(crate) struct Heap {
    pub objects: Objects,
    /// It may come late. What was made before then gets its buffer when a launch needs it.
    device: OnceLock<Device>,
}

impl Heap {
    pub fn use_device(&self, device: &Device) {
        self.device.get_or_init(|| device.clone());
    }

    pub fn device(&self) -> Option<&Device> {
        self.device.get()
    }

    /// Makes an allocation of zeros. No script may be running.
    pub fn allocate(&self, ty: &AllocationType) -> Result<Arc<Storage>> {
        self.allocate_collecting(ty, || self.objects.collect(&|_| {}))
    }

    /// Makes an allocation of zeros, calling `collect` if there is no memory left.
    pub fn allocate_collecting(&self, ty: &AllocationType, collect: impl FnOnce()) -> Result<Arc<Storage>> {
        let storage = Arc::new(self.retry_after_freeing(|| Storage::new(self.device(), ty), collect)?);
        self.trace_if_it_names_objects(&storage)?;
        Ok(storage)
    }

    /// Makes an allocation that takes over the handle of another, once `fill` has given it its cells.
    pub fn replace(
        &self,
        old: &Storage,
        ty: &AllocationType,
        fill: impl FnOnce(&Storage) -> Result<()>,
    ) -> Result<Arc<Storage>> {
        let make = || Storage::new(self.device(), ty);
        let new = Arc::new(self.retry_after_freeing(make, || self.objects.collect(&|_| {}))?);
        fill(&new)?;
        self.objects.redirect(old, &new);
        self.trace_if_it_names_objects(&new)?;
        Ok(new)
    }

    /// What an allocation's cells name must live as long as it does, so tracing has to know of it.
    fn trace_if_it_names_objects(&self, storage: &Arc<Storage>) -> Result<()> {
        if storage.ty.element().data_type().holds_pointers() || self.objects.searches_bytes() {
            self.objects.publish(Held::Allocation(storage.clone()))?;
        }
        Ok(())
    }

    /// Makes an instance that tracing knows of, without running its `init()`.
    pub fn instantiate(&self, program: &Program) -> Result<Arc<Instance>> {
        if program.pointer_use().takes_pointers_from_bytes {
            self.objects.search_bytes();
        }
        let make = || Instance::new(self.device(), program);
        let instance = Arc::new(self.retry_after_freeing(make, || self.objects.collect(&|_| {}))?);
        self.objects.publish(Held::Script(instance.clone()))?;
        Ok(instance)
    }

    /// Replaces a global whole.
    pub fn set_global(&self, instance: &Instance, global: GlobalId, bytes: &[u8]) -> Result<()> {
        instance.program.module()[global].ty.for_each_pointer(0, &mut |at, _| {
            let old = instance.word(global, at + 4);
            if old != word_at(bytes, at + 4) {
                self.objects.note_overwritten(old);
            }
        });
        instance.set(global, bytes)
    }

    /// Runs `allocate`, and again if memory ran out, once `collect` and the device have given back what they can.
    fn retry_after_freeing<T>(&self, allocate: impl Fn() -> Result<T>, collect: impl FnOnce()) -> Result<T> {
        match allocate() {
            Err(Error::OutOfMemory(action)) => {
                log::info!("out of memory while {action}: freeing what no script can reach, then trying again");
                collect();
                self.device().map_or(Ok(()), Device::finish)?;
                allocate()
            }
            result => result,
        }
    }
}
