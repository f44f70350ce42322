//! `rsc run`: one instance of a script, and the steps that act on it.

mod allocations;
mod chain;
mod globals;
mod intrinsic;
mod launch;
mod steps;

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, bail};
use rsc_ir::Module;
use rsc_runtime::{Context, DeviceChoice, Message, Program, RawAllocation, Script, Timing};

use crate::args::{Profile, Run};
use crate::console::{self, Progress};
use crate::data::{Data, Types};
use crate::files::Files;
use crate::{compile, devices};
use intrinsic::Intrinsics;
use steps::Step;
pub use steps::Steps;

pub fn run(args: &Run) -> Result<()> {
    let choice = devices::choice(args.device.as_deref());
    let Steps(steps) = &args.steps;
    let check_steps = |module| steps.iter().try_for_each(|step| check(step, module).with_context(|| step.to_string()));
    let progress = Progress::start();
    if let Some(name) = args.file.to_str().and_then(intrinsic::strip_prefix) {
        let intrinsics = Intrinsics::new(&open(args, choice)?, Some(name), steps)?;
        check_steps(None)?;
        return Session::new(intrinsics.get(name).script(), &intrinsics).run(steps, &progress);
    }
    progress.show("compiling");
    let program = Program::from(compile::program(args, choice != DeviceChoice::Host)?);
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

fn open(args: &Run, choice: DeviceChoice) -> Result<Context> {
    let is_automatic = choice == DeviceChoice::Auto;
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
    let context = builder.build()?;
    match context.device() {
        _ if !is_automatic => {}
        device if device.vulkan.is_some() => console::note(format_args!("device: {}", device.name)),
        _ => console::note("device: the host engine, since there is no hardware GPU"),
    }
    Ok(context)
}

/// Android hands a message's data to the app as 32-bit integers.
fn print_message(Message { id, data, .. }: Message) {
    let word = |bytes: &[u8]| bytes.iter().rfold(0_i32, |word, &byte| word << 8 | i32::from(byte));
    let words: String = data.chunks(4).map(|bytes| format!(" {}", word(bytes))).collect();
    console::note(format_args!("message: {id}{words}"));
}

/// What the steps share.
struct Session<'a> {
    script: &'a Script,
    intrinsics: &'a Intrinsics,
    module: &'a Module,
    types: Types,
    /// The allocations named `@NAME` that no global holds.
    temporaries: BTreeMap<String, RawAllocation>,
    files: Files,
}

impl<'a> Session<'a> {
    fn new(script: &'a Script, intrinsics: &'a Intrinsics) -> Self {
        let module = script.program().module();
        Self {
            script,
            intrinsics,
            module,
            types: Types::of(module),
            temporaries: BTreeMap::new(),
            files: Files::default(),
        }
    }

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
