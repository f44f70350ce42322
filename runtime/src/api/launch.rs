//! Describing a launch.

use super::{RawAllocation, Value};
use crate::types::{CellRange, Shape};
use smallvec::SmallVec;

/// What a kernel or a reduction runs over. All its allocations have one shape, and one may be both input and output.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Launch<'a> {
    pub(crate) inputs: SmallVec<[&'a RawAllocation; 8]>,
    pub(crate) output: Option<&'a RawAllocation>,
    pub(crate) user_data: Option<&'a [u8]>,
    /// Where the user data came from, if it names objects.
    pub(crate) user_value: Option<&'a Value>,
    pub(crate) size: Option<Shape>,
    pub(crate) range: CellRange,
}

impl<'a> Launch<'a> {
    /// A launch with no allocations yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next input.
    pub fn input(mut self, input: &'a RawAllocation) -> Self {
        self.inputs.push(input);
        self
    }

    /// Sets the output.
    pub fn output(self, output: &'a RawAllocation) -> Self {
        Self { output: Some(output), ..self }
    }

    /// Runs only these cells, and leaves the others alone. An end past the size is clipped.
    pub fn range(self, range: CellRange) -> Self {
        Self { range, ..self }
    }

    /// Sets the size of a launch that has no allocation to take it from.
    pub fn size(self, size: impl Into<Shape>) -> Self {
        Self { size: Some(size.into()), ..self }
    }

    /// Sets what an old-style kernel's `usrData` points at. Without this it is null.
    pub fn user_data(self, bytes: &'a [u8]) -> Self {
        Self { user_data: Some(bytes), user_value: None, ..self }
    }

    /// As [`user_data`](Self::user_data), for data that holds handles or pointers.
    pub fn user_value(self, value: &'a Value) -> Self {
        Self { user_data: Some(value.bytes()), user_value: value.objects().next().map(|_| value), ..self }
    }
}
