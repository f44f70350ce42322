//! The numbers that a type is made of, and where they lie.

use rsc_ir::interface::{DataType, Number};

use super::number::Kind;

/// The type and the number of the items of a vector, a matrix or an array.
pub fn items(ty: &DataType) -> Option<(DataType, usize)> {
    match *ty {
        DataType::Number(number, lanes @ 2..) => Some((DataType::Number(number, 1), lanes.into())),
        DataType::Matrix(order) => Some((DataType::Number(Number::F32, 1), (order * order).into())),
        DataType::Array(ref item, count) => Some((DataType::clone(item), count as usize)),
        _ => None,
    }
}

/// The innermost items of vectors, matrices and arrays however nested: their type, and their offsets.
pub fn flatten(ty: &DataType) -> (DataType, Vec<usize>) {
    let Some((item, count)) = items(ty) else { return (ty.clone(), vec![0]) };
    let (leaf, within) = flatten(&item);
    let starts = (0..count).map(|index| index * item.size() as usize);
    (leaf, starts.flat_map(|start| within.iter().map(move |offset| start + offset)).collect())
}

/// How a type is stored, if it is a single number.
pub fn kind_of(ty: &DataType) -> Option<Kind> {
    match *ty {
        DataType::Bool => Some(Kind::BOOL),
        DataType::Number(number, 1) => Some(Kind::of(number)),
        _ => None,
    }
}
