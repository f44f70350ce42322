//! Any intrinsic, by name.

use super::definition::{Checks, Definition, Request, Stage};
use super::{blend, blur, color_matrix, convolve, histogram, lut, lut3d, resize, yuv_to_rgb};
use crate::api::{Context, RawAllocation, Script, Strategy};
use crate::group::{Group, GroupBuilder, Source, Step};
use crate::types::{AllocationType, CellRange, Element, Error, Result, Shape, listed, lock, require};
use std::fmt;
use std::sync::Mutex;

/// Only `Intrinsic::new` and `names` use this, so a program links just the scripts of the types that it names.
static DEFINITIONS: [&Definition; 10] = [
    &blend::DEFINITION,
    &blur::DEFINITION,
    &color_matrix::DEFINITION,
    &convolve::DEFINITION_3X3,
    &convolve::DEFINITION_5X5,
    &histogram::DEFINITION,
    &lut::DEFINITION,
    &lut3d::DEFINITION,
    &resize::DEFINITION,
    &yuv_to_rgb::DEFINITION,
];

/// An intrinsic whose name, elements and parameters are known only at run time.
pub struct Intrinsic {
    definition: &'static Definition,
    script: Script,
    /// The group of the last direct run, which also holds its temporaries.
    last: Mutex<Option<(Stage, Group)>>,
}

impl Intrinsic {
    /// The names that [`new`](Self::new) takes.
    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        DEFINITIONS.iter().map(|definition| definition.name)
    }

    /// Makes an instance. Case, `_` and `-` are ignored in the name, and Android's `3DLUT` stands for `lut3d`.
    pub fn new(context: &Context, name: &str) -> Result<Self> {
        let plain = |name: &str| name.to_lowercase().replace(['_', '-'], "").replace("3dlut", "lut3d");
        let definition = DEFINITIONS.iter().find(|definition| plain(definition.name) == plain(name));
        let unknown =
            || Error::NotFound(format!("there is no intrinsic `{name}`; there are {}", listed(Self::names())));
        Self::from_definition(context, definition.ok_or_else(unknown)?)
    }

    pub(super) fn from_definition(context: &Context, definition: &'static Definition) -> Result<Self> {
        Ok(Self { definition, script: Script::new(context, definition.program.get()?)?, last: Mutex::default() })
    }

    /// Its name among [`names`](Self::names).
    pub fn name(&self) -> &'static str {
        self.definition.name
    }

    /// The script, whose globals are the parameters. Its kernels, and its global `source`, are not a stable interface.
    pub fn script(&self) -> &Script {
        &self.script
    }

    /// What it can do, such as the modes of `blend`. The first is the usual one.
    pub fn operations(&self) -> &'static [&'static str] {
        self.definition.operations
    }

    /// The element that an operation usually makes of this first input, and the shape if the input implies one.
    pub fn usual_output(&self, operation: &str, input: &RawAllocation) -> (Element, Option<Shape>) {
        self.usual_output_of(operation, input.allocation_type())
    }

    /// As [`usual_output`](Self::usual_output), for an input that need not exist.
    pub fn usual_output_of(&self, operation: &str, input: &AllocationType) -> (Element, Option<Shape>) {
        (self.definition.usual_output)(operation, input)
    }

    /// Checks the parameters and the allocations, and issues an operation over a range of the output's cells.
    ///
    /// `blend` takes two inputs, the source and the destination; the others take one. The range of `histogram` is one
    /// of its input's cells.
    pub fn run(
        &self,
        operation: &str,
        inputs: &[&RawAllocation],
        output: &RawAllocation,
        range: CellRange,
    ) -> Result<()> {
        let types: Vec<_> = inputs.iter().map(|input| input.allocation_type()).collect();
        let in_place = inputs.first().is_some_and(|input| input.same_as(output));
        let stage = self.plan(operation, &types, output.allocation_type(), range, in_place)?;

        let mut last = lock(&self.last);
        let group = match &*last {
            Some((known, group)) if *known == stage => group.clone(),
            _ => last.insert((stage, self.group(&stage)?)).1.clone(),
        };
        drop(last);
        group.run(inputs, &[output])
    }

    /// Adds what [`run`](Self::run) does to a group, for allocations of these types, and returns the step whose output
    /// is the result.
    pub fn add_to(
        &self,
        group: &mut GroupBuilder,
        operation: &str,
        inputs: &[(Source, &AllocationType)],
        output: &AllocationType,
        range: CellRange,
    ) -> Result<Step> {
        let (sources, types): (Vec<_>, Vec<_>) = inputs.iter().copied().unzip();
        let step = self.add(group, &self.plan(operation, &types, output, range, false)?, &sources)?;
        group.size(step, output.shape());
        Ok(step)
    }

    fn plan(
        &self,
        operation: &str,
        inputs: &[&AllocationType],
        output: &AllocationType,
        range: CellRange,
        in_place: bool,
    ) -> Result<Stage> {
        let Definition { name, operations, inputs: count, plan, .. } = *self.definition;
        let operation = operations.iter().copied().find(|&known| known == operation).ok_or_else(|| {
            let known = listed(operations.iter().copied());
            Error::NotFound(format!("`{name}` has no operation `{operation}`; it has {known}"))
        })?;
        let plural = if count == 1 { "" } else { "s" };
        require!(inputs.len() == count, "`{name}` takes {count} input{plural}, but was given {}", inputs.len());
        plan(&Request { name, operation, inputs, output, range, in_place })
    }

    /// Runs the first operation on one input.
    pub(super) fn run_usual(&self, input: &RawAllocation, output: &RawAllocation, range: CellRange) -> Result<()> {
        self.run(self.definition.operations[0], &[input], output, range)
    }

    fn group(&self, stage: &Stage) -> Result<Group> {
        let mut group = GroupBuilder::new(self.script.context());
        let inputs: Vec<_> = (0..self.definition.inputs).map(|_| group.input()).collect();
        let step = self.add(&mut group, stage, &inputs)?;
        group.output(step.output());
        // No two of an intrinsic's own steps can be fused, and a user who asks for fusion need not be told so.
        group.strategy(Strategy::Split);
        group.build()
    }

    pub(super) fn add(&self, group: &mut GroupBuilder, stage: &Stage, inputs: &[Source]) -> Result<Step> {
        let element: Element = stage.input.parse()?;
        let typed = inputs.iter().map(|&input| (input, element.clone()));
        let add = |group: &mut GroupBuilder| (self.definition.add)(&self.script, group, stage, inputs);
        group.compound(self.definition.name, typed, Checks(self.definition, *stage), add)
    }
}

impl fmt::Debug for Intrinsic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Intrinsic").field(&self.definition.name).finish()
    }
}
