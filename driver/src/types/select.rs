//! Choosing a device from a list of facts.

use std::cmp::Reverse;

use super::error::{Error, Result};
use super::info::{DeviceInfo, DeviceKind};
use super::known_faults::Workaround;

/// Which device to use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selector {
    /// Discrete before integrated before software; then the most memory; then the first.
    #[default]
    Best,
    /// The best device that is not software, and whose driver is not known to be unfit.
    Hardware,
    /// The device with this [`DeviceInfo::index`].
    Index(usize),
    /// The best device with this name, else the best whose name or vendor contains it. Case is ignored.
    Name(String),
}

/// Picks a device and logs why. The error lists the devices that there are.
pub fn choose<'a>(devices: &'a [DeviceInfo], selector: &Selector) -> Result<&'a DeviceInfo> {
    let best = |fits: &dyn Fn(&DeviceInfo) -> bool| {
        let fitting = devices.iter().filter(|device| fits(device));
        fitting.min_by_key(|device| (device.kind, Reverse(device.memory_bytes), device.index))
    };
    let (chosen, wanted) = match selector {
        Selector::Best => (best(&|_| true), "Vulkan device".into()),
        Selector::Hardware => {
            let works =
                |device: &DeviceInfo| device.kind != DeviceKind::Software && !device.needs(Workaround::AvoidDevice);
            (best(&works), "hardware GPU".into())
        }
        Selector::Index(index) => (best(&|device| device.index == *index), format!("Vulkan device with index {index}")),
        Selector::Name(name) => {
            let part = name.to_lowercase();
            let chosen = best(&|device| device.name.to_lowercase() == part).or_else(|| {
                best(&|device| [&device.name, &device.vendor].iter().any(|text| text.to_lowercase().contains(&part)))
            });
            (chosen, format!("Vulkan device named `{name}`"))
        }
    };
    let all: Vec<_> =
        devices.iter().map(|device| format!("{}: {} ({})", device.index, device.name, device.kind)).collect();
    let all = all.join(", ");
    match chosen {
        Some(device) => {
            log::info!("device: {}, as the best {wanted} by kind and then memory among {all}", device.name);
            Ok(device)
        }
        None if devices.is_empty() => Err(Error::NoDevice("no device has Vulkan 1.1 and a compute queue".into())),
        None => Err(Error::NoDevice(format!("there is no {wanted}; the devices are {all}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine() -> Vec<DeviceInfo> {
        let devices = [
            ("llvmpipe (LLVM 15.0.6, 256 bits)", "Mesa", DeviceKind::Software, 128),
            ("Intel(R) UHD Graphics 630", "Intel", DeviceKind::Integrated, 96),
            ("NVIDIA GeForce RTX 3060", "NVIDIA", DeviceKind::Discrete, 6),
            ("NVIDIA GeForce RTX 3060 Ti", "NVIDIA", DeviceKind::Discrete, 8),
            ("Radeon RX 580 Series", "AMD", DeviceKind::Discrete, 8),
        ];
        let describe = |(index, (name, vendor, kind, gib)): (usize, (&str, &str, DeviceKind, u64))| DeviceInfo {
            index,
            name: name.into(),
            vendor: vendor.into(),
            kind,
            memory_bytes: gib << 30,
            ..DeviceInfo::default()
        };
        devices.into_iter().enumerate().map(describe).collect()
    }

    #[test]
    fn kind_comes_before_memory_and_memory_before_order() {
        let best = |count: usize| choose(&machine()[..count], &Selector::Best).unwrap().index;
        assert_eq!([1, 2, 3, 4, 5].map(best), [0, 1, 2, 3, 3]);
    }

    #[test]
    fn a_whole_name_beats_a_part() {
        let named = |name: &str| choose(&machine(), &Selector::Name(name.into())).unwrap().index;
        assert_eq!(["nvidia geforce rtx 3060", "3060", "amd", "LLVMPIPE"].map(named), [2, 3, 4, 0]);
    }

    #[test]
    fn a_miss_lists_the_devices() {
        for selector in [Selector::Hardware, Selector::Index(1), Selector::Name("mali".into())] {
            let message = choose(&machine()[..1], &selector).unwrap_err().to_string();
            assert!(message.ends_with("0: llvmpipe (LLVM 15.0.6, 256 bits) (software)"), "{message}");
        }
        assert!(matches!(choose(&[], &Selector::Best), Err(Error::NoDevice(_))));
    }
}
