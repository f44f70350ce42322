//! The subcommands. Each has a module with its `Args` and its `run`, and none uses another.

mod check;
mod compare;
mod compile;
mod completions;
mod devices;
mod dispatch;
mod info;
mod java;
mod pass;
mod run;
mod test;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::options::SourceOptions;
pub use test::act as act_as_test_tool;

const EXAMPLES: &str = "\
Examples:
  rsc run sepia.rs --in photo.jpg --out sepia.png
  rsc compile sepia.rs -o sepia.spv
  rsc devices

Environment:
  RSC_DEVICE=DEVICE                the default for --device
  RSC_PROFILE=android              hide the features and limits that a phone may lack
  RSC_MEMORY=staged                copy through staging buffers even on unified memory
  RSC_GROUP_STRATEGY=fused|split   force how a chain of kernels runs
  RSC_VALIDATE=1                   turn on Vulkan's validation layers
  RSC_LOG=info                     log each decision with its reason

Exit status: 0 done, 1 the input or the run failed, 2 wrong usage.";

/// Compiles RenderScript to SPIR-V, and runs it on any Vulkan GPU.
#[derive(Parser)]
#[command(name = "rsc", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile a script to one SPIR-V module, with an entry point for each kernel
    Compile(compile::Args),
    /// Write the Java classes of scripts, as Android's llvm-rs-cc does
    Java(java::Args),
    /// Report the errors and warnings of scripts, and say where each would run
    Check(check::Args),
    /// Run a script's kernels, reductions and functions, step by step from left to right
    Run(run::Args),
    /// Show what a script, a package, an intrinsic or a SPIR-V module exports
    Info(info::Args),
    /// Run the RUN lines of test files, on each engine
    Test(test::Args),
    /// Say whether two images or arrays differ, where, and by how much
    Compare(compare::Args),
    /// Run one entry point of a SPIR-V module from any compiler
    Dispatch(dispatch::Args),
    /// List the Vulkan devices and the host engine
    Devices(devices::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    /// Run one pass of the compiler on IR
    #[command(hide = true)]
    Pass(pass::Args),
}

impl Command {
    pub fn run(&self) -> Result<()> {
        match self {
            Self::Compile(args) => compile::run(args),
            Self::Java(args) => java::run(args),
            Self::Check(args) => check::run(args),
            Self::Run(args) => run::run(args),
            Self::Info(args) => info::run(args),
            Self::Test(args) => test::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Dispatch(args) => dispatch::run(args),
            Self::Devices(args) => devices::run(args),
            Self::Pass(args) => pass::run(args),
            Self::Completions(args) => completions::run(args, Cli::command()),
        }
    }

    /// The options that say how to print diagnostics, if the subcommand compiles scripts.
    pub fn source_options(&self) -> Option<&SourceOptions> {
        match self {
            Self::Compile(args) => Some(&args.source),
            Self::Java(args) => Some(&args.source),
            Self::Check(args) => Some(&args.source),
            Self::Run(args) => Some(&args.source),
            Self::Info(args) => Some(&args.source),
            _ => None,
        }
    }
}
