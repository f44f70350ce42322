//! Finds the atomics whose results are unused.
//!
//! Such an atomic commutes with others of its kind. If nothing else looks at its bytes during a launch, a thread or a
//! workgroup may collect its share in memory of its own, and pass that on at the end.

use crate::{AtomicOp, BinaryOp, Effect, Function, Inst, Op};
use rustc_hash::{FxHashMap, FxHashSet};

impl AtomicOp {
    /// The operand that changes nothing.
    pub fn identity(self) -> Option<i32> {
        match self {
            Self::Add | Self::Or | Self::Xor | Self::UMax => Some(0),
            Self::And | Self::UMin => Some(-1),
            Self::SMin => Some(i32::MAX),
            // The same bits are the float -0.
            Self::SMax | Self::FAdd => Some(i32::MIN),
            Self::CompareSwap => None,
        }
    }

    /// The operation on integers that it applies to its word, and which therefore joins two operands into one.
    pub fn binary(self) -> Option<BinaryOp> {
        Some(match self {
            Self::Add => BinaryOp::Add,
            Self::And => BinaryOp::And,
            Self::Or => BinaryOp::Or,
            Self::Xor => BinaryOp::Xor,
            Self::SMin => BinaryOp::SMin,
            Self::SMax => BinaryOp::SMax,
            Self::UMin => BinaryOp::UMin,
            Self::UMax => BinaryOp::UMax,
            Self::CompareSwap | Self::FAdd => return None,
        })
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

/// An atomic that a loop repeats until another cell changes its word, as when it waits for a lock.
///
/// One whose operands change from round to round is taken to make progress by itself, and so is one that counts.
pub fn spinning_atomic(function: &Function) -> Option<&Inst> {
    function.find(Function::BODY, &mut |inst| matches!(inst.op, Op::Atomic(_)))?;
    let (uses, mut found) = (use_counts(function), None);
    function.walk(Function::BODY, &mut |repeat| {
        if repeat.op != Op::Loop || found.is_some() {
            return;
        }
        let body = repeat.blocks[0];
        let (mut changing, mut from_atomic) = (FxHashSet::from_iter(&function[body].params), FxHashMap::default());
        function.walk(body, &mut |inst| {
            let args_change = inst.args.iter().any(|arg| changing.contains(arg));
            let atomic = match inst.op {
                Op::Atomic(AtomicOp::Add | AtomicOp::Xor) if function.constant_bits(inst.args[2]) != Some(0) => None,
                Op::Atomic(_) => Some(inst).filter(|_| !args_change && uses[inst.results[0].index()] > 0),
                _ => inst.args.iter().find_map(|arg| from_atomic.get(arg).copied()),
            };
            // A handle or a pointer is loaded again in each round, but does not change.
            let is_address = inst.op == Op::Load && {
                let mut uses_it = |it: &Inst| matches!(it.op, Op::Atomic(_)) && it.args[..2].contains(&inst.results[0]);
                function.constant(inst.args[1]).is_some() && function.find(body, &mut uses_it).is_some()
            };
            if args_change || inst.op.is_construct() || inst.op.effect() != Effect::Pure && !is_address {
                changing.extend(&inst.results);
            }
            from_atomic.extend(inst.results.iter().zip(atomic.into_iter().cycle()));
            if inst.op == Op::If {
                found = found.or(atomic);
            }
        });
        // A counted loop ends by itself.
        if super::LoopShape::of(function, repeat).test.is_some() {
            found = None;
        }
    });
    found
}
