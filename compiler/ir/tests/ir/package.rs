//! A package that is not exactly what was written is refused, for the right reason.

use rsc_ir::Module;
use rsc_ir::package::{Error, FORMAT, HEADER_BYTES, read, seal, write};

const SCRIPT: &str = "\
module sample
global g0 gain: int exported = 03000000
kernel ramp = f0 () -> int

f0 = function ramp(v0: i32, v1: i32, v2: i32, v3: i32x2) {
  v4: i32 = global g0
  v5: i32 = load v4, 0
  v6: i32 = smax v0, v5
  v7: i32 = extract #1 v3
  v8: i32 = extract #0 v3
  store v7, v8, v6
  return
}
";

fn sample() -> Vec<u8> {
    write(&SCRIPT.parse().unwrap(), true)
}

/// The sample with one name replaced, under a sound header.
fn respelt(from: &[u8; 4], to: &[u8; 4]) -> Vec<u8> {
    let mut contents = sample().split_off(HEADER_BYTES);
    let at = contents.windows(4).position(|window| window == from).unwrap();
    contents[at..at + 4].copy_from_slice(to);
    seal(FORMAT, &contents)
}

#[test]
fn every_truncation_is_refused() {
    let bytes = sample();
    for length in 0..bytes.len() {
        match read(&bytes[..length]).unwrap_err() {
            Error::Truncated { found, .. } => assert_eq!(found, length),
            error => assert_eq!((error, length < 6), (Error::NotAPackage, true)),
        }
    }
}

#[test]
fn every_flipped_bit_is_refused() {
    let bytes = sample();
    for bit in 0..8 * bytes.len() {
        let mut flipped = bytes.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        let error = read(&flipped).unwrap_err();
        assert!(bit / 8 < HEADER_BYTES || error == Error::Damaged, "bit {bit}: {error}");
    }
    assert_eq!(read(&[&bytes[..], b"\n"].concat()).unwrap_err(), Error::Damaged);
}

#[test]
fn what_is_newer_is_named() {
    let error = read(&seal(FORMAT + 1, b"anything")).unwrap_err();
    assert!(error == Error::NewerFormat(FORMAT + 1) && error.to_string().contains("upgrade rsc"), "{error}");
    assert_eq!(read(&respelt(b"smax", b"smid")).unwrap_err(), Error::UnknownWord("smid".into()));
}

#[test]
fn a_new_field_is_skipped() {
    // Tag 100 holds two bytes.
    let contents = [&sample()[HEADER_BYTES..], &[0xa2, 0x06, 2, b'h', b'i']].concat();
    assert_eq!(read(&seal(FORMAT, &contents)).unwrap().module.to_string(), SCRIPT);
}

#[test]
fn a_sound_checksum_does_not_excuse_malformed_ir() {
    let error = read(&respelt(b"smax", b"fmax")).unwrap_err().to_string();
    assert!(error.contains("malformed: `fmax` cannot take (i32, i32) to (i32)"), "{error}");

    let mut module: Module = SCRIPT.parse().unwrap();
    module.kernels[0].output = None;
    let error = read(&write(&module, true)).unwrap_err().to_string();
    assert!(error.contains("\"ramp\" has no function of the right type"), "{error}");
}
