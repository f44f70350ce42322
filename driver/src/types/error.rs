//! Everything that can go wrong, with its cause.

use ash::vk;

/// The result of a driver call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a driver call failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The Vulkan loader is missing or too old.
    #[error("cannot load Vulkan: {0}")]
    NoLoader(String),
    /// No device fits the request; the message lists those that exist.
    #[error("{0}")]
    NoDevice(String),
    /// Memory ran out. The device stays usable.
    #[error("out of memory while {0}")]
    OutOfMemory(String),
    /// The device crashed or was reset. Every later call that needs it fails in the same way.
    #[error("the Vulkan device was lost, and its buffers with it")]
    DeviceLost,
    /// Vulkan did not accept a batch. The work is kept, and the next flush or read submits it again.
    #[error("cannot submit work to the Vulkan device: {0}")]
    Submit(String),
    /// A wait failed, so nothing was read. The read may be tried again.
    #[error("cannot wait for the Vulkan device: {0}")]
    Wait(String),
    /// The driver ended a loop early; see [`Device::take_loop_cut`](crate::Device::take_loop_cut).
    #[error(
        "the Vulkan driver cut the loops of `{entry}` short after {limit} rounds, so its results are wrong; \
         use another device or a newer Mesa"
    )]
    LoopCut {
        /// The entry point whose loops were cut.
        entry: String,
        /// The rounds that the driver allows to all the loops of one invocation together.
        limit: u32,
    },
    /// The bytes are not a SPIR-V module that can be run.
    #[error("invalid SPIR-V module: {0}")]
    InvalidModule(String),
    /// The module has no such entry point; the message lists those that it has.
    #[error("{0}")]
    NoEntryPoint(String),
    /// The request needs a feature that the device lacks, or passes one of its limits.
    #[error("{0}")]
    Unsupported(String),
    /// The arguments of a call, or an environment variable, are wrong. Nothing was recorded.
    #[error("{0}")]
    InvalidArgument(String),
    /// The validation layers objected.
    #[error("Vulkan validation failed: {0}")]
    Validation(String),
    /// Any other failure of a Vulkan call.
    #[error("Vulkan failed while {action}: {cause}")]
    Vulkan {
        /// What was being done.
        action: &'static str,
        /// Vulkan's result code.
        cause: String,
    },
}

/// A failure that tests inject.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// [`Device::buffer`](crate::Device::buffer) finds no memory.
    Allocation,
    /// The driver refuses to compile a pipeline.
    Pipeline,
    /// Vulkan does not accept a batch.
    Submit,
    /// A wait fails.
    Wait,
    /// A wait finds the device lost.
    DeviceLost,
}

/// Turns Vulkan's result codes into errors.
pub(crate) trait During<T> {
    /// Names what was being done, as in "creating a buffer".
    fn during(self, action: &'static str) -> Result<T>;
}

impl<T> During<T> for Result<T, vk::Result> {
    fn during(self, action: &'static str) -> Result<T> {
        self.map_err(|code| match code {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => {
                Error::OutOfMemory(action.to_owned())
            }
            vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost,
            _ => Error::Vulkan { action, cause: format!("{code:?}") },
        })
    }
}

/// Returns [`Error::InvalidArgument`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::types::Error::InvalidArgument(format!($($message)+)));
        }
    };
}
pub(crate) use require;
