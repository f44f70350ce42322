//! Cuts an array down to what is reached of it. Scripts declare room for their largest radius.

use rsc_ir::analysis::{accesses, use_counts};
use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, Function, Inst, KnownRegion, Op};

/// By local, where the last access to it may end. One that clears from the start does not count.
fn ends(function: &Function) -> Vec<u32> {
    let (mut ends, mut other_uses) = (vec![0; function.locals.len()], use_counts(function));
    for access in accesses(function) {
        let KnownRegion::Local(local) = access.region else { continue };
        other_uses[access.region_value.index()] -= 1;
        if !clears_from_start(function, access.inst) {
            // A negative offset strays, however long the array is.
            let end = function.bounds(access.offset).int().max + i64::from(access.bytes);
            ends[local.index()] = ends[local.index()].max(end.clamp(0, u32::MAX.into()) as u32);
        }
    }
    function.walk(Function::BODY, &mut |inst| match inst.op {
        Op::Local(local) if other_uses[inst.results[0].index()] > 0 => ends[local.index()] = u32::MAX,
        _ => {}
    });
    let whole_words = |end: u32| end.max(1).checked_next_multiple_of(4).unwrap_or(u32::MAX);
    ends.into_iter().zip(&function.locals).map(|(end, local)| whole_words(end).min(local.bytes)).collect()
}

fn clears_from_start(function: &Function, inst: &Inst) -> bool {
    let (Op::Zero(bytes), &[region, offset]) = (inst.op, &inst.args[..]) else { return false };
    let fits = matches!(function.region_of(region), KnownRegion::Local(local) if bytes <= function[local].bytes);
    fits && function.constant_bits(offset) == Some(0)
}

/// Gives the function with shorter locals, if any can be.
pub(crate) fn trim_arrays(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    source.locals.first()?;
    let ends = ends(source);
    source.locals.iter().zip(&ends).find(|(local, end)| local.bytes > **end)?;
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| match (inst.op, inst.args.first()) {
        (Op::Zero(bytes), Some(&region))
            if let KnownRegion::Local(local) = source.region_of(region)
                && clears_from_start(source, inst) =>
        {
            let args = to.values(&inst.args);
            to.b.emit_many(Op::Zero(bytes.min(ends[local.index()])), &args, &[]);
        }
        _ => to.copy(inst),
    };
    let mut trimmed = source.clone();
    trimmed.locals.iter_mut().zip(&ends).for_each(|(local, &end)| local.bytes = end);
    Some(apply(pass, &trimmed, Some(assumptions)))
}
