//! The results of reductions, which the device may still be computing.

use super::Context;
use crate::engine::job::{Outcome, Queue};
use crate::types::{Error, Result, require};
use bytemuck::Pod;
use rsc_ir::interface::DataType;
use std::fmt;

/// The future result of a reduction. Later launches and writes do not change it.
#[must_use = "a reduction does nothing but give this result"]
pub struct Pending<T> {
    outcome: Outcome,
    ty: DataType,
    convert: fn(Vec<u8>, &DataType) -> Result<T>,
    context: Context,
}

impl Pending<Vec<u8>> {
    pub(crate) fn new(context: &Context, outcome: Outcome, ty: DataType) -> Self {
        Self { outcome, ty, convert: |bytes, _| Ok(bytes), context: context.clone() }
    }

    /// The same result, as a type of the same layout.
    pub fn typed<T: Pod>(self) -> Pending<T> {
        let convert = |bytes: Vec<u8>, ty: &DataType| {
            let (size, asked) = (bytes.len(), size_of::<T>());
            require!(size == asked, "the result ({ty}) has {size} bytes, but {asked} were asked for");
            Ok(bytemuck::pod_read_unaligned(&bytes))
        };
        Pending { outcome: self.outcome, ty: self.ty, convert, context: self.context }
    }
}

impl<T> Pending<T> {
    /// Waits for the reduction, and gives its result.
    pub fn wait(self) -> Result<T> {
        let bytes = self.context.in_order(&[], |scheduler| {
            scheduler.await_reports()?;
            match &self.outcome {
                Outcome::Ready(bytes) => Ok(bytes.clone()),
                Outcome::OnDevice(_, stamp) if let Some(cause) = stamp.failure() => {
                    Err(Error::Incomplete(format!("the reduction has no result; a launch had failed: {cause}")))
                }
                Outcome::OnDevice(scratch, _) => {
                    let mut bytes = vec![0; self.ty.size() as usize];
                    scratch.download(0, &mut bytes)?;
                    Ok(bytes)
                }
            }
        })?;
        (self.convert)(bytes, &self.ty)
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pending({})", self.ty)
    }
}
