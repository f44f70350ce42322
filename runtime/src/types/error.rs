//! Everything that can go wrong, with its cause.

use std::fmt;

/// The result of a call to the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Its `Display` is the whole message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A script has nothing of that name; the message lists what it has.
    #[error("{0}")]
    NotFound(String),
    /// A type, a shape, a range, a size or a setting does not fit. Nothing ran.
    #[error("{0}")]
    InvalidArgument(String),
    /// Memory ran out. The context stays usable.
    #[error("out of memory while {0}")]
    OutOfMemory(String),
    /// A script did something that it may not. What a launch was writing is then [incomplete](Self::Incomplete).
    #[error(transparent)]
    Fault(Box<Fault>),
    /// An allocation, a global or a reduction's result may be half-written, because a launch failed earlier. The
    /// message gives that failure. See [`RawAllocation::accept_incomplete`](crate::RawAllocation::accept_incomplete).
    #[error("{0}")]
    Incomplete(String),
    /// The GPU cannot run a kernel, and [`deny_fallback`](crate::ContextBuilder::deny_fallback) is set.
    #[error("{0}")]
    Fallback(String),
    /// A script did not compile, or its compiled form is of another version.
    #[error("{0}")]
    Compile(String),
    /// Vulkan failed, or has no such device.
    #[error(transparent)]
    Device(rsc_driver::Error),
}

impl From<rsc_driver::Error> for Error {
    fn from(error: rsc_driver::Error) -> Self {
        match error {
            rsc_driver::Error::OutOfMemory(action) => Self::OutOfMemory(action),
            other => Self::Device(other),
        }
    }
}

impl From<Error> for rsc_host::Cause {
    fn from(error: Error) -> Self {
        Self::Environment(Box::new(error))
    }
}

/// Where and why a script failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The kernel, reduction or invokable that was running.
    pub function: String,
    /// `file:line:column`, or the script's name if the line is unknown.
    pub location: String,
    /// The coordinates of the cell, in a kernel or a reduction.
    pub cell: Option<[u32; 3]>,
    /// What went wrong.
    pub cause: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: in `{}`", self.location, self.function)?;
        if let Some([x, y, z]) = self.cell {
            write!(f, " at x={x}, y={y}, z={z}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl std::error::Error for Fault {}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Fault(Box::new(fault))
    }
}

/// Names in backquotes, for an [`Error::NotFound`].
pub(crate) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

/// An [`Error::InvalidArgument`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)+) => {
        $crate::types::Error::InvalidArgument(format!($($message)+))
    };
}

/// Returns [`Error::InvalidArgument`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::types::invalid!($($message)+).into());
        }
    };
}

pub(crate) use {invalid, require};
