//! The two engines, and the seam between them and their scheduler. Neither knows the other, nor any context.

pub(crate) mod host;
pub(crate) mod job;
pub(crate) mod vulkan;
