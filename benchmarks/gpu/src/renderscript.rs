//! The workloads as they are written, through rsc.

use crate::glsl::Glsl;
use crate::measure::{Measured, median, middle};
use crate::workloads::{Buffer, Cells, INPUT, OUTPUT, Workload};
use anyhow::{Context as _, Result};
use rsc_runtime::{
    AllocationType, Context, DeviceChoice, Element, Float4, Launch, Object, RawAllocation, Script, Shape, Uchar4,
    Value, YuvFormat, bytemuck,
};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The launches after which the runtime has settled on its code.
pub const SETTLING_LAUNCHES: usize = 128;

pub struct Rsc {
    pub context: Context,
    pub glsl: Glsl,
    elapsed: Arc<Mutex<Duration>>,
}

impl Rsc {
    pub fn new() -> Result<Self> {
        let elapsed = Arc::new(Mutex::new(Duration::ZERO));
        let total = elapsed.clone();
        let builder = Context::builder().device(DeviceChoice::Vulkan).deny_fallback(true);
        let context =
            builder.on_timing(move |timing| *total.lock().expect("no holder panics") += timing.duration).build()?;
        let glsl = Glsl::new(context.vulkan_device().context("no Vulkan device")?)?;
        Ok(Self { context, glsl, elapsed })
    }

    pub fn script(&self, source: &str, relaxed: bool, optimize: bool) -> Result<Script> {
        let mut options = rsc_front::Options::default();
        options.defines.extend(relaxed.then(|| "RELAXED".into()));
        let header = include_str!("../workloads/precision.rsh");
        let load = |path: &Path| Ok(if path.ends_with("precision.rsh") { header } else { source }.into());
        let (module, report) = rsc_front::compile(Path::new("workload.rscript"), &options, load);
        let module = module.with_context(|| report.render(rsc_front::Format::Plain))?;
        Ok(Script::new(&self.context, &rsc_runtime::Program::from_module(module, optimize))?)
    }

    pub fn allocation(&self, Buffer { cells, shape: [x, y, z], .. }: Buffer, bytes: &[u8]) -> Result<RawAllocation> {
        let shape = Shape::from((x, y, z));
        let ty = match cells {
            Cells::Uchar => AllocationType::new(Element::of::<u8>(), shape),
            Cells::Uchar4 => AllocationType::new(Element::of::<Uchar4>(), shape),
            Cells::Int => AllocationType::new(Element::of::<i32>(), shape),
            Cells::Float => AllocationType::new(Element::of::<f32>(), shape),
            Cells::Float4 => AllocationType::new(Element::of::<Float4>(), shape),
            Cells::Nv21 => AllocationType::yuv(YuvFormat::Nv21, x, y),
        };
        let allocation = RawAllocation::with_type(&self.context, &ty?)?;
        allocation.write(bytes)?;
        Ok(allocation)
    }

    /// The device time of the launches that `work` makes.
    fn time_once(&self, work: impl FnOnce() -> Result<()>) -> Result<f64> {
        let take = || std::mem::take(&mut *self.elapsed.lock().expect("no holder panics"));
        self.context.finish()?;
        take();
        self.glsl.sweep()?;
        work()?;
        self.context.finish()?;
        Ok(take().as_secs_f64() * 1e3)
    }

    /// The median of that.
    pub fn time(&self, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
        median(|| self.time_once(&mut work))
    }

    /// The medians for two kinds of work, which take turns so that the device's clocks treat them alike.
    pub fn time_in_turn(&self, runs: usize, work: impl Fn(usize) -> Result<()>) -> Result<[f64; 2]> {
        let mut times = [Vec::new(), Vec::new()];
        for turn in [0, 1].repeat(runs) {
            times[turn].push(self.time_once(|| work(turn))?);
        }
        Ok(times.map(middle))
    }

    /// Scripts name their globals alike, so that one routine drives them all.
    pub fn measure(&self, workload: &Workload, data: &[Vec<u8>], relaxed: bool, optimize: bool) -> Result<Measured> {
        let buffers = workload.buffers.iter().zip(data).map(|(&buffer, bytes)| self.allocation(buffer, bytes));
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let script = self.script(workload.source, relaxed, optimize)?;
        let has = |name: &str| script.program().globals().any(|global| global.name == name);
        let numbers = [workload.grid[0], workload.grid[1], workload.count as u32].map(u32::to_le_bytes);
        let values = [&numbers[0], &numbers[1], &numbers[2], bytemuck::cast_slice(&workload.weights)];
        for (name, bytes) in ["width", "height", "count", "weights"].into_iter().zip(values).filter(|it| has(it.0)) {
            script.set_bytes(name, bytes)?;
        }
        let bind = |used: [usize; 3]| {
            let mut present = ["source", "table", "target"].into_iter().zip(used).filter(|it| has(it.0));
            present.try_for_each(|(name, buffer)| {
                script.set_object(name, Some(Object::Allocation(buffers[buffer].clone())))
            })
        };
        let run = || {
            if !script.program().invokables().is_empty() {
                bind([INPUT, INPUT, OUTPUT])?;
                return Ok(script.invoke("process", &Value::zeroed(0))?);
            }
            for (&(name, used), kernel) in workload.passes.iter().zip(script.program().kernels()) {
                bind(used)?;
                let is_bare = kernel.inputs.is_empty() && kernel.output.is_none();
                let launch = if is_bare { Launch::new().size(workload.grid[0]) } else { Launch::new() };
                let launch = kernel.inputs.iter().fold(launch, |launch, _| launch.input(&buffers[used[0]]));
                script
                    .launch(name, &kernel.output.iter().fold(launch, |launch, _| launch.output(&buffers[used[2]])))?;
            }
            Ok(())
        };
        run()?;
        let result = buffers[OUTPUT].to_bytes()?;
        for _ in 0..if optimize { SETTLING_LAUNCHES } else { 0 } {
            self.time_once(run)?;
        }
        Ok(Measured { result, milliseconds: self.time(run)? })
    }
}
