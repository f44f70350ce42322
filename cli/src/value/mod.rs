//! Values of a script's types: read from the command line, and printed as JSON.

mod number;
mod parse;
mod print;

use rsc_ir::interface::{DataType, Number};

pub use number::{Exact, Kind};
pub use parse::{Reference, parse};
pub use print::{json, json_cells};

/// The type and the number of the items of a vector, a matrix or an array.
fn items(ty: &DataType) -> Option<(DataType, usize)> {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn bytes_of(text: &str, ty: &DataType) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; ty.size() as usize];
        parse(text, ty, &mut bytes).map(|_| bytes).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn a_float_is_rounded_once() {
        // Just above the tie between 1 and the next float, and nearer to that tie than to any other double.
        let bytes = bytes_of("1.00000005960464477539062500001", &DataType::Number(Number::F32, 1));
        assert_eq!(bytes.unwrap(), 1.0_f32.next_up().to_le_bytes());
    }

    #[test]
    fn a_bit_field_leaves_its_neighbours() {
        let kind = Kind::of(Number::I32).with_bits(Some((6, 4)));
        let mut bytes = [0xff, 0xff];
        kind.store(Exact::Int(-8), &mut bytes).unwrap();
        assert_eq!((bytes, kind.load(&bytes)), ([0x3f, 0xfe], Exact::Int(-8)));
        assert!(kind.store(Exact::Int(8), &mut bytes).is_err());
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn what_is_printed_is_json_and_reads_back(number in 0..Number::ALL.len(), lanes in 1..=4_u8, bytes: [u8; 32]) {
            let ty = DataType::Number(Number::ALL[number], lanes);
            let printed = json(&ty, &bytes).to_string();
            prop_assert!(serde_json::from_str::<serde_json::Value>(&printed).is_ok());
            let read = bytes_of(&printed, &ty).unwrap();
            let (leaf, offsets) = flatten(&ty);
            for offset in offsets {
                let [before, after] = [&bytes[..], &read].map(|bytes| kind_of(&leaf).unwrap().load(&bytes[offset..]));
                prop_assert_eq!(before.to_string(), after.to_string());
            }
        }
    }
}
