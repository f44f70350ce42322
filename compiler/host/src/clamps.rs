//! Turns a clamp of floats that is written out, as in `v > 1 ? 1 : v < 0 ? 0 : v`, into one limit after the other, each of
//! which is one instruction.

use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, Comparison, Function, Inst, Op, Value};

/// A choice between a constant and something else, by a comparison of that constant with `tested`.
#[derive(Clone, Copy)]
struct Limit {
    tested: Value,
    constant: Value,
    otherwise: Value,
    comparison: Comparison,
    constant_is_left: bool,
    constant_if_true: bool,
}

impl Limit {
    fn of(function: &Function, value: Value) -> Option<Self> {
        let (Op::Select, &[condition, yes, no]) = function.op_of(value)? else { return None };
        let (Op::Compare(comparison @ (Comparison::FLt | Comparison::FLe)), &[left, right]) =
            function.op_of(condition)?
        else {
            return None;
        };
        let constant =
            [left, right].into_iter().find(|&it| function.constant(it).is_some() && [yes, no].contains(&it))?;
        let (constant_is_left, constant_if_true) = (left == constant, yes == constant);
        let (tested, otherwise) =
            (if constant_is_left { right } else { left }, if constant_if_true { no } else { yes });
        Some(Self { tested, constant, otherwise, comparison, constant_is_left, constant_if_true })
    }

    /// Limits a value of the new function.
    fn apply(self, to: &mut Rewriter<'_>, value: Value) -> Value {
        let constant = to.value(self.constant);
        let ordered = |constant_first| if constant_first { [constant, value] } else { [value, constant] };
        let ([left, right], [yes, no]) = (ordered(self.constant_is_left), ordered(self.constant_if_true));
        let condition = to.b.compare(self.comparison, left, right);
        to.b.select(condition, yes, no)
    }
}

/// `None` if there is no such clamp.
pub(crate) fn unnest_clamps(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    let nest = |inst: &Inst| {
        let outer = Limit::of(source, *inst.results.first()?)?;
        let inner = Limit::of(source, outer.otherwise)?;
        (inner.tested == outer.tested && inner.otherwise == outer.tested).then_some([outer, inner])
    };
    source.find(Function::BODY, &mut |inst| nest(inst).is_some())?;
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let Some([outer, inner]) = nest(inst) else { return to.copy(inst) };
        let [tested, constant] = [outer.tested, outer.constant].map(|value| to.value(value));
        // The inner limit may come last only if it leaves the outer one's constant alone.
        if inner.apply(to, constant) != constant {
            return to.copy(inst);
        }
        let limited = outer.apply(to, tested);
        let limited = inner.apply(to, limited);
        to.define(inst.results[0], &[limited]);
    };
    Some(apply(pass, source, Some(assumptions)))
}
