//! Vulkan's objects, each of which frees itself, and the facts that a device reports.

mod adapter;
mod buffer;
mod compute_units;
mod dedicated;
mod gpu;
mod instance;
mod memory_types;
mod pipeline;
mod pipeline_cache;
mod saved;

pub use adapter::devices;
pub(crate) use buffer::RawBuffer;
pub(crate) use gpu::Gpu;
pub(crate) use memory_types::Placement;
pub(crate) use pipeline::{Descriptor, RawPipeline};
pub(crate) use pipeline_cache::PipelineCache;
pub(crate) use saved::{CacheFile, fingerprint};
