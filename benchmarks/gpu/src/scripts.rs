//! Any scripts' kernels, tuned against `-O0`, with data and parameters that are made up from their types and names.

use crate::renderscript::{Rsc, SETTLING_LAUNCHES};
use anyhow::{Context as _, Result, ensure};
use rsc_runtime::interface::{DataType, Kernel, Number, ObjectKind};
use rsc_runtime::{AllocationType, Context, DeviceChoice, Element, Launch, Object, Program, RawAllocation, Script};
use rsc_runtime::{Filter, Sampler, Wrap, YuvFormat, f16};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

/// A kernel is left out if the host engine fails over a picture of this size, or takes longer than this.
const SCREENED_SIZE: [u32; 2] = [256, 192];
const SCREENED_TIME: Duration = Duration::from_millis(20);
const RUNS: usize = 101;

/// Makes the allocations for one context. Scripts share them.
struct Supply {
    context: Context,
    size: [u32; 2],
    made: Mutex<HashMap<(String, usize), RawAllocation>>,
}

/// What an allocation holds.
#[derive(Debug)]
enum Contents<'a> {
    Picture(&'a DataType),
    RowNumbers(&'a DataType),
    CameraFrame,
}

impl Supply {
    /// Each `position` gives another allocation.
    fn allocation(&self, contents: Contents<'_>, position: usize) -> Result<RawAllocation> {
        let (made, key) = (|| self.made.lock().expect("no holder panics"), (format!("{contents:?}"), position));
        if let Some(known) = made().get(&key) {
            return Ok(known.clone());
        }
        let [width, height] = self.size;
        let (ty, cell) = match contents {
            Contents::Picture(cell) => (AllocationType::new(Element::new(cell.clone()), (width, height))?, cell),
            Contents::RowNumbers(cell) => (AllocationType::new(Element::new(cell.clone()), height)?, cell),
            Contents::CameraFrame => (AllocationType::yuv(YuvFormat::Nv21, width, height)?, &DataType::Void),
        };
        let allocation = RawAllocation::with_type(&self.context, &ty)?;
        if let &DataType::Number(number, _) = cell {
            let cells = height as usize * if matches!(contents, Contents::Picture(_)) { width as usize } else { 1 };
            let (mut bytes, mut random) = (vec![0; cells * cell.size() as usize], fastrand::Rng::with_seed(1));
            for (row, lane) in (0..).zip(bytes.chunks_exact_mut(number.scalar().bytes() as usize)) {
                let whole = if matches!(contents, Contents::RowNumbers(_)) { row } else { random.u32(..256) };
                encode(number, whole, lane, random.f32());
            }
            allocation.write(&bytes)?;
        }
        Ok(made().entry(key).or_insert(allocation).clone())
    }
}

/// Writes `whole` to an integer, or `fraction` to a float.
fn encode(number: Number, whole: u32, bytes: &mut [u8], fraction: f32) {
    let bits = match number {
        Number::F16 => f16::from_f32(fraction).to_bits().into(),
        Number::F32 => fraction.to_bits().into(),
        Number::F64 => f64::from(fraction).to_bits(),
        _ => u64::from(whole),
    };
    bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
}

/// A kernel that is ready to launch.
struct Contender {
    script: Script,
    kernel: String,
    inputs: Vec<RawAllocation>,
    output: Option<RawAllocation>,
}

impl Contender {
    /// `text` is the script without its spaces.
    fn new(supply: &Supply, program: &Program, text: &str, kernel: &Kernel) -> Result<Self> {
        let (script, mut positions) = (Script::new(&supply.context, program)?, 0..);
        let mut allocation = |contents: Contents<'_>| supply.allocation(contents, positions.next().unwrap_or(0));
        for global in program.globals().filter(|it| !it.constant && it.initial.iter().all(|&byte| byte == 0)) {
            let mut bind = |contents: Contents<'_>| -> Result<()> {
                Ok(script.set_object(global.slot, Some(Object::Allocation(allocation(contents)?)))?)
            };
            let is_read_as = |ty: &dyn std::fmt::Display| text.contains(&format!("{ty}({},", global.name));
            match global.ty {
                DataType::Object(ObjectKind::Allocation) if is_read_as(&"_Y") => bind(Contents::CameraFrame)?,
                DataType::Object(ObjectKind::Allocation) => {
                    let mut cells =
                        Number::ALL.into_iter().flat_map(|it| (1..=4).map(move |n| DataType::Number(it, n)));
                    let cell = cells.find(|cell| is_read_as(&format!("_{cell}")));
                    bind(Contents::Picture(&cell.unwrap_or(DataType::Number(Number::U8, 4))))?;
                }
                DataType::Object(ObjectKind::Sampler) => {
                    script.set_object(global.slot, Some(Object::Sampler(Sampler::new(Filter::Linear, Wrap::Clamp))))?;
                }
                DataType::Pointer(cell) if matches!(**cell, DataType::Number(..)) => bind(Contents::Picture(cell))?,
                &DataType::Number(number, 1) => {
                    let name = global.name.to_lowercase();
                    let is_size = |words: &[&str; 2]| words.iter().any(|it| name.contains(it)) || name == words[0][..1];
                    let axis = [["width", "cols"], ["height", "rows"]].iter().position(is_size);
                    let axis = axis.filter(|_| !name.contains("kernel"));
                    let (size, mut bytes) = (axis.map(|it| supply.size[it]), vec![0; global.ty.size() as usize]);
                    encode(number, size.unwrap_or(3), &mut bytes, size.map_or(0.7, |it| it as f32));
                    script.set_bytes(global.slot, &bytes)?;
                }
                _ => {}
            }
        }
        // A kernel that takes one integer and no `y` is most likely given the number of a row.
        let parameters = text.split_once(&format!("{}(", kernel.name)).and_then(|it| it.1.split_once(')'));
        let takes_rows = parameters.is_some_and(|it| !it.0.ends_with('y'))
            && matches!(&kernel.inputs[..], [only] if matches!(only.ty, DataType::Number(Number::I32 | Number::U32, 1)));
        let contents = if takes_rows { Contents::RowNumbers } else { Contents::Picture };
        // No other script writes to these inputs.
        let operand = |position, ty| supply.allocation(contents(ty), usize::MAX - position);
        let inputs = (1..).zip(&kernel.inputs).map(|(i, input)| operand(i, &input.ty)).collect::<Result<_>>()?;
        let output = kernel.output.as_ref().map(|ty| operand(0, ty)).transpose()?;
        Ok(Self { script, kernel: kernel.name.clone(), inputs, output })
    }

    fn launch(&self) -> Result<()> {
        let launch = self.output.iter().fold(self.inputs.iter().fold(Launch::new(), Launch::input), Launch::output);
        Ok(self.script.launch(self.kernel.as_str(), &launch)?)
    }
}

/// Fails unless the kernel runs with what is made up for it. One that prints is reporting a failure.
fn screen(program: &Program, text: &str, kernel: &Kernel) -> Result<()> {
    let (sender, outcome) = mpsc::channel();
    let printed = sender.clone();
    let context = Context::builder().device(DeviceChoice::Host).on_debug(move |_| _ = printed.send(false)).build()?;
    let supply = Supply { context, size: SCREENED_SIZE, made: Mutex::default() };
    let contender = Contender::new(&supply, program, text, kernel)?;
    let time = move || -> Result<Duration> {
        let start = Instant::now();
        contender.launch()?;
        supply.context.finish()?;
        Ok(start.elapsed())
    };
    // The first launch compiles, and may never end.
    std::thread::spawn(move || sender.send(time().and_then(|_| time()).is_ok_and(|it| it < SCREENED_TIME)));
    ensure!(outcome.recv_timeout(100 * SCREENED_TIME)?, "it fails or is slow");
    Ok(())
}

/// Gives a launch that empties the cache. The runtime's timers count whatever another thread records behind its back.
fn sweeper(rsc: &Rsc) -> Result<Contender> {
    let source =
        "#pragma version(1)\nint found;\nvoid RS_KERNEL sweep(int4 in) { if (in.x + in.y + in.z + in.w) found = 1; }";
    let ty = AllocationType::new(Element::new(DataType::Number(Number::I32, 4)), (4096, 4096))?;
    let inputs = vec![RawAllocation::with_type(&rsc.context, &ty)?];
    Ok(Contender { script: rsc.script(source, true, false)?, kernel: "sweep".into(), inputs, output: None })
}

/// Each kernel of a script that can be timed, tuned and at `-O0`, with its code made.
fn contests(sweeper: &Contender, supply: &Supply, path: &Path) -> Result<Vec<(String, [Contender; 2])>> {
    let module = rsc_front::compile(path, &Default::default(), |path: &Path| std::fs::read(path)).0;
    let module = module.context("it does not compile")?;
    let programs = [true, false].map(|optimize| Program::from_module(module.clone(), optimize));
    let text: String = String::from_utf8_lossy(&std::fs::read(path)?).split_whitespace().collect();
    let contest = |kernel: &Kernel| -> Result<_> {
        screen(&programs[1], &text, kernel)?;
        let [tuned, plain] = programs.each_ref().map(|program| Contender::new(supply, program, &text, kernel));
        let pair = [tuned?, plain?];
        // The two share their allocations, so the runtime settles on what the timed launches will find there, and in the
        // cache.
        pair[1].launch()?;
        (0..SETTLING_LAUNCHES).try_for_each(|_| sweeper.launch().and_then(|()| pair[0].launch()))?;
        Ok((format!("{}: {}", module.name, kernel.name), pair))
    };
    Ok(module.kernels.iter().filter_map(|kernel| contest(kernel).ok()).collect())
}

/// Prints the times of the scripts' kernels over pictures of a size, the one that gains least first.
pub fn report(rsc: &Rsc, paths: &[PathBuf], size: [u32; 2]) -> Result<()> {
    let supply = Supply { context: rsc.context.clone(), size, made: Mutex::default() };
    let (sweeper, pending, ready) = (sweeper(rsc)?, Mutex::new(paths.iter()), Mutex::new(Vec::new()));
    let next = || pending.lock().expect("no holder panics").next();
    let prepare = |path: &PathBuf| match contests(&sweeper, &supply, path) {
        Ok(found) => ready.lock().expect("no holder panics").extend(found),
        Err(error) => eprintln!("{}: {error}", path.display()),
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).for_each(prepare));
        }
    });
    let mut rows = Vec::new();
    for (name, pair) in ready.into_inner()? {
        match rsc.time_in_turn(RUNS, |turn| pair[turn].launch()) {
            Ok([tuned, plain]) => rows.push((plain / tuned, name, tuned, plain)),
            Err(error) => eprintln!("{name}: {error}"),
        }
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    println!("\n| Kernel | rsc | -O0 | Gain |\n|{}", " --- |".repeat(4));
    for (gain, name, tuned, plain) in &rows {
        println!("| {name} | {tuned:.4} | {plain:.4} | {gain:.2}x |");
    }
    let median = rows.get(rows.len() / 2).context("no kernel could be timed")?.0;
    println!("| Median of {} | | | {median:.2}x |", rows.len());
    Ok(())
}
