//! Makes atomics the full barriers that they are on Android, in a kernel whose cells could tell.

use rsc_ir::analysis::{MemoryAccess, accesses, use_counts};
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, Builder, Function, GpuOp, Inst, KnownRegion, Op};

use super::Spaces;

/// Whether a cell may store, announce that with an atomic, and be read by another that has seen the announcement.
fn passes_data(function: &Function, spaces: &Spaces<'_>) -> bool {
    let (all, uses) = (accesses(function), use_counts(function));
    let (atomics, plain): (Vec<&MemoryAccess<'_>>, Vec<_>) =
        all.iter().partition(|it| matches!(it.inst.op, Op::Atomic(_)));
    let Some(first_read) = atomics.iter().find(|it| uses[it.inst.results[0].index()] > 0) else { return false };
    let last = atomics[atomics.len() - 1];
    let shared = || plain.iter().filter(|it| !matches!(it.region, KnownRegion::Local(_)));
    let is_same = |a: &MemoryAccess<'_>, b: &MemoryAccess<'_>| match (a.space(), b.space()) {
        _ if a.region == KnownRegion::Unknown || b.region == KnownRegion::Unknown => true,
        (Some(a), Some(b)) => a == b || spaces.may_alias(a, b),
        _ => a.region == b.region,
    };
    let mut stores: Vec<_> = shared().filter(|it| it.writes && last.may_follow(it)).collect();
    stores.dedup_by_key(|it| it.region);
    shared().filter(|it| !it.writes && it.may_follow(first_read)).any(|load| stores.iter().any(|it| is_same(it, load)))
}

/// Puts a fence on each side of every atomic, if cells may pass data through them. Says whether it did.
pub(super) fn fence_atomics(function: &mut Function, spaces: &Spaces<'_>, assumptions: &Assumptions<'_>) -> bool {
    if !passes_data(function, spaces) {
        return false;
    }
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let fence = |b: &mut Builder<'_>| _ = b.emit_many(Op::Gpu(GpuOp::Fence), &[], &[]);
        if !matches!(inst.op, Op::Atomic(_)) {
            return to.copy(inst);
        }
        fence(&mut to.b);
        to.copy(inst);
        fence(&mut to.b);
    };
    *function = Rewriter::new(function, Builder::like(function).assuming(assumptions)).run(pass);
    true
}
