//! The macro that includes generated bindings, and what they need. That changes with the exact version, as they do.

use super::{Object, Value};

use crate::program::Program;
use crate::types::{Element, Error, Result};
use rsc_ir::interface::{DataType, Field, Struct};
use std::sync::{Arc, OnceLock};

/// Includes the bindings that `rsc_build::compile` wrote from `build.rs`.
///
/// It defines a type for each script, named after its file, and a module that holds the script's structs. Give it a
/// name to include the output of a build that was given that name.
#[macro_export]
macro_rules! include_scripts {
    () => {
        $crate::include_scripts!("scripts");
    };
    ($name:literal) => {
        ::core::include!(::core::concat!(::core::env!("OUT_DIR"), "/rsc/", $name, ".rs"));
    };
}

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

/// The element that is `count` of another.
pub fn array_element(element: Element, count: u32) -> Element {
    Element::new(DataType::Array(element.data_type().clone().into(), count))
}

/// The bit-field of `width` bits that starts at bit `first` of `bytes`, extended with zeros.
pub fn read_bits(bytes: &[u8], first: usize, width: usize) -> u64 {
    (first..first + width).rev().fold(0, |value, bit| value << 1 | u64::from(bytes[bit / 8] >> (bit % 8) & 1))
}

/// As [`read_bits`], extended with the sign.
pub fn read_signed_bits(bytes: &[u8], first: usize, width: usize) -> i64 {
    (read_bits(bytes, first, width) << (64 - width)) as i64 >> (64 - width)
}

/// Sets a bit-field to the low bits of `value`.
pub fn write_bits(bytes: &mut [u8], first: usize, width: usize, value: impl Into<i128>) {
    let value = value.into();
    for (place, bit) in (first..first + width).enumerate() {
        let byte = &mut bytes[bit / 8];
        *byte = *byte & !(1 << (bit % 8)) | ((value >> place & 1) as u8) << (bit % 8);
    }
}

/// The object that the handle or pointer at offset `at` names, unless it is null or of another type.
pub fn read_object<T: TryFrom<Object>>(value: &Value, at: u32) -> Option<T> {
    value.object(at)?.clone().try_into().ok()
}

/// An array whose items are `stride` bytes apart from offset `at`, each read from its own offset.
pub fn read_array<T, const N: usize>(at: u32, stride: u32, read: impl Fn(u32) -> T) -> [T; N] {
    std::array::from_fn(|index| read(at + index as u32 * stride))
}
