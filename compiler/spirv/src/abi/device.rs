//! What code is compiled for: a device, or the least device of a profile.

use rsc_ir::Precision;

/// Optional features of a Vulkan 1.1 device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features {
    /// `shaderInt64`.
    pub int64: bool,
    /// `shaderFloat64`.
    pub float64: bool,
    /// For `f32`.
    pub float32_modes: FloatModes,
    /// For `f64`.
    pub float64_modes: FloatModes,
    /// Basic and shuffle subgroup operations in compute shaders.
    pub subgroup_shuffle: bool,
    /// `storageBuffer8BitAccess`, with `VK_KHR_8bit_storage`.
    pub storage8: bool,
    /// `storageBuffer16BitAccess`.
    pub storage16: bool,
    /// `shaderFloat16`.
    pub float16: bool,
    /// `shaderInt8`, with a conversion from `f32` that is known to saturate, which Vulkan does not promise.
    pub saturating_bytes: bool,
}

impl Features {
    /// Those of either.
    pub fn union(self, other: Self) -> Self {
        Self {
            int64: self.int64 || other.int64,
            float64: self.float64 || other.float64,
            float32_modes: self.float32_modes.union(other.float32_modes),
            float64_modes: self.float64_modes.union(other.float64_modes),
            subgroup_shuffle: self.subgroup_shuffle || other.subgroup_shuffle,
            storage8: self.storage8 || other.storage8,
            storage16: self.storage16 || other.storage16,
            float16: self.float16 || other.float16,
            saturating_bytes: self.saturating_bytes || other.saturating_bytes,
        }
    }
}

/// Execution modes of `VK_KHR_shader_float_controls`, for floats of one width. Full precision asks for all there are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatModes {
    /// `SignedZeroInfNanPreserve`.
    pub specials: bool,
    /// `DenormPreserve`.
    pub subnormals: bool,
    /// `RoundingModeRTE`.
    pub nearest_even: bool,
}

impl FloatModes {
    fn union(self, other: Self) -> Self {
        Self {
            specials: self.specials || other.specials,
            subnormals: self.subnormals || other.subnormals,
            nearest_even: self.nearest_even || other.nearest_even,
        }
    }
}

/// What a device's `f32` arithmetic does under the modes that it offers. Generated code makes up for the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Arithmetic {
    /// Whether it may take a subnormal for zero.
    pub flushes_subnormals: bool,
    /// How it divides and takes square roots.
    pub division: Division,
}

/// What there is to build a correctly rounded quotient or root from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Division {
    /// Only the estimates that Vulkan promises.
    #[default]
    Estimated,
    /// Estimates, and an `Fma` that rounds once.
    Fused,
    /// `FDiv` and `Sqrt` are correctly rounded themselves.
    Exact,
}

/// What the code may assume of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    /// What it offers.
    pub features: Features,
    /// How it computes.
    pub arithmetic: Arithmetic,
    /// `maxPerStageDescriptorStorageBuffers`.
    pub max_storage_buffers: u32,
    /// `maxComputeWorkGroupInvocations`, or `maxComputeWorkGroupSize[0]` if that is less.
    pub max_workgroup_size: u32,
    /// `maxComputeSharedMemorySize`.
    pub workgroup_bytes: u32,
    /// The PCI vendor, where it is known: some hardware does by itself what the IR defines.
    pub vendor: Option<u32>,
    /// Whether the module reaches it in another language, by way of naga or SPIRV-Cross.
    pub translated: bool,
    /// The rounds, of all its loops together, after which the driver ends a thread's loops.
    pub loop_limit: Option<u32>,
}

impl Device {
    /// Whether it is known to be one of NVIDIA's.
    pub fn is_nvidia(&self) -> bool {
        self.vendor == Some(0x10de)
    }

    /// Whether its maker is Mesa, or not known.
    pub(crate) fn may_be_lavapipe(&self) -> bool {
        self.vendor.is_none_or(|it| it == 0x10005)
    }

    /// The device as scripts of one precision see it. Relaxed ones ask for no mode, and do without subnormals.
    pub(crate) fn for_precision(mut self, precision: Precision) -> Self {
        if precision == Precision::Relaxed {
            (self.features.float32_modes, self.features.float64_modes) = Default::default();
            self.arithmetic.flushes_subnormals = false;
        }
        self
    }
}

/// The devices that a module must load on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// Vulkan 1.1, with Int64, Float64 and float controls for the kernels that need them.
    #[default]
    Desktop,
    /// Vulkan 1.1 with no optional feature, 12 storage buffers and 128 threads in a workgroup.
    Android,
    /// What naga and SPIRV-Cross translate for WebGPU, Metal and Direct3D: no optional feature, no push constants, 8
    /// storage buffers and 128 threads in a workgroup.
    Portable,
}

impl Profile {
    /// As `--profile` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Desktop => "desktop",
            Self::Android => "android",
            Self::Portable => "portable",
        }
    }

    /// The least device of the profile.
    pub fn device(self) -> Device {
        let desktop = self == Self::Desktop;
        let modes = FloatModes { specials: desktop, subnormals: false, nearest_even: desktop };
        Device {
            features: Features {
                int64: desktop,
                float64: desktop,
                float32_modes: modes,
                float64_modes: modes,
                ..Features::default()
            },
            arithmetic: Arithmetic { flushes_subnormals: true, division: Division::Estimated },
            max_storage_buffers: match self {
                Self::Desktop => 64,
                Self::Android => 12,
                Self::Portable => 8,
            },
            max_workgroup_size: if desktop { 256 } else { 128 },
            workgroup_bytes: 16 << 10,
            vendor: None,
            translated: self == Self::Portable,
            loop_limit: None,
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
    /// Whether the module says which source line each instruction came from.
    pub source_lines: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { profile: Profile::default(), optimize: true, source_lines: false }
    }
}
