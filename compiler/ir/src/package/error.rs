//! Why a package is refused.

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CURE: &str = "upgrade rsc, or compile the script again with this version";

/// Why a package is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It does not start as a package does.
    #[error("this is not a package of rsc")]
    NotAPackage,
    /// It is past [`MAX_BYTES`](super::MAX_BYTES).
    #[error("the package is past the limit of {} MiB", super::MAX_BYTES >> 20)]
    TooLarge,
    /// It ends early.
    #[error("the package is truncated: it has {found} bytes of {expected}")]
    Truncated {
        /// The bytes that there are.
        found: usize,
        /// The bytes that there should be, at least.
        expected: usize,
    },
    /// It is not what was written.
    #[error("the package is damaged: it does not match its checksum")]
    Damaged,
    /// It has this format, which is past [`FORMAT`](super::FORMAT).
    #[error("the package has format {0}, which is newer than rsc {VERSION}; {CURE}")]
    NewerFormat(u32),
    /// It claims such a format, and does not match its checksum.
    #[error("the package is damaged, or has format {0}, which is newer than rsc {VERSION}")]
    DamagedOrNewer(u32),
    /// It uses an operation or a type of this name, which this version lacks.
    #[error("the package uses {0:?}, which is newer than rsc {VERSION}; {CURE}")]
    UnknownWord(String),
    /// Its checksum is right, but no compiler writes what it holds.
    #[error("the package is malformed: {0}")]
    Malformed(String),
}
