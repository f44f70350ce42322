//! A launch as it is given, and the checks that make it a job.

use super::{Job, Resources};
use crate::memory::{Instance, Storage};
use crate::program::Signature;
use crate::types::{CellBox, CellRange, Element, Result, Shape, invalid, require};
use rsc_ir::Routine;
use rsc_ir::fuse::fills_output;
use rsc_ir::interface::DataType;
use std::sync::Arc;

/// A launch as Rust, a script or a group gives it.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a> {
    pub inputs: &'a [&'a Arc<Storage>],
    pub output: Option<&'a Arc<Storage>>,
    pub user_data: Option<&'a [u8]>,
    pub size: Option<Shape>,
    pub range: CellRange,
}

impl<'a> Arguments<'a> {
    /// Fails unless each allocation has the type of its parameter, and there is enough user data.
    pub fn check_types(&self, signature: Signature<'_>) -> Result<()> {
        self.check(signature, Element::fits)?;
        let name = signature.name;
        match (signature.user_data, self.user_data) {
            (None, Some(_)) => Err(invalid!("`{name}` takes no user data")),
            (Some(ty), Some(bytes)) if bytes.len() < ty.size() as usize => Err(invalid!(
                "the user data of `{name}` is {ty}, of {} bytes, but {} were given",
                ty.size(),
                bytes.len()
            )),
            _ => Ok(()),
        }
    }

    /// Fails unless each allocation's cells have room for its parameter. Android checks no type in a launch from a
    /// script, and real scripts read `uchar4` cells as `uint`, or the first lane of each as a `uchar`.
    pub fn check_sizes(&self, signature: Signature<'_>) -> Result<()> {
        self.check(signature, |element, ty| *ty == DataType::Void || element.size() >= ty.size())
    }

    fn check(&self, signature: Signature<'_>, fits: impl Fn(&Element, &DataType) -> bool) -> Result<()> {
        let name = signature.name;
        signature.require_input_count(self.inputs.len())?;
        for (input, parameter) in self.inputs.iter().zip(signature.inputs) {
            let (given, ty) = (&input.ty, &parameter.ty);
            require!(
                fits(given.element(), ty),
                "the input `{}` of `{name}` is {ty}, but {given} was given",
                parameter.name
            );
        }
        match (signature.output, self.output) {
            (Some(ty), Some(output)) if !fits(output.ty.element(), ty) => {
                Err(invalid!("the output of `{name}` is {ty}, but {} was given", output.ty))
            }
            (Some(ty), None) => Err(invalid!("`{name}` needs an output of {ty}, but none was given")),
            (None, Some(output)) => Err(invalid!("`{name}` has no output, but {} was given", output.ty)),
            _ => Ok(()),
        }
    }

    /// Works out the shape and the cells. The allocations have passed one of the checks above.
    pub fn job(self, resources: Resources<'a>, instance: &'a Arc<Instance>, routine: Routine) -> Result<Job<'a>> {
        let Self { inputs, output, user_data, size, range } = self;
        let name = instance.program.signature(routine).name;
        let mut shapes = inputs.iter().copied().chain(output).map(|storage| storage.ty.shape()).chain(size);
        let shape = shapes.next().or_else(|| range.implied_shape());
        let shape = shape.ok_or_else(|| invalid!("`{name}` has no input and no output, so it needs a size"))?;
        let cells = range.of_launch(name, shape, shapes)?;
        let module = instance.program.module();
        let fills = |output: &Arc<Storage>| {
            let Routine::Kernel(index) = routine else { return false };
            let kernel = &module.kernels[index as usize];
            let whole_cells = kernel.output.as_ref().is_some_and(|ty| ty.size() == output.ty.element().size());
            whole_cells && output.is_all_of_its_memory() && fills_output(module, kernel)
        };
        let overwrites = output.is_some_and(fills) && cells == CellBox::whole(shape);
        Ok(Job { resources, instance, routine, inputs, output, user_data, shape, cells, overwrites })
    }
}
