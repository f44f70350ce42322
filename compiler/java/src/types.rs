//! Which Java type stands for each of a script's, as `llvm-rs-cc` has it, and which have none.

use std::collections::HashSet;
use std::sync::Arc;

use rsc_ir::Span;
use rsc_ir::interface::{DataType, Field, Number, ObjectKind, Struct};

use crate::{Omission, names};

/// A method holds 64 KiB of code, and some of a struct's visit every member.
const MAX_MEMBERS: usize = 512;
const MAX_DIMENSIONS: usize = 8;

/// The structs that a script's class names, and the exports that it leaves out.
#[derive(Default)]
pub struct Types {
    pub structs: Vec<Arc<Struct>>,
    pub omissions: Vec<Omission>,
    admitted: HashSet<*const Struct>,
}

impl Types {
    /// Makes sure that Java can hold a value of `ty`, or says why it cannot.
    pub fn admit(&mut self, ty: &DataType) -> Result<(), String> {
        let (innermost, lengths) = dimensions(ty);
        match innermost {
            _ if lengths.len() > MAX_DIMENSIONS => Err(format!("an array has over {MAX_DIMENSIONS} dimensions")),
            DataType::Void => Err("its type is incomplete".into()),
            DataType::Pointer(_) => Err("Java can give a pointer only to a global of its own".into()),
            DataType::Struct(layout) => self.admit_struct(layout),
            _ => Ok(()),
        }
    }

    fn admit_struct(&mut self, layout: &Arc<Struct>) -> Result<(), String> {
        if self.admitted.contains(&Arc::as_ptr(layout)) {
            return Ok(());
        } else if layout.name.is_empty() {
            return Err("a struct has no name".into());
        }
        let refuse = |fault: &str| Err(format!("'{}' {fault}", layout.name));
        if layout.size == 0 {
            return refuse("is empty");
        } else if layout.fields.len() > MAX_MEMBERS {
            return refuse(&format!("has over {MAX_MEMBERS} members"));
        }
        let mut end = 0;
        for field in members(layout) {
            if field.bits.is_some() {
                return refuse("has bit-fields");
            } else if field.offset < end {
                return refuse("has members that overlap");
            } else if is_unaligned(layout, field) && field.ty.holds_pointers() {
                return refuse("is packed, and holds an object or a pointer");
            }
            self.admit(&field.ty)?;
            end = field.offset + field.ty.size();
        }
        self.admitted.insert(Arc::as_ptr(layout));
        self.structs.push(layout.clone());
        Ok(())
    }

    pub fn omit(&mut self, span: Span, name: &str, why: &str) {
        self.omissions.push(Omission { span, message: format!("'{name}' is left out of the Java class: {why}") });
    }
}

/// The members that take room.
pub fn members(layout: &Struct) -> impl Iterator<Item = &Field> {
    layout.fields.iter().filter(|field| field.ty.size() > 0)
}

/// Whether packing may leave a member at an address that its type would not have.
pub fn is_unaligned(layout: &Struct, field: &Field) -> bool {
    !field.offset.is_multiple_of(field.ty.align()) || layout.align < field.ty.align()
}

/// What an array is finally made of, and its lengths from the outermost in. Any other type has none.
pub fn dimensions(mut ty: &DataType) -> (&DataType, Vec<u32>) {
    let mut lengths = Vec::new();
    while let DataType::Array(item, length) = ty {
        lengths.push(*length);
        ty = item;
    }
    (ty, lengths)
}

/// The type of a value that was admitted.
pub fn java(ty: &DataType) -> String {
    match ty {
        DataType::Bool => "boolean".into(),
        DataType::Number(number, 1) => primitive(*number).into(),
        DataType::Number(number, lanes) => {
            let (initial, rest) = primitive(*number).split_at(1);
            format!("{}{rest}{lanes}", initial.to_uppercase())
        }
        DataType::Matrix(order) => format!("Matrix{order}f"),
        DataType::Array(item, _) => format!("{}[]", java(item)),
        DataType::Struct(layout) => format!("{}.Item", struct_class(layout)),
        DataType::Object(kind) => object_class(*kind).into(),
        DataType::Void | DataType::Pointer(_) => unreachable!("'{ty}' is never admitted"),
    }
}

/// An unsigned number goes in the next wider type, and a `half` is its bits.
fn primitive(number: Number) -> &'static str {
    match number {
        Number::I8 => "byte",
        Number::U8 | Number::I16 | Number::F16 => "short",
        Number::U16 | Number::I32 => "int",
        Number::U32 | Number::I64 | Number::U64 => "long",
        Number::F32 => "float",
        Number::F64 => "double",
    }
}

/// The primitive of the same size, which arrays of cells are made of.
pub fn same_size_primitive(number: Number) -> &'static str {
    match number {
        Number::U8 => "byte",
        Number::U16 => "short",
        Number::U32 => "int",
        _ => primitive(number),
    }
}

/// As in `Element.U8` and `FieldPacker.addU8`.
pub fn number_code(number: Number) -> &'static str {
    ["I8", "U8", "I16", "U16", "I32", "U32", "I64", "U64", "F16", "F32", "F64"][number as usize]
}

fn object_class(kind: ObjectKind) -> &'static str {
    ["Allocation", "Element", "Type", "Sampler", "Script"][kind as usize]
}

pub fn struct_class(layout: &Struct) -> String {
    format!("ScriptField_{}", names::suffix(&layout.name))
}

/// The expression for the `Element` of a type that is no array, given one for the `RenderScript`.
pub fn element(ty: &DataType, context: &str) -> String {
    let name = match ty {
        DataType::Struct(layout) => return format!("{}.createElement({context})", struct_class(layout)),
        DataType::Bool => "BOOLEAN".into(),
        DataType::Number(number, 1) => number_code(*number).into(),
        DataType::Number(number, lanes) => format!("{}_{lanes}", number_code(*number)),
        DataType::Matrix(order) => format!("MATRIX_{order}X{order}"),
        DataType::Object(kind) => object_class(*kind).to_uppercase(),
        DataType::Void | DataType::Pointer(_) | DataType::Array(..) => unreachable!("'{ty}' is no element"),
    };
    format!("Element.{name}({context})")
}

pub fn is_primitive(ty: &DataType) -> bool {
    matches!(ty, DataType::Bool | DataType::Number(_, 1))
}

/// The literal for a primitive, from its bytes.
pub fn literal(ty: &DataType, byte_at: impl Fn(u32) -> u8) -> String {
    let bits = (0..ty.size()).rev().fold(0, |bits, at| bits << 8 | u64::from(byte_at(at)));
    let float = |class: &str, digits: String, suffix: &str| match digits.as_str() {
        "inf" => format!("{class}.POSITIVE_INFINITY"),
        "-inf" => format!("{class}.NEGATIVE_INFINITY"),
        "NaN" => format!("{class}.NaN"),
        _ => digits + suffix,
    };
    match *ty {
        DataType::Number(Number::F16, _) => format!("(short) {bits:#06x}"),
        DataType::Number(Number::F32, _) => float("Float", format!("{:?}", f32::from_bits(bits as u32)), "f"),
        DataType::Number(Number::F64, _) => float("Double", format!("{:?}", f64::from_bits(bits)), ""),
        DataType::Number(number, _) => {
            let value = if number.is_signed_int() { number.scalar().signed(bits) } else { bits as i64 };
            format!("{value}{}", if primitive(number) == "long" { "L" } else { "" })
        }
        _ => (bits != 0).to_string(),
    }
}
