//! The time zone in which scripts tell the time.

use super::error::{Result, invalid};
use super::lock;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use std::sync::Mutex;

/// The system's zone, until another is chosen.
#[derive(Default)]
pub(crate) struct LocalTime(Mutex<Option<TimeZone>>);

impl LocalTime {
    pub fn choose(&self, name: Option<&str>) -> Result<()> {
        let find = |name| {
            TimeZone::get(name)
                .or_else(|_| TimeZone::posix(name))
                .map_err(|_| invalid!("`{name}` is no known time zone"))
        };
        *lock(&self.0) = name.map(find).transpose()?;
        Ok(())
    }

    /// Answers [`rsc_ir::Service::UtcOffset`].
    pub fn offset_at(&self, seconds: i64) -> i32 {
        let zone = lock(&self.0).clone().unwrap_or_else(TimeZone::system);
        let moment =
            Timestamp::from_second(seconds).unwrap_or(if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX });
        let local = zone.to_offset_info(moment);
        local.offset().seconds() * 2 + i32::from(local.dst().is_dst())
    }
}
