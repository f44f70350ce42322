//! Writes the combiner of a reduction that starts from zero and only adds to its accumulator.

use std::collections::BTreeMap;

use rsc_ir::analysis::use_counts;
use rsc_ir::interface::Reduction;
use rsc_ir::passes::{Inlining, Prepared};
use rsc_ir::{BinaryOp, Builder, FloatOp, Function, Inst, Op, Type};

use super::displaced;

/// A function that adds each sum of one accumulator to that of another, if that is all that a cell does to one.
pub fn combiner(prepared: &Prepared<'_>, reduction: &Reduction) -> Option<Function> {
    let initializer = prepared.function(reduction.initializer);
    let may_set = &mut |inst: &Inst| match inst.op {
        Op::Store => initializer.constant_bits(inst.args[2]) != Some(0),
        op => !matches!(op, Op::Zero(_)) && op.effect() == rsc_ir::Effect::Writes,
    };
    if initializer.find(Function::BODY, may_set).is_some() {
        return None;
    }

    // The accumulator is the whole of the region that the first parameter names.
    let mut b = Builder::new(&reduction.name, &[Type::I32, Type::POINTER], &[]);
    let (params, zero) = (b.params(), b.i32(0));
    let accumulator = b.pointer(params[0], zero);
    b.emit_many(Op::Call(reduction.accumulate), &[zero, zero, zero, accumulator, params[1]], &[]);
    let sums = sums(&prepared.optimize(&b.finish(), Inlining::Everything, prepared.assumptions()))?;

    let mut b = Builder::like(&prepared.module()[reduction.combine]);
    b.set_span(reduction.span);
    let params = b.params();
    for (offset, (ty, add)) in sums {
        let places = [0, 1].map(|side| displaced(&mut b, params[side], offset));
        let parts = places.map(|place| b.load(place, ty));
        let sum = b.emit(add, &parts, ty);
        b.store(places[0], sum);
    }
    Some(b.finish())
}

/// By offset, the type and the addition of each sum; `None` unless every use of the region is part of one.
fn sums(function: &Function) -> Option<BTreeMap<u32, (Type, Op)>> {
    let (region, uses) = (function.params()[0], use_counts(function));
    let mut updates = Vec::new();
    function.walk_blocks(Function::BODY, &mut |block| {
        let touches = |inst: &&Inst| inst.args.contains(&region) || inst.op.is_construct();
        let touching: Vec<_> = function.insts(block).filter(touches).collect();
        updates.extend(touching.windows(2).filter_map(|pair| {
            let (Op::Load, Op::Store, &[old]) = (pair[0].op, pair[1].op, &pair[0].results[..]) else { return None };
            let new = pair[1].args[2];
            let add = match function.op_of(new)? {
                (Op::Binary(BinaryOp::Add), &[a, b]) if a == old || b == old => Op::Binary(BinaryOp::Add),
                (Op::Binary(BinaryOp::Sub), &[a, _]) if a == old => Op::Binary(BinaryOp::Add),
                (Op::Float(FloatOp::Add, how), &[a, b]) if a == old || b == old => Op::Float(FloatOp::Add, how),
                (Op::Float(FloatOp::Sub, how), &[a, _]) | (Op::Float(FloatOp::MulAdd, how), &[_, _, a]) if a == old => {
                    Op::Float(FloatOp::Add, how)
                }
                _ => return None,
            };
            let is_alone = uses[old.index()] == 1 && uses[new.index()] == 1;
            let is_in_place = pair[0].args[0] == region && pair[0].args[..] == pair[1].args[..2];
            let offset = function.constant_bits(pair[0].args[1]).filter(|_| is_alone && is_in_place)?;
            Some((offset as u32, (function.ty(old), add)))
        }));
    });
    let sums: BTreeMap<_, _> = updates.iter().copied().collect();
    let ends = sums.iter().map(|(&offset, (ty, _))| u64::from(offset) + u64::from(ty.bytes()));
    let are_apart = ends.zip(sums.keys().skip(1)).all(|(end, &next)| end <= next.into())
        && updates.iter().all(|(offset, (ty, _))| sums[offset].0 == *ty);
    (are_apart && uses[region.index()] as usize == 2 * updates.len()).then_some(sums)
}
