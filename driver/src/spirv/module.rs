//! A parsed module and its entry points.

use std::fmt;
use std::sync::Arc;

use super::interface::EntryPoint;
use super::listing::Listing;
use super::reflect::{self, Requirements, Slicer};
use super::slice::Slice;
use crate::types::{Error, Result, require};

/// A parsed SPIR-V module, tied to no device. Clones share it.
#[derive(Clone)]
pub struct Module(pub(crate) Arc<Parsed>);

pub(crate) struct Parsed {
    code: Listing,
    entry_points: Vec<EntryPoint>,
    /// One for each of `entry_points`.
    requirements: Vec<Requirements>,
}

impl Module {
    /// Reads the contents of a `.spv` file, in either byte order.
    #[cfg(feature = "grammar")]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        use spirv::MAGIC_NUMBER;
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
    #[cfg(feature = "grammar")]
    pub fn from_words(words: &[u32]) -> Result<Self> {
        let (code, grammar) = super::grammar::Grammar::parse(words)?;
        Self::new(code, &|code, entry, size| grammar.slice(code, entry, size))
    }

    /// Takes a valid module that has one entry point and nothing else, as rsc's back end writes them.
    #[doc(hidden)]
    pub fn trusted(words: &[u32]) -> Result<Self> {
        Self::new(Listing::trusted(words)?, &|code, entry, _| Slice::whole(code, entry))
    }

    fn new(code: Listing, slicer: Slicer<'_>) -> Result<Self> {
        let (entry_points, requirements) = reflect::entry_points(&code, slicer)?.into_iter().unzip();
        Ok(Self(Arc::new(Parsed { code, entry_points, requirements })))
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

    pub(crate) fn requirements(&self, position: usize) -> &Requirements {
        &self.0.requirements[position]
    }

    pub(crate) fn slice(&self, position: usize, name: &str) -> Vec<u32> {
        self.requirements(position).slice.write(&self.0.code, name)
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
