//! Making pipelines, and remembering them within a run and between runs.

use std::fmt;
use std::sync::Arc;

use super::device::Device;
use crate::spirv::{ConstantKind, EntryPoint, Module, Patched, support};
use crate::types::{Check, Result, Workaround, lock, require};
use crate::vulkan::RawPipeline;

/// An entry point compiled for a device. Clones share it.
#[derive(Clone)]
pub struct Pipeline {
    pub(crate) raw: Arc<RawPipeline>,
    pub(crate) device: Device,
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
        if let Some((_, raw)) = lock(&self.0.pipelines).get(&key) {
            return Ok(Pipeline { raw: raw.clone(), device: self.clone() });
        }
        // No lock is held meanwhile, so threads compile side by side.
        let pipeline = self.compile(module, position, &key.2)?;
        self.0.gpu.tallies.pipelines.add(1);
        let mut made = lock(&self.0.pipelines);
        made.retain(|_, (module, _)| module.strong_count() > 0);
        made.insert(key, (Arc::downgrade(&module.0), pipeline.raw.clone()));
        Ok(pipeline)
    }

    fn compile(&self, module: &Module, position: usize, values: &[u64]) -> Result<Pipeline> {
        let (gpu, size_constants) = (&self.0.gpu, module.requirements(position).size_constants);
        let mut entry = module.entry_points()[position].clone();
        for (constant, &value) in entry.constants.iter().zip(values) {
            for axis in (0..3).filter(|&axis| size_constants[axis] == Some(constant.id)) {
                entry.workgroup_size[axis] = value as u32;
            }
        }
        let mut offered = gpu.info.clone();
        let asks_for_denormals = entry.capabilities.iter().any(|name| name == "DenormPreserve");
        if asks_for_denormals && gpu.needs(Workaround::TryDenormPreserve) {
            offered.features.float_controls32.denorm_preserve |= self.verdict()?.passed(Check::DenormPreserve);
        }
        support::check(&offered, gpu.adapter.dialect, module, position, &entry)?;

        let mut patched = Patched { words: module.slice(position, &entry.name), entry, added: Vec::new() };
        if gpu.needs(Workaround::SeparateAliases) {
            patched.separate_aliases();
        }
        if gpu.needs(Workaround::ClampIndices) {
            patched.clamp_indices();
        }
        if gpu.needs(Workaround::NoMemoryBarriers) {
            patched.drop_memory_barriers();
        }
        if patched.entry.has_loops && self.loop_limit()?.is_some() {
            patched.watch_loops(self.loop_report()?.tag(&patched.entry.name));
        }
        support::check_added(&gpu.adapter.info, &patched)?;
        self.compile_as_it_is(patched, values)
    }

    pub(super) fn compile_as_it_is(&self, patched: Patched, values: &[u64]) -> Result<Pipeline> {
        let raw = RawPipeline::new(&self.0.gpu, &self.0.pipeline_cache, patched, values)?;
        Ok(Pipeline { raw: Arc::new(raw), device: self.clone() })
    }

    /// Writes the compiled code to [`Options::cache_folder`](crate::Options) now, as closing the device would.
    pub fn store_pipelines(&self) {
        self.0.pipeline_cache.store();
    }

    /// The Vulkan driver's compiled code, to be given back in [`Options::pipeline_cache`](crate::Options) next time.
    pub fn pipeline_cache(&self) -> Result<Vec<u8>> {
        self.0.pipeline_cache.export()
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
