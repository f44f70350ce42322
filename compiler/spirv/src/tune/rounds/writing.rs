//! Constructs whose contents are copied from the source.

use super::counted::MOST_ROUNDS;
use rsc_ir::passes::sweep;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, Bounds, Builder, Comparison, ExitKind, Function, Inst, Type, Value, Values};

/// Writes a cell function with one further parameter: whether the cell is the thread's own. If not, the thread runs
/// only to help the others and to reach the barriers.
pub(in crate::tune) fn with_ownership(
    source: &Function,
    assumptions: &Assumptions<'_>,
    body: impl FnOnce(&mut Rewriter<'_>, Value),
) -> Function {
    let mut b = Builder::new(&source.name, &[&source.param_types()[..], &[Type::BOOL]].concat(), &[]);
    source.params().iter().zip(b.params()).for_each(|(&old, new)| b.assume(new, source.bounds(old)));
    let is_own = b.params()[source.params().len()];
    let mut function = Rewriter::new(source, b.assuming(assumptions)).run_with(|to| body(to, is_own));
    sweep(&mut function);
    function
}

pub(in crate::tune) fn define(to: &mut Rewriter<'_>, old: &[Value], new: &[Value]) {
    old.iter().zip(new).for_each(|(&old, &new)| to.define(old, &[new]));
}

/// Gives values of `types`: what `then` gives, or zeros.
pub(in crate::tune) fn only_if<'a>(
    to: &mut Rewriter<'a>,
    condition: Value,
    types: &[Type],
    then: impl FnOnce(&mut Rewriter<'a>) -> Values,
) -> Values {
    let zeros = |to: &mut Rewriter<'a>| types.iter().map(|&ty| to.b.zero(ty)).collect();
    Builder::choose_for(to, |to| &mut to.b, condition, types, then, zeros)
}

/// The same for the copy of an instruction.
pub(in crate::tune) fn run_only_if<'a>(
    to: &mut Rewriter<'a>,
    condition: Value,
    inst: &Inst,
    copy: impl FnOnce(&mut Rewriter<'a>),
) {
    let types: Vec<_> = inst.results.iter().map(|&it| to.source.ty(it)).collect();
    let results = only_if(to, condition, &types, |to| {
        copy(to);
        to.values(&inst.results)
    });
    define(to, &inst.results, &results);
}

/// Loops over the multiples of a power of two that are below a number of rounds, with carried values.
pub(in crate::tune) fn count<'a>(
    to: &mut Rewriter<'a>,
    (end, step): (Value, u32),
    carried: &[Value],
    body: impl FnOnce(&mut Rewriter<'a>, Value, &[Value]) -> Values,
) -> Values {
    let (start, types): (_, Vec<_>) = (to.b.i32(0), carried.iter().map(|&it| to.b.ty(it)).collect());
    let (label, params) = to.b.open_loop(&[&[start], carried].concat(), true);
    let most = to.b.bounds(end).int().unsigned(Type::I32.scalar).1.min(MOST_ROUNDS.into()) as u32;
    to.b.assume(params[0], Bounds::i32(0, most.next_multiple_of(step) as i32, step.ilog2()));
    let is_done = to.b.compare(Comparison::ULe, end, params[0]);
    to.b.when(is_done, |b| b.exit(ExitKind::Break(label), &params[1..]));
    let mut next = body(to, params[0], &params[1..]);
    next.insert(0, to.b.add_i32(params[0], step as i32));
    to.b.exit(ExitKind::Continue(label), &next);
    to.b.close_loop(&types)
}
