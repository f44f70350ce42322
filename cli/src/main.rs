//! The `rsc` command: compiles RenderScript, and runs it on a Vulkan device or on the host engine.

mod commands;
mod console;
mod data;
mod depfile;
mod description;
mod files;
mod folders;
mod options;
mod script;
mod syntax;
mod value;
mod words;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use log::{Level, LevelFilter};

use commands::Cli;
use options::MessageFormat;

fn main() -> ExitCode {
    let command = Cli::parse().command;
    let source = command.source_options();
    let format = source.map_or(MessageFormat::Human, |options| options.message_format);
    start_log(if source.is_some_and(|options| options.no_warnings) { LevelFilter::Error } else { LevelFilter::Warn });
    match command.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            report(&error, format);
            ExitCode::FAILURE
        }
    }
}

fn start_log(default: LevelFilter) {
    env_logger::Builder::new()
        .filter_level(default)
        .parse_env("RSC_LOG")
        // Its own log would bury ours.
        .filter_module("cranelift", LevelFilter::Warn)
        .format(|out, record| {
            let level = if record.level() == Level::Warn { "warning" } else { record.level().as_str() };
            writeln!(out, "{}: {}", level.to_lowercase(), record.args())
        })
        .init();
}

fn report(error: &anyhow::Error, format: MessageFormat) {
    let message = format!("{error:#}");
    match format {
        _ if error.is::<script::Reported>() => {}
        MessageFormat::Json => console::note(
            serde_json::json!({"severity": "error", "message": message, "file": null, "line": null, "column": null}),
        ),
        MessageFormat::Human => {
            let style = if console::has_color() { *Cli::command().get_styles().get_error() } else { <_>::default() };
            console::note(format_args!("{style}error{style:#}: {message}"));
        }
    }
}
