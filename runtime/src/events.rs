//! What a context tells its user: `rsDebug` lines, messages, timings and counters.

use crate::error::require;
use crate::{Result, lock};
use std::cell::Cell;
use std::collections::VecDeque;
use std::fmt;
use std::io::Write;
use std::sync::Mutex;
use std::time::Duration;

/// What a script sent with `rsSendToClient`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The script's number for it.
    pub id: u32,
    /// The bytes that came with it.
    pub data: Vec<u8>,
}

/// Where a launch ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// On the Vulkan device.
    Gpu,
    /// On the host engine.
    Host,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gpu => "gpu",
            Self::Host => "host",
        })
    }
}

/// How long a launch or a reduction took, without transfers or compilation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The kernel or the reduction. The kernels of a fused chain are joined by `+`.
    pub name: String,
    /// The time on the engine.
    pub duration: Duration,
    /// Where it ran.
    pub engine: Engine,
}

/// What a context has done since it was made, and what it holds now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Launches and reductions on the Vulkan device.
    pub gpu_launches: u64,
    /// Launches and reductions on the host engine.
    pub host_launches: u64,
    /// Vulkan dispatches; a launch may take several.
    pub dispatches: u64,
    /// Batches submitted to the device.
    pub submits: u64,
    /// Times that the host waited for the device.
    pub waits: u64,
    /// Bytes copied to device memory, from the host engine's or from the caller's.
    pub bytes_uploaded: u64,
    /// Bytes copied from device memory, likewise.
    pub bytes_downloaded: u64,
    /// Times that a kernel was lowered to SPIR-V for this device.
    pub variants: u64,
    /// Vulkan pipelines made.
    pub pipelines: u64,
    /// Objects that scripts can name now.
    pub live_objects: u64,
    /// The bytes of the device's buffers now.
    pub device_bytes: u64,
}

type Callback<T> = Option<Box<dyn Fn(T) + Send + Sync>>;
type LineCallback = Option<Box<dyn Fn(&str) + Send + Sync>>;

/// The user's callbacks, and the events that wait for them.
#[derive(Default)]
pub(crate) struct Events {
    pub on_debug: LineCallback,
    pub on_message: Callback<Message>,
    pub on_timing: Callback<Timing>,
    ready: Mutex<Vec<Event>>,
    /// In the order of their launches, starting with one that the device may not have finished.
    timings: Mutex<VecDeque<(String, Clock)>>,
}

pub(crate) enum Event {
    Message(Message),
    Timing(Timing),
}

pub(crate) enum Clock {
    Gpu(rsc_driver::Timing),
    Host(Duration),
}

/// Timings hold device resources, so no more than this many wait to be read.
const MAX_PENDING_TIMINGS: usize = 1024;

thread_local! {
    static PRINTING: Cell<bool> = const { Cell::new(false) };
}

impl Events {
    /// Fails inside the `rsDebug` callback, which runs while its context is busy.
    pub fn refuse_reentry() -> Result<()> {
        require!(!PRINTING.get(), "the `on_debug` callback must not use a context");
        Ok(())
    }

    /// Hands a line over at once, so that it shows even if the script never ends.
    pub fn debug(&self, line: &str) {
        struct Reset;
        impl Drop for Reset {
            fn drop(&mut self) {
                PRINTING.set(false);
            }
        }
        let _reset = Reset;
        PRINTING.set(true);
        match &self.on_debug {
            Some(callback) => callback(line),
            // A closed standard error is no reason to stop a script.
            None => drop(writeln!(std::io::stderr(), "{line}")),
        }
    }

    pub fn message(&self, id: u32, data: Vec<u8>) {
        match self.on_message {
            Some(_) => lock(&self.ready).push(Event::Message(Message { id, data })),
            None => log::warn!("a script sent message {id}, but the context has no `on_message` callback"),
        }
    }

    pub fn wants_timings(&self) -> bool {
        self.on_timing.is_some()
    }

    pub fn timed(&self, name: &str, clock: Clock) -> Result<()> {
        let mut timings = lock(&self.timings);
        timings.push_back((name.into(), clock));
        let due = timings.len() > MAX_PENDING_TIMINGS || matches!(timings[0].1, Clock::Host(_));
        drop(timings);
        if due { self.read_clocks() } else { Ok(()) }
    }

    /// Waits for every timed launch.
    pub fn read_clocks(&self) -> Result<()> {
        let mut timings = lock(&self.timings);
        while let Some((name, clock)) = timings.pop_front() {
            let (duration, engine) = match clock {
                Clock::Gpu(timing) => (timing.elapsed()?, Engine::Gpu),
                Clock::Host(duration) => (duration, Engine::Host),
            };
            lock(&self.ready).push(Event::Timing(Timing { name, duration, engine }));
        }
        Ok(())
    }

    pub fn take_ready(&self) -> Vec<Event> {
        std::mem::take(&mut lock(&self.ready))
    }

    /// Runs callbacks that may use the context, which must therefore be free.
    pub fn deliver(&self, events: Vec<Event>) {
        for event in events {
            match (event, &self.on_message, &self.on_timing) {
                (Event::Message(message), Some(callback), _) => callback(message),
                (Event::Timing(timing), _, Some(callback)) => callback(timing),
                _ => {}
            }
        }
    }
}
