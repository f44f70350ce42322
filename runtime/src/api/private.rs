//! What generated bindings need. It changes with the exact version, as they do.

pub use super::bindings::*;

use crate::program::Program;
use crate::types::{Element, Error, Result};
use rsc_ir::interface::{DataType, Field, ObjectKind, Struct};
use std::sync::{Arc, OnceLock};

/// A program that the build embedded, decoded on first use.
pub struct Embedded {
    bytes: &'static [u8],
    program: OnceLock<Result<Program>>,
}

impl Embedded {
    /// `bytes` are a package.
    pub const fn new(bytes: &'static [u8]) -> Self {
        Self { bytes, program: OnceLock::new() }
    }

    /// The program.
    pub fn get(&self) -> Result<&Program> {
        self.program.get_or_init(|| Program::from_package(self.bytes)).as_ref().map_err(Error::clone)
    }
}

/// A member of a struct: its name, its offset, its type and, for a bit-field, its first bit and its width.
pub type Member<'a> = (&'a str, u32, Element, Option<(u8, u8)>);

/// The element of a struct or a union.
pub fn struct_element(name: &str, size: u32, align: u32, members: &[Member<'_>]) -> Element {
    let field = |(name, offset, element, bits): &Member<'_>| Field {
        name: (*name).into(),
        ty: element.data_type().clone(),
        offset: *offset,
        bits: *bits,
        doc: String::new(),
    };
    let fields = members.iter().map(field).collect();
    Element::new(DataType::Struct(Arc::new(Struct { name: name.into(), size, align, fields, ..Struct::default() })))
}

/// The element of any pointer.
pub fn pointer_element() -> Element {
    Element::new(DataType::Pointer(Arc::default()))
}

/// The element of a handle.
pub fn object_element(kind: ObjectKind) -> Element {
    Element::new(DataType::Object(kind))
}
