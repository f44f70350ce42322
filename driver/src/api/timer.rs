//! Measuring device time with timestamps.

use std::sync::Arc;
use std::time::Duration;

use super::device::Device;
use crate::types::{Error, Result, Tally, lock};

/// A running timer, from [`Device::start_timer`].
#[must_use = "a timer that is dropped measures nothing"]
pub struct Timer {
    device: Device,
    ticks: Arc<Tally>,
}

/// A stopped timer, whose work may still be running.
#[derive(Clone)]
pub struct Timing {
    device: Device,
    ticks: Arc<Tally>,
    serial: u64,
}

impl Device {
    /// Starts to add up the device time of the dispatches and [copies](Self::copy) that any thread records.
    ///
    /// Uploads, downloads, zero fills and the gaps between batches are left out. Timers may nest.
    pub fn start_timer(&self) -> Timer {
        let ticks = Arc::<Tally>::default();
        if self.0.gpu.adapter.timestamp_bits > 0 {
            lock(&self.0.stream).timers().push(ticks.clone());
        }
        Timer { device: self.clone(), ticks }
    }
}

impl Timer {
    /// Stops the timer without waiting.
    pub fn stop(self) -> Timing {
        let (device, ticks) = (self.device.clone(), self.ticks.clone());
        drop(self);
        Timing { serial: device.latest(), device, ticks }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        lock(&self.device.0.stream).timers().retain(|ticks| !Arc::ptr_eq(ticks, &self.ticks));
    }
}

impl Timing {
    /// Whether the timed work is over, so that [`elapsed`](Self::elapsed) would not wait.
    pub fn is_ready(&self) -> bool {
        let mut stream = lock(&self.device.0.stream);
        stream.poll().is_err() || stream.completed() >= self.serial
    }

    /// Waits for the timed work and returns how long the device spent on it.
    pub fn elapsed(&self) -> Result<Duration> {
        let adapter = &self.device.0.gpu.adapter;
        if adapter.timestamp_bits == 0 {
            return Err(Error::Unsupported(format!("{} has no timestamps", adapter.info.name)));
        }
        self.device.wait_to_read(self.serial)?;
        Ok(Duration::from_nanos((self.ticks.get() as f64 * f64::from(adapter.nanoseconds_per_tick)) as u64))
    }
}
