//! 64-bit division. Without Int64 it is long division in 16-bit digits (Knuth, TAOCP 4.3.1, algorithm D), with no
//! loop: a driver that limits the rounds of loops would count these against the script's.

use super::Lane;
use super::wide::Wide;
use super::words::Words;
use rsc_ir::{BinaryOp, Builder, Comparison, Type, UnaryOp, Value};

/// `SDiv`, `UDiv`, `SRem` or `URem`. With `int64`, the device can divide.
pub(super) fn divide(b: &mut Builder<'_>, op: BinaryOp, dividend: Lane, divisor: Lane, int64: bool) -> Wide {
    let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
    let remainder = matches!(op, BinaryOp::SRem | BinaryOp::URem);
    let is_short = |lane: Lane| lane.fits_word(false) || (signed && lane.fits_word(true));
    let short = is_short(dividend) && is_short(divisor);
    if int64 && !short {
        let [x, y] = [dividend, divisor].map(|lane| lane.wide().join(b, Type::I64));
        let result = b.binary(op, x, y);
        return Wide::split(b, result);
    }

    let [(n, n_negative), (d, d_negative)] = [dividend, divisor].map(|lane| {
        let negative = if signed && !lane.bounds.non_negative() { lane.wide().is_negative(b) } else { b.bool(false) };
        let magnitude = lane.wide().negate_if(b, negative);
        (if is_short(lane) { Wide::extend(b, magnitude.low, false) } else { magnitude }, negative)
    });
    let magnitude = if short {
        let word = b.binary(if remainder { BinaryOp::URem } else { BinaryOp::UDiv }, n.low, d.low);
        Wide::extend(b, word, false)
    } else if remainder {
        let multiple = quotient(b, n, d).mul(b, d);
        n.sub(b, multiple)
    } else {
        quotient(b, n, d)
    };
    let negative = if remainder { n_negative } else { b.binary(BinaryOp::Xor, n_negative, d_negative) };
    magnitude.negate_if(b, negative)
}

/// The unsigned quotient; 0 if the divisor is.
fn quotient(b: &mut Builder<'_>, n: Wide, d: Wide) -> Wide {
    let (zero, one) = (Wide::constant(b, 0), b.i32(1));
    let one_word = b.is(d.high, 0);

    // By one word, the quotient's high word is a plain division, and what remains gives the low one.
    let high = b.binary(BinaryOp::UDiv, n.high, d.low);
    let multiple = b.mul(high, d.low);
    let remaining = Wide { low: n.low, high: b.sub(n.high, multiple) };

    // By two, dividing half the dividend by the divisor's top 32 bits gives the quotient or one more.
    let zeros = b.unary(UnaryOp::LeadingZeros, d.high);
    let zeros = b.mask(zeros, 31);
    let (top, halved) = (d.shift(b, BinaryOp::Shl, zeros).high, n.shift(b, BinaryOp::LShr, one));

    let (dividend, divisor) = (Wide::select(b, one_word, remaining, halved), b.select(one_word, d.low, top));
    let low = word_quotient(b, dividend, divisor);

    let excess_bits = b.with(BinaryOp::Xor, zeros, 31);
    let estimate = b.binary(BinaryOp::LShr, low, excess_bits);
    let estimate = b.binary(BinaryOp::UMax, estimate, one);
    let at_least = b.sub(estimate, one);
    let multiple = Wide::extend(b, at_least, false).mul(b, d);
    let rest = n.sub(b, multiple);
    let fits_again = d.compare(b, Comparison::ULe, rest);
    let by_two_words = Wide { low: b.select(fits_again, estimate, at_least), high: zero.high };

    let result = Wide::select(b, one_word, Wide { low, high }, by_two_words);
    let by_zero = d.compare(b, Comparison::Eq, zero);
    Wide::select(b, by_zero, zero, result)
}

/// The quotient by a word that is greater than the dividend's high word.
fn word_quotient(b: &mut Builder<'_>, n: Wide, d: Value) -> Value {
    let zeros = b.unary(UnaryOp::LeadingZeros, d);
    let zeros = b.mask(zeros, 31);
    let (n, d) = (n.shift(b, BinaryOp::Shl, zeros), b.binary(BinaryOp::Shl, d, zeros));
    let (upper, lower) = (b.lshr(n.low, 16), b.mask(n.low, 0xffff));
    let (first, rest) = next_digit(b, n.high, upper, d);
    let (second, _) = next_digit(b, rest, lower, d);
    let first = b.shl(first, 16);
    b.or(first, second)
}

/// Brings a digit down beside a remainder and divides by `d`, whose top bit is set. Gives the quotient's digit and
/// the new remainder.
fn next_digit(b: &mut Builder<'_>, remainder: Value, digit: Value, d: Value) -> (Value, Value) {
    let (d_upper, d_lower) = (b.lshr(d, 16), b.mask(d, 0xffff));
    // The bit is set already; this shows that the division needs no guard.
    let d_upper = b.with(BinaryOp::UMax, d_upper, 0x8000);
    let mut guess = b.binary(BinaryOp::UDiv, remainder, d_upper);
    let (taken, owed) = (b.mul(guess, d_upper), b.mul(guess, d_lower));
    let left = b.sub(remainder, taken);
    let left = b.shl(left, 16);
    let mut left = b.or(left, digit);

    // The guess is at most two too high. Once `left` has wrapped, it is past anything that can be owed.
    let mut unwrapped = b.bool(true);
    for _ in 0..2 {
        let short = b.compare(Comparison::ULt, left, owed);
        let too_high = b.and(short, unwrapped);
        let (lower, raised) = (b.add_i32(guess, -1), b.add(left, d));
        (guess, left) = (b.select(too_high, lower, guess), b.select(too_high, raised, left));
        unwrapped = b.compare(Comparison::ULe, d, raised);
    }
    (guess, b.sub(left, owed))
}
