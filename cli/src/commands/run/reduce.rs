//! `--reduce`.

use anyhow::Result;
use rsc_runtime::Launch;

use super::scripts::require_inputs;
use super::session::Session;
use super::steps::Call;
use crate::data::Wanted;
use crate::value;

impl Session<'_> {
    pub(super) fn reduce(&mut self, call: &Call) -> Result<()> {
        let scripts = &self.plan.scripts;
        let slot = scripts.reduction(call)?;
        let reduction = &scripts.module(slot.script).reductions[slot.index];
        require_inputs(&reduction.name, &reduction.inputs, call)?;
        let inputs = reduction.inputs.iter().zip(&call.inputs);
        let inputs = inputs.map(|(input, data)| self.allocation(data, &Wanted::element(&input.ty)));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let launch = inputs.iter().fold(Launch::new(), |launch, input| launch.input(&input.cells));
        let result = self.script(slot).reduce(slot.index, &launch.range(call.cell_range()))?.wait()?;
        // A result that came of stray accesses is not worth printing.
        self.require_no_faults()?;
        self.print(value::json(&reduction.result, &result))
    }
}
