//! Contexts: a device, the objects made on it, and the one order in which things happen to them.
//!
//! Each call that touches script memory takes the context's *turn* for its whole length. Work for the device is only
//! recorded during a turn, in the same order, so a turn waits only when it needs what the device wrote.

use crate::error::require;
use crate::events::Events;
use crate::gpu::Gpu;
use crate::objects::Objects;
use crate::{Counters, DeviceChoice, DeviceInfo, Error, Message, Result, Strategy, Timing, lock};
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

/// A device with the host engine beside it. Allocations and scripts belong to one context.
///
/// Clones name the same context. Any thread may use it; calls take effect one after another.
#[derive(Clone)]
pub struct Context(pub(crate) Arc<Core>);

/// What a context's clones share. Nothing in it holds a [`Context`], so there is no cycle.
pub(crate) struct Core {
    pub gpu: Option<Gpu>,
    pub objects: Objects,
    pub events: Events,
    pub checked: bool,
    pub deny_fallback: bool,
    pub group_strategy: Option<Strategy>,
    pub host_launches: AtomicU64,
    /// Late, because the host engine's index depends on Vulkan, which a host context otherwise never loads.
    info: OnceLock<DeviceInfo>,
    turn: Mutex<()>,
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
    pipeline_cache: Vec<u8>,
    checked: bool,
    deny_fallback: bool,
    events: Events,
}

impl ContextBuilder {
    /// The device to run kernels on (`RSC_DEVICE`).
    pub fn device(self, device: DeviceChoice) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Makes an access out of range an [`Error::Fault`]. Otherwise a stray store is dropped, and a stray load gives
    /// zero or other bytes of the same allocation.
    pub fn checked(self, checked: bool) -> Self {
        Self { checked, ..self }
    }

    /// Makes it an [`Error::Fallback`] when the GPU cannot run a kernel, which would otherwise run on the host engine.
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

    /// Starts from the bytes of an earlier [`Context::pipeline_cache`]. Damaged or foreign ones are ignored.
    pub fn pipeline_cache(self, pipeline_cache: Vec<u8>) -> Self {
        Self { pipeline_cache, ..self }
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

    /// Opens the device.
    pub fn build(self) -> Result<Context> {
        let mut options = rsc_driver::Options::from_env()?;
        options.staged = self.staged.unwrap_or(options.staged);
        options.validate = self.validate.unwrap_or(options.validate);
        options.pipeline_cache = self.pipeline_cache;
        match self.android_profile {
            Some(true) => options.profile = rsc_driver::Profile::Android,
            Some(false) => options.profile = rsc_driver::Profile::Desktop,
            None => {}
        }
        let group_strategy = self.group_strategy.map_or_else(Strategy::from_env, |forced| Ok(Some(forced)))?;
        let device = self.device.unwrap_or_else(DeviceChoice::from_env).open(options)?;
        Ok(Context(Arc::new(Core {
            gpu: device.map(Gpu::new).transpose()?,
            objects: Objects::default(),
            events: self.events,
            checked: self.checked,
            deny_fallback: self.deny_fallback,
            group_strategy,
            host_launches: AtomicU64::new(0),
            info: OnceLock::new(),
            turn: Mutex::new(()),
        })))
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

    /// The device that kernels run on.
    pub fn device(&self) -> &DeviceInfo {
        self.0.info.get_or_init(|| match &self.0.gpu {
            Some(gpu) => DeviceInfo::of_vulkan(gpu.device.info()),
            None => DeviceInfo::of_host(crate::devices().len() - 1),
        })
    }

    /// Hands all recorded work to the device, without waiting for it.
    pub fn flush(&self) -> Result<()> {
        self.turn(|core| core.gpu.as_ref().map_or(Ok(()), |gpu| Ok(gpu.device.flush()?)))
    }

    /// Waits for all work, and delivers its `rsDebug` lines, timings and faults.
    pub fn finish(&self) -> Result<()> {
        self.turn(|core| {
            core.settle()?;
            core.gpu.as_ref().map_or(Ok(()), |gpu| Ok(gpu.device.finish()?))
        })
    }

    /// What the context has done so far.
    pub fn counters(&self) -> Counters {
        Counters {
            host_launches: self.0.host_launches.load(Relaxed),
            live_objects: self.0.objects.count(),
            ..self.0.gpu.as_ref().map(Gpu::counters).unwrap_or_default()
        }
    }

    /// Bytes to keep for [`ContextBuilder::pipeline_cache`], with which a later run starts its kernels sooner.
    pub fn pipeline_cache(&self) -> Result<Vec<u8>> {
        self.0.gpu.as_ref().map_or(Ok(Vec::new()), |gpu| Ok(gpu.device.pipeline_cache()?))
    }

    /// The Vulkan device, for tests that inject failures.
    #[doc(hidden)]
    pub fn vulkan_device(&self) -> Option<&rsc_driver::Device> {
        self.0.gpu.as_ref().map(|gpu| &gpu.device)
    }

    /// Runs `work` as the next event, then frees what became unreachable and runs the callbacks that are due.
    pub(crate) fn turn<T>(&self, work: impl FnOnce(&Core) -> Result<T>) -> Result<T> {
        Events::refuse_reentry()?;
        let core = &*self.0;
        let turn = lock(&core.turn);
        let mut result = work(core);
        if let Some(gpu) = &core.gpu {
            result = gpu.end_turn(result, &core.events);
        }
        core.objects.collect_if_due(|_| {});
        let events = core.events.take_ready();
        drop(turn);
        core.events.deliver(events);
        result
    }

    pub(crate) fn require_own(&self, other: &Self, what: impl fmt::Display) -> Result<()> {
        require!(Arc::ptr_eq(&self.0, &other.0), "{what} belongs to another context");
        Ok(())
    }
}

impl Core {
    /// Waits for the launches that have something to report, and delivers it.
    pub fn settle(&self) -> Result<()> {
        let Some(gpu) = &self.gpu else { return Ok(()) };
        self.events.read_clocks()?;
        gpu.report.drain(&self.events)
    }

    /// Runs `allocate`, and again if memory ran out, once `collect` and the device have given back what they can.
    pub fn retry_after_freeing<T>(&self, allocate: impl Fn() -> Result<T>, collect: impl FnOnce()) -> Result<T> {
        match allocate() {
            Err(Error::OutOfMemory(action)) => {
                log::info!("out of memory while {action}: freeing what no script can reach, then trying again");
                collect();
                self.gpu.as_ref().map_or(Ok(()), |gpu| gpu.device.finish())?;
                allocate()
            }
            result => result,
        }
    }
}

/// Allocations and scripts drop their context last, which is the moment to free what only they kept alive.
impl Drop for Context {
    fn drop(&mut self) {
        if self.0.objects.is_due()
            && let Ok(_turn) = self.0.turn.try_lock()
        {
            self.0.objects.collect(|_| {});
        }
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        if let Err(error) = self.settle() {
            log::error!("{error}");
        }
        self.events.deliver(self.events.take_ready());
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.device().name).finish()
    }
}

impl fmt::Debug for ContextBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContextBuilder").field("device", &self.device).finish_non_exhaustive()
    }
}
