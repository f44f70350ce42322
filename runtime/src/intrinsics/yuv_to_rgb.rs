//! From camera frames to RGBA.

use super::Intrinsic;
use super::cell::PIXEL;
use super::definition::{Definition, Request, Stage, embedded};
use crate::api::{Allocation, Context, RawAllocation, Uchar4};
use crate::group::{GroupBuilder, Source, Step};
use crate::types::{AllocationType, CellRange, Element, Result, Shape, require};

const FROM_PLANES: &str = "from_planes";
const FROM_BYTES: &str = "from_bytes";
const FROM_ROWS: &str = "from_rows";

pub(super) static DEFINITION: Definition = Definition {
    name: "yuv_to_rgb",
    operations: &["convert"],
    inputs: 1,
    program: embedded!("yuv_to_rgb"),
    check: |_| Ok(()),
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
        Intrinsic::from_definition(context, &DEFINITION).map(Self)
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
        self.0.add(group, &stage(FROM_PLANES), &[input])
    }

    /// Adds the conversion of NV21 bytes in one dimension, for an image of this size, and returns its step.
    pub fn add_nv21_to(&self, group: &mut GroupBuilder, input: Source, width: u32, height: u32) -> Result<Step> {
        let size = Shape::from((width, height.max(1)));
        size.validate()?;
        let step = self.0.add(group, &stage(FROM_BYTES), &[input])?;
        group.size(step, size);
        Ok(step)
    }
}

fn stage(operation: &'static str) -> Stage {
    Stage { input: "uchar", ..Stage::whole(operation, PIXEL) }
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
    let (is_yuv, is_row) = (input.yuv_format().is_some(), input.shape().y == 0);
    // A stage of a group is made for one form of input.
    require!(is_yuv || request.operation != FROM_PLANES, "this `yuv_to_rgb` takes a YUV allocation, not {input}");
    require!(is_row || request.operation != FROM_BYTES, "this `yuv_to_rgb` takes bytes in one dimension, not {input}");
    let operation = if is_yuv {
        request.same_shape()?;
        FROM_PLANES
    } else if is_row {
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

fn usual_output(_: &str, input: &AllocationType) -> (Element, Option<Shape>) {
    let Shape { x, y, .. } = input.shape();
    let height = if input.yuv_format().is_some() { y } else { (u64::from(y) * 2 / 3) as u32 };
    (Element::of::<Uchar4>(), (height > 0).then(|| (x, height).into()))
}
