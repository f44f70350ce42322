//! Writes the statements that read a value from the `ByteBuffer` named `bytes`.

use rsc_ir::interface::{DataType, Number};

use crate::code::{Code, emit};
use crate::packing::{for_each_item, new};
use crate::types::{dimensions, java, struct_class};

/// Declares `bytes`, over an expression for an array.
pub fn wrap(code: &mut Code, array: &str) {
    emit!(code, "ByteBuffer bytes = ByteBuffer.wrap({array}).order(ByteOrder.LITTLE_ENDIAN);");
}

/// Gives `target` the value at `start`, which is a sum of byte offsets. An array must exist; handles stay null.
///
/// `check_ulong` names a method to pass each `ulong` through, or is empty.
pub fn unpack(code: &mut Code, ty: &DataType, target: &str, start: &str, check_ulong: &str) {
    if matches!(dimensions(ty).0, DataType::Object(_)) {
        return;
    }
    for_each_item(code, ty, target, |code, ty, target, within| {
        let at = |offset: u32| {
            let offset = offset.to_string();
            let terms: Vec<_> =
                [start, within, &offset].into_iter().filter(|&term| !matches!(term, "" | "0")).collect();
            if terms.is_empty() { "0".into() } else { terms.join(" + ") }
        };
        let scalar = |number: Number, lane: u32| {
            let at = at(lane * number.scalar().bytes());
            match number {
                Number::I8 => format!("bytes.get({at})"),
                Number::U8 => format!("(short) (bytes.get({at}) & 0xff)"),
                Number::I16 | Number::F16 => format!("bytes.getShort({at})"),
                Number::U16 => format!("bytes.getShort({at}) & 0xffff"),
                Number::I32 => format!("bytes.getInt({at})"),
                Number::U32 => format!("bytes.getInt({at}) & 0xffffffffL"),
                Number::U64 if !check_ulong.is_empty() => format!("{check_ulong}(bytes.getLong({at}))"),
                Number::I64 | Number::U64 => format!("bytes.getLong({at})"),
                Number::F32 => format!("bytes.getFloat({at})"),
                Number::F64 => format!("bytes.getDouble({at})"),
            }
        };
        let lanes = |number, count: u8| (0..count.into()).map(|lane| scalar(number, lane)).collect::<Vec<_>>();
        match *ty {
            DataType::Number(number, 1) => emit!(code, "{target} = {};", scalar(number, 0)),
            DataType::Number(number, count) => {
                emit!(code, "{target} = new {}({});", java(ty), lanes(number, count).join(", "));
            }
            DataType::Matrix(order) => {
                emit!(code, "{target} = new {}(new float[] {{", java(ty));
                for column in lanes(Number::F32, order * order).chunks(order.into()) {
                    emit!(code, "{},", column.join(", "));
                }
                emit!(code, "}});");
            }
            DataType::Struct(ref layout) => {
                emit!(code, "{target} = {}.unpack(bytes, {});", struct_class(layout), at(0))
            }
            _ => emit!(code, "{target} = bytes.get({}) != 0;", at(0)),
        }
    });
}

/// Gives `target` the value at the start of `bytes`, in a new array if it is one.
pub fn unpack_new(code: &mut Code, ty: &DataType, target: &str, check_ulong: &str) {
    if let DataType::Array(..) = ty {
        emit!(code, "{target} = {};", new(ty));
    }
    unpack(code, ty, target, "", check_ulong);
}
