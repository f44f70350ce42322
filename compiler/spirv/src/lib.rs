//! The SPIR-V back end of the rsc RenderScript toolchain.
