//! Moves the constant that turns a relaxed `exp` into `exp2` onto the launch's own factors, as in
//! `exp(-distance * falloff)`, so that no cell multiplies by it.

use rsc_ir::analysis::{Varying, use_counts};
use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, FloatOp, Function, Inst, Op, Precision, UnaryOp, Value};

struct Terms<'f> {
    source: &'f Function,
    varying: Varying,
    uses: Vec<u32>,
}

impl Terms<'_> {
    /// Writes a value times a constant, if that takes a cell no more than the value alone.
    fn scaled(&self, to: &mut Rewriter<'_>, value: Value, by: Value, depth: u32) -> Option<Value> {
        if !self.varying.value(value) {
            // An overflow would make a NaN of a cell's factor of 0.
            let (product, ty) = (to.b.float_op(FloatOp::Mul, Precision::Relaxed, &[to.value(value), by]), to.b.ty(by));
            let [least, most] = [f32::MIN, f32::MAX].map(|limit| to.b.float(ty, limit.into()));
            return Some(to.b.emit(Op::Clamp, &[product, least, most], ty));
        }
        let (depth, is_own) = (depth.checked_sub(1)?, self.uses[value.index()] == 1);
        let (op, args) = self.source.op_of(value).filter(|_| is_own)?;
        let mut scaled = |position: usize| self.scaled(to, args[position], by, depth);
        let args = match op {
            Op::Unary(UnaryOp::FNeg) => vec![scaled(0)?],
            Op::Float(FloatOp::Add | FloatOp::Sub, Precision::Relaxed) => vec![scaled(0)?, scaled(1)?],
            Op::Float(FloatOp::Mul, Precision::Relaxed) => {
                let (side, factor) = [0, 1].into_iter().find_map(|side| Some((side, scaled(side)?)))?;
                vec![factor, to.value(args[1 - side])]
            }
            _ => return None,
        };
        Some(to.b.emit(op, &args, self.source.ty(value)))
    }
}

/// Gives the function with such exponents regrouped, if it has any.
pub(crate) fn scale_exponents(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    let parts = |inst: &Inst| {
        let exponent = *inst.args.first().filter(|_| inst.op == Op::Unary(UnaryOp::Exp2))?;
        let (Op::Float(FloatOp::Mul, Precision::Relaxed), &[a, b]) = source.op_of(exponent)? else { return None };
        [[a, b], [b, a]].into_iter().find(|it| source.constant(it[1]).is_some())
    };
    source.find(Function::BODY, &mut |inst| parts(inst).is_some())?;
    let varying = Varying::across_cells(source, source.params().iter().copied());
    let terms = Terms { source, varying, uses: use_counts(source) };
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| match parts(inst)
        .and_then(|[sum, by]| terms.scaled(to, sum, to.value(by), 4))
    {
        Some(exponent) => to.copy_with(inst, &[exponent]),
        None => to.copy(inst),
    };
    Some(apply(pass, source, Some(assumptions)))
}
