//! Keeps a small array in registers although data picks its elements, as in a sort or a search for a pivot.
//!
//! Once a search is unrolled, the place that it finds is a choice between constants. An access there becomes the same
//! choice between elements, and a test of the place becomes logic on the search's own tests.

mod choices;
mod selects;

use super::tile::{total_work, written_size};
use rsc_ir::analysis::accesses;
use rsc_ir::passes::{apply, optimize};
use rsc_ir::{Assumptions, Function, Inst, KnownRegion, LocalId, Op, Scalar, Value};
use rustc_hash::FxHashSet;
use selects::Selects;

/// The selections that take as long as one access to an array in memory, with its address.
const ACCESS_COST: u32 = 4;
const BRANCH_COST: u32 = 2;
/// What a cell loses by having an array, and so a thread to itself.
const LONE_COST: u32 = 64;
/// The most rounds that a loop is taken to have.
const ROUNDS: u32 = 32;
/// A sort's counters and addresses fold away as it unrolls, which leaves about a quarter.
const FOLDING: usize = 4;

/// Gives the function with no array of up to so many elements in memory, if that is cheaper.
pub(crate) fn pick_in_registers(source: &Function, assumptions: &Assumptions<'_>, elements: u32) -> Option<Function> {
    let (budget, most_size) = (assumptions.unroll_budget, assumptions.unroll_budget.max(source.inst_count()));
    let select = |function: &Function| {
        let mut pass = Selects::new(function, small_arrays(function, elements), FOLDING * most_size)?;
        Some(optimize(&apply(&mut pass, function, Some(assumptions)), assumptions))
    };
    let gains = |new: &Function| written_size(new) <= most_size && cost(new) < cost(source);
    select(source).filter(gains).or_else(|| {
        let small = small_arrays(source, elements);
        let is_small = |region| matches!(region, KnownRegion::Local(local) if small.contains(&local));
        accesses(source).iter().find(|it| it.within_loop.is_some() && is_small(it.region))?;
        let unrolled = optimize(source, &Assumptions { unroll_budget: FOLDING * budget, ..assumptions.clone() });
        let new = select(&unrolled).unwrap_or(unrolled);
        (new.locals.len() < source.locals.len() && gains(&new)).then_some(new)
    })
}

/// The locals that are only cleared, and loaded and stored at aligned places, while so many elements last.
///
/// Floats must have one to themselves: an integer that a selection takes for a float may be flushed or quieted.
fn small_arrays(function: &Function, mut elements: u32) -> Vec<LocalId> {
    // By local: the scalars of its accesses, and `None` for any other use.
    let mut scalars = vec![FxHashSet::default(); function.locals.len()];
    let mut note = |value, scalar: Option<Scalar>| {
        if let KnownRegion::Local(local) = function.region_of(value) {
            scalars[local.index()].insert(scalar);
        }
    };
    function.walk_blocks(Function::BODY, &mut |block| {
        function[block].exit.args.iter().for_each(|&arg| note(arg, None));
        for inst in function.insts(block) {
            let scalar = match inst.op {
                Op::Zero(_) if function.constant(inst.args[1]).is_some() => continue,
                Op::Load | Op::Store => {
                    let bytes = function.access_bytes(inst);
                    let is_aligned = function.bounds(inst.args[1]).int().trailing_zeros() >= bytes.trailing_zeros();
                    (is_aligned && bytes.is_power_of_two()).then(|| function.ty(value_of(inst)).scalar)
                }
                _ => None,
            };
            (0..).zip(&inst.args).for_each(|(position, &arg)| note(arg, scalar.filter(|_| position == 0)));
        }
    });
    let fits = |&local: &LocalId| {
        let scalars = &scalars[local.index()];
        let suits = |it: &Scalar| (scalars.len() == 1 || !it.is_float()) && !function[local].holds_objects;
        let least_bytes = scalars.iter().map(|it| it.filter(suits).map(|it| it.bytes().min(4))).min().flatten();
        let own = least_bytes.map(|least| function[local].bytes / least);
        own.and_then(|own| elements.checked_sub(own)).map(|left| elements = left).is_some()
    };
    (0..function.locals.len() as u32).map(LocalId).filter(fits).collect()
}

/// What a load gives or a store takes.
fn value_of(access: &Inst) -> Value {
    if access.op == Op::Load { access.results[0] } else { access.args[2] }
}

/// About how long a warp takes over a function, if its threads go every way.
fn cost(function: &Function) -> u32 {
    let own = |inst: &Inst| match inst.op {
        Op::Construct | Op::Extract(_) | Op::Local(_) | Op::Scope => 0,
        Op::Load | Op::Store if matches!(function.region_of(inst.args[0]), KnownRegion::Local(_)) => ACCESS_COST,
        op if op.is_construct() => BRANCH_COST,
        _ => inst.results.first().map_or(1, |&result| function.ty(result).lanes.into()),
    };
    let each = function.insts(Function::BODY).map(|inst| total_work(function, inst, ROUNDS, &own));
    each.fold(if function.locals.is_empty() { 0 } else { LONE_COST }, u32::saturating_add)
}
