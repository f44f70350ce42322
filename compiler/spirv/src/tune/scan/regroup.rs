//! Turns `sum + a - b` on integers into `sum + (a - b)`, which leaves a recurrence one step and one input.

use rsc_ir::analysis::use_counts;
use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, BinaryOp, Def, Function, Inst, Op, Value};
use rustc_hash::FxHashMap;

pub(super) fn add_to_sums_last(source: &Function, assumptions: &Assumptions<'_>) -> Function {
    let uses = use_counts(source);
    // The values that are a loop's parameter plus something, each with the copies of the two.
    let mut sums: FxHashMap<Value, [Value; 2]> = FxHashMap::default();
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), &[a, b]) = (inst.op, &inst.args[..]) else {
            return to.copy(inst);
        };
        let mut parts = |value: Value| match source.def(value) {
            Def::Parameter(block, _) if block != Function::BODY => Some([to.value(value), to.b.zero(source.ty(value))]),
            _ => sums.get(&value).copied().filter(|_| uses[value.index()] == 1),
        };
        let ([param, rest], term) = match (parts(a), parts(b)) {
            (Some(parts), None) => (parts, b),
            (None, Some(parts)) if op == BinaryOp::Add => (parts, a),
            _ => return to.copy(inst),
        };
        let rest = to.b.binary(op, rest, to.value(term));
        sums.insert(inst.results[0], [param, rest]);
        let sum = to.b.add(param, rest);
        to.define(inst.results[0], &[sum]);
    };
    apply(pass, source, Some(assumptions))
}
