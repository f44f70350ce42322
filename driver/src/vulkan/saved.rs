//! Bytes that are kept between runs, and hold only for one driver version on one device.

use std::hash::{Hash, Hasher};
use std::path::PathBuf;

use rustc_hash::FxHasher;

use super::gpu::Gpu;

/// A file of the cache folder. Losing it costs only time, so failures are logged and no more.
///
/// Two processes may write it at once, and one may die meanwhile: the checksum catches both.
pub(crate) struct CacheFile(Option<PathBuf>);

impl CacheFile {
    /// A file for each value of `key`.
    pub fn new(gpu: &Gpu, key: impl Hash, extension: &str) -> Self {
        let name = format!("{:016x}.{extension}", fingerprint(gpu, key));
        Self(gpu.cache_folder.as_ref().map(|folder| folder.join(name)))
    }

    pub fn read(&self, gpu: &Gpu) -> Option<Vec<u8>> {
        Some(unseal(gpu, &std::fs::read(self.0.as_ref()?).ok()?)?.to_vec())
    }

    pub fn write(&self, gpu: &Gpu, bytes: Vec<u8>) {
        let Some((path, folder)) = self.0.as_ref().zip(gpu.cache_folder.as_ref()) else { return };
        if let Err(cause) = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(path, seal(gpu, bytes))) {
            log::info!("cannot write {}: {cause}", path.display());
        }
    }
}

/// Appends a checksum.
pub(super) fn seal(gpu: &Gpu, mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(fingerprint(gpu, &bytes[..]).to_le_bytes());
    bytes
}

/// The bytes before the checksum, unless they are damaged or from another device or driver.
pub(super) fn unseal<'a>(gpu: &Gpu, sealed: &'a [u8]) -> Option<&'a [u8]> {
    let (bytes, sum) = sealed.split_last_chunk()?;
    (fingerprint(gpu, bytes).to_le_bytes() == *sum).then_some(bytes)
}

/// A hash of a value, and of the device and driver that it is for.
pub(crate) fn fingerprint(gpu: &Gpu, value: impl Hash) -> u64 {
    let (info, mut hasher) = (&gpu.info, FxHasher::default());
    (info.vendor_id, info.device_id, &info.name, &info.driver, info.driver_version, gpu.adapter.cache_uuid, value)
        .hash(&mut hasher);
    hasher.finish()
}
