//! The command line and its help. The steps of `run` are in [`crate::run::Steps`].

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};
use rsc_runtime::Shape;

use crate::data::{Data, DataFile, shape};
use crate::run::Steps;

pub const RUN_USAGE: &str = "rsc run <FILE> [OPTIONS] [STEP]...";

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

const COMPILE_EXAMPLES: &str = "\
Examples:
  rsc compile blur.rs -I include -D TAPS=9 -o blur.spv --depfile blur.d
  rsc compile blur.rs --emit json
  rsc compile blur.rs --kernel rows --entry-name main -o rows.spv";

const RUN_EXAMPLES: &str = "\
DATA is one of:
  photo.png, photo.jpg   a 2-D allocation; uchar4 unless the kernel or a TYPE: prefix says otherwise
  data.npy               a NumPy array with the axes ([[z,] y,] x[, lanes]); it too may have a TYPE: prefix
  float4[640x480]        a new allocation of zeros, in one to three dimensions
  @NAME                  the allocation that the global NAME holds, else a temporary; --out @NAME creates it

VALUE is a number, true, a comma list, JSON for a struct, DATA for an rs_allocation or a pointer,
or self for an rs_script. Each printed result is one line of JSON.

Examples:
  rsc run sepia.rs --in photo.jpg --out sepia.png
  rsc run tone.rs --set gamma=2.2 --kernel grey --in photo.jpg --then curve --out tone.png
  rsc run stats.rs --kernel noise --size 1000 --out @a --reduce sum --in @a --save @a=noise.npy
  rsc run sepia.rs --set blur.radius=9 --in photo.jpg --then intrinsic:blur --out old.png
  rsc run intrinsic:blur --set radius=25 --in photo.jpg --out soft.png";

const DISPATCH_EXAMPLES: &str = "\
DATA is an image, a .npy file, or zeros such as float[1024]; see `rsc run --help`. A buffer holds the cells
in a row, 3-vectors as 4 lanes. The module is trusted, as any program that you start is.

Example:
  rsc dispatch scale.spv --groups 16 --bind 0=in.npy --bind 1='float[1024]' --push 1024,0.5 --get @1";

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
    #[command(after_help = COMPILE_EXAMPLES)]
    Compile(Compile),
    /// Report the errors and warnings of scripts, and write nothing
    #[command(after_help = "Example:\n  rsc check -I include kernels/*.rs")]
    Check(Check),
    /// Run a script's kernels, reductions and functions, step by step from left to right
    #[command(override_usage = RUN_USAGE, after_help = RUN_EXAMPLES)]
    Run(Run),
    /// Run one entry point of a SPIR-V module from any compiler
    #[command(after_help = DISPATCH_EXAMPLES)]
    Dispatch(Dispatch),
    /// List the Vulkan devices and the host engine
    Devices {
        /// Print one JSON array, with features and limits
        #[arg(long)]
        json: bool,
    },
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(rsc completions bash)")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn source_options(&self) -> Option<&SourceOptions> {
        match self {
            Self::Compile(Compile { source, .. }) | Self::Check(Check { source, .. }) => Some(source),
            Self::Run(run) => Some(&run.source),
            Self::Dispatch(_) | Self::Devices { .. } | Self::Completions { .. } => None,
        }
    }
}

#[derive(Args)]
pub struct Compile {
    /// The script: .rs, .rscript, or .fs for FilterScript
    pub file: PathBuf,
    /// Where to write; `-` is standard output [default: NAME.spv for SPIR-V, standard output for text]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_name = "FORM", default_value = "spv")]
    pub emit: Emit,
    /// Also write a rule for Make or Ninja that names every file read
    #[arg(long, value_name = "FILE")]
    pub depfile: Option<PathBuf>,
    /// Compile only this kernel
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// Name the entry point of --kernel, for hosts that insist on `main`
    #[arg(long, value_name = "NAME", requires = "kernel", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub entry_name: Option<String>,
    #[command(flatten)]
    pub source: SourceOptions,
    #[command(flatten)]
    pub code: CodeOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    /// The SPIR-V module
    Spv,
    /// The module as assembly
    Spvasm,
    /// What another Vulkan program needs to run the module
    Json,
    /// The compiler's intermediate representation
    Ir,
    /// The preprocessed source
    Pp,
}

#[derive(Args)]
pub struct Check {
    /// The scripts
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub source: SourceOptions,
}

#[derive(Args)]
pub struct Run {
    /// The script, or intrinsic:NAME for a built-in filter
    pub file: PathBuf,
    /// auto (the best GPU, else the host engine), host, vulkan, or an index or a name from `rsc devices`
    #[arg(long)]
    pub device: Option<String>,
    /// Report accesses that are out of range
    #[arg(long)]
    pub checked: bool,
    /// Print the device time of each launch and reduction on standard error
    #[arg(long)]
    pub time: bool,
    #[command(flatten)]
    pub steps: Steps,
    #[command(flatten)]
    pub source: SourceOptions,
    #[command(flatten)]
    pub code: CodeOptions,
}

#[derive(Args)]
pub struct Dispatch {
    /// The SPIR-V module
    pub file: PathBuf,
    /// The entry point [default: the only one, else main]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// The number of workgroups
    #[arg(long, value_name = "X[xY[xZ]]", default_value = "1", value_parser = shape::parse)]
    pub groups: Shape,
    /// Fill binding N of set 0
    #[arg(long, value_name = "N=DATA", value_parser = assignment::<u32, Data>)]
    pub bind: Vec<(u32, Data)>,
    /// The push constants, 32 bits each: an integer, or a float such as 2.0
    #[arg(long, value_name = "WORD,...", value_delimiter = ',', allow_hyphen_values = true)]
    pub push: Vec<String>,
    /// Set a specialisation constant, by its ID or its name
    #[arg(long, value_name = "ID=VALUE", value_parser = assignment::<String, String>)]
    pub spec: Vec<(String, String)>,
    /// auto or vulkan (the best Vulkan device), or an index or a name from `rsc devices`
    #[arg(long)]
    pub device: Option<String>,
    /// Print a binding afterwards
    #[arg(long, value_name = "@N", value_parser = parse::<At<u32>>)]
    pub get: Vec<At<u32>>,
    /// Write a binding to an image or a .npy file
    #[arg(long, value_name = "@N=FILE", value_parser = assignment::<At<u32>, DataFile>)]
    pub save: Vec<(At<u32>, DataFile)>,
}

// What the front end needs.
#[derive(Args)]
#[command(next_help_heading = "Compiler options")]
pub struct SourceOptions {
    /// Search this folder for headers
    #[arg(short = 'I', value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub define: Vec<String>,
    /// Compile as for this Android API level [default: 24, with the calls that older levels allow]
    #[arg(long, value_name = "N")]
    pub target_api: Option<u32>,
    /// Print no warnings
    #[arg(short = 'w', overrides_with = "no_warnings")]
    pub no_warnings: bool,
    /// -Werror makes warnings errors
    #[arg(short = 'W', value_name = "error", value_parser = ["error"], hide_possible_values = true)]
    pub deny: Vec<String>,
    /// How to print diagnostics
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    pub message_format: MessageFormat,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum MessageFormat {
    Human,
    Json,
}

// What the back end needs.
#[derive(Args)]
#[command(next_help_heading = "Compiler options")]
pub struct CodeOptions {
    /// -O0 gives one cell to each thread and runs no optional pass; 1 to 3 are alike
    #[arg(short = 'O', value_name = "LEVEL", default_value = "3", overrides_with = "level")]
    #[arg(value_parser = clap::value_parser!(u8).range(..=3))]
    pub level: u8,
    /// The devices that the module must load on; android assumes no 64-bit types
    #[arg(long, default_value = "desktop")]
    pub profile: Profile,
    /// Fail if a kernel or a reduction would fall back to the host engine
    #[arg(long)]
    pub deny_fallback: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Profile {
    Desktop,
    Android,
}

/// `@` and a name or a number.
#[derive(Clone, Debug)]
pub struct At<T>(pub T);

impl<T: FromStr<Err: Into<anyhow::Error>>> FromStr for At<T> {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text.strip_prefix('@').with_context(|| format!("write `@{text}`"))?).map(Self)
    }
}

pub fn parse<T: FromStr<Err: Into<anyhow::Error>>>(text: &str) -> Result<T> {
    text.parse().map_err(Into::into)
}

/// `KEY=VALUE`
pub fn assignment<K, V>(text: &str) -> Result<(K, V)>
where
    K: FromStr<Err: Into<anyhow::Error>>,
    V: FromStr<Err: Into<anyhow::Error>>,
{
    let (key, value) = text.split_once('=').context("it has no `=`")?;
    Ok((parse(key)?, parse(value)?))
}
