//! Several steps that count as one, as those of an intrinsic do.

use super::graph::Edge;
use crate::api::Script;
use crate::memory::Storage;
use crate::schedule::Scheduler;
use crate::types::{AllocationType, Element, Result};
use std::ops::Range;
use std::sync::Arc;

/// Steps of one script that run in a row. Globals that are set for any of them are set before the first.
pub(super) struct Compound {
    pub name: &'static str,
    /// The last one's output is the result.
    pub nodes: Range<usize>,
    /// What it takes, with the cells that it takes them for.
    pub inputs: Vec<(Edge, Element)>,
    pub guard: Box<dyn Guard>,
}

impl Compound {
    pub fn output(&self) -> Edge {
        Edge::Output(self.nodes.end - 1)
    }
}

/// What a compound step requires beyond the signatures of its kernels.
pub(crate) trait Guard: Send + Sync {
    /// Runs before any step of the group does.
    fn check_types(&self, inputs: &[&AllocationType], output: &AllocationType) -> Result<()>;

    /// Runs once the step's globals are set. `output` is there if it is the caller's.
    fn check_globals(&self, scheduler: &Scheduler, script: &Script, output: Option<&Arc<Storage>>) -> Result<()>;
}
