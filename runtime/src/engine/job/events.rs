//! The user's callbacks, and the `rsDebug` lines, messages and timings on their way to them.

use crate::types::{Engine, Message, Result, Timing, lock, require};
use std::cell::Cell;
use std::collections::VecDeque;
use std::io::Write;
use std::sync::Mutex;
use std::time::Duration;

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

    /// Undoes [`take_ready`](Self::take_ready).
    pub fn put_back(&self, events: Vec<Event>) {
        lock(&self.ready).splice(..0, events);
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
