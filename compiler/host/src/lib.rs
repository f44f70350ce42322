//! The host engine: runs invokables, kernels and reductions on the processor, from the IR, through Cranelift.
//!
//! `simd` turns a kernel into a function for groups of cells, `translate` writes code that cannot trap or leave its
//! regions, and `compile` links it. While it runs, each thread has a `Context`, which the code shares with the
//! `callbacks` that take it back into Rust. `docs/host-engine.md` has the design.

mod binning;
mod bins;
mod callbacks;
mod clamps;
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
mod joining;
mod launch;
mod machine;
mod optimize;
mod pieces;
mod race;
mod row;
mod script_memory;
mod simd;
mod steering;
#[cfg(test)]
mod tests;
mod thread;
mod translate;
mod variants;
mod workers;

pub use code::Export;
pub use environment::{Access, Environment};
pub use fault::{Cause, Failure};
pub use launch::Launch;
pub use machine::probe;
pub use optimize::PASSES;
pub use script_memory::ScriptMemory;
pub use variants::Settings;

use code::MachineCode;
use rsc_ir::{FunctionId, GlobalLayout, Module};
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;
use steering::Word;
use thread::{Buffer, Run, Thread};
use variants::Variants;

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

    /// The values to [`specialize`](Self::specialize) a ready kernel on before a launch of so many cells, if that
    /// should pay. With `None` it is taken to.
    pub fn settings_due(&self, environment: &dyn Environment, kernel: usize, cells: Option<u64>) -> Option<Settings> {
        let slot = self.slot(Export::Kernel(kernel), false);
        let general = slot.code.get()?;
        let settings = self.settings(environment, general)?;
        let launch = cells.map_or(std::time::Duration::MAX, |cells| general.time_for(cells));
        slot.variants().is_due(&settings, launch).then_some(settings)
    }

    /// Compiles a kernel again for launches with these values, which then give the same results sooner.
    pub fn specialize(&self, kernel: usize, settings: &Settings) {
        let export = Export::Kernel(kernel);
        let slot = self.slot(export, false);
        let _compiling = slot.compiling.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(general) = slot.code.get().filter(|_| !slot.variants().has_code(settings)) {
            let words: Vec<_> = general.steering.iter().copied().zip(settings.0.iter().copied()).collect();
            // A launch must not fail for want of code that is merely quicker.
            let code = self.compile(&slot, export, false, &words).map_or_else(|_| general.clone(), Arc::new);
            code.picoseconds.store(general.picoseconds.load(Relaxed), Relaxed);
            slot.variants().keep(settings, code);
        }
    }

    /// `None` if nothing steers the code.
    fn settings(&self, environment: &dyn Environment, general: &MachineCode) -> Option<Settings> {
        general.steering.first()?;
        Some(Settings(general.steering.iter().map(|&word| self.read_word(environment, word)).collect()))
    }

    fn read_word(&self, environment: &dyn Environment, (global, offset): Word) -> u32 {
        let (globals, offset) = (environment.globals(), (self.layout.offsets[global.index()] + offset) as usize);
        assert!(offset + 4 <= globals.len(), "the globals are another script's");
        // SAFETY: The word lies in the globals, which the environment keeps valid.
        unsafe { globals.cast::<u8>().add(offset).cast::<u32>().read_unaligned() }
    }

    fn slot(&self, export: Export, checked: bool) -> Arc<Slot> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner).entry((export, checked)).or_default().clone()
    }

    fn code(&self, export: Export, checked: bool) -> Result<Arc<MachineCode>, Failure> {
        let slot = self.slot(export, checked);
        if let Some(code) = slot.code.get() {
            return Ok(code.clone());
        }
        let _compiling = slot.compiling.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(code) = slot.code.get() {
            return Ok(code.clone());
        }
        let code = self.compile(&slot, export, checked, &[])?;
        Ok(slot.code.get_or_init(|| Arc::new(code)).clone())
    }

    fn compile(&self, slot: &Slot, export: Export, checked: bool, words: &[(Word, u32)]) -> Result<MachineCode, Cause> {
        let start = Instant::now();
        let code = rsc_ir::with_deep_stack(|| MachineCode::compile(self, export, checked, words));
        let (name, time) = (&self.module.name, start.elapsed());
        match words.len() {
            0 => log::debug!("compiled {export:?} of `{name}` in {time:.1?}"),
            count => log::debug!("specialised {export:?} of `{name}` on {count} words in {time:.1?}"),
        }
        slot.variants().note_compilation(time);
        code
    }
}

/// The place for one export's code. A failure is not kept, since memory may be found the next time.
#[derive(Default)]
struct Slot {
    code: OnceLock<Arc<MachineCode>>,
    variants: Mutex<Variants>,
    compiling: Mutex<()>,
}

impl Slot {
    fn variants(&self) -> MutexGuard<'_, Variants> {
        self.variants.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
