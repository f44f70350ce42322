//! The intermediate representation of the rsc RenderScript toolchain, and its passes.
