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

// Each layer imports only those above it here.
mod types;

mod spirv;

mod vulkan;

mod stream;

mod api;

pub use api::{Binding, Buffer, Device, Pipeline, Timer, Timing};
pub use spirv::{BindingInfo, BindingKind, ConstantInfo, ConstantKind, EntryPoint, Module};
#[doc(hidden)]
pub use types::Fault;
pub use types::{
    Access, Check, Counters, DeviceInfo, DeviceKind, Error, Extent, Features, FloatControls, KnownFault, Layout,
    Limits, Options, Profile, Result, Selector, Subgroup, Verdict, Workaround, choose,
};
pub use vulkan::devices;
