//! How to open a device.

use std::path::PathBuf;

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};

use super::error::{Error, Result};
use super::info::Profile;
use super::select::Selector;

/// The arguments of [`Device::open`](crate::Device::open). The default ignores the environment.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which device to open.
    pub device: Selector,
    /// Hides features and limits.
    pub profile: Profile,
    /// Copies through staging buffers even on unified memory.
    pub staged: bool,
    /// Turns on Khronos's validation layers with synchronisation checks. Any message fails the next wait.
    pub validate: bool,
    /// Uses no optional extension or memory type, and the workarounds that any device can bear. For tests.
    #[doc(hidden)]
    pub portable: bool,
    /// Bytes from [`Device::pipeline_cache`](crate::Device::pipeline_cache). Damaged or foreign ones are ignored.
    pub pipeline_cache: Vec<u8>,
    /// Where compiled pipelines and the self-test's verdict are kept between runs. It is made if need be.
    pub cache_folder: Option<PathBuf>,
}

impl Options {
    /// The defaults, changed by `RSC_PROFILE`, `RSC_MEMORY`, `RSC_VALIDATE` and `RSC_CACHE`.
    ///
    /// `RSC_DEVICE` is left to the caller, since it may name an engine other than Vulkan.
    pub fn from_env() -> Result<Self> {
        Ok(Self {
            profile: variable("RSC_PROFILE", [("desktop", Profile::Desktop), ("android", Profile::Android)])?,
            staged: variable("RSC_MEMORY", [("auto", false), ("staged", true)])?,
            validate: variable("RSC_VALIDATE", [("0", false), ("1", true)])?,
            cache_folder: match std::env::var_os("RSC_CACHE").filter(|given| !given.is_empty()) {
                Some(given) => (given != "off").then(|| given.into()),
                None => choose_native_strategy().ok().map(|folders| folders.cache_dir().join("rsc")),
            },
            ..Self::default()
        })
    }
}

/// Reads a variable that has two values, the first being the default.
fn variable<T: Copy>(name: &str, values: [(&str, T); 2]) -> Result<T> {
    let Some(given) = std::env::var_os(name).filter(|given| !given.is_empty()) else { return Ok(values[0].1) };
    values.iter().find(|(text, _)| given == *text).map(|&(_, value)| value).ok_or_else(|| {
        Error::InvalidArgument(format!("{name} is {given:?}, but must be `{}` or `{}`", values[0].0, values[1].0))
    })
}
