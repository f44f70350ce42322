//! What an entry point asks of its caller.

use std::fmt;

/// A compute entry point, and only those parts of its module that it uses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name in `OpEntryPoint`.
    pub name: String,
    /// Invocations along each axis of a workgroup.
    pub workgroup_size: [u32; 3],
    /// The buffers, in order of set and binding.
    pub bindings: Vec<BindingInfo>,
    /// The size of the push constants in bytes.
    pub push_constant_size: u32,
    /// The specialisation constants, in order of ID.
    pub constants: Vec<ConstantInfo>,
    /// The names of the SPIR-V capabilities that it needs.
    pub capabilities: Vec<String>,
    /// Whether it has any loop.
    pub has_loops: bool,
}

/// A buffer that an entry point uses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BindingInfo {
    /// The descriptor set.
    pub set: u32,
    /// The number within the set.
    pub binding: u32,
    /// How many buffers there are: 1 unless it is an array of them.
    pub count: u32,
    /// Storage or uniform.
    pub kind: BindingKind,
    /// The name of the variable or its block, if the module has one.
    pub name: Option<String>,
    /// False for uniform buffers and those declared `NonWritable`.
    pub writable: bool,
    /// The bytes that it declares, not counting a run-time array.
    pub min_size: u64,
}

/// The kind of a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BindingKind {
    /// A storage buffer.
    Storage,
    /// A uniform buffer.
    Uniform,
}

/// A specialisation constant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConstantInfo {
    /// The `SpecId`.
    pub id: u32,
    /// The name, if the module has one.
    pub name: Option<String>,
    /// The class of its type.
    pub kind: ConstantKind,
    /// The width of its type; 32 for a Boolean.
    pub bits: u32,
    /// The bits of the value that it has unless it is given another.
    pub default: u64,
}

/// The class of a specialisation constant's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstantKind {
    /// Zero is false.
    Bool,
    /// A signed integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
    /// A floating-point number.
    Float,
}

impl fmt::Display for BindingInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "binding {}", self.binding)?;
        if self.set != 0 {
            write!(f, " in set {}", self.set)?;
        }
        self.name.as_ref().map_or(Ok(()), |name| write!(f, " (`{name}`)"))
    }
}
