//! The handles that users hold. Each file adds its methods to [`Device`].

mod buffer;
mod device;
mod dispatch;
mod pipeline;
mod probes;
mod timer;
mod transfer;

pub use buffer::Buffer;
pub use device::Device;
pub use dispatch::Binding;
pub use pipeline::Pipeline;
pub use timer::{Timer, Timing};
