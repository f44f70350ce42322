//! What makes one intrinsic: its script, its checks, and the steps that it adds to a group.
//!
//! A direct run is a group of only those steps, so both ways of running share all their code.

use super::cell::{self, Cell};
use crate::api::private::Embedded;
use crate::api::{Script, Value};
use crate::group::{GroupBuilder, Guard, Source, Step};
use crate::memory::Storage;
use crate::schedule::Scheduler;
use crate::types::{AllocationType, CellRange, Element, Result, Shape, require};
use std::sync::Arc;

pub(super) struct Definition {
    pub name: &'static str,
    /// The first is the default.
    pub operations: &'static [&'static str],
    pub inputs: usize,
    pub program: Embedded,
    /// Checks the parameters, just before the steps run.
    pub check: fn(&Parameters<'_>) -> Result<()>,
    /// Checks the allocations.
    pub plan: fn(&Request<'_>) -> Result<Stage>,
    /// Returns the step that gives the result.
    pub add: fn(&Script, &mut GroupBuilder, &Stage, &[Source]) -> Result<Step>,
    /// What [`Intrinsic::usual_output`](super::Intrinsic::usual_output) returns, for an operation and a first input.
    pub usual_output: fn(&str, &AllocationType) -> (Element, Option<Shape>),
}

/// A run, with the right number of inputs.
pub(super) struct Request<'a> {
    pub name: &'static str,
    pub operation: &'static str,
    pub inputs: &'a [&'a AllocationType],
    pub output: &'a AllocationType,
    pub range: CellRange,
    /// Whether it is a direct run whose first input is its output.
    pub in_place: bool,
}

/// The globals of an intrinsic's script, as a run finds them.
pub(super) struct Parameters<'a> {
    scheduler: &'a Scheduler,
    script: &'a Script,
    /// The run's output, if it is the caller's.
    pub output: Option<&'a Arc<Storage>>,
}

impl Parameters<'_> {
    pub fn get(&self, name: &str) -> Result<Value> {
        self.script.load(self.scheduler, self.script.program().find_global(name.into())?)
    }
}

/// Holds a stage of a group to the checks of its definition.
pub(super) struct Checks(pub &'static Definition, pub Stage);

impl Guard for Checks {
    fn check_types(&self, inputs: &[&AllocationType], output: &AllocationType) -> Result<()> {
        let Self(Definition { name, plan, .. }, Stage { operation, range, .. }) = *self;
        plan(&Request { name, operation, inputs, output, range, in_place: false }).map(drop)
    }

    fn check_globals(&self, scheduler: &Scheduler, script: &Script, output: Option<&Arc<Storage>>) -> Result<()> {
        (self.0.check)(&Parameters { scheduler, script, output })
    }
}

/// All that the steps depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stage {
    pub operation: &'static str,
    pub input: Cell,
    pub output: Cell,
    pub range: CellRange,
}

impl Stage {
    /// Over every cell, with one type for the input and the output.
    pub fn whole(operation: &'static str, cell: Cell) -> Self {
        Self { operation, input: cell, output: cell, range: CellRange::ALL }
    }

    /// Whether to take the kernels for pixels that are faster on a processor, and slower on a GPU.
    pub fn prefers_host_kernels(&self, script: &Script) -> bool {
        self.input == cell::PIXEL && script.context().scheduler().is_host_only()
    }

    /// Adds a kernel that takes `inputs` cell by cell and covers the stage's range.
    pub fn kernel(&self, script: &Script, group: &mut GroupBuilder, name: &str, inputs: &[Source]) -> Result<Step> {
        let step = group.kernel(script, name)?;
        inputs.iter().for_each(|&input| group.feed(input, step));
        group.range(step, self.range);
        Ok(step)
    }

    /// Adds a kernel that also reads `input` anywhere, through the global `source`.
    pub fn stencil(&self, script: &Script, group: &mut GroupBuilder, name: &str, input: Source) -> Result<Step> {
        let step = self.kernel(script, group, name, &[input])?;
        group.bind(input, step, "source").map(|()| step)
    }

    /// Adds a kernel that reads `input` only through the global `source`, and so may have another shape.
    pub fn gather(&self, script: &Script, group: &mut GroupBuilder, name: &str, input: Source) -> Result<Step> {
        let step = self.kernel(script, group, name, &[])?;
        group.bind(input, step, "source").map(|()| step)
    }
}

impl Request<'_> {
    /// The stage, if each input is one of `inputs` and the output one of `outputs`.
    pub fn cells(&self, inputs: &[Cell], outputs: &[Cell]) -> Result<Stage> {
        let mut input = "";
        for given in self.inputs {
            input = cell::identify(given.element(), inputs, format_args!("the input of `{}`", self.name))?;
        }
        let output = cell::identify(self.output.element(), outputs, format_args!("the output of `{}`", self.name))?;
        Ok(Stage { operation: self.operation, input, output, range: self.range })
    }

    /// The stage, if the input is one of `allowed` and the output is the same.
    pub fn same_cells(&self, allowed: &[Cell]) -> Result<Stage> {
        let input = cell::identify(self.inputs[0].element(), allowed, format_args!("the input of `{}`", self.name))?;
        self.cells(allowed, &[input])
    }

    pub fn same_shape(&self) -> Result<()> {
        let output = self.output.shape();
        for input in self.inputs.iter().map(|input| input.shape()) {
            let name = self.name;
            require!(
                input.extents() == output.extents(),
                "`{name}` needs one shape, but was given {input} and {output}"
            );
        }
        Ok(())
    }

    pub fn flat(&self) -> Result<()> {
        for shape in [self.inputs[0].shape(), self.output.shape()] {
            require!(shape.z <= 1, "`{}` takes images of two dimensions, but was given {shape}", self.name);
        }
        Ok(())
    }

    pub fn apart(&self) -> Result<()> {
        let name = self.name;
        require!(!self.in_place, "`{name}` reads neighbouring cells, so it cannot run in place");
        Ok(())
    }
}

/// Adds a script's only invokable, `weigh`, which works out from the parameters what its kernels need.
pub(super) fn weigh(script: &Script, group: &mut GroupBuilder) -> Result<()> {
    group.invoke(script, "weigh", Value::zeroed(script.program().invokables()[0].parameters.size as usize)).map(drop)
}

/// The usual output of most intrinsics.
pub(super) fn like_input(_: &str, input: &AllocationType) -> (Element, Option<Shape>) {
    (input.element().clone(), Some(input.shape()))
}

/// The methods `run` and `run_range` of an intrinsic with one operation, whose input and output have the same cells.
macro_rules! run_methods {
    (<$($generic:ident: $bound:ident)?> $cell:ty, $whole:literal, $part:literal) => {
        #[doc = $whole]
        pub fn run<$($generic: $bound)?>(&self, input: &Allocation<$cell>, output: &Allocation<$cell>) -> Result<()> {
            self.run_range(input, output, CellRange::ALL)
        }

        #[doc = $part]
        pub fn run_range<$($generic: $bound)?>(
            &self,
            input: &Allocation<$cell>,
            output: &Allocation<$cell>,
            range: CellRange,
        ) -> Result<()> {
            self.0.run_usual(input, output, range)
        }
    };
}

/// The package that `build.rs` made of a script.
macro_rules! embedded {
    ($name:literal) => {
        crate::api::private::Embedded::new(include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".rspkg")))
    };
}

pub(super) use {embedded, run_methods};
