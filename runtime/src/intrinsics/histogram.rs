//! Histograms of lanes, and of their weighted sum.

use super::Intrinsic;
use super::cell::{self, BIN_CELLS, BYTE_CELLS, BinCell, ByteCell};
use super::definition::{Definition, Request, Stage, embedded};
use crate::api::{Allocation, Context, Script};
use crate::group::{GroupBuilder, Source, Step};
use crate::types::{AllocationType, CellRange, Element, Result, Shape, require};
use rsc_ir::interface::{DataType, Number};

const BINS: u32 = 256;
const COUNT: &str = "count";
const DOT: &str = "dot";

pub(super) static DEFINITION: Definition = Definition {
    name: "histogram",
    operations: &[COUNT, DOT],
    inputs: 1,
    program: embedded!("histogram"),
    check: |parameters| check_weights(parameters.get("weights")?.read(0)),
    plan,
    add,
    usual_output,
};

/// Counts how many cells have each of the 256 values.
///
/// The bins are an allocation of 256 cells, which each run overwrites. Each of their lanes counts that lane of the
/// input, so they may have fewer lanes than the input but not more. The `dot` forms count a weighted sum of the
/// input's lanes, in bins of one lane.
#[derive(Debug)]
pub struct Histogram(Intrinsic);

impl Histogram {
    /// An instance whose weights give the luma of BT.601.
    pub fn new(context: &Context) -> Result<Self> {
        Intrinsic::from_definition(context, &DEFINITION).map(Self)
    }

    /// Sets the weights for the `dot` forms, which round them to 256ths. None may be negative, nor their sum above 1.
    pub fn set_weights(&self, weights: [f32; 4]) -> Result<()> {
        check_weights(weights)?;
        self.0.script().set_as("weights", &weights)
    }

    /// Counts each lane of every cell.
    pub fn run<I: ByteCell, B: BinCell>(&self, input: &Allocation<I>, bins: &Allocation<B>) -> Result<()> {
        self.run_range(input, bins, CellRange::ALL)
    }

    /// Counts each lane of these cells of the input.
    pub fn run_range<I: ByteCell, B: BinCell>(
        &self,
        input: &Allocation<I>,
        bins: &Allocation<B>,
        range: CellRange,
    ) -> Result<()> {
        self.0.run(COUNT, &[input], bins, range)
    }

    /// Counts the weighted sum of every cell.
    pub fn run_dot<I: ByteCell, B: BinCell>(&self, input: &Allocation<I>, bins: &Allocation<B>) -> Result<()> {
        self.run_dot_range(input, bins, CellRange::ALL)
    }

    /// Counts the weighted sum of these cells of the input.
    pub fn run_dot_range<I: ByteCell, B: BinCell>(
        &self,
        input: &Allocation<I>,
        bins: &Allocation<B>,
        range: CellRange,
    ) -> Result<()> {
        self.0.run(DOT, &[input], bins, range)
    }

    /// Adds [`run_range`](Self::run_range) to a group, and returns the step whose output is the bins.
    pub fn add_to<I: ByteCell, B: BinCell>(
        &self,
        group: &mut GroupBuilder,
        input: Source,
        range: CellRange,
    ) -> Result<Step> {
        self.0.add(group, &stage::<I, B>(COUNT, range)?, &[input])
    }

    /// Adds [`run_dot_range`](Self::run_dot_range) to a group, and returns the step whose output is the bins.
    pub fn add_dot_to<I: ByteCell, B: BinCell>(
        &self,
        group: &mut GroupBuilder,
        input: Source,
        range: CellRange,
    ) -> Result<Step> {
        self.0.add(group, &stage::<I, B>(DOT, range)?, &[input])
    }
}

fn stage<I: ByteCell, B: BinCell>(operation: &'static str, range: CellRange) -> Result<Stage> {
    Ok(Stage { operation, input: cell::of::<I>(BYTE_CELLS)?, output: cell::of::<B>(BIN_CELLS)?, range })
}

fn check_weights(weights: [f32; 4]) -> Result<()> {
    // Decimal weights that add up to 1 may pass it by a rounding error.
    let fits = weights.iter().all(|&weight| weight >= 0.0) && weights.iter().sum::<f32>() <= 1.0 + 4.0 * f32::EPSILON;
    require!(fits, "the weights of `histogram` must not be negative or add up to more than 1, but are {weights:?}");
    Ok(())
}

fn plan(request: &Request<'_>) -> Result<Stage> {
    let bins = request.output.shape();
    require!(
        bins.extents() == [BINS, 1, 1],
        "the output of `histogram` must have {BINS} cells in a row, but is {bins}"
    );
    request.cells(BYTE_CELLS, BIN_CELLS)
}

fn add(script: &Script, group: &mut GroupBuilder, stage: &Stage, inputs: &[Source]) -> Result<Step> {
    let Stage { operation, input, output, .. } = *stage;
    require!(operation != DOT || cell::lanes(output) == 1, "the bins of `dot` must have one lane, but are {output}");
    require!(cell::lanes(output) <= cell::lanes(input), "bins of {output} have more lanes than an input of {input}");
    stage.kernel(script, group, &format!("{operation}_{input}"), inputs)?;
    let read = group.kernel(script, &format!("read_{output}"))?;
    group.size(read, BINS);
    Ok(read)
}

fn usual_output(operation: &str, input: &AllocationType) -> (Element, Option<Shape>) {
    let lanes = match input.element().data_type() {
        &DataType::Number(_, lanes) if operation != DOT => lanes,
        _ => 1,
    };
    (Element::new(DataType::Number(Number::U32, lanes)), Some(BINS.into()))
}
