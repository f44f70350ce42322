//! Writes the bytes of a constant as a Rust expression.

use rsc_ir::interface::{DataType, Number};

use super::types::Types;

/// The expression for the value that `bytes` starts with, unless its type holds a struct or a pointer.
pub fn expression(types: &Types, ty: &DataType, bytes: &[u8]) -> Option<String> {
    let list = |item: &DataType, count: u32| {
        let items = (0..count).map(|index| expression(types, item, &bytes[(index * item.size()) as usize..]));
        items.collect::<Option<Vec<_>>>().map(|items| items.join(", "))
    };
    Some(match *ty {
        DataType::Bool => format!("rs::Bool({})", bytes[0]),
        DataType::Number(number, 1) => scalar(number, &bytes[..ty.size() as usize]),
        DataType::Number(number, lanes) => {
            format!("{}::new({})", types.stored(ty), list(&DataType::Number(number, 1), lanes.into())?)
        }
        DataType::Matrix(order) => {
            format!("{}([{}])", types.stored(ty), list(&DataType::Number(Number::F32, 1), (order * order).into())?)
        }
        DataType::Array(ref item, count) => format!("[{}]", list(item, count)?),
        DataType::Void | DataType::Struct(_) | DataType::Pointer(_) | DataType::Object(_) => return None,
    })
}

fn scalar(number: Number, bytes: &[u8]) -> String {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let float = |ty: &str, digits: String| match digits.as_str() {
        "inf" => format!("{ty}::INFINITY"),
        "-inf" => format!("{ty}::NEG_INFINITY"),
        "NaN" => format!("{ty}::NAN"),
        _ => digits,
    };
    match number {
        Number::F16 => format!("rs::f16::from_bits({bits:#06x})"),
        Number::F32 => float("f32", format!("{:?}", f32::from_bits(bits as u32))),
        Number::F64 => float("f64", format!("{:?}", f64::from_bits(bits))),
        _ if number.is_signed_int() => number.scalar().signed(bits).to_string(),
        _ => bits.to_string(),
    }
}
