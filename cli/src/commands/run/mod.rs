//! `rsc run`: one instance of a script, and the steps that act on it.

mod allocations;
mod chain;
mod globals;
mod intrinsic;
mod launch;
mod session;
mod steps;

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use rsc_ir::Module;
use rsc_runtime::{Context, DeviceChoice, Message, Program, Script, Timing};

use crate::console::{self, Progress};
use crate::data::Data;
use crate::options::{CodeOptions, Profile, SourceOptions, device_choice};
use crate::script;
use intrinsic::Intrinsics;
use session::Session;
use steps::{Step, Steps, USAGE};

const EXAMPLES: &str = "\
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

#[derive(clap::Args)]
#[command(override_usage = USAGE, after_help = EXAMPLES)]
pub struct Args {
    /// The script, its package, or intrinsic:NAME for a built-in filter
    file: PathBuf,
    /// auto (the best GPU, else the host engine), host, vulkan, or an index or a name from `rsc devices`
    #[arg(long)]
    device: Option<String>,
    /// Report accesses that are out of range
    #[arg(long)]
    checked: bool,
    /// Print the device time of each launch and reduction on standard error
    #[arg(long)]
    time: bool,
    #[command(flatten)]
    steps: Steps,
    #[command(flatten)]
    pub source: SourceOptions,
    #[command(flatten)]
    code: CodeOptions,
}

pub fn run(args: &Args) -> Result<()> {
    let choice = device_choice(args.device.as_deref());
    let Steps(steps) = &args.steps;
    let check_steps = |module| steps.iter().try_for_each(|step| check(step, module).with_context(|| step.to_string()));
    let progress = Progress::start();
    if let Some(name) = args.file.to_str().and_then(intrinsic::strip_prefix) {
        let intrinsics = Intrinsics::new(&open(args, choice)?, Some(name), steps)?;
        check_steps(None)?;
        return Session::new(intrinsics.get(name).script(), &intrinsics).run(steps, &progress);
    }
    progress.show("compiling");
    let compiled = script::program(&args.file, &args.source, &args.code, choice != DeviceChoice::Host)?;
    let program = Program::from_module(compiled.module().clone(), compiled.options().optimize);
    check_steps(Some(program.module()))?;
    let context = open(args, choice)?;
    let intrinsics = Intrinsics::new(&context, None, steps)?;
    progress.show("init");
    Session::new(&Script::new(&context, &program)?, &intrinsics).run(steps, &progress)
}

/// Finds unwritable files, and a script's wrong names, before any work is done.
fn check(step: &Step, module: Option<&Module>) -> Result<()> {
    match (step, module) {
        (Step::Set { name, .. } | Step::GetGlobal(name), Some(module)) if intrinsic::of_global(name).is_none() => {
            globals::find(module, name).map(drop)
        }
        (Step::Launch(calls), _) => calls.iter().try_for_each(|call| {
            let module = module.filter(|_| intrinsic::of_call(call).is_none());
            module.map(|module| launch::find_kernel(module, call)).transpose()?;
            if let Some(Data::File(file)) = &call.output { file.check_destination() } else { Ok(()) }
        }),
        (Step::Reduce(call), Some(module)) => launch::find_reduction(module, call).map(drop),
        (Step::Invoke(call), Some(module)) => globals::find_invokable(module, call).map(drop),
        (Step::Reduce(_) | Step::Invoke(_), None) => bail!("an intrinsic has only operations, which --kernel chooses"),
        (Step::Save { file, .. }, _) => file.check_destination(),
        _ => Ok(()),
    }
}

fn open(args: &Args, choice: DeviceChoice) -> Result<Context> {
    let mut builder = Context::builder()
        .device(choice)
        .checked(args.checked)
        .deny_fallback(args.code.deny_fallback)
        .on_debug(|line| console::note(line))
        .on_message(print_message);
    if args.code.profile == Profile::Android {
        builder = builder.android_profile(true);
    }
    if args.time {
        builder = builder.on_timing(|Timing { name, duration, engine, .. }| {
            console::note(format_args!("time: {name} {:.3} ms {engine}", duration.as_secs_f64() * 1e3));
        });
    }
    Ok(builder.on_device(|line| console::note(format_args!("device: {line}"))).build()?)
}

/// Android hands a message's data to the app as 32-bit integers.
fn print_message(Message { id, data, .. }: Message) {
    let word = |bytes: &[u8]| bytes.iter().rfold(0_i32, |word, &byte| word << 8 | i32::from(byte));
    let words: String = data.chunks(4).map(|bytes| format!(" {}", word(bytes))).collect();
    console::note(format_args!("message: {id}{words}"));
}

impl<'a> Session<'a> {
    fn run(mut self, steps: &'a [Step], progress: &Progress) -> Result<()> {
        let context = self.script.context();
        context.finish().context("init")?;
        for (index, step) in steps.iter().enumerate() {
            progress.show(format_args!("step {} of {}: {step}", index + 1, steps.len()));
            // Waiting here lays a fault at the step that caused it.
            self.step(step).and_then(|()| Ok(context.finish()?)).with_context(|| step.to_string())?;
        }
        self.files.commit()
    }

    fn step(&mut self, step: &'a Step) -> Result<()> {
        match step {
            Step::Set { name, value } => self.set(name, value),
            Step::Launch(calls) => self.launch(calls),
            Step::Reduce(call) => self.reduce(call),
            Step::Invoke(call) => self.invoke(call),
            Step::GetGlobal(name) => self.get(name),
            Step::GetAllocation(name) => allocations::print(&self.named(name)?),
            Step::Save { name, file } => self.save(&self.named(name)?, file),
        }
    }
}
