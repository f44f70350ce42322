//! Compiles one export, with all that it calls, and owns the machine code.

use super::bins::Binning;
use super::context::{Context, MAX_CURSORS};
use super::executable::{Executable, Image};
use super::fault::refusal;
use super::machine::host_isa;
use super::translate::{self, Pointer, Shape, Unit};
use super::{Cause, Engine, MAX_STACK_BYTES};
use cranelift_frontend::FunctionBuilderContext;
use rsc_ir::interface::{DataType, Input};
use rsc_ir::passes::Prepared;
use rsc_ir::{FunctionId, Module, Service, Span};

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
    fn shapes(self, module: &Module) -> (Vec<Shape>, Span) {
        let cell = |ty: &DataType, writable| Pointer { own_bytes: ty.size(), steps: true, writable };
        let cells = |inputs: &[Input]| inputs.iter().map(|input| cell(&input.ty, false)).collect::<Vec<_>>();
        let whole = |ty: &DataType| Pointer { own_bytes: ty.size(), steps: false, writable: true };
        // Arguments and user data may be short or missing.
        let unknown = Pointer { own_bytes: 0, steps: false, writable: false };
        let once = |function, pointers| Shape { function, for_cells: false, pointers };
        match self {
            Self::Invokable(function) => {
                (vec![once(function, vec![unknown; module[function].params().len()])], module[function].span)
            }
            Self::Kernel(index) => {
                let kernel = &module.kernels[index];
                let mut pointers = cells(&kernel.inputs);
                pointers.extend(kernel.output.iter().map(|output| cell(output, true)));
                pointers.extend(kernel.user_data.iter().map(|_| unknown));
                (vec![Shape { function: kernel.function, for_cells: true, pointers }], kernel.span)
            }
            Self::Reduction(index) => {
                let reduction = &module.reductions[index];
                let accumulator = whole(&reduction.accumulator);
                let pointers = [vec![accumulator], cells(&reduction.inputs)].concat();
                let shapes = vec![
                    once(reduction.initializer, vec![accumulator]),
                    Shape { function: reduction.accumulate, for_cells: true, pointers },
                    once(reduction.combine, vec![accumulator; 2]),
                    once(reduction.outconverter, vec![whole(&reduction.result), accumulator]),
                ];
                (shapes, reduction.span)
            }
        }
    }
}

/// A way into generated code.
pub(crate) struct Entry {
    /// Valid while its [`Code`] lives.
    pub function: unsafe extern "C" fn(*mut Context),
    pub shape: Shape,
    /// What to blame for a failure that has no line of its own.
    pub span: Span,
}

/// The machine code of one export.
pub(crate) struct Code {
    pub entries: Vec<Entry>,
    /// The requests that the code makes, by the index that it passes.
    pub services: Vec<Service>,
    /// A guess at the instructions that a cell runs; at least 1.
    pub cost: u64,
    pub largest_frame: usize,
    pub binning: Binning,
    /// The most stack that it can take, unless it may recurse.
    stack_bytes: Option<usize>,
    _executable: Executable,
}

impl Code {
    /// Needs the stack of [`rsc_ir::with_deep_stack`].
    pub fn compile(engine: &Engine, export: Export, checked: bool) -> Result<Self, Cause> {
        let (shapes, span) = export.shapes(&engine.module);
        if shapes.iter().any(|shape| shape.pointers.len() > MAX_CURSORS) {
            return Err(refusal("too many inputs"));
        }
        let isa = host_isa()?;
        let prepared = Prepared::new(&engine.module, checked);
        let unit = Unit::new(engine, &*isa, &prepared, &shapes);
        let mut image = Image::default();
        let mut builder = FunctionBuilderContext::new();
        let mut services = Vec::new();

        let mut frames = vec![image.define(&*isa, Unit::MISS, translate::miss_stub(&*isa, &mut builder))?];
        for (&id, callee) in &unit.callees {
            let function = translate::callee(&unit, callee, &mut services, &mut builder);
            frames.push(image.define(&*isa, Unit::callee_symbol(id), function)?);
        }
        for (index, (entry, shape)) in unit.entries.iter().zip(&shapes).enumerate() {
            let function = translate::entry(&unit, entry, shape, &mut services, &mut builder);
            frames.push(image.define(&*isa, Unit::entry_symbol(index), function)?);
        }
        let executable = image.load()?;

        let entry = |(index, shape)| {
            let address = executable.address(Unit::entry_symbol(index));
            // SAFETY: `translate::entry` gave it this signature, in the platform's convention.
            let function = unsafe { std::mem::transmute::<*const u8, unsafe extern "C" fn(*mut Context)>(address) };
            Entry { function, shape, span }
        };
        let largest_frame = frames.iter().copied().max().unwrap_or(0);
        // An entry point does not check its own frame.
        if largest_frame > MAX_STACK_BYTES / 2 {
            return Err(Cause::TooDeep);
        }
        Ok(Self {
            entries: shapes.into_iter().enumerate().map(entry).collect(),
            services,
            cost: unit.cost(),
            largest_frame,
            stack_bytes: (!unit.recursive).then(|| frames.iter().sum()),
            binning: unit.binning,
            _executable: executable,
        })
    }

    /// Whether it must run on one of the engine's own threads.
    pub fn needs_deep_stack(&self) -> bool {
        self.stack_bytes.is_none_or(|bytes| bytes > BORROWED_STACK_BYTES)
    }
}
