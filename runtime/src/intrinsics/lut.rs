//! A lookup table for each channel.

use super::Intrinsic;
use super::cell::PIXEL;
use super::definition::{Definition, Stage, embedded, like_input, run_methods};
use crate::api::{Allocation, Context, Uchar4};
use crate::group::{GroupBuilder, Source, Step};
use crate::types::{CellRange, Result};

pub(super) static DEFINITION: Definition = Definition {
    name: "lut",
    operations: &["lut"],
    inputs: 1,
    program: embedded!("lut"),
    check: |_| Ok(()),
    plan: |request| request.same_shape().and(request.same_cells(&[PIXEL])),
    add: |script, group, stage, inputs| stage.kernel(script, group, "lut", inputs),
    usual_output: like_input,
};

/// Replaces each channel by its entry in that channel's table.
#[derive(Debug)]
pub struct Lut(Intrinsic);

impl Lut {
    /// An instance whose tables change nothing.
    pub fn new(context: &Context) -> Result<Self> {
        Intrinsic::from_definition(context, &DEFINITION).map(Self)
    }

    /// Sets the table for red.
    pub fn set_red(&self, table: &[u8; 256]) -> Result<()> {
        self.0.script().set_as("red", table)
    }

    /// Sets the table for green.
    pub fn set_green(&self, table: &[u8; 256]) -> Result<()> {
        self.0.script().set_as("green", table)
    }

    /// Sets the table for blue.
    pub fn set_blue(&self, table: &[u8; 256]) -> Result<()> {
        self.0.script().set_as("blue", table)
    }

    /// Sets the table for alpha.
    pub fn set_alpha(&self, table: &[u8; 256]) -> Result<()> {
        self.0.script().set_as("alpha", table)
    }

    run_methods! {
        <> Uchar4,
        "Maps `input` into `output`, which has the same shape.",
        "Writes only these cells."
    }

    /// Adds the lookup to a group, and returns its step.
    pub fn add_to(&self, group: &mut GroupBuilder, input: Source) -> Result<Step> {
        self.0.add(group, &Stage::whole("lut", PIXEL), &[input])
    }
}
