//! Runs compiled RenderScript on a Vulkan GPU, or on the host's cores where there is none.
//!
//! A [`Context`] opens a device. A [`Script`] is an instance of a [`Program`] in it, and its kernels run over
//! [`Allocation`]s. `rsc-build` generates a typed wrapper for each script; underneath, everything is found by name or
//! slot and passed as bytes.
//!
//! Calls take effect in the order in which they are made. A launch on the GPU returns at once, and only a read waits.
//!
//! # Features
//!
//! - `compile`: `Program::compile`, for scripts from a string at run time.
//! - `image`, `ndarray`: allocations from and to those crates' types.

// Each layer imports only those before it: types, program, memory, engine, schedule, api, group, intrinsics.
mod api;
mod device_report;
mod engine;
mod group;
pub mod intrinsics;
mod memory;
mod program;
mod schedule;
mod types;

#[doc(hidden)]
pub use api::private as __private;
pub use api::typed::*;
pub use api::{Context, ContextBuilder, Launch, Object, Pending, Plane, RawAllocation, Script, Strategy, Value};
pub use device_report::{DeviceReport, test_devices};
pub use group::{Group, GroupBuilder, Source, Step};
pub use program::{Global, Key, Program};
pub use schedule::{DeviceChoice, DeviceInfo, devices};
pub use types::{AllocationType, CellRange, Counters, Element, Engine, Error, Fault, Filter, Message, Result};
pub use types::{Sampler, Shape, Timing, Tuning, Wrap, YuvFormat};

pub use bytemuck;
pub use half::f16;
pub use rsc_ir::interface;

/// Runs the manual's code as tests.
#[cfg(doctest)]
#[doc = concat!(include_str!("../../docs/runtime.md"), include_str!("../../docs/script-groups.md"))]
#[doc = include_str!("../../docs/intrinsics.md")]
struct Manual;
