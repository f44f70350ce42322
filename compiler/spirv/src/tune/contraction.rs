//! Settles which products and sums of a relaxed script are fused, and leaves the driver no say. A driver would decide
//! anew for each tile, and no timing may choose between codes whose results differ.

use super::origins::{Origin, origins};
use rsc_ir::analysis::{Varying, accesses, use_counts};
use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{
    Assumptions, BinaryOp, Conversion, FloatOp, Function, Inst, KnownRegion, Op, Precision, Scalar, UnaryOp, Value,
};
use rustc_hash::FxHashSet;

/// With more operations than this, and so many for each load, the driver's algebra gains more than any tile would.
const LONG_ARITHMETIC: usize = 256;
const ARITHMETIC_PER_LOAD: usize = 32;

/// Gives the function with no relaxed sums or products, unless it has none or the driver would do better.
pub(crate) fn contract(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    use FloatOp::{Add, Mul, MulAdd, Sub};
    let loose = |inst: &Inst| match inst.op {
        Op::Float(op @ (Add | Sub | Mul | MulAdd), Precision::Relaxed) => Some(op),
        _ => None,
    };
    let (mut operations, mut loads) = (0, 0);
    source.walk(Function::BODY, &mut |inst| {
        operations += loose(inst).map_or(0, |_| usize::from(source.ty(inst.results[0]).lanes));
        loads += usize::from(inst.op == Op::Load && matches!(source.region_of(inst.args[0]), KnownRegion::Bound(_)));
    });
    // A loop through a table that all cells share waits for each load, unless the driver is free to reorder it.
    let varying = Varying::across_cells(source, source.params().iter().copied());
    let looped: Vec<_> =
        accesses(source).into_iter().filter(|it| it.within_loop.is_some() && it.space().is_some()).collect();
    let walks_table = !looped.is_empty() && looped.iter().all(|it| !varying.value(it.offset));
    if operations == 0 || walks_table || operations > LONG_ARITHMETIC + ARITHMETIC_PER_LOAD * loads {
        return None;
    }
    let (uses, along_x) = (use_counts(source), Varying::across_cells(source, source.params().first().copied()));
    let product = |value: Value| source.inst_of(value).filter(|it| loose(it) == Some(Mul));
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let Some(mut op) = loose(inst) else { return to.copy(inst) };
        let mut args = to.values(&inst.args);
        let zero = args.iter().position(|&it| to.b.function().constant_bits(it) == Some(0));
        match (op, zero) {
            (Mul, Some(side)) => return to.define(inst.results[0], &[args[side]]),
            (Add, Some(side)) | (Sub, Some(side @ 1)) => return to.define(inst.results[0], &[args[1 - side]]),
            _ => {}
        }
        // Of two products, one that a row's cells or other sums share is kept, or else the first.
        let sides =
            [1, 0].into_iter().filter(|_| matches!(op, Add | Sub) && source.ty(inst.args[0]).scalar == Scalar::F32);
        let fused = sides.filter_map(|side| Some((side, product(inst.args[side])?)));
        if let Some((side, product)) =
            fused.min_by_key(|it| (!along_x.value(inst.args[it.0]), uses[inst.args[it.0].index()]))
        {
            let addend = args[1 - side];
            args = to.values(&product.args);
            args.push(addend);
            if op == Sub {
                let negated = if side == 1 { 0 } else { 2 };
                args[negated] = to.b.unary(UnaryOp::FNeg, args[negated]);
            }
            op = MulAdd;
        }
        let result = to.b.float_op(op, Precision::Full, &args);
        to.b.inherit_bounds(inst.op, result, source.bounds(inst.results[0]));
        to.define(inst.results[0], &[result]);
    };
    Some(apply(pass, source, Some(assumptions)))
}

/// Whether the hardware may give another result than the compiler does for constants.
pub(super) fn is_approximate(op: Op) -> bool {
    use UnaryOp::*;
    matches!(op, Op::Float(_, Precision::Relaxed) | Op::Unary(Exp2 | Log2 | Sin | Cos | Rsqrt))
}

/// Whether a cell function computes the same in every tile. Nothing may be left for the driver to fuse, and no tile may
/// make a constant of what the hardware would approximate, as one in the interior might of a window's area.
pub(crate) fn is_reproducible(function: &Function) -> bool {
    use {BinaryOp::*, Conversion::*};
    let varying = Varying::across_cells(function, function.params().iter().copied());
    // No tile settles data, nor what comes of a float that moves with a coordinate.
    let mut is_open: Vec<_> = origins(function, &varying).into_iter().map(|it| it == Origin::Data).collect();
    let mut is_coordinate: FxHashSet<_> = function.params().iter().copied().collect();
    let in_doubt = function.find(Function::BODY, &mut |inst| {
        let mut varied = inst.args.iter().filter(|&&it| varying.value(it));
        let stays_open = match inst.op {
            Op::Binary(Add | Sub | Mul) if varied.clone().all(|it| is_coordinate.contains(it)) => {
                is_coordinate.extend(&inst.results);
                false
            }
            Op::Convert(SignedToFloat | UnsignedToFloat) if is_coordinate.contains(&inst.args[0]) => true,
            Op::If | Op::Select | Op::Construct => varied.next().is_some_and(|it| is_open[it.index()]),
            _ => varied.any(|it| is_open[it.index()]),
        };
        inst.results.iter().for_each(|it| is_open[it.index()] |= stays_open);
        match inst.op {
            op if !is_approximate(op) => false,
            // A quotient changes once its divisor is a constant, and again once its dividend is too.
            Op::Float(FloatOp::Div | FloatOp::Sqrt, _) | Op::Unary(_) => {
                let unknown = inst.args.iter().rfind(|&&it| function.constant(it).is_none());
                unknown.is_some_and(|&it| varying.value(it) && !is_open[it.index()])
            }
            _ => true,
        }
    });
    in_doubt.is_none()
}
