//! `rsc run`: one instance of a script, and the steps that act on it.

mod allocations;
mod globals;
mod launch;
mod steps;

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use rsc_ir::Module;
use rsc_runtime::{Context, DeviceChoice, Message, Program, RawAllocation, Script, Timing};

use crate::args::{Profile, Run};
use crate::console::{self, Progress};
use crate::data::{Data, Types};
use crate::files::Files;
use crate::{compile, devices};
use steps::Step;
pub use steps::Steps;

pub fn run(args: &Run) -> Result<()> {
    let choice = devices::choice(args.device.as_deref());
    let program = Program::from(compile::program(args, choice != DeviceChoice::Host)?);
    let Steps(steps) = &args.steps;
    for step in steps {
        check(step, program.module()).with_context(|| step.to_string())?;
    }

    let context = open(args, choice)?;
    let progress = Progress::start();
    progress.show("init");
    let mut session = Session {
        script: Script::new(&context, &program)?,
        module: program.module(),
        types: Types::of(program.module()),
        temporaries: BTreeMap::new(),
        files: Files::default(),
    };
    for (index, step) in steps.iter().enumerate() {
        progress.show(format_args!("step {} of {}: {step}", index + 1, steps.len()));
        // Waiting here lays a fault at the step that caused it.
        session.step(step).and_then(|()| Ok(context.finish()?)).with_context(|| step.to_string())?;
    }
    context.finish()?;
    session.files.commit()
}

/// Finds wrong names and unwritable files before any work is done.
fn check(step: &Step, module: &Module) -> Result<()> {
    match step {
        Step::Set { name, .. } | Step::GetGlobal(name) => globals::find(module, name).map(drop),
        Step::Launch(calls) => calls.iter().try_for_each(|call| {
            launch::find_kernel(module, call)?;
            if let Some(Data::File(file)) = &call.output { file.check_destination() } else { Ok(()) }
        }),
        Step::Reduce(call) => launch::find_reduction(module, call).map(drop),
        Step::Invoke(call) => globals::find_invokable(module, call).map(drop),
        Step::GetAllocation(_) => Ok(()),
        Step::Save { file, .. } => file.check_destination(),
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
    script: Script,
    module: &'a Module,
    types: Types,
    /// The allocations named `@NAME` that no global holds.
    temporaries: BTreeMap<String, RawAllocation>,
    files: Files,
}

impl<'a> Session<'a> {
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
