//! Vendors, and how each tells its number of compute units.

const INTEL: u32 = 0x8086;

/// The name of a PCI or Khronos vendor ID.
pub(super) fn vendor_name(id: u32) -> String {
    let name = match id {
        0x1002 => "AMD",
        0x1010 => "Imagination",
        0x106b => "Apple",
        0x10de => "NVIDIA",
        0x13b5 => "Arm",
        0x1414 => "Microsoft",
        0x144d => "Samsung",
        0x14e4 => "Broadcom",
        0x19e5 => "Huawei",
        0x1ae0 => "Google",
        0x5143 => "Qualcomm",
        INTEL => "Intel",
        0x1_0005 => "Mesa",
        _ => return format!("{id:#06x}"),
    };
    name.to_owned()
}

/// What a device reports about its size. A count is zero where its extension is absent.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reported {
    pub vendor_id: u32,
    pub device_id: u32,
    /// `VK_NV_shader_sm_builtins`.
    pub multiprocessors: u32,
    /// `VK_AMD_shader_core_properties2`.
    pub active_compute_units: u32,
    /// `VK_AMD_shader_core_properties`: engines, arrays in each, units in each. It counts disabled units too.
    pub shader_arrays: [u32; 3],
    /// `VK_ARM_shader_core_builtins`.
    pub shader_cores: u32,
    /// The host's cores, for a software device.
    pub cpu_cores: u32,
}

impl Reported {
    pub fn compute_units(&self) -> Option<u32> {
        let intel = if self.vendor_id == INTEL { intel_execution_units(self.device_id) } else { 0 };
        let arrays = self.shader_arrays.into_iter().fold(1, u32::saturating_mul);
        [self.cpu_cores, self.multiprocessors, self.active_compute_units, arrays, self.shader_cores, intel]
            .into_iter()
            .find(|&count| count != 0)
    }
}

/// Execution units (vector engines) by PCI ID, or zero.
///
/// An ID that is sold with several counts is left out, as most Iris Xe and all GT1 parts before Gen11 are.
fn intel_execution_units(device_id: u32) -> u32 {
    match device_id {
        // Apollo Lake and Gemini Lake.
        0x5a85 | 0x3185 => 12,
        0x5a84 | 0x3184 => 18,
        // Broadwell to Comet Lake. GT2 parts in some Core i3 models have one of the 24 disabled.
        0x1612 | 0x1616 | 0x161a | 0x161e | 0x1912 | 0x1916 | 0x191b | 0x191d | 0x191e | 0x1921 | 0x5912 | 0x5916
        | 0x5917 | 0x591b | 0x591c | 0x591d | 0x591e | 0x87c0 | 0x87ca | 0x3e92 | 0x3e94 | 0x3e96 | 0x3e98 | 0x3e9a
        | 0x3e9b | 0x3ea0 | 0x9b41 | 0x9bc4 | 0x9bc5 | 0x9bc6 | 0x9bca => 24,
        0x1622 | 0x1626 | 0x162a | 0x162b | 0x1926 | 0x1927 | 0x192b | 0x192d | 0x5926 | 0x5927 | 0x3ea5 | 0x3ea6 => 48,
        0x1932 | 0x193a | 0x193b | 0x193d => 72,
        // Ice Lake.
        0x8a56 | 0x8a58 => 32,
        0x8a5a | 0x8a5c => 48,
        0x8a51..=0x8a53 => 64,
        // Elkhart Lake and Jasper Lake.
        0x4551 | 0x4555 | 0x4e51 | 0x4e55 => 16,
        0x4e61 => 24,
        0x4571 | 0x4e71 => 32,
        // Xe-LP: UHD 710, 730, 750 and 770, Tiger Lake, and Iris Xe MAX.
        0x4693 | 0x9a68 => 16,
        0x4682 | 0x4692 | 0x4c8b | 0xa782 => 24,
        0x4680 | 0x4690 | 0x4c8a | 0x9a60 | 0xa780 => 32,
        0x9a78 => 48,
        0x4905 => 96,
        // Arc A310, A350M, A370M, A380, A550M, A580, A730M, A750, A770 and A770M.
        0x56a6 | 0x5694 => 96,
        0x5693 | 0x56a5 => 128,
        0x5692 => 256,
        0x56a2 | 0x5691 => 384,
        0x56a1 => 448,
        0x56a0 | 0x5690 => 512,
        // Arc B570 and B580.
        0xe20c => 144,
        0xe20b => 160,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_vendor_is_counted_in_its_own_way() {
        let device = |vendor_id, device_id| Reported { vendor_id, device_id, ..Reported::default() };
        let rx_5700 = Reported { shader_arrays: [2, 2, 10], ..device(0x1002, 0x731f) };
        let cases = [
            ("H100", Reported { multiprocessors: 132, ..device(0x10de, 0x2330) }, "NVIDIA", Some(132)),
            ("RX 5700", Reported { active_compute_units: 36, ..rx_5700 }, "AMD", Some(36)),
            ("RX 580", Reported { shader_arrays: [4, 1, 9], ..device(0x1002, 0x67df) }, "AMD", Some(36)),
            ("Mali-G710 MP7", Reported { shader_cores: 7, ..device(0x13b5, 0xa862_0004) }, "Arm", Some(7)),
            ("UHD 630", device(INTEL, 0x3e92), "Intel", Some(24)),
            ("Arc A770", device(INTEL, 0x56a0), "Intel", Some(512)),
            ("Iris Xe, 80 or 96", device(INTEL, 0x9a49), "Intel", None),
            ("lavapipe", Reported { cpu_cores: 16, ..device(0x1_0005, 0) }, "Mesa", Some(16)),
            ("Adreno", device(0x5143, 0x0703_0001), "Qualcomm", None),
            ("a stranger with an ID of Intel's", device(0x1234, 0x56a0), "0x1234", None),
        ];
        for (name, reported, vendor, units) in cases {
            assert_eq!((&*vendor_name(reported.vendor_id), reported.compute_units()), (vendor, units), "{name}");
        }
    }
}
