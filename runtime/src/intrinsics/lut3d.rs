//! A lookup table over all three colours.

use super::Intrinsic;
use super::cell::{self, PIXEL};
use super::definition::{Definition, Parameters, Stage, embedded, like_input, run_methods};
use crate::api::{Allocation, RawAllocation, Uchar4};
use crate::group::{GroupBuilder, Source, Step};
use crate::types::{CellRange, Result, invalid, require};
use std::sync::Arc;

/// Past this, positions with 15 bits of fraction would not fit a word.
const MAX_SIDE: u32 = 1 << 16;

pub(super) static DEFINITION: Definition = Definition {
    name: "lut3d",
    operations: &["lut3d"],
    inputs: 1,
    program: embedded!("lut3d"),
    check,
    plan: |request| request.same_shape().and(request.same_cells(&[PIXEL])),
    add: |script, group, stage, inputs| stage.kernel(script, group, "lut3d", inputs),
    usual_output: like_input,
};

/// Replaces each colour by interpolating in a cube of colours. Alpha is kept.
#[derive(Debug)]
pub struct Lut3d(Intrinsic);

impl Lut3d {
    /// An instance with this table; see [`set_table`](Self::set_table).
    pub fn new(table: &Allocation<Uchar4>) -> Result<Self> {
        let lut = Self(Intrinsic::from_definition(table.context(), &DEFINITION)?);
        lut.set_table(table).map(|()| lut)
    }

    /// Sets the table, which has red along x, green along y and blue along z. It is not copied.
    pub fn set_table(&self, table: &Allocation<Uchar4>) -> Result<()> {
        check_table(table)?;
        self.0.script().set_object("table", Some(table.into()))
    }

    run_methods! {
        <> Uchar4,
        "Maps `input` into `output`, which has the same shape.",
        "Writes only these cells."
    }

    /// Adds the lookup to a group, and returns its step.
    pub fn add_to(&self, group: &mut GroupBuilder, input: Source) -> Result<Step> {
        self.0.add(group, &Stage::whole("lut3d", PIXEL), &[input])
    }
}

fn check_table(table: &RawAllocation) -> Result<()> {
    cell::identify(table.element(), &[PIXEL], format_args!("the table of `lut3d`"))?;
    let shape = table.shape();
    let fits = shape.dimensions().iter().all(|side| (1..=MAX_SIDE).contains(side));
    require!(fits, "the table of `lut3d` must have three dimensions of at most {MAX_SIDE} cells, but is {shape}");
    Ok(())
}

fn check(parameters: &Parameters<'_>) -> Result<()> {
    let table = parameters.get("table")?.object(0).cloned();
    let table = RawAllocation::try_from(table.ok_or_else(|| invalid!("`lut3d` needs its `table` to be set"))?)?;
    let is_output = parameters.output.is_some_and(|output| Arc::ptr_eq(output, &table.storage));
    require!(!is_output, "the output of `lut3d` cannot be its table");
    check_table(&table)
}
