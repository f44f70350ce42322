//! Contexts, and their settings.

use crate::engine::job::{Events, Queue};
use crate::engine::vulkan::Policy;
use crate::memory::{Everything, Root};
use crate::schedule::{Announcer, DeviceChoice, DeviceInfo, Scheduler, devices};
use crate::types::{Counters, Message, Result, Timing, Tuning, listed, require};
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

/// A device with the host engine beside it. Allocations and scripts belong to one context.
///
/// Clones name the same context. Any thread may use it; calls take effect one after another.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

/// What a context's clones share. Nothing in it holds a [`Context`], so there is no cycle.
struct Shared {
    scheduler: Scheduler,
    group_strategy: Option<Strategy>,
    /// Late, unless the host engine was asked for, since the automatic choice may be put off.
    info: OnceLock<DeviceInfo>,
}

/// How a script group runs a chain of kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// As one kernel, whose intermediate values never reach memory.
    Fused,
    /// As one launch for each kernel.
    Split,
}

/// The setting that was given, or else the one that an environment variable names.
fn setting<T: Copy>(given: Option<T>, variable: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    let text = std::env::var_os(variable).unwrap_or_default();
    if given.is_some() || text.is_empty() || text == "auto" {
        return Ok(given);
    }
    let chosen = choices.iter().find(|(name, _)| text == *name).map(|&(_, value)| value);
    require!(chosen.is_some(), "{variable} is {text:?}, but must be one of {}", listed(choices.iter().map(|it| it.0)));
    Ok(chosen)
}

/// The settings of a new [`Context`]. Where one is not given, its environment variable decides.
#[derive(Default)]
#[must_use]
pub struct ContextBuilder {
    device: Option<DeviceChoice>,
    staged: Option<bool>,
    android_profile: Option<bool>,
    validate: Option<bool>,
    group_strategy: Option<Strategy>,
    tuning: Option<Tuning>,
    cache_folder: Option<PathBuf>,
    pipeline_cache: Vec<u8>,
    checked: bool,
    deny_fallback: bool,
    events: Events,
    on_device: Option<Announcer>,
}

impl ContextBuilder {
    /// The device to run kernels on (`RSC_DEVICE`).
    pub fn device(self, device: DeviceChoice) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Makes an access out of range an [`Error::Fault`](crate::Error::Fault). Otherwise a stray store is dropped, and
    /// a stray load gives zero or other bytes of the same allocation.
    pub fn checked(self, checked: bool) -> Self {
        Self { checked, ..self }
    }

    /// Makes it an [`Error::Fallback`](crate::Error::Fallback) when the GPU cannot run a kernel, which would
    /// otherwise run on the host engine.
    pub fn deny_fallback(self, deny_fallback: bool) -> Self {
        Self { deny_fallback, ..self }
    }

    /// Copies through staging buffers even on unified memory (`RSC_MEMORY=staged`).
    pub fn staged(self, staged: bool) -> Self {
        Self { staged: Some(staged), ..self }
    }

    /// Hides every feature and limit that a phone may lack (`RSC_PROFILE=android`).
    pub fn android_profile(self, android: bool) -> Self {
        Self { android_profile: Some(android), ..self }
    }

    /// Turns on Vulkan's validation layers, and makes any message from them an error (`RSC_VALIDATE=1`).
    pub fn validate(self, validate: bool) -> Self {
        Self { validate: Some(validate), ..self }
    }

    /// Forces how script groups run (`RSC_GROUP_STRATEGY`).
    pub fn group_strategy(self, strategy: Strategy) -> Self {
        Self { group_strategy: Some(strategy), ..self }
    }

    /// When the GPU's code is tuned (`RSC_TUNE`). By default that is in the background, unless launches are timed.
    pub fn tuning(self, tuning: Tuning) -> Self {
        Self { tuning: Some(tuning), ..self }
    }

    /// Where compiled pipelines and the self-test's verdict are kept between runs (`RSC_CACHE`). By default that is
    /// `rsc` in the user's cache folder.
    pub fn cache_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_folder: Some(folder.into()), ..self }
    }

    /// Starts from the bytes of an earlier [`Context::pipeline_cache`]. Damaged or foreign ones are ignored.
    pub fn pipeline_cache(self, pipeline_cache: Vec<u8>) -> Self {
        Self { pipeline_cache, ..self }
    }

    /// Receives a line that names the automatic device when that is chosen, and again if a GPU takes over. It runs on
    /// any thread, and must not use a context.
    pub fn on_device(self, callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_device: Some(Arc::new(callback)), ..self }
    }

    /// Receives each `rsDebug` line, in place of standard error. It runs while the script does, on any thread, and
    /// must not use a context.
    pub fn on_debug(mut self, callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.events.on_debug = Some(Box::new(callback));
        self
    }

    /// Receives what scripts send with `rsSendToClient`, in order, just before the call that ran them returns.
    pub fn on_message(mut self, callback: impl Fn(Message) + Send + Sync + 'static) -> Self {
        self.events.on_message = Some(Box::new(callback));
        self
    }

    /// Times each launch and reduction. The timings arrive in order, by the next read or [`Context::finish`].
    pub fn on_timing(mut self, callback: impl Fn(Timing) + Send + Sync + 'static) -> Self {
        self.events.on_timing = Some(Box::new(callback));
        self
    }

    /// Opens the device, or leaves the automatic choice until there is work for a GPU.
    pub fn build(self) -> Result<Context> {
        let mut options = rsc_driver::Options::from_env()?;
        options.staged = self.staged.unwrap_or(options.staged);
        options.validate = self.validate.unwrap_or(options.validate);
        options.pipeline_cache = self.pipeline_cache;
        options.cache_folder = self.cache_folder.or(options.cache_folder);
        match self.android_profile {
            Some(true) => options.profile = rsc_driver::Profile::Android,
            Some(false) => options.profile = rsc_driver::Profile::Desktop,
            None => {}
        }
        let strategies = [("fused", Strategy::Fused), ("split", Strategy::Split)];
        let group_strategy = setting(self.group_strategy, "RSC_GROUP_STRATEGY", &strategies)?;
        let usual = if self.events.wants_timings() { Tuning::Immediate } else { Tuning::Background };
        let tunings = [("background", Tuning::Background), ("immediate", Tuning::Immediate), ("eager", Tuning::Eager)];
        let tuning = setting(self.tuning, "RSC_TUNE", &tunings)?.unwrap_or(usual);
        // Whoever measures or checks the GPU means every launch to run there.
        let may_put_off = tuning == Tuning::Background && !self.deny_fallback && !options.validate;
        let announce = self.on_device.unwrap_or_else(|| Arc::new(|_| {}));
        let policy = Policy { tuning, deny_fallback: self.deny_fallback };
        let choice = self.device.unwrap_or_else(DeviceChoice::from_env);
        let gpu = choice.open(options, policy, may_put_off, announce)?;
        let info = if choice.is_host() { DeviceInfo::of_host(DeviceInfo::HOST_INDEX).into() } else { OnceLock::new() };
        let scheduler = Scheduler::new(gpu, tuning, self.events, self.checked);
        Ok(Context(Arc::new(Shared { scheduler, group_strategy, info })))
    }
}

impl Context {
    /// A context on the device that `RSC_DEVICE` names; by default the best GPU, else the host engine.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts a context with other settings.
    pub fn builder() -> ContextBuilder {
        ContextBuilder::default()
    }

    /// The device that kernels run on. If the automatic choice is still open, this makes it, which opens the GPU.
    pub fn device(&self) -> &DeviceInfo {
        self.0.info.get_or_init(|| match self.scheduler().await_gpu() {
            Some(gpu) => DeviceInfo::of_vulkan(gpu.device.info()),
            None => DeviceInfo::of_host(devices().len() - 1),
        })
    }

    /// Hands all recorded work to the device, without waiting for it.
    pub fn flush(&self) -> Result<()> {
        self.in_order(&[&Everything], |_| self.vulkan_device().map_or(Ok(()), |device| Ok(device.flush()?)))
    }

    /// Waits for all work, and delivers its `rsDebug` lines, timings and faults.
    pub fn finish(&self) -> Result<()> {
        self.in_order(&[&Everything], |scheduler| {
            scheduler.await_reports()?;
            self.vulkan_device().map_or(Ok(()), |device| Ok(device.finish()?))
        })
    }

    /// For a process that exits without dropping the context: does what [`finish`](Self::finish) does, waits for the
    /// threads that are inside the driver, and stores the pipelines. The context stays usable.
    pub fn prepare_for_exit(&self) -> Result<()> {
        self.scheduler().prepare_for_exit();
        self.finish()
    }

    /// Sets the zone of `rsLocaltime`, by a name such as `America/Los_Angeles` or a POSIX rule such as `CET-1`. `None`
    /// goes back to the system's.
    pub fn set_time_zone(&self, name: Option<&str>) -> Result<()> {
        self.in_order(&[&Everything], |scheduler| scheduler.local_time.choose(name))
    }

    /// What the context has done so far.
    pub fn counters(&self) -> Counters {
        self.scheduler().counters()
    }

    /// Bytes to keep for [`ContextBuilder::pipeline_cache`], with which a later run starts its kernels sooner.
    pub fn pipeline_cache(&self) -> Result<Vec<u8>> {
        self.vulkan_device().map_or(Ok(Vec::new()), |device| Ok(device.pipeline_cache()?))
    }

    /// The Vulkan device, for tests that inject failures.
    #[doc(hidden)]
    pub fn vulkan_device(&self) -> Option<&rsc_driver::Device> {
        self.scheduler().gpu().map(|gpu| &gpu.device)
    }

    pub(crate) fn scheduler(&self) -> &Scheduler {
        &self.0.scheduler
    }

    pub(crate) fn in_order<T>(&self, roots: &[&dyn Root], work: impl FnOnce(&Scheduler) -> Result<T>) -> Result<T> {
        self.scheduler().in_order(roots, work)
    }

    pub(crate) fn group_strategy(&self) -> Option<Strategy> {
        self.0.group_strategy
    }

    pub(crate) fn require_own(&self, other: &Self, what: impl fmt::Display) -> Result<()> {
        require!(Arc::ptr_eq(&self.0, &other.0), "{what} belongs to another context");
        Ok(())
    }
}

/// Allocations and scripts drop their context last, which is the moment to free what only they kept alive.
impl Drop for Context {
    fn drop(&mut self) {
        self.scheduler().collect_if_idle();
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.vulkan_device().map_or("host engine", |it| &it.info().name)).finish()
    }
}

impl fmt::Debug for ContextBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContextBuilder").field("device", &self.device).finish_non_exhaustive()
    }
}
