//! `--kernel`, `--then` and `--reduce`.

use anyhow::{Context, Result, bail, ensure};
use rsc_ir::Module;
use rsc_ir::interface::{DataType, Input, Kernel};
use rsc_runtime::{CellRange, GroupBuilder, Launch, RawAllocation, Shape};

use super::Session;
use super::steps::Call;
use crate::data::{Data, PIXEL, shape};
use crate::words::{self, count};
use crate::{console, value};

/// The slot of the kernel that a call names, else of the only one or of `root`.
pub fn find_kernel(module: &Module, call: &Call) -> Result<usize> {
    let names = || module.kernels.iter().map(|kernel| &kernel.name);
    match (&call.name, module.kernels.len()) {
        (Some(name), _) => words::find("kernel", name, names()),
        (None, 0) => bail!("the script has no kernels"),
        (None, 1) => Ok(0),
        (None, _) => names()
            .position(|name| name == "root")
            .with_context(|| format!("there is none; put --kernel and one of {} first", words::list(names()))),
    }
}

pub fn find_reduction(module: &Module, call: &Call) -> Result<usize> {
    let names = module.reductions.iter().map(|reduction| &reduction.name);
    words::find("reduction", call.name.as_deref().unwrap_or_default(), names)
}

pub fn cell_range(call: &Call) -> CellRange {
    let axes = [CellRange::x, CellRange::y, CellRange::z].into_iter().zip(call.range.iter().flatten());
    axes.filter(|(_, cells)| cells.end != 0).fold(CellRange::ALL, |range, (axis, cells)| axis(range, cells.clone()))
}

fn launch_over<'a>(inputs: &'a [RawAllocation], call: &Call) -> Launch<'a> {
    inputs.iter().fold(Launch::new(), |launch, input| launch.input(input)).range(cell_range(call))
}

/// A kernel of a launch, with its allocations.
struct Stage<'a> {
    call: &'a Call,
    slot: usize,
    kernel: &'a Kernel,
    /// Those that `--in` gives.
    inputs: Vec<RawAllocation>,
    output: Option<RawAllocation>,
}

impl<'a> Session<'a> {
    pub(super) fn launch(&mut self, calls: &'a [Call]) -> Result<()> {
        let stages = calls.iter().enumerate().map(|(index, call)| self.stage(call, index > 0));
        let mut stages = stages.collect::<Result<Vec<_>>>()?;
        let shape = launch_shape(&stages)?;
        // Within a chain, a result that no `--out` asks for need never reach memory.
        for (index, stage) in stages.iter_mut().enumerate() {
            let is_needed = stage.call.output.is_some() || index + 1 == calls.len();
            if let (Some(cell), None, true) = (&stage.kernel.output, &stage.output, is_needed) {
                let like_input = stage.inputs.first().map_or(&PIXEL, |input| input.element().data_type());
                let element = if *cell == DataType::Void { like_input } else { cell };
                stage.output = Some(self.create_output(stage.call.output.as_ref(), element, shape)?);
            }
        }
        match &stages[..] {
            [stage] => self.launch_one(stage, shape)?,
            _ => self.launch_chain(&stages, shape)?,
        }
        stages.iter().try_for_each(|stage| match (&stage.output, &stage.call.output) {
            (Some(output), Some(Data::File(file))) => self.save(output, file),
            _ => Ok(()),
        })
    }

    /// Finds a kernel, its inputs, and its output if that has a shape of its own.
    fn stage(&self, call: &'a Call, is_fed: bool) -> Result<Stage<'a>> {
        let slot = find_kernel(self.module, call)?;
        let kernel = &self.module.kernels[slot];
        let name = &kernel.name;
        let parameters = kernel.inputs.get(usize::from(is_fed)..).with_context(|| format!("`{name}` has no input"))?;
        let inputs = self.inputs(name, parameters, call)?;
        ensure!(kernel.output.is_some() || call.output.is_none(), "`{name}` has no output, so it takes no --out");
        Ok(Stage { call, slot, kernel, inputs, output: self.existing_output(call.output.as_ref())? })
    }

    fn launch_one(&self, stage: &Stage, shape: Shape) -> Result<()> {
        let user_data = user_data(stage.kernel, stage.call)?;
        let mut launch = launch_over(&stage.inputs, stage.call);
        match &stage.output {
            Some(output) => launch = launch.output(output),
            None if stage.inputs.is_empty() => launch = launch.size(shape),
            None => {}
        }
        if let Some(bytes) = &user_data {
            launch = launch.user_data(bytes);
        }
        Ok(self.script.launch(stage.slot, &launch)?)
    }

    fn launch_chain(&self, stages: &[Stage], shape: Shape) -> Result<()> {
        let mut group = GroupBuilder::new(self.script.context());
        let mut previous = None;
        for stage in stages {
            ensure!(stage.call.arguments.is_empty(), "a kernel in a chain takes no user data, so no --arg");
            let step = group.kernel(self.script, stage.slot)?;
            match previous.replace(step.output()) {
                Some(source) => group.feed(source, step),
                None => group.size(step, shape),
            }
            for _ in &stage.inputs {
                let source = group.input();
                group.feed(source, step);
            }
            group.range(step, cell_range(stage.call));
            if stage.output.is_some() {
                group.output(step.output());
            }
        }
        let inputs: Vec<_> = stages.iter().flat_map(|stage| &stage.inputs).collect();
        let outputs: Vec<_> = stages.iter().flat_map(|stage| &stage.output).collect();
        Ok(group.build()?.run(&inputs, &outputs)?)
    }

    pub(super) fn reduce(&self, call: &Call) -> Result<()> {
        let slot = find_reduction(self.module, call)?;
        let reduction = &self.module.reductions[slot];
        let inputs = self.inputs(&reduction.name, &reduction.inputs, call)?;
        let result = self.script.reduce(slot, &launch_over(&inputs, call))?.wait()?;
        console::print(value::json(&reduction.result, &result))
    }

    fn inputs(&self, name: &str, parameters: &[Input], call: &Call) -> Result<Vec<RawAllocation>> {
        if parameters.len() != call.inputs.len() {
            let wanted = words::list(parameters.iter().map(|input| format!("{} {}", input.ty, input.name)));
            let wanted = if wanted.is_empty() { wanted } else { format!(" ({wanted})") };
            let takes = count(parameters.len(), "input");
            bail!("`{name}` takes {takes}{wanted}, but is followed by {} --in", call.inputs.len());
        }
        parameters.iter().zip(&call.inputs).map(|(input, data)| self.allocation(data, &input.ty)).collect()
    }
}

/// The shape of an input, else of an output, else `--size`, else the ends of `--range`.
fn launch_shape(stages: &[Stage]) -> Result<Shape> {
    let inputs = stages.iter().flat_map(|stage| &stage.inputs);
    let allocation = inputs.chain(stages.iter().flat_map(|stage| &stage.output)).next();
    let mut stated = allocation.map(RawAllocation::shape).into_iter().chain(stages.iter().flat_map(|s| s.call.size));
    let Some(shape) = stated.next() else {
        let range = stages[0].call.range.as_ref().context("nothing gives the launch a shape; add --size W[xH[xD]]")?;
        return shape::from_lengths(&range.iter().map(|cells| cells.end.into()).collect::<Vec<_>>());
    };
    match stated.find(|size| shape::extents(*size) != shape::extents(shape)) {
        Some(size) => bail!("--size is {size}, but the launch is {shape}"),
        None => Ok(shape),
    }
}

fn user_data(kernel: &Kernel, call: &Call) -> Result<Option<Vec<u8>>> {
    let (ty, text) = match (&kernel.user_data, &call.arguments[..]) {
        (_, []) => return Ok(None),
        (Some(ty), [text]) => (ty, text),
        (Some(ty), _) => bail!("`{}` takes one --arg, a `{ty}`", kernel.name),
        (None, _) => bail!("`{}` takes no user data, so no --arg", kernel.name),
    };
    let mut bytes = vec![0; ty.size() as usize];
    let references = value::parse(text, ty, &mut bytes).context("the user data")?;
    ensure!(references.is_empty(), "user data cannot hold allocations or other objects");
    Ok(Some(bytes))
}
