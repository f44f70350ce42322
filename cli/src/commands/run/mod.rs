//! `rsc run`: an instance of each script, and the steps that act on them.

mod allocations;
mod arrays;
mod each;
mod frames;
mod globals;
mod launch;
mod plan;
mod pointers;
mod reduce;
mod scripts;
mod session;
mod stats;
mod steps;

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};
use rsc_runtime::intrinsics::Intrinsic;
use rsc_runtime::{Context, DeviceChoice, Message, Program, Shape, Timing};

use crate::console::{self, Progress};
use crate::data::picture::Alpha;
use crate::data::{Data, Store, Types};
use crate::inspect::{Audit, locate_debug_lines};
use crate::options::{CodeOptions, SourceOptions, device_choice};
use crate::script;
use plan::{Instances, Plan};
use scripts::{Compiled, Scripts};
use session::Session;
use steps::{Step, Steps, USAGE};

const EXAMPLES: &str = "\
DATA is one of:
  photo.png              an image: PNG, JPEG, WebP, TIFF, BMP or GIF; a TYPE: prefix overrides the script's element
  data.npy               a NumPy array with the axes ([[z,] y,] x[, lanes]); it too may have a TYPE: prefix
  float4[640x480]        a new allocation of zeros, in one to three dimensions
  int[3]=1,2,3           literal cells
  ushort[640x480]:FILE   raw cells, rows packed; an output that ends in .raw is written so
  nv21[640x480]:FILE     a camera frame, also yv12 or i420; nv21:photo.png converts an image
  @NAME                  the allocation that the global NAME holds, else a temporary; --out @NAME creates it
  -                      the frame of --frames; as an output, raw cells on standard output

VALUE is a number, true, a comma list, JSON for a struct, DATA for an rs_allocation, a pointer or an array,
or self for an rs_script. Each printed result is one line of JSON.

Examples:
  rsc run sepia.rs --in photo.jpg --out sepia.png
  rsc run tone.rs --set gamma=2.2 --kernel grey --in photo.jpg --then curve --out tone.png
  rsc run stats.rs --kernel noise --size 1000 --out @a --reduce sum --in @a --save @a=noise.npy
  rsc run sepia.rs --set blur.radius=9 --in photo.jpg --then intrinsic:blur --out old.png
  rsc run sepia.rs --each photos --in {} --out 'sepia/{stem}.jpg'
  rsc run sepia.rs --frames 'uchar4[1920x1080]' --in - --out -";

#[derive(clap::Args)]
#[command(override_usage = USAGE, after_help = EXAMPLES)]
pub struct Args {
    /// The scripts or packages, or intrinsic:NAME for a built-in filter
    #[arg(required = true, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(not_an_image))]
    files: Vec<PathBuf>,
    // It looks at `--frames`, which is gone from the matches once its own field has been filled.
    #[command(flatten)]
    steps: Steps,
    /// auto (the best GPU, else the host engine), host, vulkan, or an index or a name from `rsc devices`
    #[arg(long)]
    device: Option<String>,
    /// Repeat the steps for each file, or each image of a folder; in DATA, {} is the file and {stem} its bare name
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with = "frames")]
    each: Vec<PathBuf>,
    /// Repeat the steps for each raw frame on standard input; a --set before this option runs only once
    #[arg(long, value_name = "TYPE[WxH]", value_parser = frame_type)]
    frames: Option<(String, Shape)>,
    /// Read further arguments from a file, split as a shell would, with # comments
    #[arg(long = "steps", value_name = "FILE")]
    _read_by_main: Option<PathBuf>,
    /// How images hold colours [default: premultiplied for the intrinsics that mix pixels, and straight for the rest]
    #[arg(long, value_name = "MODE")]
    alpha: Option<Alpha>,
    /// Report and count the accesses that are out of range or of the wrong type
    #[arg(long)]
    checked: bool,
    /// Print the device time of each launch and reduction on standard error
    #[arg(long)]
    time: bool,
    #[command(flatten)]
    pub source: SourceOptions,
    #[command(flatten)]
    code: CodeOptions,
}

/// Catches `--in *.jpg`, whose other names a shell leaves where scripts stand.
fn not_an_image(path: PathBuf) -> Result<PathBuf> {
    ensure!(crate::data::picture::format_of(&path).is_none(), "it is no script; for several images, use --each");
    Ok(path)
}

fn frame_type(text: &str) -> Result<(String, Shape)> {
    let Data::New { element, shape, values: None } = text.parse()? else { bail!("write it as in uchar4[1920x1080]") };
    Ok((element, shape))
}

pub fn run(args: &Args) -> Result<()> {
    let (items, progress) = (each::items(&args.each)?, Progress::start());
    progress.show("compiling");
    let plan = make_plan(args, items.len())?;
    if !items.is_empty() {
        return each::run(&plan, &items, &progress, args.source.message_format);
    }
    progress.show("init");
    let instances = Instances::new(&plan)?;
    let mut session = Session::new(&plan, &instances, plan.store())?;
    let (once, repeated) = plan.steps.split_at(if args.frames.is_some() { args.steps.once } else { plan.steps.len() });
    for (index, step) in once.iter().enumerate() {
        progress.show(format_args!("step {} of {}: {step}", index + 1, once.len()));
        session.run(step)?;
    }
    if let Some((element, shape)) = &args.frames {
        frames::run(&mut session, repeated, (plan.types.of_cells(element)?, *shape), &progress)?;
    }
    progress.show("saving");
    std::mem::take(&mut session.store.files).commit()
}

/// Compiles the scripts, finds what is wrong with the steps before any work is done, and opens the device.
fn make_plan(args: &Args, items: usize) -> Result<Plan<'_>> {
    let (choice, steps) = (device_choice(args.device.as_deref()), &args.steps.all[..]);
    let intrinsic = args.files.iter().find_map(|file| plan::intrinsic_name(file.to_str()?));
    let (mut scripts, mut types) = (Scripts(Vec::new()), Types::default());
    ensure!(intrinsic.is_none() || args.files.len() == 1, "beside scripts, an intrinsic goes after --kernel or --then");
    for file in args.files.iter().filter(|_| intrinsic.is_none()) {
        let (mut module, options) = script::to_run(file, &args.source, &args.code, choice != DeviceChoice::Host)?;
        let name = &module.name;
        ensure!(scripts.named(name).is_none(), "two scripts are named `{name}`, so no step could tell them apart");
        types.add(&module);
        locate_debug_lines(&mut module);
        let audited = args.checked.then(|| Audit::of(&module));
        let runnable = |module| Program::from_module(module, options.optimize);
        let audited = audited.map(|(module, audit)| (runnable(module), audit));
        scripts.0.push(Compiled::new(runnable(module), audited));
    }
    let store = Store { types, ..Store::default() };
    for step in steps {
        check_names(step, &scripts)
            .and_then(|()| check_outputs(step, &store, items))
            .with_context(|| step.to_string())?;
    }
    let context = open(args, choice)?;
    if let Some(name) = intrinsic {
        scripts.0.push(Compiled::new(Intrinsic::new(&context, name)?.script().program().clone(), None));
    }
    Ok(Plan {
        context,
        scripts,
        intrinsic,
        steps,
        types: store.types,
        alpha: args.alpha,
        may_fuse: items <= 1 && !args.checked,
    })
}

fn check_names(step: &Step, scripts: &Scripts) -> Result<()> {
    match step {
        Step::Reduce(_) | Step::Invoke(_) if scripts.0.is_empty() => {
            bail!("an intrinsic has only operations, which --kernel chooses")
        }
        _ if scripts.0.is_empty() => Ok(()),
        Step::Set { name, .. } | Step::GetGlobal(name) if !name.contains('.') => scripts.global(name).map(drop),
        Step::Launch(calls) => calls
            .iter()
            .filter(|call| plan::intrinsic_of(call).is_none())
            .try_for_each(|it| scripts.kernel(it).map(drop)),
        Step::Reduce(call) => scripts.reduction(call).map(drop),
        Step::Invoke(call) => scripts.invokable(call).map(drop),
        _ => Ok(()),
    }
}

fn check_outputs(step: &Step, store: &Store, items: usize) -> Result<()> {
    step.outputs().try_for_each(|file| match items {
        0 => store.check_destination(file).map(drop),
        _ => {
            let is_distinct = items == 1 || file.varies() || file.is_standard();
            ensure!(is_distinct, "every file of --each would replace this output; put `{{stem}}` in its name");
            store.check_format(file)
        }
    })
}

fn open(args: &Args, choice: DeviceChoice) -> Result<Context> {
    let mut builder = Context::builder()
        .device(choice)
        .checked(args.checked)
        .deny_fallback(args.code.deny_fallback)
        .on_debug(|line| console::note(line))
        .on_message(print_message);
    if args.code.profile != rsc_spirv::Profile::Desktop {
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
