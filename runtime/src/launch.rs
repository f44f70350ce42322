//! Launches: their arguments, the checks on them, and the choice of engine.

use crate::context::Core;
use crate::error::{invalid, require};
use crate::instance::Instance;
use crate::integrity::Stamp;
use crate::objects::argument_handle;
use crate::program::Signature;
use crate::shape::CellBox;
use crate::storage::Storage;
use crate::{CellRange, Element, RawAllocation, Result, Shape, Value, host_run};
use rsc_ir::fuse::fills_output;
use rsc_ir::interface::DataType;
use rsc_spirv::abi::Routine;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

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

/// A launch as Rust, a script or a group gives it.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a> {
    pub inputs: &'a [&'a Arc<Storage>],
    pub output: Option<&'a Arc<Storage>>,
    pub user_data: Option<&'a [u8]>,
    pub size: Option<Shape>,
    pub range: CellRange,
}

/// A launch whose arguments fit its routine.
pub(crate) struct Job<'a> {
    pub core: &'a Core,
    pub instance: &'a Arc<Instance>,
    pub routine: Routine,
    pub inputs: &'a [&'a Arc<Storage>],
    pub output: Option<&'a Arc<Storage>>,
    pub user_data: Option<&'a [u8]>,
    pub shape: Shape,
    pub cells: CellBox,
    /// Whether it is sure to store every cell of its output.
    pub overwrites: bool,
}

/// A reduction's result; a kernel's is no bytes.
pub(crate) enum Outcome {
    Ready(Vec<u8>),
    /// At the start of this buffer.
    OnDevice(rsc_driver::Buffer, Stamp),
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

    /// Fails unless each allocation's cells have the size of its parameter. Android checks no type in a launch from a
    /// script, and real scripts read `uchar4` cells as `uint`.
    pub fn check_sizes(&self, signature: Signature<'_>) -> Result<()> {
        self.check(signature, |element, ty| *ty == DataType::Void || element.size() == ty.size())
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
    pub fn job(self, core: &'a Core, instance: &'a Arc<Instance>, routine: Routine) -> Result<Job<'a>> {
        let Self { inputs, output, user_data, size, range } = self;
        let name = || instance.program.signature(routine).name;
        let mut shapes = inputs.iter().copied().chain(output).map(|storage| storage.ty.shape()).chain(size);
        let shape = shapes.next().or_else(|| range.implied_shape());
        let shape = shape.ok_or_else(|| invalid!("`{}` has no input and no output, so it needs a size", name()))?;
        if let Some(other) = shapes.find(|other| other.extents() != shape.extents()) {
            return Err(invalid!("a launch of `{}` has one shape, but both {shape} and {other} were given", name()));
        }
        let cells = shape.validate().and_then(|()| range.clip(shape));
        let cells = cells.map_err(|error| invalid!("cannot launch `{}`: {error}", name()))?;
        let module = instance.program.module();
        let fills = matches!(routine, Routine::Kernel(index) if fills_output(module, &module.kernels[index as usize]));
        let overwrites = fills && cells == CellBox::whole(shape);
        Ok(Job { core, instance, routine, inputs, output, user_data, shape, cells, overwrites })
    }
}

impl Signature<'_> {
    pub fn require_input_count(&self, given: usize) -> Result<()> {
        if given == self.inputs.len() {
            return Ok(());
        }
        let list: Vec<_> = self.inputs.iter().map(|input| format!("{} {}", input.ty, input.name)).collect();
        let takes = match list.len() {
            0 => "no input".to_owned(),
            1 => format!("1 input ({})", list[0]),
            count => format!("{count} inputs ({})", list.join(", ")),
        };
        Err(invalid!("`{}` takes {takes}, but was given {given}", self.name))
    }
}

impl Job<'_> {
    /// Records the launch for the device, or else runs it on the host engine.
    pub fn run(&self) -> Result<Outcome> {
        self.inputs.iter().copied().chain(self.output.filter(|_| !self.overwrites)).try_for_each(|it| it.check())?;
        if let Some(gpu) = &self.core.gpu
            && let Some(outcome) = gpu.launch(self)?
        {
            return Ok(outcome);
        }
        self.core.host_launches.fetch_add(1, Relaxed);
        host_run::launch(self).map(Outcome::Ready)
    }

    pub fn name(&self) -> &str {
        self.instance.program.signature(self.routine).name
    }

    /// The inputs, then the output.
    pub fn allocations(&self) -> impl Iterator<Item = &Arc<Storage>> {
        self.inputs.iter().copied().chain(self.output)
    }

    /// The one handle by which the launch knows an input or the output.
    pub fn handle(&self, storage: &Arc<Storage>) -> u32 {
        match storage.handle.load(Relaxed) {
            0 => argument_handle(self.allocations().take_while(|other| !Arc::ptr_eq(other, storage)).count()),
            handle => handle,
        }
    }

    /// A handle that no allocation has.
    pub fn user_data_handle(&self) -> u32 {
        argument_handle(self.inputs.len() + 1)
    }
}
