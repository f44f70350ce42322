//! Values of a script's types: read from the command line, and printed as JSON.

mod layout;
mod number;
mod parse;
mod print;

pub use layout::{flatten, kind_of};
pub use number::{Exact, Kind};
pub use parse::{Reference, parse};
pub use print::{json, json_cells};

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use rsc_ir::interface::{DataType, Number};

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
