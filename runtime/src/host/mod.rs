//! The host engine: runs invokables, kernels and reductions on the processor, from the IR, through Cranelift.

mod environment;
mod fault;

pub(crate) use environment::{Access, Environment};
pub(crate) use fault::{Cause, Failure};

use rsc_ir::{FunctionId, GlobalId, Module};
use std::ops::Range;
use std::sync::Arc;

/// The machine stack that a script's calls may take, on each thread.
const MAX_STACK_BYTES: usize = 16 << 20;
/// The memory that a script's live local variables may take, on each thread.
const MAX_LOCAL_BYTES: usize = 256 << 20;

/// The cells that a kernel or a reduction runs over.
#[derive(Clone, Debug)]
pub(crate) struct Launch<'a> {
    /// The full size, with 0 for an absent axis.
    pub dimensions: [u32; 3],
    /// Within the size; `0..1` on an absent axis.
    pub ranges: [Range<u32>; 3],
    /// Handles. The engine asks the environment for their cells and pitches.
    pub inputs: &'a [u32],
    /// A handle, if and only if the kernel has an output.
    pub output: Option<u32>,
    /// With `None`, a kernel that takes user data gets a null pointer.
    pub user_data: Option<&'a [u8]>,
}

/// The machine code of one script, for all its instances. Each export is compiled when it first runs.
pub(crate) struct Engine {
    module: Arc<Module>,
}

#[allow(unused_variables)]
impl Engine {
    /// An engine that calls [`Environment::acquire_global`] before it touches one of the `shared` globals.
    pub fn new(module: Arc<Module>, shared: &[GlobalId], optimize: bool) -> Self {
        Self { module }
    }

    /// Runs `init`, with no arguments, or an invokable's adapter, with the struct of its parameters.
    pub fn invoke(
        &self,
        environment: &dyn Environment,
        function: FunctionId,
        arguments: &[u8],
        checked: bool,
    ) -> Result<(), Failure> {
        Err(self.unbuilt())
    }

    /// Runs the kernel of this index to its end.
    pub fn launch(
        &self,
        environment: &dyn Environment,
        kernel: usize,
        launch: &Launch<'_>,
        checked: bool,
    ) -> Result<(), Failure> {
        Err(self.unbuilt())
    }

    /// Runs the reduction of this index, and gives the bytes of its result.
    pub fn reduce(
        &self,
        environment: &dyn Environment,
        reduction: usize,
        launch: &Launch<'_>,
        checked: bool,
    ) -> Result<Vec<u8>, Failure> {
        Err(self.unbuilt())
    }

    fn unbuilt(&self) -> Failure {
        Failure { cause: Cause::Compile(self.module.name.clone()), span: rsc_ir::Span::NONE, cell: None }
    }
}

/// A running script's memory, as a service sees it.
pub(crate) struct ScriptMemory<'a>(&'a ());

#[allow(unused_variables)]
impl ScriptMemory<'_> {
    /// Whether a kernel or a reduction is asking. Other threads then run the script too, and their locals are not seen
    /// by [`live_handles`](Self::live_handles): no object may be freed.
    pub fn in_kernel(&self) -> bool {
        false
    }

    /// The size of a region. Fails for null and for a region that does not exist.
    pub fn size(&mut self, region: u32) -> Result<u32, Cause> {
        Err(Cause::Null)
    }

    /// Fills `into`, with zeros past the region's end.
    pub fn read(&mut self, region: u32, offset: u32, into: &mut [u8]) -> Result<(), Cause> {
        Err(Cause::Null)
    }

    /// The bytes before the next NUL or the region's end.
    pub fn read_string(&mut self, region: u32, offset: u32) -> Result<Vec<u8>, Cause> {
        Err(Cause::Null)
    }

    /// Writes what fits in the region.
    pub fn write(&mut self, region: u32, offset: u32, bytes: &[u8]) -> Result<(), Cause> {
        Err(Cause::Null)
    }

    /// Visits every word in this run's live locals and arguments that lies in the range of objects' handles.
    pub fn live_handles(&self, visit: &mut dyn FnMut(u32)) {}
}
