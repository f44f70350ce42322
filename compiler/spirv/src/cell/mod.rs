//! Makes a routine's *cell function*, which computes one cell, has no calls, and names each object by how a launch
//! finds it.

mod bind;
mod fences;
mod function;
mod list;
mod lowering;
mod obstacles;
mod regions;
mod report;
mod spaces;

pub(crate) use function::{CellFunction, Operand, Signature, coordinate_function};
pub(crate) use list::List;
pub(crate) use lowering::{Lowering, Script};
pub(crate) use obstacles::MAX_LOCAL_BYTES;
pub(crate) use regions::{Source, Sources, Tracer, is_dynamic, plain_source};
pub(crate) use spaces::{Space, Spaces, barrier, built_in, intern, pointer, region};
