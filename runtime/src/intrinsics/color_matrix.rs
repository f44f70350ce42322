//! The colour matrix.

use super::Intrinsic;
use super::cell::{self, IMAGE_CELLS, ImageCell};
use super::definition::{Definition, Stage, embedded, like_input};
use crate::api::{Allocation, Context, Float4, Matrix3x3, Matrix4x4};
use crate::group::{GroupBuilder, Source, Step};
use crate::types::{CellRange, Result};

pub(super) static DEFINITION: Definition = Definition {
    name: "color_matrix",
    operations: &["transform"],
    inputs: 1,
    program: embedded!("color_matrix"),
    check: |_| Ok(()),
    plan: |request| request.same_shape().and(request.cells(IMAGE_CELLS, IMAGE_CELLS)),
    add: |script, group, stage, inputs| {
        stage.kernel(script, group, &format!("{}_as_{}", stage.input, stage.output), inputs)
    },
    usual_output: like_input,
};

/// Multiplies each cell by a matrix and adds a vector, between any two types of cell.
///
/// A byte of 255 stands for 1, and lanes that the input lacks are 0. Bytes are rounded and saturated.
#[derive(Debug)]
pub struct ColorMatrix(Intrinsic);

#[rustfmt::skip]
impl ColorMatrix {
    /// Puts the luma of BT.601 in red, green and blue.
    pub const GREYSCALE: Matrix4x4 = Matrix4x4([
        0.299, 0.299, 0.299, 0.0,
        0.587, 0.587, 0.587, 0.0,
        0.114, 0.114, 0.114, 0.0,
        0.0,   0.0,   0.0,   1.0,
    ]);
    /// From RGB to BT.601's YUV, whose U and V have signs.
    pub const RGB_TO_YUV: Matrix4x4 = Matrix4x4([
        0.299, -0.14713,  0.615,   0.0,
        0.587, -0.28886, -0.51499, 0.0,
        0.114,  0.436,   -0.10001, 0.0,
        0.0,    0.0,      0.0,     1.0,
    ]);
    /// The inverse of [`RGB_TO_YUV`](Self::RGB_TO_YUV).
    pub const YUV_TO_RGB: Matrix4x4 = Matrix4x4([
        1.0,      1.0,     1.0,     0.0,
        0.0,     -0.39465, 2.03211, 0.0,
        1.13983, -0.5806,  0.0,     0.0,
        0.0,      0.0,     0.0,     1.0,
    ]);
}

impl ColorMatrix {
    /// The identity, with nothing added.
    pub fn new(context: &Context) -> Result<Self> {
        Intrinsic::from_definition(context, &DEFINITION).map(Self)
    }

    /// Sets the matrix. It is stored by columns, so its first four numbers say what red adds to each lane.
    pub fn set_matrix(&self, matrix: &Matrix4x4) -> Result<()> {
        self.0.script().set_as("matrix", matrix)
    }

    /// Sets a matrix for the first three lanes, stored likewise. The fourth lane is kept.
    pub fn set_matrix_3x3(&self, matrix: &Matrix3x3) -> Result<()> {
        let [a, b, c, d, e, f, g, h, i] = matrix.0;
        self.set_matrix(&Matrix4x4([a, b, c, 0.0, d, e, f, 0.0, g, h, i, 0.0, 0.0, 0.0, 0.0, 1.0]))
    }

    /// Sets what is added after the multiplication.
    pub fn set_add(&self, add: Float4) -> Result<()> {
        self.0.script().set_as("add", &add)
    }

    /// Transforms `input` into `output`, which has the same shape.
    pub fn run<I: ImageCell, O: ImageCell>(&self, input: &Allocation<I>, output: &Allocation<O>) -> Result<()> {
        self.run_range(input, output, CellRange::ALL)
    }

    /// Writes only these cells.
    pub fn run_range<I: ImageCell, O: ImageCell>(
        &self,
        input: &Allocation<I>,
        output: &Allocation<O>,
        range: CellRange,
    ) -> Result<()> {
        self.0.run_usual(input, output, range)
    }

    /// Adds the transformation to a group, and returns its step.
    pub fn add_to<I: ImageCell, O: ImageCell>(&self, group: &mut GroupBuilder, input: Source) -> Result<Step> {
        let stage =
            Stage { output: cell::of::<O>(IMAGE_CELLS)?, ..Stage::whole("transform", cell::of::<I>(IMAGE_CELLS)?) };
        self.0.add(group, &stage, &[input])
    }
}
