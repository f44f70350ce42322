//! The Vulkan driver's compiled code, which can be saved for another run.

use std::hash::Hasher;
use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHasher;

use super::gpu::Gpu;
use crate::types::{During, Result};

pub(crate) struct PipelineCache {
    gpu: Arc<Gpu>,
    pub raw: vk::PipelineCache,
}

impl PipelineCache {
    pub fn new(gpu: &Arc<Gpu>, saved: &[u8]) -> Result<Self> {
        // Drivers check a cache's header but tend to trust the rest.
        let intact = saved.split_last_chunk().filter(|(data, sum)| checksum(gpu, data) == **sum).map(|(data, _)| data);
        if intact.is_none() && !saved.is_empty() {
            log::info!("ignoring the pipeline cache: it is damaged, or from another device or driver");
        }
        let info = vk::PipelineCacheCreateInfo::default().initial_data(intact.unwrap_or_default());
        // SAFETY: the data is empty, or what this driver gave out for this device.
        let raw = unsafe { gpu.raw.create_pipeline_cache(&info, None) }.during("creating a pipeline cache")?;
        Ok(Self { gpu: gpu.clone(), raw })
    }

    pub fn save(&self) -> Result<Vec<u8>> {
        // SAFETY: the cache is alive, and Vulkan synchronises access to it.
        let mut bytes =
            unsafe { self.gpu.raw.get_pipeline_cache_data(self.raw) }.during("saving the pipeline cache")?;
        bytes.extend(checksum(&self.gpu, &bytes));
        Ok(bytes)
    }
}

impl Drop for PipelineCache {
    fn drop(&mut self) {
        // SAFETY: the last handle to the device is gone, so no thread uses the cache.
        unsafe { self.gpu.raw.destroy_pipeline_cache(self.raw, None) }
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
