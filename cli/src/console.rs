//! Standard output and standard error: results, notes, colour and progress.
//!
//! When the reader of a pipe has gone, output is dropped and the command goes on, so its files are still written.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::options::MessageFormat;

/// The progress line, hidden until a [`Progress`] shows it.
static LINE: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::hidden);

/// Whether standard error takes colours.
pub fn has_color() -> bool {
    anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never
}

/// Forgives a closed pipe.
pub fn unless_closed(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Writes to standard output.
pub fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout());
    let written = LINE.suspend(|| write(&mut out).and_then(|()| out.flush()));
    unless_closed(written).context("cannot write to standard output")
}

/// Writes a line to standard output.
pub fn print(line: impl Display) -> Result<()> {
    print_with(|out| writeln!(out, "{line}"))
}

/// Writes text to standard error. A failure to do so has nowhere to be reported.
pub fn note_text(text: &str) {
    let _ = LINE.suspend(|| io::stderr().write_all(text.as_bytes()));
}

/// Writes a line to standard error.
pub fn note(line: impl Display) {
    note_text(&format!("{line}\n"));
}

/// Writes an error and its causes to standard error.
pub fn error(error: &anyhow::Error, format: MessageFormat) {
    let message = format!("{error:#}");
    match format {
        MessageFormat::Json => note(
            serde_json::json!({"severity": "error", "message": message, "file": null, "line": null, "column": null}),
        ),
        MessageFormat::Human => {
            let style = if has_color() { *clap::builder::Styles::styled().get_error() } else { <_>::default() };
            note(format_args!("{style}error{style:#}: {message}"));
        }
    }
}

/// Says on a terminal what the command is doing, once it has taken a second.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    const DELAY: Duration = Duration::from_secs(1);
    const FRAME: Duration = Duration::from_millis(100);

    pub fn start() -> Self {
        Self(io::stderr().is_terminal().then(|| {
            let (running, ended) = mpsc::channel();
            let is_running_after = move |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("the template is valid");
            LINE.set_style(style);
            let painter = thread::spawn(move || {
                if is_running_after(Self::DELAY) {
                    LINE.set_draw_target(ProgressDrawTarget::stderr());
                    while is_running_after(Self::FRAME) {
                        LINE.tick();
                    }
                    LINE.finish_and_clear();
                }
            });
            (running, painter)
        }))
    }

    pub fn show(&self, activity: impl Display) {
        LINE.set_message(activity.to_string());
    }

    /// Turns the line into a bar for so many things.
    pub fn count(&self, total: usize) {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {eta} left {wide_msg}");
        LINE.set_style(style.expect("the template is valid"));
        LINE.set_length(total as u64);
        LINE.reset_eta();
    }

    pub fn advance(&self, finished: impl Display) {
        self.show(finished);
        LINE.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((running, painter)) = self.0.take() {
            drop(running);
            let _ = painter.join();
        }
    }
}
