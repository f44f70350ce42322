//! Fuses relaxed products with the sums that use them.
//!
//! It runs before a kernel is vectorised, so that a cell has the same result alone and in a group.

use rsc_ir::analysis::use_counts;
use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, FloatOp, Function, Inst, Op, Precision, Scalar, UnaryOp, Value};

const PRODUCT: Op = Op::Float(FloatOp::Mul, Precision::Relaxed);

/// `None` if there is nothing to fuse.
pub(crate) fn fuse_products(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    source.find(Function::BODY, &mut |inst| inst.op == PRODUCT)?;
    let mut uses = use_counts(source);
    // Taking a product apart, as `dot` does, uses each lane once.
    source.walk(Function::BODY, &mut |inst| {
        if let Op::Extract(_) = inst.op {
            uses[inst.args[0].index()] -= 1;
        }
    });
    // A product with other uses stays whole, or `p - p` would not be zero.
    let factors = |value: Value| match source.op_of(value).filter(|_| uses[value.index()] == 1)? {
        (PRODUCT, &[a, b]) => Some(([a, b], None)),
        (Op::Extract(lane), &[vector]) => match source.op_of(vector).filter(|_| uses[vector.index()] == 0)? {
            (PRODUCT, &[a, b]) => Some(([a, b], Some(lane))),
            _ => None,
        },
        _ => None,
    };
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let Op::Float(op @ (FloatOp::Add | FloatOp::Sub), Precision::Relaxed) = inst.op else { return to.copy(inst) };
        let product = [1, 0].into_iter().find_map(|side| Some((side, factors(inst.args[side])?)));
        let Some((side, (factors, lane))) = product.filter(|_| source.ty(inst.args[0]).scalar != Scalar::F16) else {
            return to.copy(inst);
        };
        let [a, b] = factors.map(|factor| to.value(factor));
        let [a, b] = [a, b].map(|factor| lane.map_or(factor, |lane| to.b.extract(factor, lane)));
        let mut args = [a, b, to.value(inst.args[1 - side])];
        if op == FloatOp::Sub {
            let negated = if side == 1 { 0 } else { 2 };
            args[negated] = to.b.unary(UnaryOp::FNeg, args[negated]);
        }
        let sum = to.b.float_op(FloatOp::MulAdd, Precision::Relaxed, &args);
        to.define(inst.results[0], &[sum]);
    };
    Some(apply(pass, source, Some(assumptions)))
}
