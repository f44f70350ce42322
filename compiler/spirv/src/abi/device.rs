//! What code is compiled for: a device, or the least device of a profile.

/// Optional features of a Vulkan 1.1 device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features {
    /// `shaderInt64`.
    pub int64: bool,
    /// `shaderFloat64`.
    pub float64: bool,
    /// `shaderSignedZeroInfNanPreserveFloat32`, with `VK_KHR_shader_float_controls`.
    pub preserve_specials: bool,
    /// Basic and shuffle subgroup operations in compute shaders.
    pub subgroup_shuffle: bool,
}

impl Features {
    /// Those of either.
    pub fn union(self, other: Self) -> Self {
        Self {
            int64: self.int64 || other.int64,
            float64: self.float64 || other.float64,
            preserve_specials: self.preserve_specials || other.preserve_specials,
            subgroup_shuffle: self.subgroup_shuffle || other.subgroup_shuffle,
        }
    }
}

/// What the code may assume of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    /// What it offers.
    pub features: Features,
    /// `maxPerStageDescriptorStorageBuffers`.
    pub max_storage_buffers: u32,
    /// `maxComputeWorkGroupInvocations`, or `maxComputeWorkGroupSize[0]` if that is less.
    pub max_workgroup_size: u32,
    /// The PCI vendor, where it is known: some hardware does by itself what the IR defines.
    pub vendor: Option<u32>,
}

impl Device {
    /// Whether it is known to be one of NVIDIA's.
    pub fn is_nvidia(&self) -> bool {
        self.vendor == Some(0x10de)
    }
}

/// The devices that a module must load on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// Vulkan 1.1, with Int64 and Float64 for the kernels that need them.
    #[default]
    Desktop,
    /// Vulkan 1.1 with no optional feature, 12 storage buffers and 128 threads in a workgroup.
    Android,
}

impl Profile {
    /// As `--profile` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Desktop => "desktop",
            Self::Android => "android",
        }
    }

    /// The least device of the profile.
    pub fn device(self) -> Device {
        let desktop = self == Self::Desktop;
        Device {
            features: Features { int64: desktop, float64: desktop, ..Features::default() },
            max_storage_buffers: if desktop { 64 } else { 12 },
            max_workgroup_size: if desktop { 256 } else { 128 },
            vendor: None,
        }
    }
}

/// How to compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The devices that the module must load on.
    pub profile: Profile,
    /// Without it, each thread computes one cell and no optional pass runs.
    pub optimize: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { profile: Profile::default(), optimize: true }
    }
}
