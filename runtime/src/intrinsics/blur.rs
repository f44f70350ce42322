//! The Gaussian blur.

use super::Intrinsic;
use super::cell::{self, BLUR_CELLS, BlurCell};
use super::definition::{Definition, Request, Stage, embedded, like_input, run_methods, weigh};
use crate::api::{Allocation, Context, Script};
use crate::group::{GroupBuilder, Source, Step};
use crate::types::{CellRange, Result, require};

const MAX_RADIUS: u32 = 25;

pub(super) static DEFINITION: Definition = Definition {
    name: "blur",
    operations: &["blur"],
    inputs: 1,
    program: embedded!("blur"),
    check: |parameters| check_radius(parameters.get("radius")?.read(0)),
    plan,
    add,
    usual_output: like_input,
};

/// A Gaussian blur whose standard deviation is `0.4 * radius + 0.6`. Edges are clamped. It may run in place.
#[derive(Debug)]
pub struct Blur(Intrinsic);

impl Blur {
    /// A blur of radius 5.
    pub fn new(context: &Context) -> Result<Self> {
        Intrinsic::from_definition(context, &DEFINITION).map(Self)
    }

    /// Sets the radius, which must be more than 0 and at most 25.
    pub fn set_radius(&self, radius: f32) -> Result<()> {
        check_radius(radius)?;
        self.0.script().set_as("radius", &radius)
    }

    run_methods! {
        <T: BlurCell> T,
        "Blurs `input` into `output`, which has the same shape, of two dimensions.",
        "Writes only these cells. It still reads their neighbours outside the range."
    }

    /// Adds the blur to a group, and returns the step that gives its result.
    pub fn add_to<T: BlurCell>(&self, group: &mut GroupBuilder, input: Source) -> Result<Step> {
        self.0.add(group, &Stage::whole("blur", cell::of::<T>(BLUR_CELLS)?), &[input])
    }
}

fn check_radius(radius: f32) -> Result<()> {
    let fits = radius > 0.0 && radius <= MAX_RADIUS as f32;
    require!(fits, "the radius of `blur` must be more than 0 and at most {MAX_RADIUS}, but is {radius}");
    Ok(())
}

fn plan(request: &Request<'_>) -> Result<Stage> {
    let shape = request.inputs[0].shape();
    require!(shape.y > 0, "`blur` takes images of two dimensions, but was given {shape}");
    request.same_shape().and(request.flat()).and(request.same_cells(BLUR_CELLS))
}

fn add(script: &Script, group: &mut GroupBuilder, stage: &Stage, inputs: &[Source]) -> Result<Step> {
    weigh(script, group)?;
    // The second pass reads above and below its range, as far as any later radius may reach.
    let mut first = *stage;
    if stage.range != CellRange::ALL {
        let longest = rsc_ir::MAX_DIMENSION;
        let cells = stage.range.clip((longest, longest, longest).into())?;
        first.range = stage.range.y(cells.begin[1].saturating_sub(MAX_RADIUS)..cells.end[1].saturating_add(MAX_RADIUS));
    }
    let paired = stage.prefers_host_kernels(script);
    let kernel = |pass| if paired { format!("paired_{pass}") } else { format!("{pass}_{}", stage.input) };
    let rows = first.stencil(script, group, &kernel("rows"), inputs[0])?;
    stage.stencil(script, group, &kernel("columns"), rows.output())
}
