//! Turns a call through a pointer into a choice among direct calls, which can then be inlined and vectorised.

use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, Builder, Comparison, Function, FunctionId, Inst, Module, Op, Type, Values, region};

/// Among more functions than this, a call stays as it is.
const MAX_CANDIDATES: usize = 8;

/// The functions that have the type of an indirect call, and that its pointer may name.
pub(crate) fn candidates(module: &Module, caller: &Function, call: &Inst) -> Vec<FunctionId> {
    let named = caller.constant_bits(call.args[1]);
    module.callees_of_type(caller, call).filter(|id| named.is_none_or(|index| index == id.0.into())).collect()
}

/// `None` if no call changes. What is left of each is one that names no function, and so fails as it would have.
pub(crate) fn devirtualize(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    let few = |inst: &Inst| {
        let callees = (inst.op == Op::CallIndirect).then(|| candidates(assumptions.module, source, inst));
        callees.filter(|callees| (1..=MAX_CANDIDATES).contains(&callees.len()))
    };
    source.find(Function::BODY, &mut |inst| few(inst).is_some())?;
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let Some(callees) = few(inst) else { return to.copy(inst) };
        let types = source.types_of(&inst.results);
        let args = to.values(&inst.args);
        let results = call_one_of(&mut to.b, &callees, &args, &types);
        inst.results.iter().zip(results).for_each(|(&old, new)| to.define(old, &[new]));
    };
    Some(Rewriter::new(source, Builder::like(source).assuming(assumptions)).run(pass))
}

fn call_one_of(b: &mut Builder<'_>, callees: &[FunctionId], args: &Values, types: &[Type]) -> Values {
    let Some((&callee, others)) = callees.split_first() else {
        let nothing = b.u32(u32::MAX);
        b.emit_many(Op::CallIndirect, &[args[0], nothing], &[]);
        return b.zeros(types);
    };
    let is_function = b.compare_int(Comparison::Eq, args[0], region::FUNCTION.into());
    let is_callee = b.compare_int(Comparison::Eq, args[1], callee.0.into());
    let is_named = b.and(is_function, is_callee);
    let call = |b: &mut Builder<'_>| b.emit_many(Op::Call(callee), &args[2..], types);
    b.choose(is_named, types, call, |b| call_one_of(b, others, args, types))
}
