//! The parts of a launch that kernels and reductions share, and `--reduce`.

use anyhow::{Context, Result, bail, ensure};
use rsc_ir::Module;
use rsc_ir::interface::{Input, Kernel};
use rsc_runtime::{CellRange, Launch, RawAllocation};

use super::session::Session;
use super::steps::Call;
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

pub fn launch_over<'a>(inputs: &'a [RawAllocation], call: &Call) -> Launch<'a> {
    inputs.iter().fold(Launch::new(), |launch, input| launch.input(input)).range(cell_range(call))
}

pub fn require_inputs(name: &str, parameters: &[Input], call: &Call) -> Result<()> {
    if parameters.len() != call.inputs.len() {
        let wanted = words::list(parameters.iter().map(|input| format!("{} {}", input.ty, input.name)));
        let wanted = if wanted.is_empty() { wanted } else { format!(" ({wanted})") };
        let takes = count(parameters.len(), "input");
        bail!("`{name}` takes {takes}{wanted}, but is followed by {} --in", call.inputs.len());
    }
    Ok(())
}

pub fn user_data(kernel: &Kernel, call: &Call) -> Result<Option<Vec<u8>>> {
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

impl Session<'_> {
    pub(super) fn reduce(&self, call: &Call) -> Result<()> {
        let slot = find_reduction(self.module, call)?;
        let reduction = &self.module.reductions[slot];
        require_inputs(&reduction.name, &reduction.inputs, call)?;
        let inputs = reduction.inputs.iter().zip(&call.inputs).map(|(input, data)| self.allocation(data, &input.ty));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let result = self.script.reduce(slot, &launch_over(&inputs, call))?.wait()?;
        console::print(value::json(&reduction.result, &result))
    }
}
