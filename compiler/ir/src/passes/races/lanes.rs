//! Cuts loads as the stores to the same bytes are cut, so that `most.x = max(most.x, v)` is seen to be an update.
//!
//! A swizzle that is read loads its whole vector, and one that is updated loads lane by lane, but both store runs.

use super::places::Places;
use crate::passes::optimize;
use crate::rewrite::Rewriter;
use crate::{Builder, Function, Inst, Op, Type, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

/// A region and the part of an offset that is not constant.
type Base = (Value, Option<Value>);
/// The constant part of an offset, and what is there.
type Run = (i64, Type);

fn lanes((start, ty): Run) -> impl Iterator<Item = Run> {
    (0..ty.lanes.into()).map(move |lane: i64| (start + lane * i64::from(ty.scalar.bytes()), ty.lane()))
}

/// `None` if no load and store of shared memory differ so.
pub(super) fn match_stores(places: &Places<'_>) -> Option<Function> {
    let source = places.function;
    let run_of = |inst: &Inst, op: Op| -> Option<(Base, Run)> {
        (inst.op == op && places.is_shared(inst.args[0])).then_some(())?;
        let (base, start) = source.linear_parts(inst.args[1]);
        let ty = source.ty(*inst.args.get(2).or(inst.results.first())?);
        Some(((inst.args[0], base), (start, ty)))
    };
    let mut stores: FxHashMap<(Base, Run), Run> = FxHashMap::default();
    let mut exact = FxHashSet::default();
    source.walk(Function::BODY, &mut |inst| {
        if let Some((base, run)) = run_of(inst, Op::Store) {
            stores.extend(lanes(run).map(|lane| ((base, lane), run)));
            exact.insert((base, run));
        }
    });
    // By a load's result, the run that each of its lanes is to be taken from, counted from the load's own start.
    let mut cuts: FxHashMap<Value, Vec<(Run, u8)>> = FxHashMap::default();
    source.walk_blocks(Function::BODY, &mut |block| {
        let loads = || source.insts(block).filter_map(|inst| Some((run_of(inst, Op::Load)?, inst.results[0])));
        let loaded: FxHashSet<_> = loads().flat_map(|((base, run), _)| lanes(run).map(move |it| (base, it))).collect();
        for ((base, own), result) in loads().filter(|(place, _)| !exact.contains(place)) {
            // A wider load must not reach bytes that the block leaves alone, which may be out of range.
            let stored =
                |lane| stores.get(&(base, lane)).filter(|&&run| lanes(run).all(|it| loaded.contains(&(base, it))));
            let cut = |lane: Run| {
                let (start, ty) = stored(lane).copied().unwrap_or(lane);
                ((start - own.0, ty), ((lane.0 - start) / i64::from(ty.scalar.bytes())) as u8)
            };
            if lanes(own).any(|lane| stored(lane).is_some()) {
                cuts.insert(result, lanes(own).map(cut).collect());
            }
        }
    });
    (!cuts.is_empty()).then_some(())?;
    let b = Builder::like(source).assuming(places.assumptions);
    let function = Rewriter::new(source, b).run(&mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let Some(cut) = inst.results.first().and_then(|result| cuts.get(result)) else { return to.copy(inst) };
        let args = to.values(&inst.args);
        let load = |&((start, ty), lane): &(Run, u8)| {
            let offset = to.b.add_i32(args[1], start as i32);
            let run = to.b.emit(Op::Load, &[args[0], offset], ty);
            to.b.lanes(run)[usize::from(lane)]
        };
        let parts: Values = cut.iter().map(load).collect();
        let whole = to.b.construct(&parts);
        to.define(inst.results[0], &[whole]);
    });
    Some(optimize(&function, places.assumptions))
}
