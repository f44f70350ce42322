//! Keeps the 16 bits of an image through the intrinsics that take floats as well as bytes.

use rsc_ir::interface::{DataType, Number};

use crate::commands::run::session::Session;
use crate::commands::run::steps::{Call, Step};
use crate::data::Data;

pub const DEEP_PIXEL: DataType = DataType::Number(Number::F32, 4);
const TAKE_FLOATS: [&str; 4] = ["resize", "convolve3x3", "convolve5x5", "color_matrix"];

impl<'a> Session<'a> {
    /// Whether the input of the first of `calls` has more than 8 bits, and can be read as [`DEEP_PIXEL`].
    pub(super) fn keeps_depth(&mut self, input: &Data, calls: &'a [Call]) -> bool {
        self.take_floats(calls, self.plan.steps.len())
            && input.file().and_then(|file| self.store.preload(file)).is_some_and(|picture| picture.is_deep())
    }

    /// Whether a chain, and all that its results reach within so many `hops`, would do as well with floats.
    fn take_floats(&self, calls: &'a [Call], hops: usize) -> bool {
        let Some((call, later)) = calls.split_first() else { return true };
        let Ok(action) = self.action(call) else { return false };
        if !action.is_intrinsic(&TAKE_FLOATS) {
            return action.first_input() == Some(&DEEP_PIXEL);
        }
        let may_be_floats = match &call.output {
            Some(Data::File(file)) => self.store.locate(file).is_ok_and(|file| file.ty.is_none()),
            Some(data @ Data::Named(name)) => {
                let mut takers = self.plan.steps.iter().filter(|step| step.inputs().contains(data));
                let is_new = matches!(self.holder(name), Ok(None)) && !self.temporaries.contains_key(name);
                is_new
                    && takers.all(|step| matches!(step, Step::Launch(it) if hops > 0 && self.take_floats(it, hops - 1)))
            }
            Some(Data::New { .. }) => false,
            None => true,
        };
        may_be_floats && self.take_floats(later, hops)
    }
}
