//! Values as whole words, in which they pass through workgroup memory.

use rsc_ir::rewrite::Rewriter;
use rsc_ir::{BinaryOp, Builder, Comparison, Scalar, Type, Value, Values};

fn fills_words(ty: Type) -> bool {
    ty.scalar != Scalar::Bool && ty.bytes().is_multiple_of(4)
}

pub(in crate::tune) fn count(ty: Type) -> u32 {
    if fills_words(ty) { ty.bytes() / 4 } else { ty.lanes.into() }
}

pub(in crate::tune) fn split(b: &mut Builder<'_>, value: Value) -> Vec<Value> {
    let ty = b.ty(value);
    if fills_words(ty) {
        return b.split_units(value, Scalar::I32);
    }
    let lanes = b.lanes(value);
    let word = |lane| {
        if ty.scalar == Scalar::Bool {
            let [one, zero] = [1, 0].map(|it| b.i32(it));
            return b.select(lane, one, zero);
        }
        let bits = b.bitcast(lane, Scalar::int(ty.scalar.bytes()).into());
        b.resize_int(bits, Scalar::I32, false)
    };
    lanes.into_iter().map(word).collect()
}

/// The copies of some values of the source, from their words in a row.
pub(in crate::tune) fn join_all(to: &mut Rewriter<'_>, mut words: &[Value], values: &[Value]) -> Values {
    let value = |&old: &Value| {
        let (own, rest) = words.split_at(count(to.source.ty(old)) as usize);
        words = rest;
        let mut value = join(&mut to.b, own, to.source.ty(old));
        // Later passes know nothing of what is loaded, and would take an offset for a misaligned one.
        if to.source.ty(old) == Type::I32 && to.source.bounds(old).int().trailing_zeros() > 0 {
            value = to.b.binary_int(BinaryOp::And, value, to.source.bounds(old).int().ones as i64);
        }
        to.b.assume(value, to.source.bounds(old));
        value
    };
    values.iter().map(value).collect()
}

/// The inverse of [`split`].
fn join(b: &mut Builder<'_>, words: &[Value], ty: Type) -> Value {
    if fills_words(ty) {
        return b.join_units(words, ty);
    }
    let lane = |&word: &Value| {
        if ty.scalar == Scalar::Bool {
            return b.compare_int(Comparison::Ne, word, 0);
        }
        let bits = b.resize_int(word, Scalar::int(ty.scalar.bytes()), false);
        b.bitcast(bits, ty.lane())
    };
    let lanes: Values = words.iter().map(lane).collect();
    b.construct(&lanes)
}
