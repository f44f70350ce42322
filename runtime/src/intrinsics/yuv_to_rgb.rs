//! From camera frames to RGBA.

use super::cell::PIXEL;
use super::recipe::{Recipe, Request, Stage, expect};
use super::{Intrinsic, scripts};
use crate::error::require;
use crate::{
    Allocation, CellRange, Context, Element, GroupBuilder, RawAllocation, Result, Shape, Source, Step, Uchar4,
};

const FROM_PLANES: &str = "from_planes";
const FROM_BYTES: &str = "from_bytes";
const FROM_ROWS: &str = "from_rows";

pub(super) static RECIPE: Recipe = Recipe {
    name: "yuv_to_rgb",
    operations: &["convert"],
    inputs: 1,
    script: |context| Ok(scripts::YuvToRgb::new(context)?.as_script().clone()),
    plan,
    add: |script, group, stage, inputs| match stage.operation {
        FROM_PLANES => stage.stencil(script, group, FROM_PLANES, inputs[0]),
        kernel => stage.gather(script, group, kernel, inputs[0]),
    },
    usual_output,
};

/// Converts YUV 4:2:0 with BT.601's limited range to opaque RGBA.
///
/// The input is a [YUV allocation](crate::AllocationType::yuv) of the output's shape, or plain `u8` cells that hold
/// NV21: the rows of Y, then half as many rows of V and U in pairs. In one dimension each row is as long as
/// the output is wide.
#[derive(Debug)]
pub struct YuvToRgb(Intrinsic);

impl YuvToRgb {
    /// An instance, which serves for every format.
    pub fn new(context: &Context) -> Result<Self> {
        Intrinsic::from_recipe(context, &RECIPE).map(Self)
    }

    /// Converts `input` into `output`.
    pub fn run(&self, input: &RawAllocation, output: &Allocation<Uchar4>) -> Result<()> {
        self.run_range(input, output, CellRange::ALL)
    }

    /// Writes only these cells.
    pub fn run_range(&self, input: &RawAllocation, output: &Allocation<Uchar4>, range: CellRange) -> Result<()> {
        self.0.run_usual(input, output, range)
    }

    /// Adds the conversion of a YUV allocation to a group, and returns its step.
    pub fn add_to(&self, group: &mut GroupBuilder, input: Source) -> Result<Step> {
        self.0.add(group, &Stage::whole(FROM_PLANES, PIXEL), &[input])
    }

    /// Adds the conversion of NV21 bytes in one dimension, for an image of this size, and returns its step.
    pub fn add_nv21_to(&self, group: &mut GroupBuilder, input: Source, width: u32, height: u32) -> Result<Step> {
        let size = Shape::from((width, height.max(1)));
        size.validate()?;
        let last = u32::try_from(nv21_bytes(size) - 1).unwrap_or(u32::MAX);
        expect(self.0.script(), group, "uchar", input, last)?;
        let step = self.0.add(group, &Stage::whole(FROM_BYTES, PIXEL), &[input])?;
        group.size(step, size);
        Ok(step)
    }
}

/// As on Android, a row of pairs is as long as a row of Y even if that is odd; the last one then has a byte more.
fn nv21_bytes(size: Shape) -> u64 {
    let [width, height, _] = size.extents().map(u64::from);
    width * (height + height.div_ceil(2)) + width % 2
}

fn plan(request: &Request<'_>) -> Result<Stage> {
    request.flat()?;
    let (input, size) = (request.inputs[0], request.output.shape());
    require!(size.y > 0, "the output of `yuv_to_rgb` must have two dimensions, but is {size}");
    let operation = if input.allocation_type().yuv_format().is_some() {
        request.same_shape()?;
        FROM_PLANES
    } else if input.shape().y == 0 {
        let (has, needs) = (input.shape().cells(), nv21_bytes(size));
        require!(has >= needs, "NV21 of {size} takes {needs} bytes, but the input of `yuv_to_rgb` has {has}");
        FROM_BYTES
    } else {
        let (has, needs) = (input.shape(), Shape::from((size.x.next_multiple_of(2), size.y + size.y.div_ceil(2))));
        require!(
            has.x >= needs.x && has.y >= needs.y,
            "NV21 of {size} takes {needs}, but the input of `yuv_to_rgb` is {has}"
        );
        FROM_ROWS
    };
    Ok(Stage { operation, ..request.cells(&["uchar"], &[PIXEL])? })
}

fn usual_output(_: &str, input: &RawAllocation) -> (Element, Option<Shape>) {
    let Shape { x, y, .. } = input.shape();
    let height = if input.allocation_type().yuv_format().is_some() { y } else { (u64::from(y) * 2 / 3) as u32 };
    (Element::of::<Uchar4>(), (height > 0).then(|| (x, height).into()))
}
