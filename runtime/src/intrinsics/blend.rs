//! Blending two images.

use super::Intrinsic;
use super::cell::PIXEL;
use super::definition::{Definition, Stage, embedded, like_input};
use crate::api::{Allocation, Context, Uchar4};
use crate::group::{GroupBuilder, Source, Step};
use crate::types::{CellRange, Result};

pub(super) static DEFINITION: Definition = Definition {
    name: "blend",
    operations: MODE_NAMES,
    inputs: 2,
    program: embedded!("blend"),
    check: |_| Ok(()),
    plan: |request| request.same_shape().and(request.cells(&[PIXEL], &[PIXEL])),
    add: |script, group, stage, inputs| stage.kernel(script, group, &format!("blend_{}", stage.operation), inputs),
    usual_output: like_input,
};

macro_rules! modes {
    ($($mode:ident $name:literal $formula:literal,)+) => {
        /// How a source pixel `s` and a destination pixel `d` combine.
        ///
        /// In the formulas `1` is 255 and the result is rounded. Colours are taken to be premultiplied; where they are
        /// not, a sum saturates.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum BlendMode {
            $(#[doc = $formula] $mode,)+
        }

        const MODE_NAMES: &[&str] = &[$($name),+];
    };
}

modes! {
    SrcOver "src_over" "`s + d * (1 - s.a)`",
    DstOver "dst_over" "`d + s * (1 - d.a)`",
    SrcIn "src_in" "`s * d.a`",
    DstIn "dst_in" "`d * s.a`",
    SrcOut "src_out" "`s * (1 - d.a)`",
    DstOut "dst_out" "`d * (1 - s.a)`",
    SrcAtop "src_atop" "`s * d.a + d * (1 - s.a)`, with the alpha of `d`",
    DstAtop "dst_atop" "`d * s.a + s * (1 - d.a)`, with the alpha of `s`",
    Clear "clear" "`0`",
    Src "src" "`s`",
    Dst "dst" "`d`",
    Xor "xor" "`s ^ d`, bit by bit, which is not Porter and Duff's operator",
    Multiply "multiply" "`s * d`",
    Add "add" "`min(s + d, 1)`",
    Subtract "subtract" "`max(d - s, 0)`",
}

/// Blends one image into another.
#[derive(Debug)]
pub struct Blend(Intrinsic);

impl Blend {
    /// An instance, which serves for every mode.
    pub fn new(context: &Context) -> Result<Self> {
        Intrinsic::from_definition(context, &DEFINITION).map(Self)
    }

    /// Blends `source` into `destination`, which has the same shape.
    pub fn run(&self, mode: BlendMode, source: &Allocation<Uchar4>, destination: &Allocation<Uchar4>) -> Result<()> {
        self.run_range(mode, source, destination, CellRange::ALL)
    }

    /// Changes only these cells.
    pub fn run_range(
        &self,
        mode: BlendMode,
        source: &Allocation<Uchar4>,
        destination: &Allocation<Uchar4>,
        range: CellRange,
    ) -> Result<()> {
        self.0.run(MODE_NAMES[mode as usize], &[source, destination], destination, range)
    }

    /// Adds a blend to a group, and returns its step. The step's output is the result; `destination` is only read.
    pub fn add_to(
        &self,
        group: &mut GroupBuilder,
        mode: BlendMode,
        source: Source,
        destination: Source,
    ) -> Result<Step> {
        self.0.add(group, &Stage::whole(MODE_NAMES[mode as usize], PIXEL), &[source, destination])
    }
}
