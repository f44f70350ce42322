//! What a context tells its user: messages, timings and counters.

use std::fmt;
use std::time::Duration;

/// What a script sent with `rsSendToClient`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The script's number for it.
    pub id: u32,
    /// The bytes that came with it.
    pub data: Vec<u8>,
}

/// Where a launch ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// On the Vulkan device.
    Gpu,
    /// On the host engine.
    Host,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gpu => "gpu",
            Self::Host => "host",
        })
    }
}

/// How long a launch or a reduction took, without transfers or compilation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The kernel or the reduction. The kernels of a fused chain are joined by `+`.
    pub name: String,
    /// The time on the engine.
    pub duration: Duration,
    /// Where it ran.
    pub engine: Engine,
}

/// What a context has done since it was made, and what it holds now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Launches and reductions on the Vulkan device.
    pub gpu_launches: u64,
    /// Launches and reductions on the host engine.
    pub host_launches: u64,
    /// Vulkan dispatches; a launch may take several.
    pub dispatches: u64,
    /// Batches submitted to the device.
    pub submits: u64,
    /// Times that the host waited for the device.
    pub waits: u64,
    /// Bytes copied to device memory, from the host engine's or from the caller's.
    pub bytes_uploaded: u64,
    /// Bytes copied from device memory, likewise.
    pub bytes_downloaded: u64,
    /// Times that a kernel was lowered to SPIR-V for this device.
    pub variants: u64,
    /// Vulkan pipelines made.
    pub pipelines: u64,
    /// Objects that scripts can name now.
    pub live_objects: u64,
    /// The bytes of the device's buffers now.
    pub device_bytes: u64,
}
