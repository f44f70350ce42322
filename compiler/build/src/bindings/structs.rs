//! Defines the Rust type for a struct or a union.
//!
//! A member becomes a public field where Rust can lay it out as the script does. The bytes between such fields are
//! arrays of their own, which hold the padding, and the members that get methods instead: bit-fields, members that
//! overlap, and those that `packed` has moved off their alignment.

use std::ops::Range;

use rsc_ir::interface::{DataType, Field, Number, Struct};

use super::code::{RustWriter, emit};
use super::names::{Case, Names};
use super::types::{Types, scalar};

const METHODS: [&str; 8] = ["new", "element", "to_value", "from_value", "read", "write", "clone", "default"];

/// A field of the Rust struct.
struct Slot<'a> {
    name: String,
    bytes: Range<u32>,
    /// `None` for an array of bytes.
    member: Option<&'a Field>,
    /// The members that lie in an array of bytes.
    within: Vec<&'a Field>,
}

impl Slot<'_> {
    fn ty(&self) -> DataType {
        let bytes = || DataType::Array(DataType::Number(Number::U8, 1).into(), self.bytes.len() as u32);
        self.member.map_or_else(bytes, |member| member.ty.clone())
    }

    fn is_padding(&self) -> bool {
        self.member.is_none() && self.within.is_empty()
    }
}

fn extent(member: &Field) -> Range<u32> {
    match member.bits {
        Some((first, width)) => {
            member.offset + u32::from(first) / 8..member.offset + (u32::from(first) + u32::from(width)).div_ceil(8)
        }
        None => member.offset..member.offset + member.ty.size(),
    }
}

fn slots(layout: &Struct) -> Vec<Slot<'_>> {
    let mut members: Vec<_> = layout.fields.iter().filter(|member| !extent(member).is_empty()).collect();
    members.sort_by_key(|member| extent(member).start);
    let mut names = Names::new(Case::Snake, &[]).take_all(members.iter().map(|member| &*member.name)).into_iter();

    let mut slots = Vec::new();
    let (mut within, mut gap_start, mut covered) = (Vec::new(), 0, 0);
    let close_gap = |slots: &mut Vec<_>, bytes: Range<u32>, within: Vec<_>| {
        let name = format!("_{}{}", if within.is_empty() { "padding" } else { "bytes" }, bytes.start);
        slots.extend((!bytes.is_empty()).then_some(Slot { name, bytes, member: None, within }));
    };
    for (index, (&member, name)) in members.iter().zip(&mut names).enumerate() {
        let (bytes, align) = (extent(member), member.ty.align());
        let overlaps =
            bytes.start < covered || members.get(index + 1).is_some_and(|next| extent(next).start < bytes.end);
        covered = covered.max(bytes.end);
        if overlaps || member.bits.is_some() || align > layout.align || member.offset % align != 0 {
            within.push(member);
        } else {
            close_gap(&mut slots, gap_start..bytes.start, std::mem::take(&mut within));
            gap_start = bytes.end;
            slots.push(Slot { name, bytes, member: Some(member), within: Vec::new() });
        }
    }
    close_gap(&mut slots, gap_start..layout.size, within);
    slots
}

pub fn define(code: &mut RustWriter, types: &Types, layout: &Struct, name: &str) {
    let is_plain = !layout.fields.iter().any(|member| member.ty.holds_pointers());
    let slots = slots(layout);
    let has_padding = slots.iter().any(Slot::is_padding);

    code.doc(&layout.doc, if is_plain { "" } else { "It holds objects, so it is converted on its way to the script." });
    if layout.doc.trim().is_empty() && is_plain {
        code.doc("", &format!("A {} of the script, with its layout.", if layout.union { "union" } else { "struct" }));
    }
    if is_plain {
        let equality = if has_padding { "" } else { " PartialEq," };
        emit!(code, "#[derive(Clone, Copy, Debug,{equality} rs::bytemuck::Pod, rs::bytemuck::Zeroable)]");
        emit!(code, "#[bytemuck(crate = \"::rsc_runtime::bytemuck\")]");
        emit!(code, "#[repr(C, align({}))]", layout.align);
    } else {
        emit!(code, "#[derive(Clone, Debug)]");
    }
    emit!(code, "pub struct {name} {{");
    for slot in &slots {
        match slot.member {
            Some(member) if member.doc.trim().is_empty() => code.doc("", &format!("`{} {}`", member.ty, member.name)),
            Some(member) => code.doc(&member.doc, ""),
            None => emit!(code, "#[doc(hidden)]"),
        }
        emit!(code, "pub {}: {},", slot.name, types.stored(&slot.ty()));
    }
    emit!(code, "}}");

    emit!(code);
    emit!(code, "impl {name} {{");
    constructor(code, types, &slots);
    let mut method_names = Names::new(Case::Snake, &METHODS);
    for slot in &slots {
        // Bytes cannot own an object, so a handle that overlaps another member is out of reach.
        for member in slot.within.iter().filter(|member| !member.ty.holds_pointers()) {
            accessors(code, types, slot, member, &mut method_names);
        }
    }
    if !is_plain {
        conversions(code, types, layout, &slots);
    }
    emit!(code, "}}");

    emit!(code);
    emit!(code, "impl Default for {name} {{");
    emit!(code, "fn default() -> Self {{");
    match is_plain {
        true => emit!(code, "rs::bytemuck::Zeroable::zeroed()"),
        false => emit!(code, "Self::from_value(&rs::Value::zeroed({}))", layout.size),
    }
    emit!(code, "}}");
    emit!(code, "}}");
    if is_plain {
        plain_traits(code, types, layout, name, &slots);
    }
}

fn constructor(code: &mut RustWriter, types: &Types, slots: &[Slot<'_>]) {
    let fields = slots.iter().filter(|slot| slot.member.is_some());
    let parameters: Vec<_> = fields.map(|slot| format!("{}: {}", slot.name, types.stored(&slot.ty()))).collect();
    let value = |slot: &Slot<'_>| match slot.member {
        Some(_) => slot.name.clone(),
        None => format!("{}: [0; {}]", slot.name, slot.bytes.len()),
    };
    code.doc("", "A value with these fields, and zeros elsewhere.");
    emit!(code, "pub const fn new({}) -> Self {{", parameters.join(", "));
    emit!(code, "Self {{ {} }}", slots.iter().map(value).collect::<Vec<_>>().join(", "));
    emit!(code, "}}");
}

fn accessors(code: &mut RustWriter, types: &Types, slot: &Slot<'_>, member: &Field, names: &mut Names) {
    let (getter, setter) = (names.take(&member.name), names.take(&format!("set_{}", member.name)));
    let store = format!("self.{}", slot.name);
    let (ty, read, write) = match member.bits {
        Some((first, width)) => {
            let field = format!("{store}, {}, {width}", member.offset * 8 + u32::from(first) - slot.bytes.start * 8);
            let read = match member.ty {
                DataType::Number(Number::I64, _) => format!("read_signed_bits(&{field})"),
                DataType::Number(Number::U64, _) => format!("read_bits(&{field})"),
                DataType::Number(number, _) if number.is_signed_int() => {
                    format!("read_signed_bits(&{field}) as {}", scalar(number))
                }
                DataType::Number(number, _) => format!("read_bits(&{field}) as {}", scalar(number)),
                _ => format!("read_bits(&{field}) != 0"),
            };
            let write = format!("rs::__private::write_bits(&mut {field}, value);");
            (types.returned(&member.ty), format!("rs::__private::{read}"), write)
        }
        None => {
            let start = member.offset - slot.bytes.start;
            let place = format!("{store}[{start}..{}]", start + member.ty.size());
            let write = format!("{place}.copy_from_slice(rs::bytemuck::bytes_of(&value));");
            (types.stored(&member.ty), format!("rs::bytemuck::pod_read_unaligned(&{place})"), write)
        }
    };
    emit!(code);
    code.doc(&member.doc, &format!("Reads the member `{}`.", member.name));
    emit!(code, "pub fn {getter}(&self) -> {ty} {{");
    code.line(&read);
    emit!(code, "}}");
    emit!(code);
    code.doc(&member.doc, &format!("Writes the member `{}`.", member.name));
    emit!(code, "pub fn {setter}(&mut self, value: {ty}) {{");
    code.line(&write);
    emit!(code, "}}");
}

fn element(code: &mut RustWriter, types: &Types, layout: &Struct, visibility: &str) {
    emit!(code, "{visibility}fn element() -> rs::Element {{");
    emit!(code, "rs::__private::struct_element({:?}, {}, {}, &[", layout.name, layout.size, layout.align);
    for Field { name, ty, offset, bits, .. } in &layout.fields {
        emit!(code, "({name:?}, {offset}, {}, {bits:?}),", types.element(ty));
    }
    emit!(code, "])");
    emit!(code, "}}");
}

fn conversions(code: &mut RustWriter, types: &Types, layout: &Struct, slots: &[Slot<'_>]) {
    let at = |slot: &Slot<'_>| if slot.bytes.start == 0 { "at".into() } else { format!("at + {}", slot.bytes.start) };
    emit!(code);
    code.doc("", "The element of an allocation of these.");
    element(code, types, layout, "pub ");
    emit!(code);
    code.doc("", "This as the script lays it out, for `RawAllocation::set_cell`.");
    emit!(code, "pub fn to_value(&self) -> rs::Value {{");
    emit!(code, "let mut value = rs::Value::zeroed({});", layout.size);
    emit!(code, "self.write(&mut value, 0);");
    emit!(code, "value");
    emit!(code, "}}");
    emit!(code);
    code.doc("", "The reverse of [`Self::to_value`].");
    emit!(code, "pub fn from_value(value: &rs::Value) -> Self {{");
    emit!(code, "Self::read(value, 0)");
    emit!(code, "}}");
    emit!(code);
    emit!(code, "pub(super) fn read(value: &rs::Value, at: u32) -> Self {{");
    emit!(code, "Self {{");
    slots.iter().for_each(|slot| emit!(code, "{}: {},", slot.name, types.read(&slot.ty(), &at(slot))));
    emit!(code, "}}");
    emit!(code, "}}");
    emit!(code);
    emit!(code, "pub(super) fn write(&self, value: &mut rs::Value, at: u32) {{");
    slots.iter().for_each(|slot| types.write(code, &slot.ty(), &format!("&self.{}", slot.name), &at(slot)));
    emit!(code, "}}");
}

fn plain_traits(code: &mut RustWriter, types: &Types, layout: &Struct, name: &str, slots: &[Slot<'_>]) {
    if slots.iter().any(Slot::is_padding) {
        let compared = slots.iter().filter(|slot| !slot.is_padding());
        let tests: Vec<_> = compared.map(|slot| format!("self.{0} == other.{0}", slot.name)).collect();
        emit!(code);
        emit!(code, "impl PartialEq for {name} {{");
        emit!(code, "fn eq(&self, {}other: &Self) -> bool {{", if tests.is_empty() { "_" } else { "" });
        code.line(&if tests.is_empty() { "true".into() } else { tests.join(" && ") });
        emit!(code, "}}");
        emit!(code, "}}");
    }
    emit!(code);
    emit!(code, "impl rs::CellType for {name} {{");
    element(code, types, layout, "");
    emit!(code, "}}");
    emit!(code);
    emit!(code, "const _: () = {{");
    emit!(code, "assert!(size_of::<{name}>() == {} && align_of::<{name}>() == {});", layout.size, layout.align);
    for slot in slots.iter().filter(|slot| !slot.is_padding()) {
        emit!(code, "assert!(::core::mem::offset_of!({name}, {}) == {});", slot.name, slot.bytes.start);
    }
    emit!(code, "}};");
}
