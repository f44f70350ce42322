//! One kernel or intrinsic of a chain, with its allocations.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rsc_ir::interface::{DataType, Kernel};
use rsc_runtime::intrinsics::Intrinsic;
use rsc_runtime::{AllocationType, CellRange, Launch, RawAllocation, Script, Shape};

use crate::commands::run::steps::Call;
use crate::data::picture::Picture;
use crate::value;

#[derive(Clone, Copy)]
pub enum Action<'a> {
    Kernel(&'a Script, usize, &'a Kernel),
    Intrinsic(&'a Intrinsic, &'a str),
}

impl<'a> Action<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Kernel(.., kernel) => &kernel.name,
            Self::Intrinsic(intrinsic, _) => intrinsic.name(),
        }
    }

    /// The cells of the first input, if they are fixed.
    pub fn first_input(self) -> Option<&'a DataType> {
        let Self::Kernel(.., kernel) = self else { return None };
        kernel.inputs.first().map(|input| &input.ty).filter(|ty| **ty != DataType::Void)
    }

    pub fn is_intrinsic(self, names: &[&str]) -> bool {
        matches!(self, Self::Intrinsic(intrinsic, _) if names.contains(&intrinsic.name()))
    }

    /// Of its inputs, the one that its output is a new version of: for Blend, the destination.
    pub fn main_input<T>(self, inputs: &[T]) -> Option<&T> {
        if self.is_intrinsic(&["blend"]) { inputs.last() } else { inputs.first() }
    }
}

/// A call that is ready to run.
pub struct Stage<'a> {
    pub call: &'a Call,
    pub action: Action<'a>,
    /// Those that `--in` gives.
    pub inputs: Vec<RawAllocation>,
    pub shape: Shape,
    /// What it makes, whether or not that reaches memory.
    pub result: Option<AllocationType>,
    pub output: Option<RawAllocation>,
    /// The image that its result is made from.
    pub picture: Option<Arc<Picture>>,
}

impl Stage<'_> {
    /// Runs it by itself.
    pub fn run(&self, inputs: &[RawAllocation], output: Option<&RawAllocation>, range: CellRange) -> Result<()> {
        match self.action {
            Action::Kernel(script, slot, kernel) => {
                let user_data = user_data(kernel, self.call)?;
                let mut launch = inputs.iter().fold(Launch::new(), Launch::input).range(range).size(self.shape);
                if let Some(output) = output {
                    launch = launch.output(output);
                }
                if let Some(bytes) = &user_data {
                    launch = launch.user_data(bytes);
                }
                Ok(script.launch(slot, &launch)?)
            }
            Action::Intrinsic(intrinsic, operation) => {
                let output = output.expect("a stage that runs by itself has an allocation for its result");
                Ok(intrinsic.run(operation, &inputs.iter().collect::<Vec<_>>(), output, range)?)
            }
        }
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
