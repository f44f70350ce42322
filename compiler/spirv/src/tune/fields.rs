//! Gives the stores to the fields of a record one test of their range, so that they can merge into vectors.

use super::Target;
use crate::cell::Operand;
use rsc_ir::analysis::accesses;
use rsc_ir::passes::apply;
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{Assumptions, Builder, Effect, Function, Inst, KnownRegion, Op, Value, Values};
use rustc_hash::FxHashSet;

/// The most stores that share a test.
const MOST_STORES: usize = 16;

/// Leaves no branch round a store that is only tested for its range: one that fails goes astray instead.
pub(super) fn store_without_branches(
    target: &Target<'_, '_>,
    operands: &[Operand],
    source: &Function,
    assumptions: &Assumptions<'_>,
) -> Function {
    // Only these are checked as they are stored to.
    let is_checked =
        |&space: &u32| target.spaces.object(space).is_some() && operands.iter().all(|it| it.space != space);
    let dropped =
        accesses(source).iter().filter(|it| it.writes).filter_map(|it| it.space()).filter(is_checked).collect();
    let assumptions = Assumptions { dropped, ..assumptions.clone() };
    let copy = &mut |to: &mut Rewriter<'_>, inst: &Inst| to.copy(inst);
    Rewriter::new(source, Builder::like(source).assuming(&assumptions)).run(copy)
}

/// A store's condition and its offset, if it goes astray where the condition fails.
fn guard_of(function: &Function, inst: &Inst) -> Option<[Value; 2]> {
    let (Op::Select, &[condition, offset, stray]) = function.op_of(*inst.args.get(1)?)? else { return None };
    let is_stray = function.constant_bits(stray) == Some(u64::from(Assumptions::STRAY.cast_unsigned()));
    (inst.op == Op::Store && is_stray).then_some([condition, offset])
}

/// Gives the function with such tests shared, if two of its stores lie a fixed distance apart.
pub(super) fn share_tests(
    target: &Target<'_, '_>,
    operands: &[Operand],
    source: &Function,
    assumptions: &Assumptions<'_>,
) -> Option<Function> {
    let written: Vec<_> = accesses(source).iter().filter(|it| it.writes).filter_map(|it| it.space()).collect();
    let source = &(written.len() > 1).then(|| store_without_branches(target, operands, source, assumptions))?;
    let mut records = FxHashSet::default();
    source.find(Function::BODY, &mut |inst| {
        guard_of(source, inst).is_some_and(|[_, offset]| !records.insert(record(source, inst.args[0], offset)))
    })?;
    let is_steady = |space| !target.spaces.meets(space, &written);
    let mut pass = SharedTests { is_steady: &is_steady, held: Vec::new() };
    Some(apply(&mut pass, source, Some(assumptions)))
}

fn record(function: &Function, region: Value, offset: Value) -> (Value, Option<Value>) {
    (region, function.linear_parts(offset).0)
}

struct SharedTests<'p> {
    is_steady: &'p dyn Fn(u32) -> bool,
    /// Stores to one record: the operands of each, then its condition and its offset where that holds.
    held: Vec<(Values, [Value; 2])>,
}

impl Rewrite for SharedTests<'_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        let Some(guard) = guard_of(to.source, inst) else {
            let may_pass = match (inst.op, inst.args.first().map(|&it| to.source.region_of(it))) {
                (Op::Load, Some(KnownRegion::Bound(space))) => (self.is_steady)(space),
                (Op::Load, Some(KnownRegion::Global(_) | KnownRegion::Local(_))) => true,
                (op, _) => op.effect() == Effect::Pure,
            };
            if !may_pass {
                self.catch_up(&mut to.b);
            }
            return to.copy(inst);
        };
        let (args, guard) = (to.values(&inst.args), guard.map(|it| to.value(it)));
        let record_of = |args: &Values, guard: [Value; 2]| record(to.b.function(), args[0], guard[1]);
        let is_another = self.held.first().is_some_and(|it| record_of(&it.0, it.1) != record_of(&args, guard));
        if is_another || self.held.len() == MOST_STORES {
            self.catch_up(&mut to.b);
        }
        self.held.push((args, guard));
    }

    fn catch_up(&mut self, b: &mut Builder<'_>) {
        let held = std::mem::take(&mut self.held);
        let write = |b: &mut Builder<'_>, all_hold: bool| {
            for (args, [_, offset]) in &held {
                b.emit_many(Op::Store, &[args[0], if all_hold { *offset } else { args[1] }, args[2]], &[]);
            }
            Values::new()
        };
        let are_several = b.bool(held.len() > 1);
        let all_hold = held.iter().fold(are_several, |all, (_, [condition, _])| b.and(all, *condition));
        b.choose(all_hold, &[], |b| write(b, true), |b| write(b, false));
    }
}
