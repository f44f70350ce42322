//! `rsDebug` lines and the log: logcat on Android, standard error elsewhere.
//!
//! Lines come from the runtime's own threads, and while Java's arrays are pinned, so they cannot go through Java.

use log::{Level, LevelFilter, Log, Metadata, Record};

struct Logger;

/// Shows warnings and errors, or as much as `RSC_LOG` says. On Android, where an app sets no variable, decisions too.
pub fn install() {
    let usual = if cfg!(target_os = "android") { LevelFilter::Info } else { LevelFilter::Warn };
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(std::env::var("RSC_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(usual));
    }
}

/// Shows a line of `rsDebug`, whatever the log's level.
pub fn debug(line: &str) {
    write(Level::Debug, line);
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("rsc")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            write(record.level(), &format!("rsc: {}", record.args()));
        }
    }

    fn flush(&self) {}
}

#[cfg(not(target_os = "android"))]
fn write(_: Level, line: &str) {
    use std::io::Write;
    // A closed standard error is no reason to stop.
    drop(writeln!(std::io::stderr(), "{line}"));
}

#[cfg(target_os = "android")]
fn write(level: Level, line: &str) {
    use std::ffi::{CString, c_char, c_int};
    #[link(name = "log")]
    unsafe extern "C" {
        fn __android_log_write(priority: c_int, tag: *const c_char, text: *const c_char) -> c_int;
    }
    // From ANDROID_LOG_ERROR, which is 6, down to ANDROID_LOG_VERBOSE.
    let priority = 7 - level as c_int;
    let text = CString::new(line.replace('\0', "\\0")).unwrap_or_default();
    // SAFETY: both strings end in NUL and outlive the call.
    unsafe { __android_log_write(priority, c"RenderScript".as_ptr(), text.as_ptr()) };
}
