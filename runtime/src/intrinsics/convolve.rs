//! The 3 x 3 and 5 x 5 convolutions.

use super::Intrinsic;
use super::cell::{self, IMAGE_CELLS, ImageCell};
use super::definition::{Definition, Request, Stage, embedded, like_input, run_methods, weigh};
use crate::api::{Allocation, Context, Script};
use crate::group::{GroupBuilder, Source, Step};
use crate::types::{CellRange, Result};

macro_rules! convolution {
    ($type:ident, $definition:ident, $name:literal, $side:literal, $new:literal) => {
        pub(super) static $definition: Definition = Definition {
            name: $name,
            operations: &["convolve"],
            inputs: 1,
            program: embedded!($name),
            check: |_| Ok(()),
            plan,
            add,
            usual_output: like_input,
        };

        #[doc = concat!("A ", $side, " x ", $side, " convolution.")]
        /// Edges are clamped, and bytes are rounded and saturated.
        #[derive(Debug)]
        pub struct $type(Intrinsic);

        impl $type {
            #[doc = $new]
            pub fn new(context: &Context) -> Result<Self> {
                Intrinsic::from_definition(context, &$definition).map(Self)
            }

            /// Sets the weights of the neighbours, row by row from the top left.
            pub fn set_coefficients(&self, coefficients: &[f32; $side * $side]) -> Result<()> {
                self.0.script().set_as("coefficients", coefficients)
            }

            run_methods! {
                <T: ImageCell> T,
                "Convolves `input` into `output`, which is another allocation of the same shape.",
                "Writes only these cells. It still reads their neighbours outside the range."
            }

            /// Adds the convolution to a group, and returns its step.
            pub fn add_to<T: ImageCell>(&self, group: &mut GroupBuilder, input: Source) -> Result<Step> {
                self.0.add(group, &Stage::whole("convolve", cell::of::<T>(IMAGE_CELLS)?), &[input])
            }
        }
    };
}

convolution!(Convolve3x3, DEFINITION_3X3, "convolve3x3", 3, "A convolution that changes nothing, as on Android.");
convolution!(Convolve5x5, DEFINITION_5X5, "convolve5x5", 5, "A convolution that takes the mean, as on Android.");

fn plan(request: &Request<'_>) -> Result<Stage> {
    request.same_shape().and(request.flat()).and(request.apart()).and(request.same_cells(IMAGE_CELLS))
}

fn add(script: &Script, group: &mut GroupBuilder, stage: &Stage, inputs: &[Source]) -> Result<Step> {
    if stage.prefers_host_kernels(script) {
        weigh(script, group)?;
        return stage.stencil(script, group, "in_fixed_point", inputs[0]);
    }
    stage.stencil(script, group, &format!("convolve_{}", stage.input), inputs[0])
}
