//! Finds the globals whose values would make a loop's rounds known, so that it could be unrolled, or a store's
//! alignment, so that it could merge with its neighbours.

use rsc_ir::passes::LoopShape;
use rsc_ir::{Assumptions, Def, Effect, Function, GlobalId, GpuOp, KnownRegion, Op, Value};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// The words of unchanging globals that, with constants and coordinates alone, start and end a counted loop or
/// place a store.
pub(super) fn words_of(function: &Function, assumptions: &Assumptions<'_>) -> Vec<(GlobalId, u32)> {
    let mut words = BTreeSet::new();
    function.walk(Function::BODY, &mut |inst| {
        let decisive = match inst.op {
            Op::Loop => LoopShape::of(function, inst).test.map(|test| vec![test.limit, inst.args[test.parameter]]),
            Op::Store if matches!(function.region_of(inst.args[0]), KnownRegion::Bound(_)) => Some(vec![inst.args[1]]),
            _ => None,
        };
        let behind = decisive.and_then(|values| words_behind(function, values, inst.op == Op::Store, assumptions));
        words.extend(behind.into_iter().flatten());
    });
    words.into_iter().collect()
}

/// With `pitches`, the values may also depend on the launch's parameters.
fn words_behind(
    function: &Function,
    mut pending: Vec<Value>,
    pitches: bool,
    assumptions: &Assumptions<'_>,
) -> Option<Vec<(GlobalId, u32)>> {
    let (mut words, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        match (function.def(value), function.op_of(value)) {
            _ if !seen.insert(value) => {}
            (Def::Constant(_) | Def::Parameter(Function::BODY, 0..3), _) => {}
            (_, Some((Op::Gpu(GpuOp::Parameter(_)), _))) if pitches => {}
            (_, Some((Op::Load, &[region, offset]))) => {
                let KnownRegion::Global(global) = function.region_of(region) else { return None };
                assumptions.unchanging.get(global.index()).filter(|&&unchanging| unchanging)?;
                let start = function.constant_bits(offset)? as u32;
                let end = start.checked_add(function.ty(value).bytes())?.min(assumptions.module[global].ty.size());
                words.extend((start & !3..end).step_by(4).map(|word| (global, word)));
            }
            (_, Some((op, args @ [_, ..]))) if op.effect() == Effect::Pure && !op.is_construct() => {
                pending.extend(args)
            }
            _ => return None,
        }
    }
    Some(words)
}
