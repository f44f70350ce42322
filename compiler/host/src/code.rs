//! Compiles one export, with all that it calls, and owns the machine code.

use super::bins::Binning;
use super::context::{Context, MAX_CURSORS};
use super::translate::{self, Pointer, Shape, Unit};
use super::{Cause, Engine, MAX_STACK_BYTES};
use cranelift_codegen::ir;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module as _, default_libcall_names};
use rsc_ir::interface::{DataType, Input};
use rsc_ir::passes::Prepared;
use rsc_ir::{FunctionId, Module, Service, Span};
use std::fmt::Display;
use std::mem::ManuallyDrop;

/// The machine stack that code may take from a caller's thread, whose size is not known.
const BORROWED_STACK_BYTES: usize = 128 << 10;

/// Something that a script exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Export {
    Invokable(FunctionId),
    Kernel(usize),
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
    _memory: Jit,
}

impl Code {
    /// Needs the stack of [`rsc_ir::with_deep_stack`].
    pub fn compile(engine: &Engine, export: Export, checked: bool) -> Result<Self, Cause> {
        let (shapes, span) = export.shapes(&engine.module);
        if shapes.iter().any(|shape| shape.pointers.len() > MAX_CURSORS) {
            return Err(refusal("too many inputs"));
        }
        let mut jit = Jit::new()?;
        let prepared = Prepared::new(&engine.module, checked);
        let unit = Unit::new(engine, &prepared, &shapes, &mut jit.module)?;
        let mut builder = FunctionBuilderContext::new();
        let mut frames = Vec::new();
        let mut services = Vec::new();

        let stub = translate::miss_stub(jit.module.isa(), &mut builder);
        frames.push(jit.define(unit.miss, stub)?);
        for &(callee, declared) in unit.callees.values() {
            let function = translate::callee(&unit, callee, &mut jit.module, &mut services, &mut builder);
            frames.push(jit.define(declared, function)?);
        }
        let mut declared_entries = Vec::new();
        for (entry, shape) in unit.entries.iter().zip(&shapes) {
            let function = translate::entry(&unit, entry, shape, &mut jit.module, &mut services, &mut builder);
            let declared = jit.module.declare_anonymous_function(&function.signature).map_err(refusal)?;
            frames.push(jit.define(declared, function)?);
            declared_entries.push(declared);
        }
        jit.module.finalize_definitions().map_err(refusal)?;

        let entry = |(shape, declared)| {
            let address = jit.module.get_finalized_function(declared);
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
            entries: shapes.into_iter().zip(declared_entries).map(entry).collect(),
            services,
            cost: unit.cost(),
            largest_frame,
            stack_bytes: (!unit.recursive).then(|| frames.iter().sum()),
            binning: unit.binning,
            _memory: jit,
        })
    }

    /// Whether it must run on one of the engine's own threads.
    pub fn needs_deep_stack(&self) -> bool {
        self.stack_bytes.is_none_or(|bytes| bytes > BORROWED_STACK_BYTES)
    }
}

pub(crate) fn refusal(reason: impl Display) -> Cause {
    Cause::Compile(reason.to_string())
}

/// Executable memory, freed on drop.
struct Jit {
    module: ManuallyDrop<JITModule>,
}

// SAFETY: No method takes `&self`, so sharing a reference gives access to nothing.
unsafe impl Sync for Jit {}

impl Jit {
    fn new() -> Result<Self, Cause> {
        let builder = JITBuilder::with_isa(host_isa()?, default_libcall_names());
        Ok(Self { module: ManuallyDrop::new(JITModule::new(builder)) })
    }

    /// Compiles a function, and gives the stack that a call of it takes.
    fn define(&mut self, declared: FuncId, function: ir::Function) -> Result<usize, Cause> {
        /// The return address, the frame pointer and alignment.
        const LINKAGE_BYTES: usize = 64;
        let argument_bytes = 16 * (function.signature.params.len() + function.signature.returns.len());
        let mut context = cranelift_codegen::Context::for_function(function);
        context.set_disasm(log::log_enabled!(log::Level::Trace));
        self.module.define_function(declared, &mut context).map_err(|error| refusal(format_args!("{error:?}")))?;
        let compiled = context.compiled_code().expect("it has just been compiled");
        if let Some(listing) = &compiled.vcode {
            log::trace!("{listing}");
        }
        let frame = compiled.buffer.frame_layout().ok_or_else(|| refusal("the size of a frame is unknown"))?;
        Ok(frame.frame_to_fp_offset as usize + argument_bytes + LINKAGE_BYTES)
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        // SAFETY: The module is taken only here. Each run borrows its `Code`, so none of the code is running.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}

fn host_isa() -> Result<OwnedTargetIsa, Cause> {
    let mut flags = settings::builder();
    for (name, value) in [
        // The IR's passes have done that work. Cranelift's would place each value at its first use, and so sink
        // invariants back into any loop that has an early exit.
        ("opt_level", "none"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_multi_ret_implicit_sret", "true"),
        // Windows grows a stack one page at a time.
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
        // What cranelift-jit requires.
        ("use_colocated_libcalls", "false"),
        ("is_pic", "false"),
    ] {
        flags.set(name, value).map_err(refusal)?;
    }
    cranelift_native::builder().map_err(refusal)?.finish(settings::Flags::new(flags)).map_err(refusal)
}
