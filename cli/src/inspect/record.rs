//! The table in which a checked script counts its faults.

use std::collections::HashMap;

use rsc_ir::interface::{DataType, Number};
use rsc_ir::{FunctionId, GlobalId, Span};

use super::holders::Place;
use super::unfold::Site;

/// The words of a record. Those that hold a least value hold its complement, since the record starts as zeros.
pub(super) mod word {
    pub const COUNT: usize = 0;
    /// The complement of the first cell's number, and the launch's size on each axis.
    pub const CELL: usize = 1;
    /// For each axis, the least and the greatest index, with the sign bit flipped.
    pub const INDICES: usize = 5;
    /// The allocation's size on each axis, its bytes for a cell, its `rs_data_type` and its lanes.
    pub const ALLOCATION: usize = 11;
    pub const ALL: usize = 17;
}

/// The `rs_data_type` of each number, from 1.
pub(super) const DATA_TYPES: [Number; 11] = {
    use Number::*;
    [F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64]
};

/// How to read the counts of a rewritten module.
pub struct Audit {
    /// The global that holds the records.
    pub table: GlobalId,
    pub(super) records: Vec<Record>,
    pub(super) sites: HashMap<Span, Site>,
}

/// What is known of a record before the run.
pub(super) struct Record {
    pub export: FunctionId,
    pub span: Span,
    pub mistake: Mistake,
    pub target: Target,
}

#[derive(Clone, PartialEq)]
pub(super) enum Mistake {
    /// The indices are coordinates.
    Cell,
    /// The index is an offset in bytes, and the access has this many.
    Offset(u32),
    Type(DataType),
}

#[derive(Clone, PartialEq)]
pub(super) enum Target {
    Global(GlobalId),
    Local {
        declared: Span,
        bytes: u32,
    },
    /// An allocation whose handle came from one of these places.
    Held(Vec<Place>),
    /// The allocation of the export's parameter at this position.
    Parameter(usize),
}
