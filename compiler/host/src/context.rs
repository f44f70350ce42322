//! The memory that generated code and Rust share on one thread. The translator takes its offsets from these types.

use super::fault::Stop;
use rsc_ir::Span;
use std::ptr;

/// The most pointers that an adapter takes: eight inputs, an output and user data.
pub(crate) const MAX_CURSORS: usize = 10;
/// Entries in [`Context::tables`].
pub(crate) const MAX_TABLES: usize = 8;
/// Entries in [`Context::regions`].
pub(crate) const REGION_SLOTS: u32 = 256;
/// Entries in [`Context::facts`].
pub(crate) const FACT_SLOTS: u32 = 64;
/// Entries in [`Facts::values`], which is more than there are queries.
pub(crate) const MAX_QUERIES: usize = 31;
/// See [`slot`].
pub(crate) const SLOT_SHIFT: u32 = 22;

/// Where a region belongs in a cache of `slots` entries. The high bits keep globals, objects and locals apart.
pub(crate) fn slot(region: u32, slots: u32) -> usize {
    (region.wrapping_add(region >> SLOT_SHIFT) % slots) as usize
}

// Generated code finds an entry by shifting.
const _: () = assert!(size_of::<RegionEntry>().is_power_of_two() && size_of::<Facts>().is_power_of_two());

/// The first argument of every generated function.
#[repr(C)]
pub(crate) struct Context {
    /// After each call, generated code returns unless this is [`Stop::Running`].
    pub stop: Stop,
    /// The innermost source of the user's that was running when it stopped.
    pub span: Span,
    /// The coordinates of the running cell. An entry point runs from this cell up to `row_end`.
    pub cell: [u32; 3],
    pub row_end: u32,
    pub dimensions: [u32; 3],
    /// 1 if no other thread takes part in the launch for now, so that atomics need no lock, and otherwise 0.
    pub is_alone: u32,
    pub globals: *mut u8,
    /// The lowest address that a function's frame may reach.
    pub stack_limit: usize,
    /// The newest of the live locals that have a region.
    pub locals: *const LocalRecord,
    /// The entry point's pointer parameters.
    pub cursors: [Cursor; MAX_CURSORS],
    /// Where the thread collects the atomics on the first bytes of a region; see [`bins`](super::bins).
    pub tables: [View; MAX_TABLES],
    /// The size of each of those tables that no atomic can pass by, and 0 for the others.
    pub whole_tables: [u32; MAX_TABLES],
    /// A direct-mapped cache of the regions that have been touched.
    pub regions: [RegionEntry; REGION_SLOTS as usize],
    /// A direct-mapped cache of the objects that have been asked about.
    pub facts: [Facts; FACT_SLOTS as usize],
}

impl Context {
    pub fn new(globals: *mut u8, dimensions: [u32; 3]) -> Self {
        Self {
            stop: Stop::Running,
            span: Span::NONE,
            cell: [0; 3],
            row_end: 0,
            dimensions,
            is_alone: 0,
            globals,
            stack_limit: 0,
            locals: ptr::null(),
            cursors: [Cursor::NULL; MAX_CURSORS],
            tables: [View::EMPTY; MAX_TABLES],
            whole_tables: [0; MAX_TABLES],
            regions: RegionEntry::empty_cache(),
            facts: [Facts::default(); FACT_SLOTS as usize],
        }
    }
}

/// The bytes of a region that are open to some access.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct View {
    pub base: *mut u8,
    pub bytes: u32,
}

impl View {
    pub const EMPTY: Self = Self { base: ptr::null_mut(), bytes: 0 };
}

/// A pointer parameter of an entry point, which may step along a row.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Cursor {
    /// Where the region starts.
    pub base: *mut u8,
    pub offset: usize,
    /// Bytes from cell to cell.
    pub step: usize,
    pub region: u32,
}

impl Cursor {
    pub const NULL: Self = Self { base: ptr::null_mut(), offset: 0, step: 0, region: 0 };
}

/// A local that pointers may name, in a list through the frames of the machine stack.
#[repr(C)]
pub(crate) struct LocalRecord {
    pub older: *const LocalRecord,
    pub base: *mut u8,
    pub bytes: u32,
    /// One more than the older one's.
    pub region: u32,
}

/// Where a region lies. The arrays are indexed by [`Access`](super::Access).
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(crate) struct RegionEntry {
    /// The region, if it is ready for that access; otherwise a number that belongs in another slot.
    pub tags: [u32; 2],
    /// A constant global has no bytes to write.
    pub bytes: [u32; 2],
    pub base: *mut u8,
}

impl RegionEntry {
    pub fn empty_cache() -> [Self; REGION_SLOTS as usize] {
        let mut cache = [Self { tags: [0; 2], bytes: [0; 2], base: ptr::null_mut() }; REGION_SLOTS as usize];
        cache[0].tags = [1; 2];
        cache
    }
}

/// Every answer that the code needs about one object. All zeros is the truth about null.
#[derive(Clone, Copy, Default)]
#[repr(C, align(128))]
pub(crate) struct Facts {
    pub handle: u32,
    /// In the order of [`MachineCode::queries`](crate::code::MachineCode::queries).
    pub values: [u32; MAX_QUERIES],
}
