//! Reading modules, whole or damaged.

use fastrand::Rng;
use rsc_driver::{Error, Module};
use rspirv::spirv::StorageClass;

use crate::kernels;

#[test]
fn either_byte_order_is_read() {
    let words = kernels::triangle();
    for order in [u32::to_le_bytes, u32::to_be_bytes] {
        let module = Module::from_bytes(&words.iter().copied().flat_map(order).collect::<Vec<_>>()).unwrap();
        let entry = module.entry_point(None).unwrap();
        assert_eq!((&*entry.name, entry.workgroup_size, entry.has_loops), ("triangle", [64, 1, 1], true));
    }
}

#[test]
fn other_files_and_every_truncation_are_refused() {
    for text in ["", "#version 450\nvoid main() {}\n", "\u{89}PNG"] {
        let error = Module::from_bytes(text.as_bytes()).unwrap_err();
        assert!(error.to_string().contains("magic number"), "{error}");
    }
    let bytes: Vec<_> = kernels::triangle().into_iter().flat_map(u32::to_le_bytes).collect();
    for length in 0..bytes.len() {
        let result = Module::from_bytes(&bytes[..length]).and_then(|module| module.entry_point(None).cloned());
        assert!(matches!(result, Err(Error::InvalidModule(_) | Error::NoEntryPoint(_))), "{length}: {result:?}");
    }
}

#[test]
fn damage_never_panics() {
    assert!(damage(&kernels::affine(StorageClass::Uniform, 1), 3000) > 1000);
}

/// Reads and slices that many randomly damaged copies of a module, and counts the refusals.
pub fn damage(words: &[u32], rounds: usize) -> usize {
    let mut random = Rng::with_seed(0xda3a6e);
    let is_refused = |_: &usize| {
        let mut damaged = words.to_vec();
        for _ in 0..=random.u64(..2) {
            let [position, other] = [(); 2].map(|()| random.u64(..words.len() as u64) as usize);
            damaged[position] = match random.u64(..4) {
                0 => words[other],
                1 => words[position] ^ 1 << random.u64(..32),
                2 => words[position] & 0xffff_0000 | random.u64(..80) as u32,
                _ => u32::MAX,
            };
        }
        Module::from_words(&damaged).and_then(|module| module.extract(None, "main")).is_err()
    };
    (0..rounds).filter(is_refused).count()
}
