//! What goes with a launch when it is offered to one variant, and what comes back.

use super::pacing::Pace;
use crate::engine::job::{Outcome, Preparation};
use rsc_ir::Span;
use rsc_ir::workload::Estimate;
use rsc_spirv::abi::Fallback;

/// What came of offering a launch to one variant.
pub(super) enum Answer {
    Recorded(Outcome),
    Unprepared(Preparation),
    Refused(Fallback),
    /// The driver would not take this code, though it may take other code for the same routine.
    Rejected(Fallback),
    /// The device could run it, but the code is not worth waiting for.
    NotYet,
}

/// How much work a launch is, and how it may be spread out.
pub(super) struct Effort {
    pub estimate: Estimate,
    pub pace: Pace,
    /// Whether it waits for faster code when it has code that works.
    pub waits: bool,
}

pub(super) fn refusal(reason: String) -> Answer {
    Answer::Refused(Fallback { reason, span: Span::NONE })
}
