//! `--kernel` and `--then`: gives each stage of a chain its allocations, and runs them.

use anyhow::{Context, Result, bail, ensure};
use rsc_ir::interface::{DataType, Kernel};
use rsc_runtime::intrinsics::Intrinsic;
use rsc_runtime::{AllocationType, Element, GroupBuilder, RawAllocation, Shape, Source};

use super::launch::{cell_range, find_kernel, launch_over, require_inputs, user_data};
use super::session::Session;
use super::steps::Call;
use crate::data::{Data, PIXEL, shape};

#[derive(Clone, Copy)]
enum Action<'a> {
    Kernel(usize, &'a Kernel),
    Intrinsic(&'a Intrinsic, &'a str),
}

/// A call, with those of its allocations that exist before the chain runs.
struct Draft<'a> {
    call: &'a Call,
    action: Action<'a>,
    /// For each `--in`; `None` for one that an earlier stage's `--out` creates.
    inputs: Vec<Option<RawAllocation>>,
    output: Option<RawAllocation>,
}

/// A call that is ready to run.
struct Stage<'a> {
    call: &'a Call,
    action: Action<'a>,
    /// Those that `--in` gives.
    inputs: Vec<RawAllocation>,
    shape: Shape,
    /// What it makes, whether or not that reaches memory.
    result: Option<AllocationType>,
    output: Option<RawAllocation>,
}

impl<'a> Session<'a> {
    pub(super) fn launch(&mut self, calls: &'a [Call]) -> Result<()> {
        let drafts = (0..calls.len()).map(|index| self.draft(&calls[index], &calls[..index]));
        let drafts = drafts.collect::<Result<Vec<_>>>()?;
        let mut stages: Vec<Stage> = Vec::new();
        for index in 0..drafts.len() {
            let fed = stages.last().map(|previous| {
                previous.result.as_ref().with_context(|| format!("`{}` has no output", previous.action.name()))
            });
            stages.push(self.stage(&drafts[index..], fed.transpose()?)?);
        }
        match &stages[..] {
            [stage] => self.run_one(stage)?,
            _ => self.run_group(&stages)?,
        }
        stages.iter().try_for_each(|stage| match (&stage.output, &stage.call.output) {
            (Some(output), Some(Data::File(file))) => self.save(output, file),
            _ => Ok(()),
        })
    }

    fn draft(&self, call: &'a Call, earlier: &[Call]) -> Result<Draft<'a>> {
        let (action, parameters) = match self.intrinsics.called_by(call) {
            Some((intrinsic, operation)) => {
                ensure!(call.arguments.is_empty(), "an intrinsic takes its parameters from --set, not --arg");
                (Action::Intrinsic(intrinsic, operation), &[][..])
            }
            None => {
                let slot = find_kernel(self.module, call)?;
                let kernel @ Kernel { name, inputs, output, .. } = &self.module.kernels[slot];
                let parameters =
                    inputs.get(earlier.len().min(1)..).with_context(|| format!("`{name}` has no input"))?;
                require_inputs(name, parameters, call)?;
                ensure!(output.is_some() || call.output.is_none(), "`{name}` has no output, so it takes no --out");
                (Action::Kernel(slot, kernel), parameters)
            }
        };
        let input = |(index, data): (usize, &Data)| match data {
            Data::Named(name) if earlier.iter().any(|it| it.output.as_ref() == Some(data)) => self.try_named(name),
            _ => self.allocation(data, parameters.get(index).map_or(&DataType::Void, |input| &input.ty)).map(Some),
        };
        let inputs = call.inputs.iter().enumerate().map(input).collect::<Result<_>>()?;
        Ok(Draft { call, action, inputs, output: self.existing_output(call.output.as_ref())? })
    }

    /// Completes the first of `drafts`, which takes `fed` from the stage before it.
    fn stage(&mut self, drafts: &[Draft<'a>], fed: Option<&AllocationType>) -> Result<Stage<'a>> {
        let (&Draft { call, action, .. }, later) = (&drafts[0], &drafts[1..]);
        let input = |(input, data): (&Option<RawAllocation>, &Data)| {
            input.clone().map_or_else(|| self.allocation(data, &DataType::Void), Ok)
        };
        let inputs = drafts[0].inputs.iter().zip(&call.inputs).map(input).collect::<Result<Vec<_>>>()?;
        let first = fed.or(inputs.first().map(RawAllocation::allocation_type));
        let mut output = drafts[0].output.clone();
        let (element, shape) = match action {
            Action::Kernel(_, kernel) => {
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
        // Within a chain, a result that no `--out` asks for need never reach memory.
        if let (Some(element), None, true) = (&element, &output, call.output.is_some() || later.is_empty()) {
            output = Some(self.create_output(call.output.as_ref(), element, shape)?);
        }
        let result = match &output {
            Some(output) => Some(output.allocation_type().clone()),
            None => element.map(|element| AllocationType::new(Element::new(element), shape)).transpose()?,
        };
        Ok(Stage { call, action, inputs, shape, result, output })
    }

    fn run_one(&self, Stage { call, action, inputs, shape, output, .. }: &Stage) -> Result<()> {
        match *action {
            Action::Kernel(slot, kernel) => {
                let user_data = user_data(kernel, call)?;
                let mut launch = launch_over(inputs, call).size(*shape);
                if let Some(output) = output {
                    launch = launch.output(output);
                }
                if let Some(bytes) = &user_data {
                    launch = launch.user_data(bytes);
                }
                Ok(self.script.launch(slot, &launch)?)
            }
            Action::Intrinsic(intrinsic, operation) => {
                let output = output.as_ref().expect("the last stage's result has an allocation");
                Ok(intrinsic.run(operation, &inputs.iter().collect::<Vec<_>>(), output, cell_range(call))?)
            }
        }
    }

    fn run_group(&self, stages: &[Stage]) -> Result<()> {
        let mut group = GroupBuilder::new(self.script.context());
        let mut fed: Option<(Source, &AllocationType)> = None;
        for stage in stages {
            let given = stage.inputs.iter().map(|input| (group.input(), input.allocation_type()));
            let (sources, range): (Vec<_>, _) = (fed.into_iter().chain(given).collect(), cell_range(stage.call));
            let step = match stage.action {
                Action::Kernel(slot, _) => {
                    ensure!(stage.call.arguments.is_empty(), "a kernel in a chain takes no user data, so no --arg");
                    let step = group.kernel(self.script, slot)?;
                    sources.iter().for_each(|&(source, _)| group.feed(source, step));
                    group.size(step, stage.shape);
                    group.range(step, range);
                    step
                }
                Action::Intrinsic(intrinsic, operation) => {
                    let result = stage.result.as_ref().expect("an intrinsic has a result");
                    intrinsic.add_to(&mut group, operation, &sources, result, range)?
                }
            };
            if stage.output.is_some() {
                group.output(step.output());
            }
            fed = stage.result.as_ref().map(|result| (step.output(), result));
        }
        let inputs: Vec<_> = stages.iter().flat_map(|stage| &stage.inputs).collect();
        let outputs: Vec<_> = stages.iter().flat_map(|stage| &stage.output).collect();
        Ok(group.build()?.run(&inputs, &outputs)?)
    }
}

impl<'a> Action<'a> {
    fn name(self) -> &'a str {
        match self {
            Self::Kernel(_, kernel) => &kernel.name,
            Self::Intrinsic(intrinsic, _) => intrinsic.name(),
        }
    }

    /// The cells of the first input, if they are fixed.
    fn first_input(self) -> Option<&'a DataType> {
        let Self::Kernel(_, kernel) = self else { return None };
        kernel.inputs.first().map(|input| &input.ty).filter(|ty| **ty != DataType::Void)
    }
}

/// The shape that the kernels at the start of `drafts` share: that of an input, else of an output, else `--size`.
fn stated_shape(drafts: &[Draft]) -> Option<Shape> {
    let kernels = || drafts.iter().take_while(|draft| matches!(draft.action, Action::Kernel(..)));
    let inputs = kernels().flat_map(|draft| draft.inputs.iter().flatten());
    let allocations = inputs.chain(kernels().flat_map(|draft| &draft.output));
    allocations.map(RawAllocation::shape).chain(kernels().flat_map(|draft| draft.call.size)).next()
}

fn shape_of_range(call: &Call) -> Result<Shape> {
    let range = call.range.as_ref().context("nothing gives the launch a shape; add --size W[xH[xD]]")?;
    shape::from_lengths(&range.iter().map(|cells| cells.end.into()).collect::<Vec<_>>())
}
