//! `rsc run intrinsic:NAME`, where `--kernel` chooses among the intrinsic's operations.

use anyhow::{Context, Result, bail, ensure};
use rsc_ir::interface::DataType;
use rsc_runtime::intrinsics::Intrinsic;

use super::Session;
use super::launch::cell_range;
use super::steps::Call;
use crate::data::Data;

impl Session<'_> {
    pub(super) fn apply(&mut self, intrinsic: &Intrinsic, calls: &[Call]) -> Result<()> {
        let [call] = calls else { bail!("an intrinsic takes no --then; pass its result on with `--out @NAME`") };
        ensure!(call.arguments.is_empty(), "an intrinsic takes its parameters from --set, not --arg");
        let operation = call.name.as_deref().unwrap_or(intrinsic.operations()[0]);
        let inputs = call.inputs.iter().map(|data| self.allocation(data, &DataType::Void));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let (element, shape) = intrinsic.usual_output(operation, inputs.first().context("an intrinsic needs --in")?);
        let output = match self.existing_output(call.output.as_ref())? {
            Some(output) => output,
            None => {
                let shape =
                    call.size.or(shape).context("the input does not imply the output's size; add --size WxH")?;
                self.create_output(call.output.as_ref(), element.data_type(), shape)?
            }
        };
        intrinsic.run(operation, &inputs.iter().collect::<Vec<_>>(), &output, cell_range(call))?;
        match &call.output {
            Some(Data::File(file)) => self.save(&output, file),
            _ => Ok(()),
        }
    }
}
