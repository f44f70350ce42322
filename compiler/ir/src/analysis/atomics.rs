//! Finds the atomics whose results are unused.
//!
//! Such an atomic commutes with others of its kind. If nothing else looks at its bytes during a launch, a thread or a
//! workgroup may collect its share in memory of its own, and pass that on at the end.

use crate::{AtomicOp, Function, Inst, Op};

impl AtomicOp {
    /// The operand that changes nothing.
    pub fn identity(self) -> Option<i32> {
        match self {
            Self::Add | Self::Or | Self::Xor | Self::UMax => Some(0),
            Self::And | Self::UMin => Some(-1),
            Self::SMin => Some(i32::MAX),
            Self::SMax => Some(i32::MIN),
            Self::CompareSwap => None,
        }
    }
}

/// By value, how many times it is used.
pub fn use_counts(function: &Function) -> Vec<u32> {
    let mut counts = vec![0; function.value_count()];
    function.walk_blocks(Function::BODY, &mut |block| {
        let operands = function.insts(block).flat_map(|inst| &inst.args).chain(&function[block].exit.args);
        operands.for_each(|value| counts[value.index()] += 1);
    });
    counts
}

/// The atomics of one function that may be put off.
pub struct UnreadAtomics {
    uses: Vec<u32>,
}

impl UnreadAtomics {
    /// Looks through a function.
    pub fn of(function: &Function) -> Self {
        Self { uses: use_counts(function) }
    }

    /// The operation, if an instruction is such an atomic. It has an [identity](AtomicOp::identity).
    pub fn op(&self, inst: &Inst) -> Option<AtomicOp> {
        match inst.op {
            Op::Atomic(op) if self.uses[inst.results[0].index()] == 0 && op.identity().is_some() => Some(op),
            _ => None,
        }
    }
}
