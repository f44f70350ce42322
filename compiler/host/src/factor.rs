//! Adds up the pixels that have one weight before multiplying them, so that a symmetric filter takes few products.

use rsc_ir::analysis::use_counts;
use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, BinaryOp, Conversion, Function, Inst, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A sum of integers, as each weight and its terms.
type Sum = Vec<(i64, Vec<Value>)>;

/// `None` if there is nothing to factor.
pub(crate) fn factor_sums(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    let (uses, mut candidates) = (use_counts(source), Vec::new());
    source.walk(Function::BODY, &mut |inst| {
        if matches!(inst.op, Op::Binary(BinaryOp::Add | BinaryOp::Sub)) {
            candidates.push(inst.results[0]);
        }
    });
    let (mut sums, mut inner) = (FxHashMap::default(), FxHashSet::default());
    for &root in candidates.iter().rev() {
        if let Some(sum) = (!inner.contains(&root)).then(|| terms(source, &uses, root, &mut inner)).flatten() {
            sums.insert(root, sum);
        }
    }
    (!sums.is_empty()).then_some(())?;
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let Some(sum) = inst.results.first().and_then(|result| sums.get(result)) else { return to.copy(inst) };
        let zero = to.b.zero(source.ty(inst.results[0]));
        let mut total = zero;
        for (weight, terms) in sum {
            let terms = to.values(terms).into_iter().fold(zero, |so_far, term| to.b.add(so_far, term));
            let product = to.b.binary_int(BinaryOp::Mul, terms, weight.wrapping_abs());
            total = to.b.binary(if *weight < 0 { BinaryOp::Sub } else { BinaryOp::Add }, total, product);
        }
        to.define(inst.results[0], &[total]);
    };
    Some(apply(pass, source, Some(assumptions)))
}

/// Takes a sum apart, and notes the sums within it. `None` unless two pixels share a product.
fn terms(source: &Function, uses: &[u32], root: Value, inner: &mut FxHashSet<Value>) -> Option<Sum> {
    let (mut sum, mut pending) = (Sum::new(), vec![(root, 1i64)]);
    while let Some((value, weight)) = pending.pop() {
        let scaled = |op| source.with_constant(value, op).filter(|_| uses[value.index()] == 1);
        let (term, weight) = match source.op_of(value) {
            Some((Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), &[a, b]))
                if value == root || uses[value.index()] == 1 =>
            {
                inner.insert(value);
                pending.extend([(b, if op == BinaryOp::Add { weight } else { -weight }), (a, weight)]);
                continue;
            }
            _ if let Some((term, bits)) = scaled(BinaryOp::Mul) => {
                (term, weight.wrapping_mul(source.ty(value).scalar.signed(bits)))
            }
            _ => (value, weight),
        };
        match sum.iter_mut().find(|known| known.0 == weight) {
            Some((_, terms)) => terms.push(term),
            None => sum.push((weight, vec![term])),
        }
    }
    // Offsets are sums too, but their order lets neighbours share a base.
    let is_pixel = |&term: &Value| {
        matches!(source.op_of(term), Some((Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend), _)))
    };
    sum.sort_by_key(|&(weight, _)| weight < 0);
    let shares = |(weight, terms): &(i64, Vec<Value>)| {
        weight.unsigned_abs() > 1 && terms.len() > 1 && terms.iter().all(is_pixel)
    };
    sum.iter().any(shares).then_some(sum)
}
