//! What a script exports, and its machine code.

use super::binning::Binning;
use super::context::Context;
use super::executable::Executable;
use super::joining::Indexed;
use super::race::Race;
use super::steering::Word;
use rsc_ir::interface::{DataType, Input};
use rsc_ir::{FunctionId, Module, Query, Service, Span};
use std::sync::atomic::AtomicU64;

/// The machine stack that code may take from a caller's thread, whose size is not known.
const BORROWED_STACK_BYTES: usize = 128 << 10;

/// Something that a script exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Export {
    /// `init`, or an invokable's adapter.
    Invokable(FunctionId),
    /// By its index in the module.
    Kernel(usize),
    /// Likewise.
    Reduction(usize),
}

impl Export {
    /// Its entry points, and its place in the source.
    pub(crate) fn shapes(self, module: &Module) -> (Vec<EntrySignature>, Span) {
        let cell = |ty: &DataType, writable| Pointer { own_bytes: ty.size(), steps: true, writable };
        let cells = |inputs: &[Input]| inputs.iter().map(|input| cell(&input.ty, false)).collect::<Vec<_>>();
        let whole = |ty: &DataType| Pointer { own_bytes: ty.size(), steps: false, writable: true };
        // Arguments and user data may be short or missing.
        let unknown = Pointer { own_bytes: 0, steps: false, writable: false };
        let once = |function, pointers| EntrySignature { function, for_cells: false, pointers };
        match self {
            Self::Invokable(function) => {
                (vec![once(function, vec![unknown; module[function].params().len()])], module[function].span)
            }
            Self::Kernel(index) => {
                let kernel = &module.kernels[index];
                let mut pointers = cells(&kernel.inputs);
                pointers.extend(kernel.output.iter().map(|output| cell(output, true)));
                pointers.extend(kernel.user_data.iter().map(|_| unknown));
                (vec![EntrySignature { function: kernel.function, for_cells: true, pointers }], kernel.span)
            }
            Self::Reduction(index) => {
                let reduction = &module.reductions[index];
                let accumulator = whole(&reduction.accumulator);
                let pointers = [vec![accumulator], cells(&reduction.inputs)].concat();
                let shapes = vec![
                    once(reduction.initializer, vec![accumulator]),
                    EntrySignature { function: reduction.accumulate, for_cells: true, pointers },
                    once(reduction.combine, vec![accumulator; 2]),
                    once(reduction.outconverter, vec![whole(&reduction.result), accumulator]),
                ];
                (shapes, reduction.span)
            }
        }
    }
}

/// How an entry point calls its function.
#[derive(Clone, Debug)]
pub(crate) struct EntrySignature {
    pub function: FunctionId,
    /// Whether it runs along a row, and takes the coordinates first.
    pub for_cells: bool,
    /// The other parameters, each from a [`Cursor`](crate::context::Cursor).
    pub pointers: Vec<Pointer>,
}

/// A pointer parameter of an entry point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointer {
    /// How many bytes there the caller vouches for. Accesses to them are not checked.
    pub own_bytes: u32,
    /// Whether they may be written as well as read.
    pub writable: bool,
    /// Whether it moves from cell to cell.
    pub steps: bool,
}

/// Valid while its [`MachineCode`] lives.
pub(crate) type Generated = unsafe extern "C" fn(*mut Context) -> u32;

/// A function of [`simd`](crate::simd), and the cells in each of its groups.
pub(crate) struct Groups {
    pub function: Generated,
    pub cells: u32,
}

/// A way into generated code.
pub(crate) struct EntryPoint {
    pub function: Generated,
    /// Quicker ways to run most cells, to be tried in turn.
    pub groups: Vec<Groups>,
    /// For a kernel whose groups may not be quicker. A reduction's result would depend on the winner.
    pub race: Option<Race>,
    pub shape: EntrySignature,
    /// What to blame for a failure that has no line of its own.
    pub span: Span,
}

/// The machine code of one export.
pub(crate) struct MachineCode {
    pub entries: Vec<EntryPoint>,
    /// The requests that the code makes, by the index that it passes.
    pub services: Vec<Service>,
    /// What it asks of objects.
    pub queries: Vec<Query>,
    /// A guess at the instructions that a cell runs; at least 1.
    pub cost: u64,
    /// How long a cell took in the last launch; 0 before the first.
    pub picoseconds: AtomicU64,
    /// The order that its cells must keep.
    pub order: Option<rsc_ir::passes::CellOrder>,
    /// What must have packed rows for a kernel's to be [joined](crate::joining), if they can be.
    pub indexed: Option<Vec<Indexed>>,
    /// The words that a kernel may be specialised on.
    pub steering: Vec<Word>,
    pub largest_frame: usize,
    pub binning: Binning,
    /// The most stack that it can take, unless it may recurse.
    pub stack_bytes: Option<usize>,
    pub _executable: Executable,
}

impl MachineCode {
    /// Whether it must run on one of the engine's own threads.
    pub fn needs_deep_stack(&self) -> bool {
        self.stack_bytes.is_none_or(|bytes| bytes > BORROWED_STACK_BYTES)
    }
}
