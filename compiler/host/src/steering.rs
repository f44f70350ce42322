//! Finds the words of globals that steer a kernel, so that its code would be simpler if they were constants.

use rsc_ir::{Assumptions, BinaryOp, Def, Effect, ExitKind, Function, GlobalId, Inst, Op, Scalar, Value};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// A global, and the offset of four bytes in it.
pub(crate) type Word = (GlobalId, u32);

/// What a value is computed from. Each takes in those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Basis {
    /// Constants, and numbers in unchanging globals.
    Settings,
    /// Coordinates too, and the counters of loops.
    Position,
    Anything,
}

/// The words that bound a loop, divide, scale a position, or decide a choice by themselves. The host must hold the
/// globals that are not `shared`.
pub(crate) fn steering_words(function: &Function, assumptions: &Assumptions<'_>, shared: &[bool]) -> Vec<Word> {
    let words_of = |value: Value| {
        let (global, bytes) = assumptions.unchanging_bytes(function, value)?;
        // Tables of atomics are found through the globals that name them.
        let is_plain = !shared[global.index()] && !assumptions.module[global].ty.holds_pointers();
        is_plain.then(|| (bytes.start & !3..bytes.end).step_by(4).map(move |word| (global, word)))
    };
    let mut bases = vec![Basis::Anything; function.value_count()];
    let basis_of = |bases: &[Basis], value: Value| match function.def(value) {
        Def::Constant(_) => Basis::Settings,
        Def::Parameter(Function::BODY, 3..) => Basis::Anything,
        Def::Parameter(..) => Basis::Position,
        _ => bases[value.index()],
    };
    let mut pending = Vec::new();
    function.walk(Function::BODY, &mut |inst| {
        let basis = match inst.op {
            Op::Load if words_of(inst.results[0]).is_some() => Basis::Settings,
            Op::Query(_) | Op::Launch(_) => Basis::Position,
            op if op.effect() == Effect::Pure && !op.is_construct() => {
                inst.args.iter().map(|&arg| basis_of(&bases, arg)).max().unwrap_or(Basis::Anything)
            }
            _ => Basis::Anything,
        };
        inst.results.iter().for_each(|result| bases[result.index()] = basis);
        pending.extend(steering_operands(function, inst, basis, &|value| basis_of(&bases, value)));
    });

    let (mut words, mut seen) = (BTreeSet::new(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if let Some(loaded) = words_of(value) {
            words.extend(loaded);
        } else if let Some((op, args)) = function.op_of(value)
            && op.effect() == Effect::Pure
            && seen.insert(value)
        {
            // A float is most often a slider's, and counts only where it is turned into an integer once and for all.
            let takes_floats = bases[value.index()] == Basis::Settings && function.ty(value).scalar != Scalar::Bool;
            pending.extend(args.iter().filter(|&&arg| takes_floats || !function.ty(arg).scalar.is_float()));
        }
    }
    words.into_iter().collect()
}

/// `basis` is that of the instruction's results.
fn steering_operands(function: &Function, inst: &Inst, basis: Basis, basis_of: &dyn Fn(Value) -> Basis) -> Vec<Value> {
    use BinaryOp::*;
    let is_setting = |value: &Value| basis_of(*value) == Basis::Settings;
    let mut operands: Vec<_> = match inst.op {
        Op::Loop => {
            let leaves = |branch: &&Inst| {
                branch.op == Op::If && branch.blocks.iter().any(|&arm| function[arm].exit.kind != ExitKind::Yield)
            };
            let tests = function.insts(inst.blocks[0]).filter(leaves).map(|branch| branch.args[0]);
            tests.chain(inst.args.iter().copied()).collect()
        }
        Op::If | Op::Switch | Op::Select if basis != Basis::Settings => {
            inst.args[..1].iter().copied().filter(is_setting).collect()
        }
        Op::Binary(SDiv | UDiv | SRem | URem) if basis != Basis::Settings => {
            inst.args[1..].iter().copied().filter(is_setting).collect()
        }
        Op::Binary(Mul | Shl | LShr | AShr) if basis == Basis::Position => {
            inst.args.iter().copied().filter(is_setting).collect()
        }
        _ => Vec::new(),
    };
    operands.retain(|&operand| !function.ty(operand).scalar.is_float());
    operands
}
