//! The host engine: runs invokables, kernels and reductions on the processor, from the IR, through Cranelift.
//!
//! `simd` turns a kernel into a function for groups of cells, `translate` writes code that cannot trap or leave its
//! regions, and `compile` links it. While it runs, each thread has a `Context`, which the code shares with the
//! `callbacks` that take it back into Rust. `docs/host-engine.md` has the design.

mod binning;
mod bins;
mod callbacks;
mod clearing;
mod code;
mod compile;
mod context;
mod contract;
mod devirtualize;
mod environment;
mod executable;
mod factor;
mod fault;
mod launch;
mod machine;
mod optimize;
mod pieces;
mod race;
mod row;
mod script_memory;
mod simd;
#[cfg(test)]
mod tests;
mod thread;
mod translate;
mod workers;

pub use code::Export;
pub use environment::{Access, Environment};
pub use fault::{Cause, Failure};
pub use launch::Launch;
pub use machine::probe;
pub use optimize::PASSES;
pub use script_memory::ScriptMemory;

use code::MachineCode;
use rsc_ir::{FunctionId, GlobalLayout, Module};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use thread::{Buffer, Run, Thread};

/// The machine stack that a script's calls may take, on each thread.
const MAX_STACK_BYTES: usize = 16 << 20;
/// The memory that a script's large and run-time-sized locals may take together, on each thread.
const MAX_LOCAL_BYTES: usize = 256 << 20;

/// The machine code of one script, for all its instances. Each export is compiled when it first runs.
pub struct Engine {
    module: Arc<Module>,
    layout: GlobalLayout,
    /// By global: whether the environment must be asked before it is touched.
    shared: Vec<bool>,
    optimize: bool,
    /// By export, and whether it is checked.
    slots: Mutex<FxHashMap<(Export, bool), Arc<Slot>>>,
}

impl Engine {
    /// An engine that calls [`Environment::acquire_global`] before it touches a global that is marked in `shared`.
    pub fn new(module: Arc<Module>, mut shared: Vec<bool>, optimize: bool) -> Self {
        shared.resize(module.globals.len(), false);
        Self { layout: module.global_layout(), module, shared, optimize, slots: Mutex::default() }
    }

    /// Runs `init`, with no arguments, or an invokable's adapter, with the struct of its parameters.
    pub fn invoke(
        &self,
        environment: &dyn Environment,
        function: FunctionId,
        arguments: &[u8],
        checked: bool,
    ) -> Result<(), Failure> {
        let code = self.code(Export::Invokable(function), checked)?;
        let run = Run::new(self, environment, &code, None);
        workers::with_stack_for(&code, || {
            let mut arguments = Buffer::holding(arguments, 0)?;
            Thread::new(&run).call_with(&code.entries[0], &mut [&mut arguments])
        })
    }

    /// Whether an export can run without compiling. It never waits for a compilation.
    pub fn is_ready(&self, export: Export, checked: bool) -> bool {
        self.slot(export, checked).code.get().is_some()
    }

    /// Compiles an export now, unless it is ready. Only callers that need the same code wait for one another.
    pub fn prepare(&self, export: Export, checked: bool) -> Result<(), Failure> {
        self.code(export, checked).map(drop)
    }

    fn slot(&self, export: Export, checked: bool) -> Arc<Slot> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner).entry((export, checked)).or_default().clone()
    }

    fn code(&self, export: Export, checked: bool) -> Result<Arc<MachineCode>, Failure> {
        let slot = self.slot(export, checked);
        let _compiling = slot.compiling.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(code) = slot.code.get() {
            return Ok(code.clone());
        }
        let start = std::time::Instant::now();
        let code = rsc_ir::with_deep_stack(|| MachineCode::compile(self, export, checked))?;
        log::debug!("compiled {export:?} of `{}` in {:.1?}", self.module.name, start.elapsed());
        Ok(slot.code.get_or_init(|| Arc::new(code)).clone())
    }
}

/// The place for one export's code. A failure is not kept, since memory may be found the next time.
#[derive(Default)]
struct Slot {
    code: OnceLock<Arc<MachineCode>>,
    compiling: Mutex<()>,
}
