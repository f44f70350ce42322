//! Bicubic resampling.

use super::Intrinsic;
use super::cell::{self, IMAGE_CELLS, ImageCell};
use super::definition::{Definition, Stage, embedded, run_methods};
use crate::api::{Allocation, Context};
use crate::group::{GroupBuilder, Source, Step};
use crate::types::{CellRange, Result};

pub(super) static DEFINITION: Definition = Definition {
    name: "resize",
    operations: &["bicubic"],
    inputs: 1,
    program: embedded!("resize"),
    check: |_| Ok(()),
    plan: |request| request.flat().and(request.apart()).and(request.same_cells(IMAGE_CELLS)),
    add: |script, group, stage, inputs| {
        let kernel =
            if stage.prefers_host_kernels(script) { "by_windows".into() } else { format!("resize_{}", stage.input) };
        stage.gather(script, group, &kernel, inputs[0])
    },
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
        Intrinsic::from_definition(context, &DEFINITION).map(Self)
    }

    run_methods! {
        <T: ImageCell> T,
        "Resamples `input` to the shape of `output`, which is another allocation.",
        "Writes only these cells of the output, at the same scale."
    }

    /// Adds the resampling to a group, and returns its step.
    ///
    /// The new shape is that of the group's output which the step fills, at once or through kernels, or is set with
    /// [`GroupBuilder::size`].
    pub fn add_to<T: ImageCell>(&self, group: &mut GroupBuilder, input: Source) -> Result<Step> {
        self.0.add(group, &Stage::whole("bicubic", cell::of::<T>(IMAGE_CELLS)?), &[input])
    }
}
