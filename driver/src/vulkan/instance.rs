//! The loader, the instance and the validation layers.

use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use ash::{ext, vk};

use crate::types::{During, Error, Result, lock};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// macOS has no loader of its own, and dyld may search neither Homebrew's folder nor that of LunarG's SDK. An app may
/// also bundle MoltenVK alone, which serves as its own loader.
const OTHER_LOADERS: &[&str] = if cfg!(target_vendor = "apple") {
    &[
        "libvulkan.1.dylib",
        "/opt/homebrew/lib/libvulkan.1.dylib",
        "/usr/local/lib/libvulkan.1.dylib",
        "libMoltenVK.dylib",
        "/opt/homebrew/lib/libMoltenVK.dylib",
        "/usr/local/lib/libMoltenVK.dylib",
    ]
} else {
    &[]
};

/// How many messages are kept for the next error; the rest are only logged.
const KEPT_MESSAGES: usize = 4;

type Messages = Mutex<Vec<String>>;

/// Held while instances and devices come and go. The loader and some drivers load libraries and set up global state
/// then, and NVIDIA's hangs if several threads do so at once.
pub(super) fn lifecycle_lock() -> MutexGuard<'static, ()> {
    static LIFECYCLE: Mutex<()> = Mutex::new(());
    lock(&LIFECYCLE)
}

pub(crate) struct Instance {
    pub raw: ash::Instance,
    /// The Vulkan version that was asked for.
    pub version: u32,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// Boxed because the layers hold its address.
    messages: Box<Messages>,
}

impl Instance {
    /// The process's one instance, which lives for good so that drivers load once. Validation takes one for each
    /// device, to tell their messages apart.
    pub fn get(validate: bool) -> Result<Arc<Self>> {
        static SHARED: Mutex<Option<Arc<Instance>>> = Mutex::new(None);
        if validate {
            return Self::new(true).map(Arc::new);
        }
        match &mut *lock(&SHARED) {
            Some(instance) => Ok(instance.clone()),
            none => Ok(none.insert(Arc::new(Self::new(false)?)).clone()),
        }
    }

    fn new(validate: bool) -> Result<Self> {
        let entry = loader()?;
        let guard = lifecycle_lock();
        // SAFETY: the call has no preconditions.
        let version = unsafe { entry.try_enumerate_instance_version() }.during("asking for its version")?;
        let version = version.ok_or_else(|| Error::NoLoader("the loader is older than Vulkan 1.1".into()))?;
        let version = version.min(vk::API_VERSION_1_3);

        let mut extensions = Vec::new();
        let mut layers = Vec::new();
        let mut flags = vk::InstanceCreateFlags::empty();
        // SAFETY: the call has no preconditions.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }.during("listing extensions")?;
        if offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok(ash::khr::portability_enumeration::NAME)) {
            // MoltenVK is listed only on request.
            extensions.push(ash::khr::portability_enumeration::NAME.as_ptr());
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        let application = vk::ApplicationInfo::default().engine_name(c"rsc").api_version(version);
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut checks = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        let mut info = vk::InstanceCreateInfo::default().flags(flags).application_info(&application);
        if validate {
            layers.push(VALIDATION_LAYER.as_ptr());
            extensions.extend([ext::debug_utils::NAME.as_ptr(), ext::validation_features::NAME.as_ptr()]);
            info = info.push_next(&mut checks);
        }
        let info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
        // SAFETY: `info` points only at locals that outlive the call.
        let raw = match unsafe { entry.create_instance(&info, None) } {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => return Err(no_driver()),
            Err(vk::Result::ERROR_LAYER_NOT_PRESENT) => {
                return Err(Error::Validation("Khronos's validation layers are not installed".into()));
            }
            result => result.during("creating an instance")?,
        };
        drop(guard);

        let mut instance = Self { raw, version, messenger: None, messages: Box::default() };
        if validate {
            instance.listen(entry)?;
        }
        Ok(instance)
    }

    fn listen(&mut self, entry: &ash::Entry) -> Result<()> {
        use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Kind};
        let functions = ext::debug_utils::Instance::new(entry, &self.raw);
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Kind::VALIDATION | Kind::PERFORMANCE)
            .pfn_user_callback(Some(on_message))
            .user_data(std::ptr::from_ref::<Messages>(&self.messages).cast_mut().cast());
        // SAFETY: the extension is enabled, and `drop` destroys the messenger before `messages` is freed.
        let messenger = unsafe { functions.create_debug_utils_messenger(&info, None) }.during("starting validation")?;
        self.messenger = Some((functions, messenger));
        Ok(())
    }

    pub fn physical_devices(&self) -> Result<Vec<vk::PhysicalDevice>> {
        let _guard = lifecycle_lock();
        // SAFETY: the instance is alive.
        match unsafe { self.raw.enumerate_physical_devices() } {
            // This is how the loader says that drivers are installed but none found its hardware.
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Err(no_driver()),
            result => result.during("listing devices"),
        }
    }

    /// Fails if the layers have said anything since the last call.
    pub fn check_messages(&self) -> Result<()> {
        if self.messenger.is_none() {
            return Ok(());
        }
        let messages = std::mem::take(&mut *lock(&self.messages));
        if messages.is_empty() { Ok(()) } else { Err(Error::Validation(messages.join("\n"))) }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let _guard = lifecycle_lock();
        // SAFETY: a device holds its instance and is destroyed first, so nothing else uses these handles.
        unsafe {
            if let Some((functions, messenger)) = &self.messenger {
                functions.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

/// Loads the loader once, and never unloads it: drivers leave threads and exit handlers behind.
fn loader() -> Result<&'static ash::Entry> {
    static LOADER: OnceLock<Result<ash::Entry>> = OnceLock::new();
    // SAFETY: the system's Vulkan loader is trusted to be one.
    let load = || unsafe {
        let elsewhere = |cause| OTHER_LOADERS.iter().find_map(|path| ash::Entry::load_from(path).ok()).ok_or(cause);
        ash::Entry::load().or_else(elsewhere).map_err(|cause| Error::NoLoader(cause.to_string()))
    };
    LOADER.get_or_init(load).as_ref().map_err(Clone::clone)
}

fn no_driver() -> Error {
    Error::NoDevice("no Vulkan driver with a device is installed".into())
}

unsafe extern "system" fn on_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes valid callback data, and the pointer that `listen` registered.
    let (text, messages) = unsafe { ((*data).message_as_c_str(), &*messages.cast::<Messages>()) };
    let text = text.unwrap_or_default().to_string_lossy();
    // Only `Workaround::TryDenormPreserve` lets a module ask for this mode where it is not advertised.
    if text.contains("shaderDenormPreserveFloat32") {
        return vk::FALSE;
    }
    log::error!("{text}");
    let mut messages = lock(messages);
    if messages.len() < KEPT_MESSAGES {
        messages.push(text.into_owned());
    }
    vk::FALSE
}
