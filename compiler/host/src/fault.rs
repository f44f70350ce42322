//! Why a run stopped.

use super::{MAX_LOCAL_BYTES, MAX_STACK_BYTES};
use rsc_ir::Span;

/// A run that stopped early.
#[derive(Debug)]
pub struct Failure {
    /// What went wrong.
    pub cause: Cause,
    /// The source that was running.
    pub span: Span,
    /// In a kernel or an accumulator, the coordinates of the cell.
    pub cell: Option<[u32; 3]>,
}

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Cause {
    #[error("access out of range")]
    OutOfRange,
    #[error("use of a null pointer or of an allocation that is not set")]
    Null,
    #[error("a loop that never ends")]
    EndlessLoop,
    #[error("use of a pointer or a handle that names nothing: it is forged, or what it named is gone")]
    Dangling,
    #[error("call through a pointer that names no function of this type")]
    NotAFunction,
    #[error("calls nest too deeply (the limit is {} MiB of stack); is there a runaway recursion?", MAX_STACK_BYTES >> 20)]
    TooDeep,
    #[error("local variables take more than {} MiB", MAX_LOCAL_BYTES >> 20)]
    LocalsTooLarge,
    #[error("out of memory")]
    OutOfMemory,
    #[error("the host engine cannot compile this: {0}")]
    Compile(String),
    #[error("the host engine cannot run here: {0}")]
    Unavailable(String),
    /// The runtime refused a request.
    #[error(transparent)]
    Environment(Box<dyn std::error::Error + Send + Sync>),
}

pub(crate) fn refusal(reason: impl std::fmt::Display) -> Cause {
    Cause::Compile(reason.to_string())
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        Self { cause, span: Span::NONE, cell: None }
    }
}

/// Why generated code is returning early, as it stands in [`Context::stop`](super::context::Context::stop).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Stop {
    /// It is not.
    Running = 0,
    OutOfRange,
    Null,
    EndlessLoop,
    NotAFunction,
    TooDeep,
    /// A callback failed, and its thread has the cause.
    Callback,
}
