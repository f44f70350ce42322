//! How a launch finds the objects that a kernel uses.

use rsc_ir::GlobalId;

/// Memory that holds a pointer or a handle.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Holder {
    Global(GlobalId),
    Object(Box<Object>),
}

/// The place of a stored pointer or handle: eight bytes, offset then region.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    /// The memory that it lies in.
    pub holder: Holder,
    /// In bytes.
    pub offset: u32,
}

/// An object, by how a launch finds it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// The allocation of this input.
    Input(u32),
    /// The output allocation.
    Output,
    /// The bytes of an old-style kernel's user data, which kernels only read; null if there are none.
    UserData,
    /// Whatever the slot names when the launch is issued.
    Held(Slot),
    /// An allocation's element.
    ElementOf(Box<Object>),
}
