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

// Generated bindings name this crate, and the intrinsics have some.
extern crate self as rsc_runtime;

mod allocation;
mod bindings;
mod context;
mod debug;
mod device;
mod element;
mod error;
mod events;
mod gpu;
mod group;
mod host_run;
mod instance;
mod integrity;
pub mod intrinsics;
mod launch;
mod layout;
mod memory;
mod objects;
mod pending;
mod program;
mod sampler;
mod script;
mod services;
mod shape;
mod storage;
mod typed;
mod value;

use rsc_host as host;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use allocation::{Plane, RawAllocation};
pub use context::{Context, ContextBuilder};
pub use device::{DeviceChoice, DeviceInfo, devices};
pub use element::Element;
pub use error::{Error, Fault, Result};
pub use events::{Counters, Engine, Message, Timing};
pub use group::{Group, GroupBuilder, Source, Step, Strategy};
pub use launch::Launch;
pub use layout::{AllocationType, YuvFormat};
pub use pending::Pending;
pub use program::{Global, Key, Program};
pub use sampler::{Filter, Sampler, Wrap};
pub use script::Script;
pub use shape::{CellRange, Shape};
pub use typed::*;
pub use value::{Object, Value};

pub use bytemuck;
pub use half::f16;
pub use rsc_ir::interface;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex. Only a user's callback panics under one, and it leaves the runtime's state whole.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs the manual's code as tests.
#[cfg(doctest)]
#[doc = concat!(include_str!("../../docs/runtime.md"), include_str!("../../docs/script-groups.md"))]
#[doc = include_str!("../../docs/intrinsics.md")]
struct Manual;
