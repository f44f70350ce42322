//! Recognises an accumulator function that only adds to counters, such as a histogram's.

use crate::cell::region;
use rsc_ir::analysis::use_counts;
use rsc_ir::passes::sweep;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, AtomicOp, BinaryOp, Builder, Function, Inst, Op, Type, Value};
use rustc_hash::FxHashMap;

/// If all that a cell function does to the accumulator, its last parameter, is `word += something`, gives a function
/// without that parameter which adds atomically to the space `table`.
pub(crate) fn count_atomically(source: &Function, table: u32, assumptions: &Assumptions<'_>) -> Option<Function> {
    let (&accumulator, others) = source.params().split_last()?;
    let uses = use_counts(source);
    // By the sum that is stored, what is added.
    let mut increments: FxHashMap<Value, Value> = FxHashMap::default();
    source.walk_blocks(Function::BODY, &mut |block| {
        let touches = |inst: &&Inst| inst.args.contains(&accumulator) || inst.op.is_construct();
        let touching: Vec<_> = source.insts(block).filter(touches).collect();
        for pair in touching.windows(2) {
            let (Op::Load, Op::Store, &[old]) = (pair[0].op, pair[1].op, &pair[0].results[..]) else { continue };
            let sum = pair[1].args[2];
            let is_update = pair[0].args[..] == pair[1].args[..2] && pair[0].args[0] == accumulator;
            let is_word = source.ty(old) == Type::I32 && source.bounds(pair[0].args[1]).int().trailing_zeros() >= 2;
            if let Some((Op::Binary(BinaryOp::Add), &[a, b])) = source.op_of(sum)
                && (is_update && is_word && (a == old || b == old))
                && [old, sum].iter().all(|value| uses[value.index()] == 1)
            {
                increments.insert(sum, if a == old { b } else { a });
            }
        }
    });
    if increments.is_empty() || uses[accumulator.index()] as usize != 2 * increments.len() {
        return None;
    }
    let mut b = Builder::new(&source.name, &vec![Type::I32; others.len()], &[]).assuming(assumptions);
    others.iter().zip(b.params()).for_each(|(&old, new)| b.assume(new, source.bounds(old)));
    let mut rewriter = Rewriter::new(source, b);
    let table = region(&mut rewriter.b, table);
    rewriter.define(accumulator, &[table]);
    let mut function = rewriter.run(&mut |to: &mut Rewriter<'_>, inst: &Inst| match inst.op {
        Op::Store if inst.args[0] == accumulator => {
            let args = [table, to.value(inst.args[1]), to.value(increments[&inst.args[2]])];
            to.b.emit(Op::Atomic(AtomicOp::Add), &args, Type::I32);
        }
        _ => to.copy(inst),
    });
    sweep(&mut function);
    Some(function)
}
