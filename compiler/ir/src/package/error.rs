//! Why a package is refused.

use std::fmt;

/// Why a package is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// It does not start as a package does.
    NotAPackage,
    /// It is past [`MAX_BYTES`](super::MAX_BYTES).
    TooLarge,
    /// It ends early.
    Truncated {
        /// The bytes that there are.
        found: usize,
        /// The bytes that there should be, at least.
        expected: usize,
    },
    /// It is not what was written.
    Damaged,
    /// It has this format, which is past [`FORMAT`](super::FORMAT).
    NewerFormat(u32),
    /// It claims such a format, and does not match its checksum.
    DamagedOrNewer(u32),
    /// It uses an operation or a type of this name, which this version lacks.
    UnknownWord(String),
    /// Its checksum is right, but no compiler writes what it holds.
    Malformed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const CURE: &str = "upgrade rsc, or compile the script again with this version";
        let version = env!("CARGO_PKG_VERSION");
        match self {
            Self::NotAPackage => write!(f, "this is not a package of rsc"),
            Self::TooLarge => write!(f, "the package is past the limit of {} MiB", super::MAX_BYTES >> 20),
            Self::Truncated { found, expected } => {
                write!(f, "the package is truncated: it has {found} bytes of {expected}")
            }
            Self::Damaged => write!(f, "the package is damaged: it does not match its checksum"),
            Self::NewerFormat(format) => {
                write!(f, "the package has format {format}, which is newer than rsc {version}; {CURE}")
            }
            Self::DamagedOrNewer(format) => {
                write!(f, "the package is damaged, or has format {format}, which is newer than rsc {version}")
            }
            Self::UnknownWord(word) => {
                write!(f, "the package uses {word:?}, which is newer than rsc {version}; {CURE}")
            }
            Self::Malformed(problem) => write!(f, "the package is malformed: {problem}"),
        }
    }
}

impl std::error::Error for Error {}
