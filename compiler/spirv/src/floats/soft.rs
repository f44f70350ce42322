//! IEEE 754 arithmetic in integers, rounded to nearest even, for either format.
//!
//! There is no branch and no loop, so a thread's several cells interleave. Division and square root take their digits
//! from `f32` estimates, and rely on no more precision than Vulkan promises for those.

use super::format::{Float, Format};
use super::scale::Scale;
use super::term::Term;
use rsc_ir::{BinaryOp, Comparison, Conversion, FloatOp, Op, Type, UnaryOp};

/// The bits of an operation's result.
pub(super) fn operation<'s>(op: Op, args: &[Float<'s>]) -> Term<'s> {
    let x = args[0];
    match op {
        Op::Float(op, _) => arithmetic(op, args).bits,
        Op::Compare(op) => compare(op, x, args[1]),
        Op::Unary(UnaryOp::FNeg) => x.negated().bits,
        Op::Unary(UnaryOp::FAbs) => x.magnitude(),
        Op::Unary(op) => to_whole(op, x),
        Op::Binary(op) => {
            let (low, high) = if op == BinaryOp::FMin { (args[1], x) } else { (x, args[1]) };
            x.bits.unless(compare(Comparison::FLt, low, high) | x.is_nan(), args[1].bits)
        }
        Op::Clamp => {
            let (below, above) = (compare(Comparison::FLt, x, args[1]), compare(Comparison::FLt, args[2], x));
            x.bits.unless(above, args[2].bits).unless(below, args[1].bits)
        }
        _ => unreachable!("{op:?} is no arithmetic"),
    }
}

pub(super) fn arithmetic<'s>(op: FloatOp, args: &[Float<'s>]) -> Float<'s> {
    let scales: Vec<_> = args.iter().map(|arg| arg.scale).collect();
    let scale = Scale::of_arithmetic(op, args[0].format(), &scales);
    let bits = match op {
        FloatOp::Add => add(args[0], args[1], scale),
        FloatOp::Sub => add(args[0], args[1].negated(), scale),
        FloatOp::Mul => multiply(args[0], args[1], scale),
        FloatOp::Div => divide(args[0], args[1], scale),
        FloatOp::Sqrt => square_root(args[0], scale),
        FloatOp::MulAdd => arithmetic(FloatOp::Add, &[arithmetic(FloatOp::Mul, &args[..2]), args[2]]).bits,
    };
    Float { bits, scale }
}

fn add<'s>(a: Float<'s>, b: Float<'s>, scale: Scale) -> Term<'s> {
    let (format, swap, either) = (a.format(), a.magnitude().below(b.magnitude()), a.scale.union(b.scale));
    let [large, small] = [(a, b), (b, a)].map(|(x, y)| Float { bits: x.bits.unless(swap, y.bits), scale: either });
    let ((exponent, upper), (lower_exponent, lower)) = (large.parts(), small.parts());

    // One bit is left free for a carry.
    let (room, distance) = (format.spare_bits() - 1, exponent - lower_exponent);
    let lower = (lower << room).shift_sticky(distance.binary(BinaryOp::UMin, format.width() - 1));
    let opposed = a.is_negative() ^ b.is_negative();
    let sum = (upper << room) + lower.unless(opposed, -lower);
    let shift = sum.leading_zeros() - 1;
    let magnitude = format.pack(exponent + 1 - shift, sum << shift, scale);

    let finite = magnitude | large.sign().unless(sum.is(0), a.sign() & b.sign());
    finite.unless(large.is_special(), large.bits).unless(small.is_special() & opposed, format.nan())
}

/// The upper half of a product, whose lowest bit also tells whether the lower half has any set.
fn sticky_product<'s>(x: Term<'s>, y: Term<'s>) -> Term<'s> {
    if x.ty() == Type::I32 {
        return x.binary(BinaryOp::MulHigh, y).sticky(!(x * y).is(0));
    }
    const WORD: i64 = 0xffff_ffff;
    let ([x0, x1], [y0, y1]) = ([x & WORD, x >> 32], [y & WORD, y >> 32]);
    let lowest = x0 * y0;
    let partial = x1 * y0 + (lowest >> 32);
    let middle = x0 * y1 + (partial & WORD);
    (x1 * y1 + (partial >> 32) + (middle >> 32)).sticky(!((middle | lowest) & WORD).is(0))
}

/// Packs a significand whose leading bit is where [`Format::pack`] wants it, or one place lower.
fn pack_either<'s>(format: Format, exponent: Term<'s>, significand: Term<'s>, scale: Scale) -> Term<'s> {
    let is_low = significand.below(1 << (format.width() - 2));
    format.pack(exponent.unless(is_low, exponent - 1), significand.unless(is_low, significand << 1), scale)
}

fn multiply<'s>(a: Float<'s>, b: Float<'s>, scale: Scale) -> Term<'s> {
    let (format, (a_exponent, x), (b_exponent, y)) = (a.format(), a.normal_parts(), b.normal_parts());
    let product = sticky_product(x << format.spare_bits(), y << (format.spare_bits() + 1));
    let magnitude = pack_either(format, a_exponent + b_exponent - (format.bias - 1), product, scale);
    let is_nan = a.is_nan() | b.is_nan() | a.is_special() & b.is_zero() | b.is_special() & a.is_zero();
    (magnitude.unless(a.is_special() | b.is_special(), format.infinity()) | a.sign() ^ b.sign())
        .unless(is_nan, format.nan())
}

/// A signed integer as an `f32`, without as many low bits as it takes to fit in a word.
fn estimate(integer: Term<'_>, dropped: i64) -> Term<'_> {
    integer.binary(BinaryOp::AShr, dropped).resize(Type::I32).convert(Conversion::SignedToFloat, Type::F32)
}

fn nearest_integer(estimate: Term<'_>, ty: Type) -> Term<'_> {
    estimate.unary(UnaryOp::RoundEven).convert(Conversion::FloatToSigned, Type::I32).resize_signed(ty)
}

fn two_to_the(exponent: i64) -> f64 {
    2_f64.powi(exponent as i32)
}

/// Truncates a result that is within 1 of the truth, given a remainder with the sign of what it lacks. Then makes room
/// below it for a sticky bit.
fn truncate_with_sticky_bit<'s>(result: Term<'s>, remainder: Term<'s>, room: i64) -> Term<'s> {
    (result.unless(remainder.less(0), result - 1) << room).sticky(!remainder.is(0))
}

/// Long division with signed digits. An estimate is good to 20 bits, and the remainder is exact modulo the width.
fn divide<'s>(a: Float<'s>, b: Float<'s>, scale: Scale) -> Term<'s> {
    let (format, (a_exponent, mut remainder), (b_exponent, divisor)) = (a.format(), a.normal_parts(), b.normal_parts());
    // The steps add up to one bit more than the format has. An `f32`'s first digit is some tens out.
    let (steps, dropped): (&[i64], _) = if format == Format::SINGLE { (&[25, 0], 0) } else { (&[18, 18, 18], 23) };
    let leading = (divisor >> dropped).resize(Type::I32).binary(BinaryOp::SMax, format.hidden_bit() >> dropped);
    let leading = estimate(leading, 0);
    let reciprocal = leading.like(1.0).rounded(FloatOp::Div, &[leading]);
    let mut quotient = remainder.like(0);
    for &step in steps {
        let digit = nearest_integer(estimate(remainder, dropped) * (reciprocal * two_to_the(step)), format.int);
        (quotient, remainder) = ((quotient << step) + digit, (remainder << step) - digit * divisor);
    }
    let significand = truncate_with_sticky_bit(quotient, remainder, format.spare_bits() - 2);
    let magnitude = pack_either(format, a_exponent - b_exponent + format.bias, significand, scale);

    let magnitude = magnitude.unless(b.is_special(), 0).unless(a.is_special() | b.is_zero(), format.infinity());
    let is_nan = a.is_nan() | b.is_nan() | a.is_special() & b.is_special() | a.is_zero() & b.is_zero();
    (magnitude | a.sign() ^ b.sign()).unless(is_nan, format.nan())
}

/// Newton's method with a fixed slope, on a root that gains bits of fraction at each step.
fn square_root(a: Float<'_>, scale: Scale) -> Term<'_> {
    let (format, (exponent, significand)) = (a.format(), a.normal_parts());
    let (exponent, point) = (exponent - format.bias, format.digits - 1);
    // From 1 to 4.
    let radicand = (significand | format.hidden_bit()) << (exponent & 1);
    let remainder_of = |root, places: i64| {
        (if 2 * places < point { radicand >> (point - 2 * places) } else { radicand << (2 * places - point) })
            - Term::binary(root, BinaryOp::Mul, root)
    };
    let (mut places, steps): (_, &[i64]) = if format == Format::SINGLE { (24, &[0]) } else { (19, &[17, 17]) };
    let dropped = (point - 28).max(0);
    let x = estimate(radicand, dropped) * two_to_the(dropped - point);
    // The bounds change nothing, but spare the conversions their guards.
    let inverse = x.unary(UnaryOp::Rsqrt).unary(UnaryOp::FAbs).binary(BinaryOp::FMin, 1.0);
    let mut root = nearest_integer(x * inverse * two_to_the(places), format.int);
    for &step in steps {
        let dropped = (places - 28).max(0);
        let slope = inverse * two_to_the(dropped + step - places - 1);
        root = (root << step) + nearest_integer(estimate(remainder_of(root, places), dropped) * slope, format.int);
        places += step;
    }
    let significand = truncate_with_sticky_bit(root, remainder_of(root, places), format.spare_bits() - 1);
    let exponent = exponent.binary(BinaryOp::AShr, 1) + format.bias;
    let root = format.pack(exponent, significand, Scale { may_be_zero: false, ..scale });
    root.unless(a.is_special(), a.bits).unless(a.is_negative(), format.nan()).unless(a.is_zero(), a.bits)
}

fn compare<'s>(op: Comparison, a: Float<'s>, b: Float<'s>) -> Term<'s> {
    let [x, y] = [a, b].map(|it| it.magnitude().unless(it.is_negative(), -it.magnitude()));
    let ordered = !(a.is_nan() | b.is_nan());
    match op {
        Comparison::FEq => ordered & x.is(y),
        Comparison::FNe => !(ordered & x.is(y)),
        Comparison::FLt => ordered & x.less(y),
        _ => ordered & !y.less(x),
    }
}

/// `Floor`, `Ceil`, `Trunc` or `RoundEven`.
fn to_whole(op: UnaryOp, x: Float<'_>) -> Term<'_> {
    let (format, magnitude, exponent) = (x.format(), x.magnitude(), x.exponent_field());
    let places = (exponent.like(format.bias + format.digits - 1) - exponent).binary(BinaryOp::SMax, 0);
    let fraction = (magnitude.like(1) << places) - 1;
    let outward = match op {
        UnaryOp::Floor => x.is_negative(),
        UnaryOp::Ceil => !x.is_negative(),
        _ => magnitude.known(false),
    };
    let (nudge, small_becomes_one) = if op == UnaryOp::RoundEven {
        ((fraction >> 1) + (magnitude >> places & fraction & 1), magnitude.above(format.power(-1)))
    } else {
        (fraction.unless(!outward, 0), outward & !x.is_zero())
    };
    let small = magnitude.like(0).unless(small_becomes_one, format.power(0));
    ((magnitude + nudge) & !fraction).unless(exponent.below(format.bias), small) | x.sign()
}
