//! A physical device: the one place where features and extensions are asked about and switched on.

use std::ffi::CStr;

use ash::{amd, arm, ext, khr, nv, vk};

use super::compute_units::{Reported, vendor_name};
use super::instance::{Instance, lifecycle_lock};
use super::memory_types::MemoryTypes;
use crate::spirv::support::Dialect;
use crate::types::{DeviceInfo, DeviceKind, During, Features, FloatControls, Limits, Result, Subgroup, vendors_driver};

/// An extension, with the version that made it part of Vulkan.
#[derive(Clone, Copy)]
struct Extension(&'static CStr, u32);

const NEVER: u32 = u32::MAX;
const FLOAT16_INT8: Extension = Extension(khr::shader_float16_int8::NAME, vk::API_VERSION_1_2);
const STORAGE8: Extension = Extension(khr::_8bit_storage::NAME, vk::API_VERSION_1_2);
const ATOMIC_INT64: Extension = Extension(khr::shader_atomic_int64::NAME, vk::API_VERSION_1_2);
const MEMORY_MODEL: Extension = Extension(khr::vulkan_memory_model::NAME, vk::API_VERSION_1_2);
const FLOAT_CONTROLS: Extension = Extension(khr::shader_float_controls::NAME, vk::API_VERSION_1_2);
const SUBGROUP_TYPES: Extension = Extension(khr::shader_subgroup_extended_types::NAME, vk::API_VERSION_1_2);
const DRIVER_PROPERTIES: Extension = Extension(khr::driver_properties::NAME, vk::API_VERSION_1_2);
const MAINTENANCE4: Extension = Extension(khr::maintenance4::NAME, vk::API_VERSION_1_3);
const SUBGROUP_SIZE: Extension = Extension(ext::subgroup_size_control::NAME, vk::API_VERSION_1_3);
const PUSH_DESCRIPTOR: Extension = Extension(khr::push_descriptor::NAME, NEVER);
const PORTABILITY: Extension = Extension(khr::portability_subset::NAME, NEVER);
const NV_CORES: Extension = Extension(nv::shader_sm_builtins::NAME, NEVER);
const AMD_CORES: Extension = Extension(amd::shader_core_properties::NAME, NEVER);
const AMD_CORES2: Extension = Extension(amd::shader_core_properties2::NAME, NEVER);
const ARM_CORES: Extension = Extension(arm::shader_core_builtins::NAME, NEVER);

/// Chains each structure whose extension the adapter has onto `$head`.
macro_rules! chain {
    ($adapter:expr, $head:ident, $($extension:expr => $link:expr),+ $(,)?) => {
        $(if $adapter.has($extension) {
            $head = $head.push_next(&mut $link);
        })+
    };
}

#[derive(Default)]
pub(crate) struct Adapter {
    pub raw: vk::PhysicalDevice,
    pub info: DeviceInfo,
    /// The Vulkan version that both the instance and the device have.
    version: u32,
    pub queue_family: u32,
    pub memory: MemoryTypes,
    /// How many descriptors may be pushed; zero without the extension.
    pub push_descriptors: u32,
    /// How many bits of a timestamp count; zero without timestamps.
    pub timestamp_bits: u32,
    pub nanoseconds_per_tick: f32,
    pub dialect: Dialect,
    /// What a saved pipeline cache must have been made by.
    pub cache_uuid: [u8; vk::UUID_SIZE],
    extensions: Vec<vk::ExtensionProperties>,
}

/// The feature structures that matter to compute shaders.
#[derive(Default)]
struct FeatureSet {
    core: vk::PhysicalDeviceFeatures,
    storage16: vk::PhysicalDevice16BitStorageFeatures<'static>,
    pointers: vk::PhysicalDeviceVariablePointersFeatures<'static>,
    small_types: vk::PhysicalDeviceShaderFloat16Int8Features<'static>,
    storage8: vk::PhysicalDevice8BitStorageFeatures<'static>,
    atomics: vk::PhysicalDeviceShaderAtomicInt64Features<'static>,
    memory_model: vk::PhysicalDeviceVulkanMemoryModelFeatures<'static>,
    subgroup_types: vk::PhysicalDeviceShaderSubgroupExtendedTypesFeatures<'static>,
    subgroup_size: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
    maintenance4: vk::PhysicalDeviceMaintenance4Features<'static>,
}

/// Lists the devices that have Vulkan 1.1 and a compute queue, in the loader's order.
///
/// Fails with [`Error::NoLoader`](crate::Error::NoLoader) or [`Error::NoDevice`](crate::Error::NoDevice) where no
/// loader or no driver is installed.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    Ok(Adapter::all(&*Instance::get(false)?)?.into_iter().map(|adapter| adapter.info).collect())
}

impl Adapter {
    /// Every device that can be used.
    pub fn all(instance: &Instance) -> Result<Vec<Self>> {
        let mut adapters = Vec::new();
        for raw in instance.physical_devices()? {
            if let Some(mut adapter) = Self::new(instance, raw)? {
                adapter.info.index = adapters.len();
                adapters.push(adapter);
            }
        }
        Ok(adapters)
    }

    fn new(instance: &Instance, raw: vk::PhysicalDevice) -> Result<Option<Self>> {
        // SAFETY: `raw` came from this instance.
        let (properties, families, memory, extensions) = unsafe {
            (
                instance.raw.get_physical_device_properties(raw),
                instance.raw.get_physical_device_queue_family_properties(raw),
                instance.raw.get_physical_device_memory_properties(raw),
                instance.raw.enumerate_device_extension_properties(raw).during("listing extensions")?,
            )
        };
        let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let Some(family) = family.filter(|_| properties.api_version >= vk::API_VERSION_1_1) else {
            log::info!("skipping {}: it lacks Vulkan 1.1 or a compute queue", text(properties.device_name_as_c_str()));
            return Ok(None);
        };
        let kind = match properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
            vk::PhysicalDeviceType::VIRTUAL_GPU => DeviceKind::Virtual,
            vk::PhysicalDeviceType::CPU => DeviceKind::Software,
            _ => DeviceKind::Other,
        };
        let version = properties.api_version;
        let memory = MemoryTypes::new(&memory, kind);
        let info = DeviceInfo {
            name: text(properties.device_name_as_c_str()),
            vendor: vendor_name(properties.vendor_id),
            vendor_id: properties.vendor_id,
            device_id: properties.device_id,
            kind,
            driver_version: properties.driver_version,
            api_version: [vk::api_version_major, vk::api_version_minor, vk::api_version_patch]
                .map(|part| part(version)),
            memory_bytes: memory.device_bytes,
            unified_memory: memory.is_unified(),
            ..DeviceInfo::default()
        };
        let mut adapter = Self {
            raw,
            info,
            version: version.min(instance.version),
            queue_family: family as u32,
            memory,
            timestamp_bits: families[family].timestamp_valid_bits,
            nanoseconds_per_tick: properties.limits.timestamp_period,
            cache_uuid: properties.pipeline_cache_uuid,
            extensions,
            ..Self::default()
        };
        adapter.read_features(instance);
        adapter.read_properties(instance, &properties);
        adapter.info.hide_what_is_faulty();
        Ok(Some(adapter))
    }

    fn offers(&self, extension: Extension) -> bool {
        self.extensions.iter().any(|offer| offer.extension_name_as_c_str() == Ok(extension.0))
    }

    fn has(&self, extension: Extension) -> bool {
        self.version >= extension.1 || self.offers(extension)
    }

    /// Fills `set` with what the device has, and returns the head of a chain through it.
    fn query_features<'a>(
        &self,
        instance: &Instance,
        set: &'a mut FeatureSet,
        memory_model: bool,
    ) -> vk::PhysicalDeviceFeatures2<'a> {
        let mut head =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut set.storage16).push_next(&mut set.pointers);
        chain!(self, head,
            FLOAT16_INT8 => set.small_types,
            STORAGE8 => set.storage8,
            ATOMIC_INT64 => set.atomics,
            SUBGROUP_SIZE => set.subgroup_size,
            SUBGROUP_TYPES => set.subgroup_types,
            MAINTENANCE4 => set.maintenance4,
        );
        if memory_model {
            chain!(self, head, MEMORY_MODEL => set.memory_model);
        }
        // SAFETY: the chain holds only structures that the device knows.
        unsafe { instance.raw.get_physical_device_features2(self.raw, &mut head) };
        set.core = head.features;
        head
    }

    fn read_features(&mut self, instance: &Instance) {
        let mut set = FeatureSet::default();
        let _ = self.query_features(instance, &mut set, true);
        self.info.subgroup.full = set.subgroup_size.compute_full_subgroups != 0;
        let newest = match vk::api_version_minor(self.version) {
            1 => (1, 3),
            2 => (1, 5),
            _ => (1, 6),
        };
        self.dialect = Dialect { newest, local_size_id: set.maintenance4.maintenance4 != 0 };
        self.info.features = Features {
            int8: set.small_types.shader_int8 != 0,
            int16: set.core.shader_int16 != 0,
            int64: set.core.shader_int64 != 0,
            float16: set.small_types.shader_float16 != 0,
            float64: set.core.shader_float64 != 0,
            storage8: set.storage8.storage_buffer8_bit_access != 0,
            storage16: set.storage16.storage_buffer16_bit_access != 0,
            uniform8: set.storage8.uniform_and_storage_buffer8_bit_access != 0,
            uniform16: set.storage16.uniform_and_storage_buffer16_bit_access != 0,
            int64_atomics: set.atomics.shader_buffer_int64_atomics != 0,
            variable_pointers_storage: set.pointers.variable_pointers_storage_buffer != 0,
            variable_pointers: set.pointers.variable_pointers != 0,
            memory_model: set.memory_model.vulkan_memory_model_device_scope != 0,
            ..Features::default()
        };
    }

    fn read_properties(&mut self, instance: &Instance, core: &vk::PhysicalDeviceProperties) {
        let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
        let mut maintenance3 = vk::PhysicalDeviceMaintenance3Properties::default();
        let mut maintenance4 = vk::PhysicalDeviceMaintenance4Properties::default().max_buffer_size(u64::MAX);
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
        let mut push = vk::PhysicalDevicePushDescriptorPropertiesKHR::default();
        let mut nv = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
        let mut amd = vk::PhysicalDeviceShaderCorePropertiesAMD::default();
        let mut amd2 = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
        let mut arm = vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM::default();
        let mut head = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroup).push_next(&mut maintenance3);
        chain!(self, head,
            MAINTENANCE4 => maintenance4,
            DRIVER_PROPERTIES => driver,
            FLOAT_CONTROLS => floats,
            PUSH_DESCRIPTOR => push,
            NV_CORES => nv,
            AMD_CORES => amd,
            AMD_CORES2 => amd2,
            ARM_CORES => arm,
        );
        // SAFETY: the chain holds only structures that the device knows.
        unsafe { instance.raw.get_physical_device_properties2(self.raw, &mut head) };

        self.push_descriptors = push.max_push_descriptors;
        let driver_id = if self.has(DRIVER_PROPERTIES) { driver.driver_id } else { vendors_driver(core.vendor_id) };
        self.info.driver_id = driver_id.as_raw();
        self.info.driver = if self.has(DRIVER_PROPERTIES) {
            format!("{} {}", text(driver.driver_name_as_c_str()), text(driver.driver_info_as_c_str()))
        } else {
            format!("version {:#x}", core.driver_version)
        };
        let cpu_cores = || std::thread::available_parallelism().map_or(0, |cores| cores.get() as u32);
        let reported = Reported {
            vendor_id: core.vendor_id,
            device_id: core.device_id,
            multiprocessors: nv.shader_sm_count,
            active_compute_units: amd2.active_compute_unit_count,
            shader_arrays: [
                amd.shader_engine_count,
                amd.shader_arrays_per_engine_count,
                amd.compute_units_per_shader_array,
            ],
            shader_cores: arm.shader_core_count,
            cpu_cores: if self.info.kind == DeviceKind::Software { cpu_cores() } else { 0 },
        };
        self.info.compute_units = reported.compute_units();
        self.info.subgroup = subgroup_facts(&subgroup, self.info.subgroup.full);
        let features = &mut self.info.features;
        [features.float_controls16, features.float_controls32, features.float_controls64] = float_controls(&floats);
        let buffer_size = maintenance3.max_memory_allocation_size.min(maintenance4.max_buffer_size);
        self.info.limits = limits(&core.limits, buffer_size);
    }

    /// Creates a device with one queue, robust buffer access, and all the features that `info` can name.
    pub fn create_device(&self, instance: &Instance) -> Result<ash::Device> {
        let mut set = FeatureSet::default();
        // Switching the memory model on without its device scope would outlaw that scope in every shader.
        let mut features = self.query_features(instance, &mut set, self.info.features.memory_model);
        let offered = features.features;
        features.features = vk::PhysicalDeviceFeatures {
            robust_buffer_access: offered.robust_buffer_access,
            shader_int16: offered.shader_int16,
            shader_int64: offered.shader_int64,
            shader_float64: offered.shader_float64,
            shader_storage_buffer_array_dynamic_indexing: offered.shader_storage_buffer_array_dynamic_indexing,
            shader_uniform_buffer_array_dynamic_indexing: offered.shader_uniform_buffer_array_dynamic_indexing,
            ..Default::default()
        };
        let extensions: Vec<_> = [FLOAT16_INT8, STORAGE8, ATOMIC_INT64, MEMORY_MODEL, FLOAT_CONTROLS]
            .into_iter()
            .chain([SUBGROUP_TYPES, SUBGROUP_SIZE, MAINTENANCE4, PUSH_DESCRIPTOR, PORTABILITY])
            .filter(|&extension| self.version < extension.1 && self.offers(extension))
            .map(|extension| extension.0.as_ptr())
            .collect();
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(self.queue_family).queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features);
        let _guard = lifecycle_lock();
        // SAFETY: only what the device offered is asked for, and `info` points at locals that outlive the call.
        unsafe { instance.raw.create_device(self.raw, &info, None) }.during("opening the device")
    }
}

fn text<E>(name: Result<&CStr, E>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn subgroup_facts(properties: &vk::PhysicalDeviceSubgroupProperties<'_>, full: bool) -> Subgroup {
    use vk::SubgroupFeatureFlags as Operations;
    let in_compute = properties.supported_stages.contains(vk::ShaderStageFlags::COMPUTE);
    let has = |operations| in_compute && properties.supported_operations.contains(operations);
    Subgroup {
        size: properties.subgroup_size,
        full,
        basic: has(Operations::BASIC),
        vote: has(Operations::VOTE),
        arithmetic: has(Operations::ARITHMETIC),
        ballot: has(Operations::BALLOT),
        shuffle: has(Operations::SHUFFLE),
        shuffle_relative: has(Operations::SHUFFLE_RELATIVE),
        clustered: has(Operations::CLUSTERED),
        quad: has(Operations::QUAD),
    }
}

fn float_controls(floats: &vk::PhysicalDeviceFloatControlsProperties<'_>) -> [FloatControls; 3] {
    [
        FloatControls {
            signed_zero_inf_nan_preserve: floats.shader_signed_zero_inf_nan_preserve_float16 != 0,
            denorm_preserve: floats.shader_denorm_preserve_float16 != 0,
            denorm_flush_to_zero: floats.shader_denorm_flush_to_zero_float16 != 0,
            round_to_even: floats.shader_rounding_mode_rte_float16 != 0,
            round_to_zero: floats.shader_rounding_mode_rtz_float16 != 0,
        },
        FloatControls {
            signed_zero_inf_nan_preserve: floats.shader_signed_zero_inf_nan_preserve_float32 != 0,
            denorm_preserve: floats.shader_denorm_preserve_float32 != 0,
            denorm_flush_to_zero: floats.shader_denorm_flush_to_zero_float32 != 0,
            round_to_even: floats.shader_rounding_mode_rte_float32 != 0,
            round_to_zero: floats.shader_rounding_mode_rtz_float32 != 0,
        },
        FloatControls {
            signed_zero_inf_nan_preserve: floats.shader_signed_zero_inf_nan_preserve_float64 != 0,
            denorm_preserve: floats.shader_denorm_preserve_float64 != 0,
            denorm_flush_to_zero: floats.shader_denorm_flush_to_zero_float64 != 0,
            round_to_even: floats.shader_rounding_mode_rte_float64 != 0,
            round_to_zero: floats.shader_rounding_mode_rtz_float64 != 0,
        },
    ]
}

fn limits(limits: &vk::PhysicalDeviceLimits, buffer_size: u64) -> Limits {
    Limits {
        buffer_size,
        storage_range: limits.max_storage_buffer_range.into(),
        uniform_range: limits.max_uniform_buffer_range.into(),
        storage_alignment: limits.min_storage_buffer_offset_alignment,
        uniform_alignment: limits.min_uniform_buffer_offset_alignment,
        storage_buffers: limits.max_per_stage_descriptor_storage_buffers.min(limits.max_descriptor_set_storage_buffers),
        uniform_buffers: limits.max_per_stage_descriptor_uniform_buffers.min(limits.max_descriptor_set_uniform_buffers),
        descriptor_sets: limits.max_bound_descriptor_sets,
        push_constant_size: limits.max_push_constants_size,
        workgroup_memory: limits.max_compute_shared_memory_size,
        workgroup_invocations: limits.max_compute_work_group_invocations,
        workgroup_size: limits.max_compute_work_group_size,
        workgroup_count: limits.max_compute_work_group_count,
    }
}
