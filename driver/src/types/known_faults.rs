//! The one table of drivers' known faults. A row is a report that rsc acts on; only NVIDIA's and lavapipe's were seen here.

use std::ops::Range;

use ash::vk::{DriverId, make_api_version};

use super::info::DeviceInfo;

/// What is done about a [`KnownFault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Workaround {
    /// Descriptors go through sets.
    NoPushDescriptors,
    /// Pipelines are compiled one at a time.
    SerialCompiles,
    /// One thread at a time waits for a fence.
    SerialWaits,
    /// Each variable that shares a binding with another gets one of its own, for the same bytes.
    SeparateAliases,
    /// Indices into buffers are clamped in the shader.
    ClampIndices,
    /// Memory barriers are left out, and coherent buffers become volatile. A processor's atomics order memory anyway.
    NoMemoryBarriers,
    /// No pipeline cache is made.
    NoPipelineCache,
    /// `Int64Atomics` is hidden.
    NoInt64Atomics,
    /// 16-bit floats, and 16-bit values in buffers, are hidden.
    No16BitTypes,
    /// Uniform buffers are held to Vulkan's least limit, 16 KiB.
    SmallUniforms,
    /// Buffers are held under 2 GiB.
    SmallBuffers,
    /// A probe finds the limit on loops, and shaders report when they pass it.
    WatchLoops,
    /// `DenormPreserve` is accepted for 32-bit floats if the self-test shows that it works.
    TryDenormPreserve,
    /// [`Selector::Hardware`](crate::Selector::Hardware) passes the device over.
    AvoidDevice,
    /// The generator of shaders must avoid the pattern, as rsc's does.
    InGeneratedCode,
    /// This crate makes no such call, on any device.
    NeverCalled,
}

/// A fault that some versions of a driver are known to have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownFault {
    driver: DriverId,
    /// Of `driverVersion`, which each vendor encodes in its own way.
    versions: Range<u32>,
    device_ids: Range<u32>,
    /// What goes wrong.
    pub fault: &'static str,
    /// What is done about it.
    pub workaround: Workaround,
    /// Who reported it.
    pub source: &'static str,
}

const ALL: Range<u32> = 0..u32::MAX;
const ADRENO_540: u32 = 0x0504_0001;
const NVIDIA_580_ON: Range<u32> = 580 << 22..u32::MAX;

const YUZU: &str = "yuzu and its forks, vulkan_device.cpp";
const EDEN: &str = "Eden, docs/DriverBugs.md";
const ANGLE: &str = "ANGLE, vk_renderer.cpp";
const WGPU: &str = "wgpu, wgpu-hal/src/vulkan";
const OWN_TESTS: &str = "rsc's tests";

const fn row(
    driver: DriverId,
    versions: Range<u32>,
    workaround: Workaround,
    fault: &'static str,
    source: &'static str,
) -> KnownFault {
    KnownFault { driver, versions, device_ids: ALL, fault, workaround, source }
}

#[rustfmt::skip]
static KNOWN_FAULTS: [KnownFault; 29] = {
    use Workaround::*;
    const QUALCOMM: DriverId = DriverId::QUALCOMM_PROPRIETARY;
    const POWERVR: DriverId = DriverId::IMAGINATION_PROPRIETARY;
    const NVIDIA: DriverId = DriverId::NVIDIA_PROPRIETARY;
    [
        row(QUALCOMM, ALL, SeparateAliases, "mishandles several variables on one binding", YUZU),
        row(QUALCOMM, ALL, NoPushDescriptors, "push descriptors are slow", YUZU),
        row(QUALCOMM, ALL, SerialCompiles, "compiling pipelines in parallel fails", YUZU),
        row(QUALCOMM, ALL, SerialWaits, "two threads cannot wait for fences at once", EDEN),
        row(QUALCOMM, ALL, NoInt64Atomics, "64-bit atomics crash", EDEN),
        KnownFault { device_ids: ADRENO_540..ADRENO_540 + 1,
            ..row(QUALCOMM, ALL, SmallUniforms, "large uniform buffers are broken", ANGLE) },
        row(QUALCOMM, ALL, SmallBuffers, "sizes may be taken as signed 32-bit numbers", WGPU),
        row(DriverId::ARM_PROPRIETARY, ALL, SmallBuffers, "sizes may be taken as signed 32-bit numbers", WGPU),
        row(DriverId::SAMSUNG_PROPRIETARY, ALL, No16BitTypes, "16-bit types are not trusted", ANGLE),
        row(POWERVR, ALL, SerialCompiles, "compiling pipelines in parallel crashes", "Godot, pull request 123614"),
        row(POWERVR, ALL, NoPipelineCache, "creating a pipeline cache crashes", "Godot, issue 115171"),
        row(DriverId::INTEL_OPEN_SOURCE_MESA, make_api_version(0, 22, 3, 0)..make_api_version(0, 23, 2, 0),
            NoPushDescriptors, "push descriptors are broken", YUZU),
        row(DriverId::INTEL_OPEN_SOURCE_MESA, ALL, InGeneratedCode, "mishandles a switch directly in a switch", ANGLE),
        row(DriverId::INTEL_PROPRIETARY_WINDOWS, make_api_version(0, 0, 405, 0)..make_api_version(0, 0, 405, 286),
            AvoidDevice, "compute shaders are broken", "yuzu and its forks, vulkan_device.h"),
        row(DriverId::MOLTENVK, ALL, ClampIndices, "Metal has no robust buffer access", "MoltenVK, MVKPipeline.mm"),
        row(DriverId::MESA_LLVMPIPE, ALL, WatchLoops, "older versions end loops after 65,535 rounds", OWN_TESTS),
        row(DriverId::MESA_LLVMPIPE, ALL, NoMemoryBarriers,
            "older versions abandon invocations that pass more memory barriers than others of their group", OWN_TESTS),
        row(DriverId::MESA_LLVMPIPE, ALL, InGeneratedCode,
            "indexes a thread's own array by the next value of a loop's counter", OWN_TESTS),
        row(DriverId::MESA_LLVMPIPE, ALL, InGeneratedCode,
            "older versions lose a value of a loop's last round if another invocation loops longer", OWN_TESTS),
        row(DriverId::MESA_LLVMPIPE, ALL, InGeneratedCode,
            "older versions run loops in the lanes that a workgroup of under 8 leaves empty", OWN_TESTS),
        // Turing's PCI IDs start at 0x1e00.
        KnownFault { device_ids: 0..0x1e00,
            ..row(NVIDIA, ALL, NoPushDescriptors, "push descriptors are broken before Turing", EDEN) },
        row(NVIDIA, 0..441 << 22, NoPipelineCache, "does not synchronise access to a pipeline cache", ANGLE),
        row(NVIDIA, ALL, NeverCalled, "fills the wrong range from an offset that is no multiple of 16", WGPU),
        row(NVIDIA, ALL, TryDenormPreserve,
            "can flush subnormals unless asked for DenormPreserve, which it does not advertise", OWN_TESTS),
        // The cause is not known, so leaving out `NonWritable` there may not cover every form.
        row(NVIDIA, NVIDIA_580_ON, InGeneratedCode,
            "miscompiles large shaders that read uniforms and a NonWritable buffer at constant indices", OWN_TESTS),
        row(NVIDIA, NVIDIA_580_ON, InGeneratedCode,
            "merges the constant of a NoContraction sum into relaxed arithmetic that uses the sum", OWN_TESTS),
        row(NVIDIA, NVIDIA_580_ON, InGeneratedCode, "loses the negation in integer max(a, max(b, -c))", OWN_TESTS),
        row(NVIDIA, NVIDIA_580_ON, InGeneratedCode, "takes SAbs of the least integer not to be negative", OWN_TESTS),
        row(NVIDIA, NVIDIA_580_ON, InGeneratedCode, "flushes subnormals in Fma under DenormPreserve", OWN_TESTS),
    ]
};

impl DeviceInfo {
    /// The faults that this version of the driver is known to have on this device.
    pub fn known_faults(&self) -> impl Iterator<Item = &'static KnownFault> {
        KNOWN_FAULTS.iter().filter(|known| {
            known.driver.as_raw() == self.driver_id
                && known.versions.contains(&self.driver_version)
                && known.device_ids.contains(&self.device_id)
        })
    }

    pub(crate) fn needs(&self, workaround: Workaround) -> bool {
        self.known_faults().any(|known| known.workaround == workaround)
    }

    /// Takes back the features and limits that the driver advertises and cannot be trusted with.
    pub(crate) fn hide_what_is_faulty(&mut self) {
        self.features.int64_atomics &= !self.needs(Workaround::NoInt64Atomics);
        if self.needs(Workaround::No16BitTypes) {
            (self.features.float16, self.features.storage16, self.features.uniform16) = (false, false, false);
        }
        if self.needs(Workaround::SmallUniforms) {
            self.limits.uniform_range = self.limits.uniform_range.min(16 << 10);
        }
        if self.needs(Workaround::SmallBuffers) {
            self.limits.buffer_size = self.limits.buffer_size.min(i32::MAX as u64);
        }
    }
}

/// The ID of a driver too old to give one. Mesa's all do, so it is the vendor's own.
pub(crate) fn vendors_driver(vendor_id: u32) -> DriverId {
    match vendor_id {
        0x1010 => DriverId::IMAGINATION_PROPRIETARY,
        0x10de => DriverId::NVIDIA_PROPRIETARY,
        0x13b5 => DriverId::ARM_PROPRIETARY,
        0x5143 => DriverId::QUALCOMM_PROPRIETARY,
        _ => DriverId::default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{DeviceKind, Selector, choose};

    fn device(driver: DriverId, driver_version: u32, device_id: u32) -> DeviceInfo {
        DeviceInfo {
            driver_id: driver.as_raw(),
            driver_version,
            device_id,
            kind: DeviceKind::Integrated,
            ..DeviceInfo::default()
        }
    }

    #[test]
    fn a_row_applies_by_driver_version_and_device() {
        let pushes = |driver, version, id| !device(driver, version, id).needs(Workaround::NoPushDescriptors);
        let mesa = |major, minor| pushes(DriverId::INTEL_OPEN_SOURCE_MESA, make_api_version(0, major, minor, 0), 1);
        assert_eq!([mesa(22, 2), mesa(22, 3), mesa(23, 1), mesa(23, 2)], [true, false, false, true]);
        assert_eq!([0x1b80, 0x2330].map(|id| pushes(DriverId::NVIDIA_PROPRIETARY, 580 << 22, id)), [false, true]);
        let adreno = |driver| pushes(driver, 0x8026_7000, 0x0603_0001);
        assert_eq!([vendors_driver(0x5143), DriverId::MESA_TURNIP].map(adreno), [false, true]);
    }

    #[test]
    fn faulty_features_and_limits_are_hidden() {
        let shown = |driver, id| {
            let mut info = device(driver, 1, id);
            (info.features.storage16, info.limits.uniform_range, info.limits.buffer_size) = (true, 1 << 16, 1 << 32);
            info.hide_what_is_faulty();
            (info.features.storage16, info.limits.uniform_range, info.limits.buffer_size >> 31)
        };
        assert_eq!(shown(DriverId::QUALCOMM_PROPRIETARY, ADRENO_540), (true, 1 << 14, 0));
        assert_eq!(shown(DriverId::QUALCOMM_PROPRIETARY, 0x0603_0001), (true, 1 << 16, 0));
        assert_eq!(shown(DriverId::SAMSUNG_PROPRIETARY, 1), (false, 1 << 16, 2));
    }

    #[test]
    fn a_driver_with_broken_compute_is_used_only_on_request() {
        let devices = [device(DriverId::INTEL_PROPRIETARY_WINDOWS, make_api_version(0, 0, 405, 100), 1)];
        assert!(choose(&devices, &Selector::Hardware).is_err() && choose(&devices, &Selector::Index(0)).is_ok());
    }
}
