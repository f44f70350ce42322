//! `--kernel`, `--then` and `--reduce`.

use anyhow::{Context, Result, bail, ensure};
use rsc_ir::Module;
use rsc_ir::interface::{DataType, Input, Kernel};
use rsc_runtime::{CellRange, Launch, RawAllocation, Shape};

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

fn cell_range(call: &Call) -> CellRange {
    let axes = [CellRange::x, CellRange::y, CellRange::z].into_iter().zip(call.range.iter().flatten());
    axes.filter(|(_, cells)| cells.end != 0).fold(CellRange::ALL, |range, (axis, cells)| axis(range, cells.clone()))
}

fn launch_over<'a>(inputs: &'a [RawAllocation], call: &Call) -> Launch<'a> {
    inputs.iter().fold(Launch::new(), |launch, input| launch.input(input)).range(cell_range(call))
}

impl Session<'_> {
    pub(super) fn launch(&mut self, calls: &[Call]) -> Result<()> {
        let [call] = calls else { bail!("--then needs script groups") };
        let slot = find_kernel(self.module, call)?;
        let kernel = &self.module.kernels[slot];
        let inputs = self.inputs(&kernel.name, &kernel.inputs, call)?;
        let output = self.output(kernel, call, inputs.first())?;
        let user_data = user_data(kernel, call)?;
        let mut launch = launch_over(&inputs, call);
        if let Some(output) = &output {
            launch = launch.output(output);
        }
        let shape = launch_shape(call, inputs.first().or(output.as_ref()))?;
        if inputs.is_empty() && output.is_none() {
            launch = launch.size(shape);
        }
        if let Some(bytes) = &user_data {
            launch = launch.user_data(bytes);
        }
        self.script.launch(slot, &launch)?;
        match (&output, &call.output) {
            (Some(output), Some(Data::File(file))) => self.save(output, file),
            _ => Ok(()),
        }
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

    /// The allocation that a kernel writes. Without `--out`, it is one that nothing reads.
    fn output(&mut self, kernel: &Kernel, call: &Call, input: Option<&RawAllocation>) -> Result<Option<RawAllocation>> {
        let Some(cell) = &kernel.output else {
            ensure!(call.output.is_none(), "`{}` has no output, so it takes no --out", kernel.name);
            return Ok(None);
        };
        let element = match (&call.output, cell) {
            (Some(data @ Data::Zeros { .. }), _) => return self.allocation(data, cell).map(Some),
            (Some(Data::Named(name)), _) if let Some(allocation) = self.try_named(name)? => {
                return Ok(Some(allocation));
            }
            (Some(Data::File(file)), _) if let Some(name) = &file.element => self.types.named(name)?,
            (_, DataType::Void) => input.map_or(PIXEL, |input| input.element().data_type().clone()),
            _ => cell.clone(),
        };
        let output = self.create(&element, launch_shape(call, input)?)?;
        if let Some(Data::Named(name)) = &call.output {
            self.name(name, &output)?;
        }
        Ok(Some(output))
    }
}

/// The shape of an allocation of the launch, else `--size`, else the ends of `--range`.
fn launch_shape(call: &Call, allocation: Option<&RawAllocation>) -> Result<Shape> {
    match (allocation.map(RawAllocation::shape), call.size, &call.range) {
        (Some(shape), Some(size), _) if shape != size => bail!("--size is {size}, but the allocation is {shape}"),
        (Some(shape), ..) | (_, Some(shape), _) => Ok(shape),
        (_, _, Some(range)) => shape::from_lengths(&range.iter().map(|cells| cells.end.into()).collect::<Vec<_>>()),
        _ => bail!("nothing gives the launch a shape; add --size W[xH[xD]]"),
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
