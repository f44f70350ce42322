//! `--kernel` and `--then`: gives each stage of a chain its allocations, and runs them.

mod depth;
mod group;
mod images;
mod stage;

use anyhow::{Context, Result, bail, ensure};
use rsc_ir::interface::{DataType, Kernel};
use rsc_runtime::{AllocationType, Element, RawAllocation, Shape};

use super::scripts::require_inputs;
use super::session::{Held, Session};
use super::steps::Call;
use crate::data::{Data, PIXEL, Wanted, shape};
use depth::DEEP_PIXEL;
use stage::{Action, Stage};

/// A call, with those of its allocations that exist before the chain runs.
struct Draft<'a> {
    call: &'a Call,
    action: Action<'a>,
    /// For each `--in`; `None` for one that an earlier stage's `--out` creates.
    inputs: Vec<Option<Held>>,
    output: Option<RawAllocation>,
}

impl<'a> Session<'a> {
    pub(super) fn launch(&mut self, calls: &'a [Call]) -> Result<()> {
        let actions = calls.iter().map(|call| self.action(call)).collect::<Result<Vec<_>>>()?;
        let drafts = (0..calls.len()).map(|index| self.draft(calls, &actions, index)).collect::<Result<Vec<_>>>()?;
        let needs_memory = |index: usize| {
            self.mixes_pixels(actions[index], &calls[index..])
                || calls[index].range.is_some() && self.keeps_outside(calls, index)
        };
        let is_separate = calls.len() == 1 || (0..calls.len()).any(needs_memory);
        let mut stages: Vec<Stage> = Vec::new();
        for index in 0..drafts.len() {
            let stage = self.stage(&drafts[index..], stages.last(), is_separate)?;
            if let Some(Data::Named(name)) = &stage.call.output {
                self.note_origin(name, stage.picture.clone());
            }
            stages.push(stage);
        }
        if is_separate { self.run_separately(calls, &stages) } else { self.run_group(&stages) }?;
        stages.into_iter().try_for_each(|Stage { call, output, picture, .. }| match (output, &call.output) {
            (Some(cells), Some(Data::File(file))) => self.save(&Held { cells, picture }, file),
            _ => Ok(()),
        })
    }

    fn action(&self, call: &'a Call) -> Result<Action<'a>> {
        if let Some((intrinsic, operation)) = self.instances.called_by(call) {
            ensure!(call.arguments.is_empty(), "an intrinsic takes its parameters from --set, not --arg");
            return Ok(Action::Intrinsic(intrinsic, operation));
        }
        let scripts = &self.plan.scripts;
        let slot = scripts.kernel(call)?;
        Ok(Action::Kernel(self.script(slot), slot.index, &scripts.module(slot.script).kernels[slot.index]))
    }

    fn draft(&mut self, calls: &'a [Call], actions: &[Action<'a>], index: usize) -> Result<Draft<'a>> {
        let (call, action, earlier) = (&calls[index], actions[index], &calls[..index]);
        let parameters = match action {
            Action::Kernel(.., Kernel { name, inputs, output, .. }) => {
                let parameters = inputs.get(index.min(1)..).with_context(|| format!("`{name}` has no input"))?;
                require_inputs(name, parameters, call)?;
                ensure!(output.is_some() || call.output.is_none(), "`{name}` has no output, so it takes no --out");
                parameters
            }
            Action::Intrinsic(..) => &[],
        };
        let mut inputs = Vec::new();
        for (position, data) in call.inputs.iter().enumerate() {
            let element = match parameters.get(position) {
                Some(parameter) => &parameter.ty,
                None if self.keeps_depth(data, &calls[index..]) => &DEEP_PIXEL,
                None => &DataType::Void,
            };
            let is_made_earlier = earlier.iter().any(|it| it.output.as_ref() == Some(data));
            inputs.push(match data {
                Data::Named(name) if is_made_earlier && self.try_named(name)?.is_none() => None,
                _ => Some(self.allocation(data, &Wanted::element(element))?),
            });
        }
        Ok(Draft { call, action, inputs, output: self.existing_output(call.output.as_ref())? })
    }

    /// Completes the first of `drafts`, which is fed by the stage before it.
    fn stage(&mut self, drafts: &[Draft<'a>], previous: Option<&Stage>, is_separate: bool) -> Result<Stage<'a>> {
        let (&Draft { call, action, .. }, later) = (&drafts[0], &drafts[1..]);
        let fed =
            previous.map(|it| it.result.as_ref().with_context(|| format!("`{}` has no output", it.action.name())));
        let input = |(input, data): (&Option<Held>, &Data)| {
            input.clone().map_or_else(|| self.allocation(data, &Wanted::default()), Ok)
        };
        let held = drafts[0].inputs.iter().zip(&call.inputs).map(input).collect::<Result<Vec<_>>>()?;
        let (inputs, pictures): (Vec<_>, Vec<_>) = held.into_iter().map(|held| (held.cells, held.picture)).unzip();
        let first = fed.transpose()?.or(inputs.first().map(RawAllocation::allocation_type));
        let mut output = drafts[0].output.clone();
        let (element, shape) = match action {
            Action::Kernel(.., kernel) => {
                let like_input = first.map_or(&PIXEL, |input| input.element().data_type());
                let element =
                    kernel.output.as_ref().map(|cell| if *cell == DataType::Void { like_input } else { cell });
                let shape = first.map(AllocationType::shape).or_else(|| stated_shape(drafts));
                (element.cloned(), shape.map_or_else(|| shape_of_range(call), Ok)?)
            }
            Action::Intrinsic(intrinsic, operation) => {
                let (usual, shape) = intrinsic.usual_output_of(operation, first.context("an intrinsic needs --in")?);
                let taken_as = later.first().and_then(|next| next.action.first_input());
                let shape = output.as_ref().map(RawAllocation::shape).or(call.size).or(shape).or(stated_shape(later));
                let shape = shape.context("the input does not imply the output's size; add --size WxH")?;
                (Some(taken_as.unwrap_or(usual.data_type()).clone()), shape)
            }
        };
        if let Some(size) = call.size.filter(|size| shape::extents(*size) != shape::extents(shape)) {
            bail!("--size is {size}, but the launch is {shape}");
        }
        // Within a group, a result that no `--out` asks for need never reach memory.
        let is_stored = is_separate || call.output.is_some() || later.is_empty();
        if let (Some(element), None, true) = (&element, &output, is_stored) {
            output = Some(self.create_output(call.output.as_ref(), element, shape)?);
        }
        let result = match &output {
            Some(output) => Some(output.allocation_type().clone()),
            None => element.map(|element| AllocationType::new(Element::new(element), shape)).transpose()?,
        };
        let pictures: Vec<_> = previous.map(|it| it.picture.clone()).into_iter().chain(pictures).flatten().collect();
        let gathered = || self.likely_picture(shape).filter(|_| matches!(action, Action::Kernel(..)));
        let picture = action.main_input(&pictures).cloned().or_else(gathered);
        Ok(Stage { call, action, inputs, shape, result, output, picture })
    }
}

/// The shape that the kernels at the start of `drafts` share: that of an input, else of an output, else `--size`.
fn stated_shape(drafts: &[Draft]) -> Option<Shape> {
    let kernels = || drafts.iter().take_while(|draft| matches!(draft.action, Action::Kernel(..)));
    let inputs = kernels().flat_map(|draft| draft.inputs.iter().flatten()).map(|input| &input.cells);
    let allocations = inputs.chain(kernels().flat_map(|draft| &draft.output));
    allocations.map(RawAllocation::shape).chain(kernels().flat_map(|draft| draft.call.size)).next()
}

fn shape_of_range(call: &Call) -> Result<Shape> {
    let range = call.range.as_ref().context("nothing gives the launch a shape; add --size W[xH[xD]]")?;
    shape::from_lengths(&range.iter().map(|cells| cells.end.into()).collect::<Vec<_>>())
}
