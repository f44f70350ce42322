//! Compiles RenderScript from build.rs into typed Rust bindings.
