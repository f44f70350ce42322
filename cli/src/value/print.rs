//! Prints values as JSON.

use std::fmt::{self, Display, Formatter};

use rsc_ir::interface::DataType;

use super::layout::{flatten, items, kind_of};

/// The value at the start of `bytes`. A pointer or a handle prints as `null`, or else as the name of its type.
pub fn json<'a>(ty: &'a DataType, bytes: &'a [u8]) -> impl Display {
    fmt::from_fn(move |f| write_value(f, ty, bytes))
}

/// The cells of an allocation, as one flat array.
pub fn json_cells<'a>(element: &'a DataType, bytes: &'a [u8]) -> impl Display {
    let (leaf, offsets) = flatten(element);
    fmt::from_fn(move |f| {
        let cells = bytes.chunks_exact(element.size() as usize);
        write_array(f, &leaf, cells.flat_map(|cell| offsets.iter().map(|&offset| &cell[offset..])))
    })
}

fn write_value(f: &mut Formatter<'_>, ty: &DataType, bytes: &[u8]) -> fmt::Result {
    match (ty, kind_of(ty), items(ty)) {
        (_, Some(kind), _) => kind.json(bytes).fmt(f),
        (_, _, Some((item, count))) => {
            write_array(f, &item, (0..count).map(|index| &bytes[index * item.size() as usize..]))
        }
        (DataType::Struct(layout), ..) => {
            f.write_str("{")?;
            for (index, field) in layout.fields.iter().enumerate() {
                write!(f, "{}{}:", if index == 0 { "" } else { "," }, serde_json::Value::from(&*field.name))?;
                let bytes = &bytes[field.offset as usize..];
                match kind_of(&field.ty) {
                    Some(kind) => kind.with_bits(field.bits).json(bytes).fmt(f)?,
                    None => write_value(f, &field.ty, bytes)?,
                }
            }
            f.write_str("}")
        }
        _ if bytes[..ty.size() as usize].iter().all(|&byte| byte == 0) => f.write_str("null"),
        _ => serde_json::Value::from(ty.to_string()).fmt(f),
    }
}

fn write_array<'a>(f: &mut Formatter<'_>, item: &DataType, items: impl Iterator<Item = &'a [u8]>) -> fmt::Result {
    f.write_str("[")?;
    for (index, bytes) in items.enumerate() {
        f.write_str(if index == 0 { "" } else { "," })?;
        write_value(f, item, bytes)?;
    }
    f.write_str("]")
}
