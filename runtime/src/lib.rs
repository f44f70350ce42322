//! Runs compiled RenderScript on Vulkan or on the host's cores.
