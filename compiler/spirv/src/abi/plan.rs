//! What a launch must bind, pass and dispatch.

use super::{Features, Object, Slot};
use rsc_ir::passes::CellOrder;
use rsc_ir::{Axis, GlobalId, Query, Span};

/// A 32-bit parameter of a dispatch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    /// [`Dispatch::begin`](crate::Dispatch::begin).
    Begin(Axis),
    /// [`Dispatch::end`](crate::Dispatch::end).
    End(Axis),
    /// [`Dispatch::width_log2`](crate::Dispatch::width_log2).
    WidthLog2,
    /// The workgroups of this dispatch along x.
    Groups,
    /// The workgroups of this launch's [`Grid::Strided`] dispatches so far, this one left out.
    GroupsBefore,
    /// The launch's full size on an axis; 0 if it has no such axis.
    Dimension(Axis),
    /// The four bytes at this offset of a global when the launch is issued, with zeros past its end.
    Global(GlobalId, u32),
    /// The object's region, which is its handle. For user data, any region that no other object has.
    Region(Object),
    /// A fact about an object; 0 for null.
    Query(Object, Query),
    /// Where in the allocation the bound range starts, in bytes: 0 unless a [`Binding::cells_only`] is split.
    Base(Object),
    /// Differs from launch to launch, to seed random numbers.
    Seed,
    /// Any number, which comes back in a fault's record.
    Tag,
}

/// What a binding holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    /// The object's bytes, padded to a multiple of 16; anything at all if it is null or no allocation.
    Object(Object),
    /// The one uniform buffer: each of [`Entry::uniform_globals`] whole, then [`Entry::uniform_words`], each of these
    /// parts padded to a multiple of 16 bytes.
    Uniforms,
    /// Each of [`Entry::table_globals`] whole, padded to a multiple of 16 bytes.
    Tables,
    /// The instance's globals, as [`rsc_ir::Module::global_layout`] places them. Only [`Entry::shared_globals`] matter.
    Globals,
    /// A reduction's working memory, of [`Plan::scratch_bytes`]; it need not be cleared. The result ends up at its
    /// start.
    Scratch,
    /// Faults and `rsDebug` lines, laid out as [`report`] says.
    Report,
}

/// The layout of [`Resource::Report`], in words. It starts as zeros.
pub mod report {
    /// The words that the lines asked for, which may be more than there was room for.
    pub const USED: u32 = 0;
    /// The lines that had no room.
    pub const DROPPED: u32 = 1;
    /// The first fault, as 1 plus its position in [`rsc_ir::Fault::ALL`], or 0; then its span, the launch's tag, and
    /// x, y and z.
    pub const FAULT: u32 = 2;
    /// The lines. Each is its length in words, this one counted, then the operands of [`rsc_ir::Service::Debug`]. A
    /// length of 0 ends them.
    pub const LINES: u32 = 8;
    /// The size of the buffer.
    pub const WORDS: u32 = 1 << 16;
}

/// A buffer of descriptor set 0. Its binding number is its position in [`Entry::bindings`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// What to bind. All but [`Resource::Uniforms`] are storage buffers.
    pub resource: Resource,
    /// Whether the entry may read it, if only to keep part of a word.
    pub reads: bool,
    /// Whether the entry may write it.
    pub writes: bool,
    /// Whether the entry touches only the dispatch's own cells of this input or output, rounded out to 16 bytes, so
    /// that a range that covers those is enough.
    pub cells_only: bool,
    /// For an object of [`Facts::banks`](super::Facts::banks), which part of it to bind.
    pub bank: Option<u32>,
}

/// How an entry's workgroups cover a launch; see [`Entry::dispatches`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grid {
    /// One workgroup for each tile of cells.
    #[default]
    Tiled,
    /// Any number of workgroups along x, which share the tiles among them.
    Strided,
    /// One workgroup, whatever the launch.
    Single,
}

/// How threads cover a launch: the fields of an [`Entry`] that tuning chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Tiling {
    pub cells: [u32; 2],
    pub max_width_log2: u32,
    pub workgroup_size: u32,
}

/// Another way to make a kernel's code, in which each cell computes the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alternative {
    /// This in place of the compiler's own choice.
    Tiling(Tiling),
    /// The cells that go on to long work are packed into whole warps.
    Sifted,
    /// One cell for each thread, with nothing tuned but its arithmetic.
    Plain,
    /// The code of `-O0`.
    Untuned,
}

/// One entry point.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// The string of its `OpEntryPoint`.
    pub name: String,
    /// Its `LocalSize` along x, a power of two; the other two are 1.
    pub workgroup_size: u32,
    /// The cells that each thread computes along x and y.
    pub cells: [u32; 2],
    /// The widest that a workgroup should be laid out along x, as the logarithm of its threads.
    pub max_width_log2: u32,
    /// Whether it must be laid out just so wide. Only [`Facts::is_broad`](super::Facts::is_broad) brings that about.
    pub has_fixed_width: bool,
    /// The logarithm of the threads that compute each cell together. It is 0 unless
    /// [`Facts::cells_per_unit`](super::Facts::cells_per_unit) is known.
    pub team_log2: u32,
    /// How it is dispatched.
    pub grid: Grid,
    /// The buffers.
    pub bindings: Vec<Binding>,
    /// The push constants: at most 32.
    pub push_words: Vec<Word>,
    /// See [`Resource::Uniforms`].
    pub uniform_words: Vec<Word>,
    /// See [`Resource::Uniforms`].
    pub uniform_globals: Vec<GlobalId>,
    /// See [`Resource::Tables`].
    pub table_globals: Vec<GlobalId>,
    /// The globals that it reaches through [`Resource::Globals`], each with whether it may write it.
    pub shared_globals: Vec<(GlobalId, bool)>,
}

/// How to run a kernel or a reduction on a device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// The entries to dispatch, in order, each after the one before has finished. A kernel has one.
    pub stages: Vec<Entry>,
    /// The bytes of [`Resource::Scratch`] that any launch needs, and the further bytes for each strided workgroup.
    pub scratch: (u32, u32),
    /// The slots that the plan takes to name the start of an object. One that does not belongs in
    /// [`Facts::pointers`](super::Facts::pointers).
    pub pointers: Vec<Slot>,
    /// The slots that the plan takes to name no object, but a global or nothing. One that does name an object belongs
    /// in [`Facts::pointers`](super::Facts::pointers), as [`Pointee::Inside`](super::Pointee::Inside).
    pub not_objects: Vec<Slot>,
    /// Whether it is right only if no bound allocation's element has pointers or handles in it: it might copy one
    /// through a cast, and use it later.
    pub needs_plain_cells: bool,
    /// A launch that this matters to belongs on the host engine.
    pub cell_order: Option<CellOrder>,
    /// A loop that has no way out. A cell that enters it reports [`rsc_ir::Fault::EndlessLoop`].
    pub endless_loop: Option<Span>,
    /// Allocations whose cell size the code asks for: [`Facts::cell_bytes`](super::Facts::cell_bytes) for them would give faster code.
    pub cell_sizes: Vec<Object>,
    /// Words of globals that bound loops or place stores: [`Facts::values`](super::Facts::values) for them would give faster code.
    pub shaping_words: Vec<(GlobalId, u32)>,
    /// Whether [`Facts::aliases`](super::Facts::aliases) would give faster code.
    pub gains_from_aliases: bool,
    /// Whether [`Facts::is_broad`](super::Facts::is_broad) would.
    pub gains_from_breadth: bool,
    /// The fewest cells for each compute unit with which this code fills a GPU, if cells take long. A launch with fewer
    /// should give [`Facts::cells_per_unit`](super::Facts::cells_per_unit).
    pub cells_per_unit: Option<u32>,
    /// Where the compiler is unsure, what may be faster, for [`Facts::alternative`](super::Facts::alternative).
    pub alternatives: Vec<Alternative>,
    /// Below so many cells for each compute unit, a launch is as long as one thread's code, and should give this for
    /// [`Facts::alternative`](super::Facts::alternative).
    pub for_few_cells: Option<(u32, Tiling)>,
    /// The optional features that the code uses.
    pub needs: Features,
    /// Whether relaxed arithmetic that C has in `double` is done in `float`, for want of Float64.
    pub narrows_double: bool,
    /// Whether integers stand in for doubles or subnormals that the device lacks.
    pub emulates_floats: bool,
}

impl Plan {
    /// For code that is laid out in a way of its own, whatever tiling was chosen.
    pub(crate) fn keep_to_one_tiling(&mut self) {
        (self.alternatives, self.for_few_cells) = Default::default();
    }

    /// The size of [`Resource::Scratch`] when the strided dispatches have this many workgroups in all.
    pub fn scratch_bytes(&self, groups: u32) -> u64 {
        u64::from(self.scratch.0) + u64::from(self.scratch.1) * u64::from(groups)
    }
}

/// Why a kernel or a reduction runs on the host engine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fallback {
    /// Completes "runs on the host because ...".
    pub reason: String,
    /// The cause.
    pub span: Span,
}

impl Fallback {
    /// The reason for a launch that [`Plan::cell_order`] matters to.
    pub const CELL_ORDER: &str = "its cells build on each other's stores, so they must run one after another";

    /// The reason that the compiler gives if types show it, and the runtime if [`Plan::needs_plain_cells`] is not met.
    pub const STORED_POINTER: &str =
        "it uses a handle or a pointer held in an allocation's cells or as a number, and a GPU binds its buffers first";
}
