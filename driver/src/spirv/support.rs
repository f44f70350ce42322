//! Whether a device can run an entry point. Vulkan leaves a mismatch undefined, so it is caught here first.

use spirv::{Capability, ExecutionMode};

use super::interface::{BindingKind, EntryPoint};
use super::module::Module;
use super::patch::Patched;
use super::reflect::Requirements;
use crate::types::{DeviceInfo, Error, Result};

/// Which SPIR-V a device reads.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dialect {
    /// The major and minor number of the newest version.
    pub newest: (u8, u8),
    /// Whether a workgroup size may be given by `LocalSizeId`.
    pub local_size_id: bool,
}

/// Checks the entry point at `position`, which `public` describes after specialisation.
pub(crate) fn check(
    device: &DeviceInfo,
    dialect: Dialect,
    module: &Module,
    position: usize,
    public: &EntryPoint,
) -> Result<()> {
    let entry = module.requirements(position);
    let need =
        missing_feature(device, dialect, module.version(), entry).or_else(|| passed_limit(device, public, entry));
    need.map_or(Ok(()), |need| {
        Err(Error::Unsupported(format!("`{}` cannot run on {}: it needs {need}", public.name, device.name)))
    })
}

fn missing_feature(device: &DeviceInfo, dialect: Dialect, spirv: (u8, u8), entry: &Requirements) -> Option<String> {
    let newest = dialect.newest;
    if spirv > newest {
        return Some(format!("SPIR-V {}.{}, and the newest there is {}.{}", spirv.0, spirv.1, newest.0, newest.1));
    }
    if let Some(obstacle) = &entry.obstacle {
        return Some(format!("{obstacle}, but only buffers and GLSL.std.450 are supported"));
    }
    if let Some(capability) = entry.slice.capabilities.iter().find(|&&capability| !has(device, capability)) {
        return Some(format!("the capability {capability:?}"));
    }
    if let Some((mode, bits)) = entry.float_controls.iter().find(|&&(mode, bits)| !has_mode(device, mode, bits)) {
        return Some(format!("{mode:?} for {bits}-bit floats"));
    }
    (entry.uses_local_size_id && !dialect.local_size_id).then(|| "LocalSizeId".into())
}

fn has(device: &DeviceInfo, capability: Capability) -> bool {
    use Capability as C;
    let (features, subgroup) = (&device.features, &device.subgroup);
    match capability {
        // Every desktop and phone driver can index arrays of buffers.
        C::Shader | C::StorageBufferArrayDynamicIndexing | C::UniformBufferArrayDynamicIndexing => true,
        // These are checked for each width, by their execution modes.
        C::SignedZeroInfNanPreserve
        | C::DenormPreserve
        | C::DenormFlushToZero
        | C::RoundingModeRTE
        | C::RoundingModeRTZ => true,
        C::Int8 => features.int8,
        C::Int16 => features.int16,
        C::Int64 => features.int64,
        C::Float16 => features.float16,
        C::Float64 => features.float64,
        C::StorageBuffer8BitAccess => features.storage8,
        C::StorageBuffer16BitAccess => features.storage16,
        C::UniformAndStorageBuffer8BitAccess => features.uniform8,
        C::UniformAndStorageBuffer16BitAccess => features.uniform16,
        C::Int64Atomics => features.int64_atomics,
        C::VariablePointersStorageBuffer => features.variable_pointers_storage,
        C::VariablePointers => features.variable_pointers,
        C::VulkanMemoryModel | C::VulkanMemoryModelDeviceScope => features.memory_model,
        C::GroupNonUniform => subgroup.basic,
        C::GroupNonUniformVote => subgroup.vote,
        C::GroupNonUniformArithmetic => subgroup.arithmetic,
        C::GroupNonUniformBallot => subgroup.ballot,
        C::GroupNonUniformShuffle => subgroup.shuffle,
        C::GroupNonUniformShuffleRelative => subgroup.shuffle_relative,
        C::GroupNonUniformClustered => subgroup.clustered,
        C::GroupNonUniformQuad => subgroup.quad,
        _ => false,
    }
}

fn has_mode(device: &DeviceInfo, mode: ExecutionMode, bits: u32) -> bool {
    let controls = match bits {
        16 => device.features.float_controls16,
        32 => device.features.float_controls32,
        _ => device.features.float_controls64,
    };
    match mode {
        ExecutionMode::SignedZeroInfNanPreserve => controls.signed_zero_inf_nan_preserve,
        ExecutionMode::DenormPreserve => controls.denorm_preserve,
        ExecutionMode::DenormFlushToZero => controls.denorm_flush_to_zero,
        ExecutionMode::RoundingModeRTE => controls.round_to_even,
        ExecutionMode::RoundingModeRTZ => controls.round_to_zero,
        _ => true,
    }
}

fn descriptors(entry: &EntryPoint, kind: BindingKind) -> u64 {
    entry.bindings.iter().filter(|binding| binding.kind == kind).map(|binding| u64::from(binding.count)).sum()
}

/// Checks the bindings that patches have added against the device's own limits, which no profile lowers.
pub(crate) fn check_added(device: &DeviceInfo, Patched { entry, added, .. }: &Patched) -> Result<()> {
    let limits =
        [(BindingKind::Storage, device.limits.storage_buffers), (BindingKind::Uniform, device.limits.uniform_buffers)];
    for (kind, most) in limits {
        let viewed = added.iter().map(|&(_, _, declaration)| entry.bindings.get(declaration));
        let more = viewed.map(|binding| binding.map_or((BindingKind::Storage, 1), |it| (it.kind, it.count)));
        let needed = descriptors(entry, kind) + more.filter(|it| it.0 == kind).map(|it| u64::from(it.1)).sum::<u64>();
        if needed > most.into() {
            return Err(Error::Unsupported(format!(
                "`{}` cannot run on {}: with the workarounds for its driver it needs {needed} buffers, and the limit is {most}",
                entry.name, device.name
            )));
        }
    }
    Ok(())
}

fn passed_limit(device: &DeviceInfo, public: &EntryPoint, entry: &Requirements) -> Option<String> {
    let (limits, size) = (&device.limits, public.workgroup_size.map(u64::from));
    if size.contains(&0) {
        return Some("a workgroup that is not empty".into());
    }
    let sets = public.bindings.last().map_or(0, |binding| u64::from(binding.set) + 1);
    let needs = [
        ("invocations along x", size[0], limits.workgroup_size[0]),
        ("invocations along y", size[1], limits.workgroup_size[1]),
        ("invocations along z", size[2], limits.workgroup_size[2]),
        ("invocations in a workgroup", size.into_iter().fold(1, u64::saturating_mul), limits.workgroup_invocations),
        ("bytes of workgroup memory", entry.workgroup_memory, limits.workgroup_memory),
        ("bytes of push constants", public.push_constant_size.into(), limits.push_constant_size),
        ("storage buffers", descriptors(public, BindingKind::Storage), limits.storage_buffers),
        ("uniform buffers", descriptors(public, BindingKind::Uniform), limits.uniform_buffers),
        ("descriptor sets", sets, limits.descriptor_sets),
        // Drivers make tables that binding numbers index.
        (
            "binding numbers",
            public.bindings.iter().map(|binding| u64::from(binding.binding) + 1).max().unwrap_or(0),
            65_535,
        ),
    ];
    let (what, needed, most) = needs.into_iter().find(|&(_, needed, most)| needed > most.into())?;
    Some(format!("{needed} {what}, and the limit is {most}"))
}
