//! Each pass on its own and by name, for the file tests in `lit-tests/passes`.

use crate::analysis::Interior;
use crate::passes::{self, Inlining, Prepared, sweep};
use crate::{Assumptions, Function, FunctionId};

/// What a pass makes of one of a module's functions; `None` where it does not apply.
pub type Pass = fn(&Prepared<'_>, FunctionId) -> Option<Function>;

/// The passes of this crate.
pub const PASSES: &[(&str, Pass)] = &[
    ("simplify", |it, id| simplify(&it.module()[id], it.assumptions())),
    ("unroll", |it, id| simplify(&it.module()[id], &Assumptions { unroll_budget: 1000, ..it.assumptions().clone() })),
    ("unroll-partly", |it, id| {
        passes::unroll_partly(
            &it.module()[id],
            it.assumptions(),
            passes::AtOnce { rounds: 8, size: 256, despite_stores: false },
        )
    }),
    ("promote", |it, id| changed(&passes::promote(&it.module()[id], it.assumptions())?, sweep)),
    ("sweep", |it, id| changed(&it.module()[id], sweep)),
    ("inline", |it, id| Some(it.optimize(&it.module()[id], Inlining::Everything, it.assumptions()))),
    ("prepare", |it, id| Some(it.function(id).clone())),
    ("exits", |it, id| passes::split_exits(it.function(id), it.assumptions())),
    ("interior", |it, id| Interior::of(it.function(id), it.assumptions()).map(|interior| interior.function)),
];

fn simplify(function: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    changed(&passes::simplify(function, assumptions, &mut |_| None).0, sweep)
}

/// What a pass that works in place makes of a copy.
pub fn changed<T>(function: &Function, pass: impl FnOnce(&mut Function) -> T) -> Option<Function> {
    let mut copy = function.clone();
    pass(&mut copy);
    Some(copy)
}
