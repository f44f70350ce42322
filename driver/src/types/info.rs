//! Facts about a device, as plain data.

use std::fmt;

use ash::vk::DriverId;

/// The features and limits that a device admits to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Profile {
    /// All that the device has.
    #[default]
    Desktop,
    /// No more than a phone is sure to have: no 8-, 16- or 64-bit types, 12 storage buffers, 128 invocations,
    /// 128 bytes of push constants and 128 MiB for a binding.
    Android,
}

/// What a device is and what it can do.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The position in [`devices`](crate::devices).
    pub index: usize,
    /// The marketing name, as the driver reports it.
    pub name: String,
    /// The vendor's name, or its ID in hexadecimal if it is unknown.
    pub vendor: String,
    /// The PCI or Khronos vendor ID.
    pub vendor_id: u32,
    /// The vendor's ID for the device.
    pub device_id: u32,
    /// Discrete, integrated or software.
    pub kind: DeviceKind,
    /// The driver's name and version.
    pub driver: String,
    /// The `VkDriverId`, or 0 if it is not known.
    pub driver_id: i32,
    /// The driver's version, in its vendor's encoding.
    pub driver_version: u32,
    /// The Vulkan version: major, minor and patch.
    pub api_version: [u32; 3],
    /// The size of the largest device-local heap.
    pub memory_bytes: u64,
    /// Whether the host reads and writes buffers in place.
    pub unified_memory: bool,
    /// Multiprocessors, compute units, shader cores, execution units or CPU cores, where they can be known.
    pub compute_units: Option<u32>,
    /// Subgroup size and operations in compute shaders.
    pub subgroup: Subgroup,
    /// Optional features. An open device has all of these enabled.
    pub features: Features,
    /// Limits on buffers and dispatches.
    pub limits: Limits,
}

/// The class of a device, best first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with its own memory.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU seen through a virtual machine.
    Virtual,
    /// None of the others.
    #[default]
    Other,
    /// A driver that runs on the CPU, such as lavapipe.
    Software,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Discrete => "discrete",
            Self::Integrated => "integrated",
            Self::Virtual => "virtual",
            Self::Other => "other",
            Self::Software => "software",
        })
    }
}

/// Subgroup size, and the `GroupNonUniform` capabilities that compute shaders may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Subgroup {
    /// The default number of invocations in a subgroup.
    pub size: u32,
    /// Whether every lane runs in a workgroup whose width is a multiple of `size`. Otherwise a subgroup may be short.
    pub full: bool,
    /// `GroupNonUniform`.
    pub basic: bool,
    /// `GroupNonUniformVote`.
    pub vote: bool,
    /// `GroupNonUniformArithmetic`.
    pub arithmetic: bool,
    /// `GroupNonUniformBallot`.
    pub ballot: bool,
    /// `GroupNonUniformShuffle`.
    pub shuffle: bool,
    /// `GroupNonUniformShuffleRelative`.
    pub shuffle_relative: bool,
    /// `GroupNonUniformClustered`.
    pub clustered: bool,
    /// `GroupNonUniformQuad`.
    pub quad: bool,
}

/// Optional SPIR-V capabilities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Features {
    /// `Int8`.
    pub int8: bool,
    /// `Int16`.
    pub int16: bool,
    /// `Int64`.
    pub int64: bool,
    /// `Float16`.
    pub float16: bool,
    /// `Float64`.
    pub float64: bool,
    /// `StorageBuffer8BitAccess`.
    pub storage8: bool,
    /// `StorageBuffer16BitAccess`.
    pub storage16: bool,
    /// `UniformAndStorageBuffer8BitAccess`.
    pub uniform8: bool,
    /// `UniformAndStorageBuffer16BitAccess`.
    pub uniform16: bool,
    /// `Int64Atomics` on buffers.
    pub int64_atomics: bool,
    /// `VariablePointersStorageBuffer`.
    pub variable_pointers_storage: bool,
    /// `VariablePointers`.
    pub variable_pointers: bool,
    /// `VulkanMemoryModel`, with device scope.
    pub memory_model: bool,
    /// Float controls for 16-bit floats.
    pub float_controls16: FloatControls,
    /// Float controls for 32-bit floats.
    pub float_controls32: FloatControls,
    /// Float controls for 64-bit floats.
    pub float_controls64: FloatControls,
}

/// The execution modes of `SPV_KHR_float_controls` that one float width supports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FloatControls {
    /// `SignedZeroInfNanPreserve`.
    pub signed_zero_inf_nan_preserve: bool,
    /// `DenormPreserve`.
    pub denorm_preserve: bool,
    /// `DenormFlushToZero`.
    pub denorm_flush_to_zero: bool,
    /// `RoundingModeRTE`.
    pub round_to_even: bool,
    /// `RoundingModeRTZ`.
    pub round_to_zero: bool,
}

/// Limits on buffers and dispatches. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Limits {
    /// The largest buffer.
    pub buffer_size: u64,
    /// The largest range in one storage binding.
    pub storage_range: u64,
    /// The largest range in one uniform binding.
    pub uniform_range: u64,
    /// What the offset of a storage binding must be a multiple of; at most 256.
    pub storage_alignment: u64,
    /// What the offset of a uniform binding must be a multiple of; at most 256.
    pub uniform_alignment: u64,
    /// Storage buffers in one entry point.
    pub storage_buffers: u32,
    /// Uniform buffers in one entry point.
    pub uniform_buffers: u32,
    /// Descriptor sets in one entry point.
    pub descriptor_sets: u32,
    /// The size of the push constants.
    pub push_constant_size: u32,
    /// The size of workgroup memory.
    pub workgroup_memory: u32,
    /// Invocations in one workgroup.
    pub workgroup_invocations: u32,
    /// Invocations along each axis of a workgroup.
    pub workgroup_size: [u32; 3],
    /// Workgroups along each axis of a dispatch.
    pub workgroup_count: [u32; 3],
}

impl DeviceInfo {
    /// Whether the processor does the work, whatever [`kind`](Self::kind) an emulator shows it as.
    pub fn runs_on_cpu(&self) -> bool {
        let software = [DriverId::MESA_LLVMPIPE, DriverId::GOOGLE_SWIFTSHADER].map(DriverId::as_raw);
        self.kind == DeviceKind::Software || software.contains(&self.driver_id)
    }

    /// The device as a profile shows it.
    pub fn with_profile(mut self, profile: Profile) -> Self {
        if profile == Profile::Android {
            self.features = Features { float_controls32: self.features.float_controls32, ..Features::default() };
            let limits = &mut self.limits;
            limits.storage_range = limits.storage_range.min(128 << 20);
            limits.uniform_range = limits.uniform_range.min(16 << 10);
            limits.storage_buffers = limits.storage_buffers.min(12);
            limits.uniform_buffers = limits.uniform_buffers.min(12);
            limits.descriptor_sets = limits.descriptor_sets.min(4);
            limits.push_constant_size = limits.push_constant_size.min(128);
            limits.workgroup_memory = limits.workgroup_memory.min(16 << 10);
            limits.workgroup_invocations = limits.workgroup_invocations.min(128);
            limits.workgroup_size = std::array::from_fn(|axis| limits.workgroup_size[axis].min([128, 128, 64][axis]));
            limits.workgroup_count = limits.workgroup_count.map(|count| count.min(65_535));
        }
        self
    }
}
