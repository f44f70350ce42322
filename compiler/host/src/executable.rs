//! Links machine code, and maps it for the processor to run.
//!
//! The memory is never writable and executable at once. Nothing here asks more of the system than `mmap` and
//! `mprotect`: before API 29, Android kills a process that calls `membarrier`.

use super::callbacks;
use super::fault::{Cause, refusal};
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{self, ExternalName};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{Context, FinalizedRelocTarget};
use memmap2::{Mmap, MmapMut};
use rustc_hash::FxHashMap;
use std::io::ErrorKind;

/// Functions start on a cache line.
const ALIGNMENT: usize = 64;

/// Names a function within an [`Image`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symbol(pub u32);

/// An address that code holds.
enum Target {
    Generated(Symbol),
    Native(*const ()),
}

/// Functions that have been compiled, and have no address yet.
#[derive(Default)]
pub(crate) struct Image {
    bytes: Vec<u8>,
    starts: FxHashMap<Symbol, usize>,
    /// Where each address goes, and what is added to it.
    addresses: Vec<(usize, Target, i64)>,
}

impl Image {
    /// Compiles a function, and gives the stack that a call of it takes.
    pub fn define(&mut self, isa: &dyn TargetIsa, symbol: Symbol, function: ir::Function) -> Result<usize, Cause> {
        /// The return address, the frame pointer and alignment.
        const LINKAGE_BYTES: usize = 64;
        let argument_bytes = 16 * (function.signature.params.len() + function.signature.returns.len());
        let mut context = Context::for_function(function);
        context.set_disasm(log::log_enabled!(log::Level::Trace));
        context.compile(isa, &mut Default::default()).map_err(|error| refusal(format_args!("{:?}", error.inner)))?;
        let compiled = context.compiled_code().expect("it has just been compiled");
        if let Some(listing) = &compiled.vcode {
            log::trace!("{listing}");
        }
        let start = self.bytes.len().next_multiple_of(ALIGNMENT);
        self.bytes.resize(start, 0);
        self.bytes.extend(compiled.code_buffer());
        self.starts.insert(symbol, start);
        for reloc in compiled.buffer.relocs() {
            let target = match (reloc.kind, &reloc.target) {
                (Reloc::Abs8, FinalizedRelocTarget::ExternalName(ExternalName::User(name))) => {
                    Some(Target::Generated(Symbol(context.func.params.user_named_funcs()[*name].index)))
                }
                (Reloc::Abs8, FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call))) => {
                    callbacks::missing_instruction(*call).map(Target::Native)
                }
                _ => None,
            };
            let target = target.ok_or_else(|| refusal(format_args!("cannot link {reloc:?}")))?;
            self.addresses.push((start + reloc.offset as usize, target, reloc.addend));
        }
        let frame = compiled.buffer.frame_layout().ok_or_else(|| refusal("the size of a frame is unknown"))?;
        Ok(frame.frame_to_fp_offset as usize + argument_bytes + LINKAGE_BYTES)
    }

    /// Every symbol that the code names must have been defined.
    pub fn load(self) -> Result<Executable, Cause> {
        let mut memory = MmapMut::map_anon(self.bytes.len().max(1)).map_err(|_| Cause::OutOfMemory)?;
        memory[..self.bytes.len()].copy_from_slice(&self.bytes);
        for (place, target, addend) in self.addresses {
            let address = match target {
                Target::Generated(symbol) => memory.as_ptr().expose_provenance() + self.starts[&symbol],
                Target::Native(function) => function.expose_provenance(),
            };
            memory[place..][..8].copy_from_slice(&(address as u64).wrapping_add_signed(addend).to_le_bytes());
        }
        #[cfg(target_arch = "aarch64")]
        flush_caches(&memory);
        let memory = memory.make_exec().map_err(|error| match error.kind() {
            ErrorKind::OutOfMemory => Cause::OutOfMemory,
            _ => Cause::Unavailable(format!("the system forbids this process to generate code ({error})")),
        })?;
        Ok(Executable { memory, starts: self.starts })
    }
}

/// Code that can run, until it is dropped.
pub(crate) struct Executable {
    memory: Mmap,
    starts: FxHashMap<Symbol, usize>,
}

impl Executable {
    pub fn address(&self, symbol: Symbol) -> *const u8 {
        self.memory[self.starts[&symbol]..].as_ptr()
    }
}

/// Makes new code visible to the instruction fetch of every core, as Arm's manual lays down for changed instructions.
#[cfg(target_arch = "aarch64")]
fn flush_caches(code: &[u8]) {
    use std::arch::asm;
    /// No core has shorter lines, and the cores of one phone may differ.
    const LINE_BYTES: usize = 16;
    // SAFETY: These change no register and no contents, user code may run them, and the addresses are mapped.
    unsafe {
        code.chunks(LINE_BYTES).for_each(|line| asm!("dc cvau, {}", in(reg) line.as_ptr(), options(nostack)));
        asm!("dsb ish", options(nostack));
        code.chunks(LINE_BYTES).for_each(|line| asm!("ic ivau, {}", in(reg) line.as_ptr(), options(nostack)));
        asm!("dsb ish", options(nostack));
    }
}

/// Drops what this core has fetched ahead. Each thread does so before it enters code that another may have written.
pub(crate) fn discard_prefetched_code() {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: A barrier changes nothing.
    unsafe {
        std::arch::asm!("isb", options(nostack));
    }
}
