//! Runs any entry point of a compute SPIR-V module on Vulkan 1.1.
//!
//! A [`Device`] has one ordered stream of work. Dispatches, copies and uploads are recorded into it and submitted in
//! batches, with a barrier wherever two of them conflict; only a read waits.
//!
//! ```no_run
//! use rsc_driver::{Access, Binding, Device, Module, Options};
//!
//! let device = Device::open(&Options::from_env()?)?;
//! let module = Module::from_bytes(&std::fs::read("scale.spv")?)?;
//! let pipeline = device.pipeline(&module, Some("scale"), &[])?;
//!
//! let data = device.buffer(1024)?;
//! data.upload(0, &[1; 1024])?;
//! let factor = 3u32.to_ne_bytes();
//! // SAFETY: the module is valid, and touches nothing but this buffer.
//! unsafe { device.dispatch(&pipeline, &[Binding::buffer(0, &data, Access::Write)], &factor, [4, 1, 1])? };
//!
//! let mut result = [0; 1024];
//! data.download(0, &mut result)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod buffer;
mod device;
mod discovery;
mod dispatch;
mod error;
mod gpu;
mod info;
mod loops;
mod memory;
mod module;
mod options;
mod pipeline;
mod region;
mod stream;
mod support;
mod timer;
mod transfer;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use buffer::{Access, Buffer};
pub use device::Device;
pub use discovery::{Selector, choose, devices};
pub use dispatch::Binding;
pub use error::{Error, Result};
pub use gpu::{Counters, Fault};
pub use info::{DeviceInfo, DeviceKind, Features, FloatControls, Limits, Subgroup};
pub use module::{BindingInfo, BindingKind, ConstantInfo, ConstantKind, EntryPoint, Module};
pub use options::{Options, Profile};
pub use pipeline::Pipeline;
pub use region::{Extent, Layout};
pub use timer::{Timer, Timing};

/// Ignores poisoning, so that objects can still be dropped while a panic unwinds.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
