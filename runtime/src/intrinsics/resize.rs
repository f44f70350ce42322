//! Bicubic resampling.

use super::cell::{self, IMAGE_CELLS, ImageCell};
use super::recipe::{Recipe, Stage, expect};
use super::{Intrinsic, scripts};
use crate::{Allocation, CellRange, Context, GroupBuilder, Result, Source, Step};

pub(super) static RECIPE: Recipe = Recipe {
    name: "resize",
    operations: &["bicubic"],
    inputs: 1,
    script: |context| Ok(scripts::Resize::new(context)?.as_script().clone()),
    plan: |request| request.flat().and(request.apart()).and(request.same_cells(IMAGE_CELLS)),
    add: |script, group, stage, inputs| stage.gather(script, group, &format!("resize_{}", stage.input), inputs[0]),
    usual_output: |_, input| (input.element().clone(), None),
};

/// Resamples an image with Catmull-Rom splines. Edges are clamped, and bytes are rounded and saturated.
///
/// Each result comes from 4 x 4 cells, so blur first to shrink an image by more than half.
#[derive(Debug)]
pub struct Resize(Intrinsic);

impl Resize {
    /// An instance, which serves for every size.
    pub fn new(context: &Context) -> Result<Self> {
        Intrinsic::from_recipe(context, &RECIPE).map(Self)
    }

    /// Resamples `input` to the shape of `output`, which is another allocation.
    pub fn run<T: ImageCell>(&self, input: &Allocation<T>, output: &Allocation<T>) -> Result<()> {
        self.run_range(input, output, CellRange::ALL)
    }

    /// Writes only these cells of the output, at the same scale.
    pub fn run_range<T: ImageCell>(
        &self,
        input: &Allocation<T>,
        output: &Allocation<T>,
        range: CellRange,
    ) -> Result<()> {
        self.0.run_usual(input, output, range)
    }

    /// Adds the resampling to a group, and returns its step.
    ///
    /// The new shape is that of the group's output which the step fills, or is set with [`GroupBuilder::size`].
    pub fn add_to<T: ImageCell>(&self, group: &mut GroupBuilder, input: Source) -> Result<Step> {
        let cell = cell::of::<T>(IMAGE_CELLS)?;
        expect(self.0.script(), group, cell, input, 0)?;
        self.0.add(group, &Stage::whole("bicubic", cell), &[input])
    }
}
