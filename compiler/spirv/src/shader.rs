//! A compute shader in the IR: what the lowering of a kernel makes and the emitter takes.

use rsc_ir::{Function, MemoryId, Scalar};

/// An array of 32-bit words that a shader reads or writes. Nothing checks an index: the lowering has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Memory {
    /// A storage buffer of set 0, of any length. If `aliased`, another binding may be the same buffer. If
    /// `exchanged`, threads may pass data through it across a barrier or a fence.
    Storage { binding: u32, aliased: bool, exchanged: bool },
    /// A storage buffer as an array of bytes or of shorts. Each is read as a word, and written from a word's low bits.
    Narrow { of: MemoryId, unit: Scalar },
    /// A uniform buffer of set 0, of a multiple of four words.
    Uniform { binding: u32, words: u32 },
    /// The push constants. Indices are constant.
    Push { words: u32 },
    /// Shared by a workgroup; not initialised.
    Workgroup { words: u32 },
    /// Each thread's own; not initialised.
    Private { words: u32 },
    /// A table in the module itself.
    Constant(Vec<u32>),
}

/// One entry point.
#[derive(Clone, Debug)]
pub(crate) struct Shader {
    /// The string of its `OpEntryPoint`.
    pub name: String,
    /// Its function is named `__rsov_entry_` and this.
    pub symbol: String,
    /// `LocalSize` along x.
    pub workgroup_size: u32,
    /// By [`rsc_ir::MemoryId`], each with a name for the disassembly.
    pub memories: Vec<(String, Memory)>,
    /// Takes and returns nothing. Holds only arithmetic, constructs and [`rsc_ir::GpuOp`]s other than `Parameter` and
    /// `Region`.
    pub function: Function,
}
