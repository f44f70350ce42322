//! What is known only when a launch is issued.

use super::{Alternative, Device, Object, Slot};
use rsc_ir::GlobalId;

/// What a slot names, when that is not the start of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pointee {
    /// Nothing, or nothing that still exists. An access through it reports [`rsc_ir::Fault::Null`].
    Null,
    /// Some place within an object.
    Inside,
    /// Some place within a global.
    Global(GlobalId),
}

/// What is known only when a launch is issued. The default knows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Facts {
    /// Whether to report accesses that are out of range.
    pub checked: bool,
    /// The exceptions to [`Plan::pointers`](super::Plan::pointers). The plan that results may name further slots.
    pub pointers: Vec<(Slot, Pointee)>,
    /// Whether an old-style kernel's user data is null.
    pub no_user_data: bool,
    /// The objects that are too large for one binding, each with the number of parts that it is bound in.
    pub banks: Vec<(Object, u32)>,
    /// The size of each such part but the last; a power of two.
    pub bank_bytes: u32,
    /// The bytes in a cell of some of [`Plan::cell_sizes`](super::Plan::cell_sizes), and of each input or output whose
    /// element is not the type that the kernel declares.
    pub cell_bytes: Vec<(Object, u32)>,
    /// The values of some of [`Plan::shaping_words`](super::Plan::shaping_words).
    pub values: Vec<((GlobalId, u32), u32)>,
    /// If known, the sets of two or more bound objects that are one allocation; all others are then distinct.
    pub aliases: Option<Vec<Vec<Object>>>,
    /// About how many cells the launch has for each compute unit; see [`Plan::cells_per_unit`](super::Plan::cells_per_unit).
    pub cells_per_unit: Option<u32>,
    /// One of [`Plan::alternatives`](super::Plan::alternatives), in place of the compiler's own choice.
    pub alternative: Option<Alternative>,
    /// Whether the launch is a single row, so that cells along y would be wasted.
    pub single_row: bool,
    /// Whether every cell's z is 0.
    pub is_flat: bool,
    /// Whether it has [`BROAD`](Self::BROAD) cells or more along both x and y, so that square workgroups waste little.
    pub is_broad: bool,
}

impl Facts {
    /// See [`is_broad`](Self::is_broad).
    pub const BROAD: u32 = 128;

    /// Whether the launch has too few cells to hide the wait for memory behind each other.
    pub fn has_few_cells(&self, device: &Device) -> bool {
        self.cells_per_unit.is_some_and(|cells| cells < device.family().threads_per_unit / 8)
    }
}
