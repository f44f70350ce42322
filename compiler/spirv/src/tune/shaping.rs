//! Finds the globals whose values would make a loop's rounds known, so that it could be unrolled, or an access's
//! alignment, so that it could merge with its neighbours, or which way a long branch goes.

use rsc_ir::analysis::{AffineForms, Varying, accesses};
use rsc_ir::passes::{Counter, LoopShape};
use rsc_ir::{Assumptions, Def, Effect, Function, GlobalId, GpuOp, Inst, KnownRegion, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// A branch over fewer instructions is not worth another shader.
const LONG_BRANCH: usize = 64;
/// Fewer loads gain too little by merging.
const LONG_RUN: usize = 4;

/// What a value is computed from, besides constants and coordinates. Each takes in those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Basis {
    UnchangingGlobals,
    /// The launch's parameters too, such as pitches.
    Parameters,
    Anything,
}

/// The words of unchanging globals that, with coordinates and parameters alone, start, step and end a counted loop or
/// place an access. Failing those, the words that decide a long branch: one that keeps changing would hold back the rest.
pub(super) fn words_of(function: &Function, assumptions: &Assumptions<'_>) -> Vec<(GlobalId, u32)> {
    // One pass forward, since a search back from each loop and store would take quadratic time.
    let (mut bases, mut candidates, mut conditions) = (FxHashMap::default(), Vec::new(), Vec::new());
    let basis_of = |bases: &FxHashMap<Value, Basis>, value| match function.def(value) {
        Def::Constant(_) | Def::Parameter(Function::BODY, 0..3) => Basis::UnchangingGlobals,
        _ => bases.get(&value).copied().unwrap_or(Basis::Anything),
    };
    function.walk(Function::BODY, &mut |inst| {
        let basis = match inst.op {
            Op::Loop => {
                let shape = LoopShape::of(function, inst);
                if let Some(test) = shape.test {
                    return candidates.push([test.limit, inst.args[test.parameter]]);
                }
                // Once its step is known, it may turn out to be counted.
                let step = |counter: &Counter| if let &Counter::Steps(step) = counter { Some([step; 2]) } else { None };
                let steps = shape.counters.iter().filter_map(step);
                return candidates.extend(steps.filter(|&[step, _]| function.ty(step) == Type::I32));
            }
            Op::Store if matches!(function.region_of(inst.args[0]), KnownRegion::Bound(_)) => {
                return candidates.push([inst.args[1]; 2]);
            }
            Op::If if basis_of(&bases, inst.args[0]) == Basis::UnchangingGlobals => {
                return conditions.extend(is_long(function, inst).then_some(inst.args[0]));
            }
            Op::Gpu(GpuOp::Parameter(_)) => Some(Basis::Parameters),
            Op::Load => assumptions.unchanging_bytes(function, inst.results[0]).map(|_| Basis::UnchangingGlobals),
            op if op.effect() == Effect::Pure && !op.is_construct() => {
                inst.args.iter().map(|&arg| basis_of(&bases, arg)).max()
            }
            _ => None,
        };
        if let Some(basis) = basis.filter(|&basis| basis < Basis::Anything) {
            bases.extend(inst.results.iter().map(|&result| (result, basis)));
        }
    });
    candidates.extend(runs_of_loads(function).map(|base| [base; 2]));
    candidates.retain(|values| values.iter().all(|&value| basis_of(&bases, value) <= Basis::Parameters));
    let mut values: Vec<_> = candidates.into_flattened();
    values.extend(load_placings(function).filter(|&value| basis_of(&bases, value) == Basis::UnchangingGlobals));
    let words = words_behind(function, values, assumptions);
    if !words.is_empty() {
        return words;
    }
    let varying = Varying::across_cells(function, function.params().iter().copied());
    conditions.retain(|&condition| !varying.value(condition));
    words_behind(function, conditions, assumptions)
}

fn is_long(function: &Function, branch: &Inst) -> bool {
    let mut seen = 0;
    let is_past_limit = &mut |_: &Inst| {
        seen += 1;
        seen > LONG_BRANCH
    };
    branch.blocks.iter().any(|&arm| function.find(arm, is_past_limit).is_some())
}

/// The offsets from which several narrow loads lie at fixed distances.
fn runs_of_loads(function: &Function) -> impl Iterator<Item = Value> {
    let mut counts = FxHashMap::<_, usize>::default();
    for load in accesses(function).into_iter().filter(|it| !it.writes && it.bytes < 16 && it.space().is_some()) {
        *counts.entry(function.linear_parts(load.offset).0).or_default() += 1;
    }
    counts.into_iter().filter(|it| it.1 >= LONG_RUN).filter_map(|it| it.0)
}

/// The uniform values that place the narrow loads which move a few bytes from cell to cell.
fn load_placings(function: &Function) -> impl Iterator<Item = Value> {
    let mut forms = AffineForms::new(function);
    let loads = accesses(function).into_iter().filter(|it| !it.writes && it.bytes < 16 && it.space().is_some());
    loads.flat_map(move |load| {
        let terms = forms.form(load.offset).terms;
        let moves_little = terms.iter().any(|term| matches!(term, ((Some(_), None), -8..=8)));
        let factors = terms.into_iter().filter_map(|((_, factor), _)| factor);
        factors.filter(|&factor| moves_little && !forms.is_opaque(factor)).collect::<Vec<_>>()
    })
}

fn words_behind(function: &Function, mut pending: Vec<Value>, assumptions: &Assumptions<'_>) -> Vec<(GlobalId, u32)> {
    let (mut words, mut seen) = (BTreeSet::new(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if let Some((global, bytes)) = assumptions.unchanging_bytes(function, value) {
            words.extend((bytes.start & !3..bytes.end).step_by(4).map(|word| (global, word)));
        } else if let Some((_, args)) = function.op_of(value).filter(|_| seen.insert(value)) {
            pending.extend(args);
        }
    }
    words.into_iter().collect()
}
