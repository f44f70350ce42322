//! Finds the globals whose values would make a loop's rounds known, so that it could be unrolled.

use rsc_ir::passes::LoopShape;
use rsc_ir::{Assumptions, Def, Effect, Function, GlobalId, KnownRegion, Op, Value};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// The words of unchanging globals that, with constants and coordinates alone, start and end some counted loop.
pub(super) fn of(function: &Function, assumptions: &Assumptions<'_>) -> Vec<(GlobalId, u32)> {
    let mut words = BTreeSet::new();
    function.walk(Function::BODY, &mut |inst| {
        if let Some(test) = (inst.op == Op::Loop).then(|| LoopShape::of(function, inst).test).flatten() {
            words.extend(
                words_behind(function, [test.limit, inst.args[test.parameter]], assumptions).into_iter().flatten(),
            );
        }
    });
    words.into_iter().collect()
}

fn words_behind(
    function: &Function,
    values: [Value; 2],
    assumptions: &Assumptions<'_>,
) -> Option<Vec<(GlobalId, u32)>> {
    let (mut words, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), values.to_vec());
    while let Some(value) = pending.pop() {
        match (function.def(value), function.op_of(value)) {
            _ if !seen.insert(value) => {}
            (Def::Constant(_) | Def::Parameter(Function::BODY, 0..3), _) => {}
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
