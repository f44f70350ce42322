//! SPIR-V modules: reading them, describing their entry points, and cutting one entry point out.
//!
//! Capabilities and the `WorkgroupSize` built-in belong to a whole module, so one entry point could make its siblings
//! unloadable or change their size. Vulkan is therefore only ever given a slice with one entry point.

mod code;
mod reflect;
mod slice;

use std::fmt;
use std::sync::Arc;

use code::Code;
pub(crate) use code::{instruction, instructions};
pub(crate) use reflect::Entry;
use rspirv::spirv::MAGIC_NUMBER;

use crate::error::require;
use crate::{Error, Result};

/// A parsed SPIR-V module, tied to no device. Clones share it.
#[derive(Clone)]
pub struct Module(pub(crate) Arc<Parsed>);

pub(crate) struct Parsed {
    code: Code,
    entry_points: Vec<EntryPoint>,
    /// What else is known about each of `entry_points`.
    entries: Vec<Entry>,
}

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

impl Module {
    /// Reads the contents of a `.spv` file, in either byte order.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (words, rest) = bytes.as_chunks();
        let read =
            if words.first() == Some(&MAGIC_NUMBER.to_be_bytes()) { u32::from_be_bytes } else { u32::from_le_bytes };
        let words: Vec<_> = words.iter().copied().map(read).collect();
        if words.first() == Some(&MAGIC_NUMBER) && !rest.is_empty() {
            return Err(Error::InvalidModule("it is cut short in the middle of a word".into()));
        }
        Self::from_words(&words)
    }

    /// Reads a module. Its grammar and its references are checked, but that is not full validation.
    pub fn from_words(words: &[u32]) -> Result<Self> {
        let code = Code::parse(words)?;
        let (entry_points, entries) = reflect::entry_points(&code)?.into_iter().unzip();
        Ok(Self(Arc::new(Parsed { code, entry_points, entries })))
    }

    /// The compute entry points, in the module's order.
    pub fn entry_points(&self) -> &[EntryPoint] {
        &self.0.entry_points
    }

    /// Finds an entry point. Without a name, that is the only one, else `main`. The error lists those that exist.
    pub fn entry_point(&self, name: Option<&str>) -> Result<&EntryPoint> {
        Ok(&self.0.entry_points[self.position(name)?])
    }

    /// Makes a module with only this entry point, under a new name, and only the code and capabilities that it needs.
    pub fn extract(&self, entry: Option<&str>, new_name: &str) -> Result<Vec<u32>> {
        require!(!new_name.contains('\0') && new_name.len() < 1 << 16, "{new_name:?} cannot name an entry point");
        Ok(self.slice(self.position(entry)?, new_name))
    }

    pub(crate) fn position(&self, name: Option<&str>) -> Result<usize> {
        let entries = self.entry_points();
        if name.is_none() && entries.len() == 1 {
            return Ok(0);
        }
        entries.iter().position(|entry| entry.name == name.unwrap_or("main")).ok_or_else(|| {
            let names = entries.iter().map(|entry| format!("`{}`", entry.name)).collect::<Vec<_>>().join(", ");
            Error::NoEntryPoint(match name {
                _ if entries.is_empty() => "the module has no compute entry point".into(),
                Some(name) => format!("the module has no entry point `{name}`; it has {names}"),
                None => format!("the module has several entry points and none is `main`; name one of {names}"),
            })
        })
    }

    pub(crate) fn entry(&self, position: usize) -> &Entry {
        &self.0.entries[position]
    }

    pub(crate) fn slice(&self, position: usize, name: &str) -> Vec<u32> {
        self.entry(position).slice.write(&self.0.code, name)
    }

    /// The major and minor version of SPIR-V.
    pub(crate) fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.0.code.header()[1].to_be_bytes();
        (major, minor)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("entry_points", &self.entry_points()).finish_non_exhaustive()
    }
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
