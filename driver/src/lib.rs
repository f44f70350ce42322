//! Runs any entry point of a compute SPIR-V module on Vulkan.
