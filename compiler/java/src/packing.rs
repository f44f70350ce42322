//! Writes the statements that append a value to the `FieldPacker` named `fp`.

use rsc_ir::interface::{DataType, Field, Number, Struct};

use crate::code::{Code, emit};
use crate::names;
use crate::types::{dimensions, is_unaligned, java, number_code, struct_class};

/// Whether the statements written here use `name` for something of their own.
pub fn uses_name(name: &str) -> bool {
    let is_index = name.strip_prefix('i').is_some_and(|depth| depth.len() == 1 && depth.parse::<u8>().is_ok());
    name == "fp" || is_index || name.starts_with("ScriptField_") && !name.ends_with('_')
}

/// Declares `fp` and fills it with `value`.
pub fn pack_new(code: &mut Code, ty: &DataType, value: &str) {
    emit!(code, "FieldPacker fp = new FieldPacker({});", ty.size());
    pack(code, ty, value);
}

/// Appends `value`, padding included.
pub fn pack(code: &mut Code, ty: &DataType, value: &str) {
    for_each_item(code, ty, value, |code, ty, value, _| match *ty {
        DataType::Bool => emit!(code, "fp.addBoolean({value});"),
        DataType::Number(number, lanes) => {
            emit!(code, "fp.add{}({value});", number_code(if number == Number::F16 { Number::I16 } else { number }));
            if lanes == 3 {
                emit!(code, "fp.skip({});", number.scalar().bytes());
            }
        }
        DataType::Matrix(_) => emit!(code, "fp.addMatrix({value});"),
        DataType::Struct(ref layout) => emit!(code, "{}.pack(fp, {value});", struct_class(layout)),
        _ => emit!(code, "fp.addObj({value});"),
    });
}

/// Appends the members of a struct, each from its expression.
pub fn pack_members<'a>(code: &mut Code, layout: &Struct, members: impl Iterator<Item = (&'a Field, String)>) {
    let skip = |code: &mut Code, from: u32, to: u32| {
        if to > from {
            emit!(code, "fp.skip({});", to - from);
        }
    };
    let mut end = 0;
    for (field, value) in members {
        skip(code, end, field.offset);
        if is_unaligned(layout, field) {
            // A packer aligns all but bytes.
            emit!(code, "for (byte b : {}({value}).getData()) {{", member_packer(field));
            emit!(code, "fp.addI8(b);");
            emit!(code, "}}");
        } else {
            pack(code, &field.ty, &value);
        }
        end = field.offset + field.ty.size();
    }
    skip(code, end, layout.size);
}

/// The method of a struct's class that packs one member alone.
pub fn member_packer(field: &Field) -> String {
    format!("pack_{}", names::suffix(&field.name))
}

/// The expression for a new vector, matrix, struct or array. The items of an array are zeros or null.
pub fn new(ty: &DataType) -> String {
    let (innermost, lengths) = dimensions(ty);
    let brackets: String = lengths.iter().map(|length| format!("[{length}]")).collect();
    format!("new {}{}", java(innermost), if lengths.is_empty() { "()" } else { &brackets })
}

/// Loops over an array, giving `body` each item's type, expression and offset. Any other value is its one item.
pub fn for_each_item(code: &mut Code, ty: &DataType, value: &str, body: impl FnOnce(&mut Code, &DataType, &str, &str)) {
    let (mut ty, mut value, mut offsets) = (ty, value.to_owned(), Vec::new());
    while let DataType::Array(item, length) = ty {
        let index = format!("i{}", offsets.len());
        emit!(code, "for (int {index} = 0; {index} < {length}; {index}++) {{");
        value += &format!("[{index}]");
        offsets.push(format!("{} * {index}", item.size()));
        ty = item;
    }
    body(code, ty, &value, &offsets.join(" + "));
    offsets.iter().for_each(|_| emit!(code, "}}"));
}
