//! The steps of `rsc run`, whose order on the command line is their meaning.

use std::fmt;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint};
use rsc_runtime::{CellRange, Shape};

use crate::data::{Data, DataFile, shape};
use crate::syntax::{At, assignment};

pub const USAGE: &str = "rsc run <FILE>... [OPTIONS] [STEP]...";

/// The steps, in order.
#[derive(Default)]
pub struct Steps {
    pub all: Vec<Step>,
    /// How many of the first are `--set`s that stand before `--frames`, and so are not repeated.
    pub once: usize,
}

pub enum Step {
    Set {
        name: String,
        value: String,
    },
    /// A kernel, and those that `--then` chains to it.
    Launch(Vec<Call>),
    Reduce(Call),
    Invoke(Call),
    GetGlobal(String),
    GetAllocation(String),
    Stats(String),
    Save {
        name: String,
        file: DataFile,
    },
}

/// A kernel, a reduction or an invokable, with the options that follow it.
#[derive(Default)]
pub struct Call {
    /// `None` for the script's default kernel.
    pub name: Option<String>,
    pub inputs: Vec<Data>,
    pub output: Option<Data>,
    pub size: Option<Shape>,
    /// For x, y and z, as far as given. An end of 0 means the whole axis, as on Android.
    pub range: Option<Vec<Range<u32>>>,
    pub arguments: Vec<String>,
}

impl Call {
    pub fn cell_range(&self) -> CellRange {
        let axes = [CellRange::x, CellRange::y, CellRange::z].into_iter().zip(self.range.iter().flatten());
        axes.filter(|(_, cells)| cells.end != 0).fold(CellRange::ALL, |range, (axis, cells)| axis(range, cells.clone()))
    }
}

impl Step {
    pub fn calls(&self) -> &[Call] {
        match self {
            Self::Launch(calls) => calls,
            Self::Reduce(call) | Self::Invoke(call) => std::slice::from_ref(call),
            _ => &[],
        }
    }

    /// The DATA that it may read. Only a value's type says whether that is DATA, so some of these are numbers.
    pub fn inputs(&self) -> Vec<Data> {
        let value = if let Self::Set { value, .. } = self { Some(value) } else { None };
        let values = self.calls().iter().flat_map(|call| &call.arguments).chain(value);
        let inputs = self.calls().iter().flat_map(|call| call.inputs.iter().cloned());
        inputs.chain(values.filter_map(|text| text.parse().ok())).collect()
    }

    /// The files that it writes.
    pub fn outputs(&self) -> impl Iterator<Item = &DataFile> {
        let saved = if let Self::Save { file, .. } = self { Some(file) } else { None };
        self.calls().iter().filter_map(|call| call.output.as_ref()?.file()).chain(saved)
    }

    /// Whether it shows the value of a global, or hands that to another.
    fn reads(&self, global: &str) -> bool {
        let is_it = |name: &str| name.rsplit('.').next() == global.rsplit('.').next();
        match self {
            Self::GetGlobal(name) | Self::GetAllocation(name) | Self::Stats(name) | Self::Save { name, .. } => {
                is_it(name)
            }
            Self::Set { value, .. } => value.strip_prefix('@').is_some_and(is_it),
            _ => true,
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = |flag: &str, call: &Call| call.name.as_ref().map(|name| format!("--{flag} {name}"));
        let parts = match self {
            Self::Set { name, .. } => vec![Some(format!("--set {name}"))],
            Self::Launch(calls) => {
                let flags = std::iter::once("kernel").chain(std::iter::repeat("then"));
                flags.zip(calls).map(|(flag, call)| named(flag, call)).collect()
            }
            Self::Reduce(call) => vec![named("reduce", call)],
            Self::Invoke(call) => vec![named("invoke", call)],
            Self::GetGlobal(name) => vec![Some(format!("--get {name}"))],
            Self::GetAllocation(name) => vec![Some(format!("--get @{name}"))],
            Self::Stats(name) => vec![Some(format!("--stats @{name}"))],
            Self::Save { name, .. } => vec![Some(format!("--save @{name}"))],
        };
        let parts: Vec<_> = parts.into_iter().map(|part| part.unwrap_or("the default kernel".to_owned())).collect();
        f.write_str(&parts.join(" "))
    }
}

/// Each flag, the form of its value, and its help.
const STEPS: [[&str; 3]; 8] = [
    ["set", "NAME=VALUE", "Set a global, or with OWNER.NAME one of another script or a built-in filter"],
    ["kernel", "NAME", "Launch a kernel; may be left out if the script has one kernel, or a `root`"],
    ["then", "NAME", "Feed the kernel before into this one, or into intrinsic:NAME; the chain runs as one group"],
    ["reduce", "NAME", "Run a reduction and print its result"],
    ["invoke", "NAME", "Call an invokable function"],
    ["get", "[@]NAME", "Print a global, or with @ an allocation"],
    ["stats", "@NAME", "Print each lane's least, greatest and mean value, and count the NaN and infinite cells"],
    ["save", "@NAME=FILE", "Write an allocation or an array global to an image, a .npy file or a .raw file"],
];
const MODIFIERS: [[&str; 3]; 5] = [
    ["in", "DATA", "An input; one for each that the kernel or the reduction takes"],
    ["out", "DATA", "The kernel's output"],
    ["size", "W[xH[xD]]", "The shape of a launch that has no allocation to give it one"],
    ["range", "X0:X1[,Y0:Y1[,Z0:Z1]]", "Cover only these cells, up to but not including each end"],
    ["arg", "VALUE", "An argument of the invokable, or the user data of an old-style kernel"],
];

impl Args for Steps {
    fn augment_args(command: Command) -> Command {
        let arg = |[flag, value, help]: [&'static str; 3], heading: &'static str| {
            let hint = if value == "DATA" { ValueHint::FilePath } else { ValueHint::Other };
            let arg = Arg::new(flag).long(flag).value_name(value).value_hint(hint).help(help).help_heading(heading);
            arg.action(ArgAction::Append).allow_hyphen_values(flag == "arg")
        };
        let command = command.args(STEPS.map(|step| arg(step, "Steps")));
        command.args(MODIFIERS.map(|modifier| arg(modifier, "Options of the step before")))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Steps {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for [flag, form, _] in STEPS.into_iter().chain(MODIFIERS) {
            let values = matches.get_many::<String>(flag).into_iter().flatten();
            let positions = matches.indices_of(flag).into_iter().flatten();
            given.extend(positions.zip(values).map(|(position, value)| (position, flag, form, value)));
        }
        given.sort();
        let wrong = |message| Command::new("run").override_usage(USAGE).error(ErrorKind::ValueValidation, message);
        let (mut steps, frames) = (Self::default(), matches.index_of("frames"));
        let first_repeated = frames.filter(|&frames| given.last().is_some_and(|&(last, ..)| last > frames));
        for (position, flag, form, value) in given {
            let pushed = steps.push(flag, value);
            pushed.map_err(|error| wrong(format!("invalid value '{value}' for '--{flag} <{form}>': {error}")))?;
            let is_setup = flag == "set" && Some(position) < first_repeated && !value.ends_with("=-");
            steps.once += usize::from(is_setup && steps.once + 1 == steps.all.len());
        }
        steps.require_effects(frames.is_some()).map_err(|error| wrong(error.to_string()))?;
        Ok(steps)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|steps| *self = steps)
    }
}

impl Steps {
    /// Refuses a `--set` that comes too late to have an effect.
    fn require_effects(&self, has_frames: bool) -> Result<()> {
        let Some(last) = self.all.iter().rposition(|step| !step.calls().is_empty()) else { return Ok(()) };
        for (index, step) in self.all.iter().enumerate().skip(last) {
            let Step::Set { name, value } = step else { continue };
            let keeps_a_frame = has_frames && (value == "-" || value.starts_with('@'));
            ensure!(
                keeps_a_frame || self.all[index + 1..].iter().any(|later| later.reads(name)),
                "'--set {name}={value}' has no effect after the last launch, since steps run from left to right; \
                 put it before the --kernel, --in, --reduce or --invoke that it is for"
            );
        }
        Ok(())
    }

    fn push(&mut self, flag: &str, text: &str) -> Result<()> {
        let call = Call { name: Some(text.to_owned()), ..Call::default() };
        self.all.push(match flag {
            "set" => assignment(text).map(|(name, value)| Step::Set { name, value })?,
            "kernel" => Step::Launch(vec![call]),
            "reduce" => Step::Reduce(call),
            "invoke" => Step::Invoke(call),
            "get" => text.parse().map_or(Step::GetGlobal(text.to_owned()), |At(name)| Step::GetAllocation(name)),
            "stats" => text.parse().map(|At(name)| Step::Stats(name))?,
            "save" => assignment(text).map(|(At(name), file)| Step::Save { name, file })?,
            _ => return self.extend_last(flag, text, call),
        });
        Ok(())
    }

    fn extend_last(&mut self, flag: &str, text: &str, then: Call) -> Result<()> {
        let follows_call = matches!(self.all.last(), Some(Step::Launch(_) | Step::Reduce(_)));
        if !follows_call && !matches!(flag, "arg" | "then") {
            self.all.push(Step::Launch(vec![Call::default()]));
        }
        let call = match (self.all.last_mut(), flag) {
            (Some(Step::Launch(calls)), "then") => {
                calls.push(then);
                return Ok(());
            }
            (Some(Step::Launch(calls)), _) => calls.last_mut().context("a launch has a kernel")?,
            (Some(Step::Reduce(call)), "in" | "range") | (Some(Step::Invoke(call)), "arg") => call,
            (_, "arg") => bail!("it must follow --invoke"),
            _ => bail!("it must follow --kernel or --then"),
        };
        match flag {
            "in" => call.inputs.push(text.parse()?),
            "out" => set_once(&mut call.output, text.parse()?)?,
            "size" => set_once(&mut call.size, shape::parse(text)?)?,
            "range" => set_once(&mut call.range, ranges(text)?)?,
            _ => call.arguments.push(text.to_owned()),
        }
        Ok(())
    }
}

fn set_once<T>(place: &mut Option<T>, value: T) -> Result<()> {
    ensure!(place.replace(value).is_none(), "this step already has one");
    Ok(())
}

fn ranges(text: &str) -> Result<Vec<Range<u32>>> {
    let range = |text: &str| {
        let (start, end) = text.split_once(':')?;
        Some(start.trim().parse().ok()?..end.trim().parse().ok()?)
    };
    let ranges = text.split(',').map(range).collect::<Option<Vec<_>>>();
    ranges.filter(|ranges| ranges.len() <= 3).context("write one to three pairs of whole numbers, as in 0:640,100:200")
}
