//! The `rsc` command: compiles RenderScript, and runs it on a Vulkan device or on the host engine.

mod arguments;
mod commands;
mod console;
mod data;
mod depfile;
mod description;
mod disassemble;
mod files;
mod inspect;
mod options;
mod script;
mod syntax;
mod value;
mod words;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use log::{Level, LevelFilter};

use commands::Cli;
use options::MessageFormat;

fn main() -> ExitCode {
    if let Some(status) = commands::act_as_test_tool() {
        return status;
    }
    let command = match arguments::expand(std::env::args_os()) {
        Ok(arguments) => Cli::parse_from(arguments).command,
        Err(error) => return fail(&error, MessageFormat::Human),
    };
    let source = command.source_options();
    let format = source.map_or(MessageFormat::Human, |options| options.message_format);
    start_log(if source.is_some_and(|options| options.no_warnings) { LevelFilter::Error } else { LevelFilter::Warn });
    command.run().map_or_else(|error| fail(&error, format), |()| ExitCode::SUCCESS)
}

fn fail(error: &anyhow::Error, format: MessageFormat) -> ExitCode {
    if !error.is::<script::Reported>() {
        console::error(error, format);
    }
    ExitCode::FAILURE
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
