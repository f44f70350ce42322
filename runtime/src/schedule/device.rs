//! The devices that scripts can run on, and the choice among them.

use super::late_gpu::{Announcer, LateGpu};
use crate::engine::vulkan::{Gpu, Policy};
use crate::types::{Error, Result, invalid};
use rsc_driver::Selector;
use rsc_ir::Precision;
use std::convert::Infallible;
use std::str::FromStr;

/// A Vulkan device, or the host engine.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its position in [`devices`], or [`HOST_INDEX`](Self::HOST_INDEX).
    pub index: usize,
    /// Its marketing name.
    pub name: String,
    /// Its maker.
    pub vendor: String,
    /// `discrete`, `integrated`, `virtual`, `software`, `other` or `host`.
    pub kind: String,
    /// Multiprocessors, shader cores or processor cores, where they can be known.
    pub compute_units: Option<u32>,
    /// The driver, features and limits of a Vulkan device.
    pub vulkan: Option<rsc_driver::DeviceInfo>,
}

impl DeviceInfo {
    /// The index in a context that asked for the host engine, whose position only loading Vulkan would tell.
    /// [`DeviceChoice::Index`] takes it too.
    pub const HOST_INDEX: usize = usize::MAX;

    pub(crate) fn of_vulkan(info: &rsc_driver::DeviceInfo) -> Self {
        Self {
            index: info.index,
            name: info.name.clone(),
            vendor: info.vendor.clone(),
            kind: info.kind.to_string(),
            compute_units: info.compute_units,
            vulkan: Some(info.clone()),
        }
    }

    /// The host engine, which comes after the Vulkan devices.
    pub(crate) fn of_host(index: usize) -> Self {
        Self {
            index,
            name: HOST_NAME.into(),
            vendor: "rsc".into(),
            kind: "host".into(),
            compute_units: std::thread::available_parallelism().ok().map(|cores| cores.get() as u32),
            vulkan: None,
        }
    }
}

const HOST_NAME: &str = "host engine";

/// The Vulkan devices, if there are any, and then the host engine.
pub fn devices() -> Vec<DeviceInfo> {
    let vulkan = rsc_driver::devices().inspect_err(|error| log::info!("no Vulkan device: {error}")).unwrap_or_default();
    vulkan.iter().map(DeviceInfo::of_vulkan).chain([DeviceInfo::of_host(vulkan.len())]).collect()
}

/// Which device a context runs its kernels on. It parses from `auto`, `host`, `vulkan`, an index or a name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// The best hardware GPU that works, else the host engine. The GPU is opened once there is work enough to repay that.
    #[default]
    Auto,
    /// The host engine.
    Host,
    /// The best Vulkan device, a software one included.
    Vulkan,
    /// A position in [`devices`].
    Index(usize),
    /// A device whose name contains this, whatever the case.
    Name(String),
}

impl FromStr for DeviceChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.trim().to_ascii_lowercase().as_str() {
            "" | "auto" => Self::Auto,
            "host" | HOST_NAME => Self::Host,
            "vulkan" => Self::Vulkan,
            other => other.parse().map_or_else(|_| Self::Name(text.trim().into()), Self::Index),
        })
    }
}

impl DeviceChoice {
    /// What `RSC_DEVICE` says, else [`Auto`](Self::Auto).
    pub fn from_env() -> Self {
        let Ok(choice) = std::env::var_os("RSC_DEVICE").unwrap_or_default().to_string_lossy().parse();
        choice
    }

    pub(crate) fn is_host(&self) -> bool {
        matches!(self, Self::Host | Self::Index(DeviceInfo::HOST_INDEX))
    }

    /// Opens the Vulkan device, if the choice is not the host engine. Only the automatic choice is ever put off.
    pub(crate) fn open(
        &self,
        mut options: rsc_driver::Options,
        policy: Policy,
        may_put_off: bool,
        announce: Announcer,
    ) -> Result<LateGpu> {
        let host = |reason: &str| {
            log::info!("device: {HOST_NAME}, because {reason}");
            Ok(LateGpu::decided(None))
        };
        options.device = match self {
            Self::Host | Self::Index(DeviceInfo::HOST_INDEX) => return host("it was asked for"),
            Self::Auto => Selector::Hardware,
            Self::Vulkan => Selector::Best,
            Self::Name(name) => Selector::Name(name.clone()),
            &Self::Index(index) => match devices() {
                all if index >= all.len() => {
                    let all: Vec<_> = all.iter().map(|device| format!("{} ({})", device.index, device.name)).collect();
                    return Err(invalid!("there is no device {index}; the devices are {}", all.join(", ")));
                }
                all if all[index].vulkan.is_none() => return host("it was asked for"),
                _ => Selector::Index(index),
            },
        };
        let open = move || Gpu::new(rsc_driver::Device::open(&options)?, policy);
        match self {
            Self::Auto if may_put_off => {
                let later = announce.clone();
                Ok(LateGpu::new(move || usable(open(), &later), announce))
            }
            Self::Auto => match open() {
                Err(error @ Error::Device(rsc_driver::Error::Validation(_))) => Err(error),
                opened => Ok(LateGpu::decided(usable(opened, &announce))),
            },
            _ => Ok(LateGpu::decided(Some(open()?))),
        }
    }
}

/// The automatic choice never fails, since the host engine runs everything.
fn usable(opened: Result<Gpu>, announce: &Announcer) -> Option<Gpu> {
    use rsc_driver::Error::{NoDevice, NoLoader};
    let (level, reason) = match opened {
        Ok(gpu) => match gpu.unfitness(Precision::Relaxed) {
            None => {
                announce(&gpu.device.info().name);
                return Some(gpu);
            }
            Some(reason) => (log::Level::Warn, reason),
        },
        Err(Error::Device(error @ (NoLoader(_) | NoDevice(_)))) => {
            log::info!("{error}");
            (log::Level::Info, "there is no hardware GPU".into())
        }
        Err(error) => (log::Level::Warn, format!("the GPU does not open: {error}")),
    };
    log::log!(level, "device: {HOST_NAME}, because {reason}");
    announce(if level == log::Level::Warn {
        "the host engine"
    } else {
        "the host engine, since there is no hardware GPU"
    });
    None
}
