//! The Vulkan driver's compiled code, which can be saved for another run.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ash::vk;

use super::gpu::Gpu;
use super::saved::{CacheFile, seal, unseal};
use crate::types::{During, Result, Workaround};

/// Vulkan cannot drop single pipelines from a cache, so a file that grows past this starts afresh.
const MOST_FILE_BYTES: usize = 16 << 20;

pub(crate) struct PipelineCache {
    gpu: Arc<Gpu>,
    /// Null if the driver would not make one.
    pub raw: vk::PipelineCache,
    file: CacheFile,
    /// The size that the file is known to have. A cache only grows.
    stored_bytes: AtomicUsize,
}

impl PipelineCache {
    /// Starts from bytes that [`export`](Self::export) gave, else from the cache folder.
    pub fn new(gpu: &Arc<Gpu>, exported: &[u8]) -> Self {
        let file = CacheFile::new(gpu, (), "pipelines");
        // Drivers check a cache's header but tend to trust the rest.
        let given = unseal(gpu, exported);
        if given.is_none() && !exported.is_empty() {
            log::info!("ignoring the pipeline cache: it is damaged, or from another device or driver");
        }
        let stored = file.read(gpu).unwrap_or_default();
        let raw = create(gpu, given.unwrap_or(&stored));
        Self { gpu: gpu.clone(), raw, file, stored_bytes: stored.len().into() }
    }

    pub fn export(&self) -> Result<Vec<u8>> {
        Ok(seal(&self.gpu, self.data()?))
    }

    /// Brings the file in the cache folder up to date.
    pub fn store(&self) {
        if self.gpu.cache_folder.is_some()
            && self.gpu.tallies.pipelines.get() > 0
            && let Ok(data) = self.data()
            && self.stored_bytes.fetch_max(data.len(), Relaxed) < data.len()
        {
            self.file.write(&self.gpu, if data.len() > MOST_FILE_BYTES { Vec::new() } else { data });
        }
    }

    fn data(&self) -> Result<Vec<u8>> {
        if self.raw == vk::PipelineCache::null() {
            return Ok(Vec::new());
        }
        let _turn = self.gpu.turn_to_compile();
        // SAFETY: the cache is alive, and Vulkan synchronises access to it.
        unsafe { self.gpu.raw.get_pipeline_cache_data(self.raw) }.during("saving the pipeline cache")
    }
}

fn create(gpu: &Gpu, data: &[u8]) -> vk::PipelineCache {
    if gpu.needs(Workaround::NoPipelineCache) {
        return vk::PipelineCache::null();
    }
    let mut info = vk::PipelineCacheCreateInfo::default();
    // Some drivers read through any pointer that is not null, whatever the size.
    if !data.is_empty() {
        info = info.initial_data(data);
    }
    // SAFETY: the data is empty, or what this driver gave out for this device.
    unsafe { gpu.raw.create_pipeline_cache(&info, None) }.unwrap_or_else(|code| {
        log::info!("going without a pipeline cache, which the driver refused: {code:?}");
        vk::PipelineCache::null()
    })
}

impl Drop for PipelineCache {
    fn drop(&mut self) {
        self.store();
        // SAFETY: the last handle to the device is gone, so no thread uses the cache. A null one is ignored.
        unsafe { self.gpu.raw.destroy_pipeline_cache(self.raw, None) }
    }
}
