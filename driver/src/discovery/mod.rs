//! Finding devices, learning what they are, and choosing one.

mod adapter;
mod compute_units;
mod instance;
mod select;

pub(crate) use adapter::Adapter;
pub(crate) use instance::Instance;
pub use select::{Selector, choose};

use crate::{DeviceInfo, Result};

/// Lists the devices that have Vulkan 1.1 and a compute queue, in the loader's order.
///
/// Fails with [`Error::NoLoader`](crate::Error::NoLoader) or [`Error::NoDevice`](crate::Error::NoDevice) where no
/// loader or no driver is installed.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    Ok(Adapter::all(&Instance::new(false)?)?.into_iter().map(|adapter| adapter.info).collect())
}
