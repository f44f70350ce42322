//! The package, `.rspkg`: a whole compiled script, in a format that later versions of rsc go on reading.
//!
//! `docs/package.md` describes the format, and how it may change.
//!
//! ```
//! use rsc_ir::{Module, package};
//!
//! let mut bytes = package::write(&Module { name: "empty".into(), ..Module::default() }, true);
//! assert_eq!(package::read(&bytes).unwrap().module.name, "empty");
//! bytes.pop();
//! assert!(matches!(package::read(&bytes), Err(package::Error::Truncated { .. })));
//! ```

mod decode;
mod encode;
mod error;
mod wire;

pub use error::Error;

use crate::{Module, verify, with_deep_stack};
use prost::Message;

/// The format that this version writes, and the newest that it reads.
pub const FORMAT: u32 = 1;
/// The largest package that is read.
pub const MAX_BYTES: usize = 256 << 20;

/// As in PNG's, the first byte and the line end show up a transfer as text.
const MAGIC: [u8; 8] = *b"\x89RSPKG\r\n";
/// Where the header's words start. The checksum covers all that follows it.
const CHECKSUM: usize = 8;
const VERSION: usize = 12;
const LENGTH: usize = 16;
/// The bytes before the encoded script.
pub const HEADER_BYTES: usize = 20;

/// What a package holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Package {
    /// The script, verified.
    pub module: Module,
    /// Whether the engines are to optimise it.
    pub optimize: bool,
}

/// Packs a module from the front end. The same source gives the same bytes wherever it is compiled: of an absolute
/// path, only the file's name is kept.
pub fn write(module: &Module, optimize: bool) -> Vec<u8> {
    let script = with_deep_stack(|| encode::script(module, optimize));
    seal(FORMAT, &script.encode_to_vec())
}

/// Puts a header before an encoded script. Fuzzers use it to get past the checksum.
pub fn seal(format: u32, contents: &[u8]) -> Vec<u8> {
    let length = u32::try_from(HEADER_BYTES + contents.len()).unwrap_or(u32::MAX);
    let mut bytes = [&MAGIC[..], &[0; 4], &format.to_le_bytes(), &length.to_le_bytes(), contents].concat();
    let checksum = crc32fast::hash(&bytes[VERSION..]);
    bytes[CHECKSUM..VERSION].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

/// The encoded script within a package whose header is sound.
fn unseal(bytes: &[u8]) -> Result<&[u8], Error> {
    let found = bytes.len();
    if !is_package(bytes) {
        return Err(Error::NotAPackage);
    } else if found > MAX_BYTES {
        return Err(Error::TooLarge);
    } else if found < HEADER_BYTES {
        return Err(Error::Truncated { found, expected: HEADER_BYTES });
    }
    let word = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|i| bytes[at + i]));
    let is_sound = word(CHECKSUM) == crc32fast::hash(&bytes[VERSION..]);
    match (word(VERSION), word(LENGTH) as usize) {
        _ if !bytes.starts_with(&MAGIC) => Err(Error::Damaged),
        (_, expected) if found < expected => Err(Error::Truncated { found, expected }),
        (format, _) if format > FORMAT && !is_sound => Err(Error::DamagedOrNewer(format)),
        (_, expected) if found > expected || !is_sound => Err(Error::Damaged),
        (0, _) => Err(Error::Malformed("there is no format 0".into())),
        (1..=FORMAT, _) => Ok(&bytes[HEADER_BYTES..]),
        (format, _) => Err(Error::NewerFormat(format)),
    }
}

/// Whether the bytes start as a package does, even one that was cut short or had its line ends converted.
pub fn is_package(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC[..6])
}

/// Unpacks a script, and verifies it.
///
/// # Errors
///
/// If the bytes are anything but a sound package in a format up to [`FORMAT`].
pub fn read(bytes: &[u8]) -> Result<Package, Error> {
    let script = wire::Script::decode(unseal(bytes)?).map_err(|error| Error::Malformed(error.to_string()))?;
    with_deep_stack(|| {
        let optimize = script.optimize;
        let module = decode::module(script)?;
        verify(&module).map_err(|error| Error::Malformed(error.0))?;
        Ok(Package { module, optimize })
    })
}
