//! Computes weighted sums of pixels two lanes to a word, where their bounds show that no lane can reach its neighbour.
//!
//! A pixel is unpacked with two masks and a shift in place of four extractions, and each sum takes half the
//! instructions and half the registers.

use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, BinaryOp, Conversion, Function, Inst, Op, Scalar, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

const PIXEL: Type = Type::new(Scalar::I8, 4);
/// With fewer packed operations, taking the result apart costs what they save.
const LEAST_OPERATIONS: usize = 3;

/// The values that can be had packed: widened pixels, and what is made of those and of one number for all lanes.
fn packable(function: &Function) -> (FxHashSet<Value>, usize) {
    let (mut found, mut operations) = (FxHashSet::default(), 0);
    let fits = |value| function.bounds(value).int().within(0, 0xffff);
    function.walk(Function::BODY, &mut |inst| {
        let Some(&result) = inst.results.first() else { return };
        let is_packable = match (inst.op, &inst.args[..]) {
            _ if function.ty(result).lanes != 4 || function.ty(result).scalar.bits() > 32 || !fits(result) => false,
            (Op::Convert(Conversion::ZeroExtend), &[pixel]) => function.ty(pixel) == PIXEL,
            (Op::Binary(op), &[a, b]) => {
                let [own, other] = [a, b].map(|it| found.contains(&it));
                let is_number = |it| function.is_splat(it) && fits(it);
                // Bounds that fit may also be those of a result that has wrapped.
                let [first, second] = [a, b].map(|it| function.bounds(it).int());
                let is_packable = match op {
                    BinaryOp::Add => {
                        first.max.saturating_add(second.max) <= 0xffff
                            && (own || other)
                            && [a, b].iter().all(|&it| found.contains(&it) || is_number(it))
                    }
                    BinaryOp::Mul => {
                        first.max.saturating_mul(second.max) <= 0xffff && (own && is_number(b) || other && is_number(a))
                    }
                    BinaryOp::Shl => {
                        own && function.constant_bits(b).is_some_and(|by| by < 16 && first.max << by <= 0xffff)
                    }
                    _ => false,
                };
                operations += usize::from(is_packable);
                is_packable
            }
            _ => false,
        };
        found.extend(is_packable.then_some(result));
    });
    (found, operations)
}

/// Gives the function with its sums packed, if it has enough of them.
pub(crate) fn pack_lanes(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    let (packable, _) = Some(packable(source)).filter(|it| it.1 >= LEAST_OPERATIONS)?;
    // Lanes 0 and 2, and lanes 1 and 3.
    let mut packed: FxHashMap<Value, [Value; 2]> = FxHashMap::default();
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let Some(&result) = inst.results.first().filter(|it| packable.contains(it)) else { return to.copy(inst) };
        let words = if let Op::Binary(op) = inst.op {
            let mut operand = |old: Value| {
                packed.get(&old).copied().unwrap_or_else(|| {
                    let vector = to.value(old);
                    let lane = to.b.extract(vector, 0);
                    let number = to.b.resize_int(lane, Scalar::I32, false);
                    [to.b.binary_int(BinaryOp::Mul, number, if op == BinaryOp::Add { 0x1_0001 } else { 1 }); 2]
                })
            };
            let (left, right) = (operand(inst.args[0]), operand(inst.args[1]));
            [0, 1].map(|half| to.b.binary(op, left[half], right[half]))
        } else {
            let pixel = to.value(inst.args[0]);
            let word = to.b.bitcast(pixel, Type::I32);
            [0, 8].map(|shift| {
                let moved = to.b.binary_int(BinaryOp::LShr, word, shift);
                to.b.binary_int(BinaryOp::And, moved, 0x00ff_00ff)
            })
        };
        packed.insert(result, words);
        if matches!(inst.op, Op::Convert(_)) {
            return to.copy(inst);
        }
        let b = &mut to.b;
        let most = source.bounds(result).int().max.cast_unsigned();
        let lanes = [0, 1, 2, 3].map(|lane| {
            // The mask keeps what is known of the lane's bounds.
            let moved = b.binary_int(BinaryOp::LShr, words[lane % 2], 16 * (lane as i64 / 2));
            let lane = b.binary_int(BinaryOp::And, moved, ((most + 1).next_power_of_two() - 1).cast_signed());
            b.resize_int(lane, source.ty(result).scalar, false)
        });
        let whole = b.construct(&lanes);
        to.define(result, &[whole]);
    };
    Some(apply(pass, source, Some(assumptions)))
}
