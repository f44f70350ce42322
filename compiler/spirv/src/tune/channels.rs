//! Sums two channels of pixels in one word, where a script sums them one by one, as in `r += p.r; b += p.b;`.
//!
//! Both sums are written in the same packed terms, which the builder then shares.

use rsc_ir::analysis::use_counts;
use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, BinaryOp, Bounds, Conversion, Function, Inst, Op, Scalar, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// With fewer terms, taking the sum apart costs what they save. More bytes could outgrow half a word.
const TERMS: std::ops::RangeInclusive<u32> = 4..=257;

/// A sum of the source: half of a new word, plus perhaps another new value.
#[derive(Clone, Copy)]
struct Sum {
    word: Value,
    is_high: bool,
    terms: u32,
    rest: Option<Value>,
}

/// The pixel and the lane that an instruction widens to a word.
fn channel(function: &Function, inst: &Inst) -> Option<(Value, u8)> {
    let is_widening = inst.op == Op::Convert(Conversion::ZeroExtend) && function.ty(inst.results[0]) == Type::I32;
    match function.op_of(*inst.args.first().filter(|_| is_widening)?)? {
        (Op::Extract(lane), &[pixel]) if function.ty(pixel) == Type::new(Scalar::I8, 4) => Some((pixel, lane)),
        _ => None,
    }
}

/// Gives the function with such sums packed, if it has any.
pub(crate) fn pair_channels(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    let mut channels = FxHashSet::default();
    source.walk(Function::BODY, &mut |inst| channels.extend(channel(source, inst)));
    let is_paired = |&(pixel, lane): &(Value, u8)| channels.contains(&(pixel, lane ^ 2));
    if channels.iter().filter(|it| is_paired(it)).count() < 2 * *TERMS.start() as usize {
        return None;
    }
    let (uses, mut sums, mut has_changed) = (use_counts(source), FxHashMap::<Value, Sum>::default(), false);
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        if let Some((pixel, lane)) = channel(source, inst).filter(is_paired) {
            let word = to.b.bitcast(to.value(pixel), Type::I32);
            let moved = to.b.binary_int(BinaryOp::LShr, word, 8 * i64::from(lane & 1));
            let word = to.b.binary_int(BinaryOp::And, moved, 0x00ff_00ff);
            sums.insert(inst.results[0], Sum { word, is_high: lane >= 2, terms: 1, rest: None });
        }
        let (Op::Binary(BinaryOp::Add), &[left, right]) = (inst.op, &inst.args[..]) else { return to.copy(inst) };
        // A longer sum that is used again has to be taken apart anyway.
        let packed = |value: Value| sums.get(&value).copied().filter(|it| it.terms == 1 || uses[value.index()] == 1);
        let [new_left, new_right] = [left, right].map(|it| Some(to.value(it)));
        let mut plus = |a: Option<Value>, b: Option<Value>| a.into_iter().chain(b).reduce(|a, b| to.b.add(a, b));
        let sum = match (packed(left), packed(right)) {
            (Some(a), Some(b)) if a.is_high == b.is_high && a.terms + b.terms <= *TERMS.end() => {
                let rest = plus(a.rest, b.rest);
                Sum { word: to.b.add(a.word, b.word), terms: a.terms + b.terms, rest, ..a }
            }
            (Some(a), None) => Sum { rest: plus(a.rest, new_right), ..a },
            (None, Some(a)) => Sum { rest: plus(a.rest, new_left), ..a },
            _ => return to.copy(inst),
        };
        sums.insert(inst.results[0], sum);
        if !TERMS.contains(&sum.terms) {
            return to.copy(inst);
        }
        has_changed = true;
        let moved = to.b.binary_int(BinaryOp::LShr, sum.word, if sum.is_high { 16 } else { 0 });
        let half = to.b.binary_int(BinaryOp::And, moved, 0xffff);
        to.b.assume(half, Bounds::i32(0, 255 * sum.terms as i32, 0));
        let whole = sum.rest.map_or(half, |rest| to.b.add(rest, half));
        to.define(inst.results[0], &[whole]);
    };
    let function = apply(pass, source, Some(assumptions));
    has_changed.then_some(function)
}
