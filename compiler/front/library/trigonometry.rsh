// The circular functions and their inverses.
//
// An angle is reduced to `quadrant` right angles plus a rest of at most half of one. Only the quadrant's low two bits
// mean anything.

// Below this an angle is fewer than 2^12 right angles.
#define _LARGE_ANGLE 6400.0f

// Up to here, one multiplication gives an angle in turns to within 128 ULP of a sine near 1, the relaxed limit.
#define _QUICK_ANGLE 50.0f

// A back end makes this 1 if the hardware's sine and cosine are within 2^-21 of the truth, up to half a turn.
static int has_fine_sine(void) {
    return 0;
}

static uint multiply_high(uint a, uint b) = multiply_high;

// Reduces a finite angle of 2^8 or more by multiplying its mantissa with the 96 bits of 2 / pi that matter for its
// exponent (Payne and Hanek, "Radian reduction for trigonometric functions", 1983).
static float reduce_large_angle(float angle, int *quadrant) {
    uint w0 = 0, w1 = 0xa2f9836e, w2 = 0x4e441529, w3 = 0xfc2757d1;
    uint w4 = 0xf534ddc0, w5 = 0xdb629599, w6 = 0x3c439041, w7 = 0xfe5163ab;
    int shift = (bits(angle) >> 23) - 120;
    for (; shift >= 32; shift -= 32) {
        w0 = w1, w1 = w2, w2 = w3, w3 = w4, w4 = w5, w5 = w6, w6 = w7;
    }
    w0 = w0 << shift | w1 >> 1 >> (31 - shift);
    w1 = w1 << shift | w2 >> 1 >> (31 - shift);
    w2 = w2 << shift | w3 >> 1 >> (31 - shift);

    // The angle in right angles, modulo 4, with 62 bits after the point.
    uint mantissa = (bits(angle) & 0x7fffff) | 0x800000;
    uint carried = multiply_high(mantissa, w2);
    uint low = mantissa * w1 + carried;
    uint high = mantissa * w0 + multiply_high(mantissa, w1) + (low < carried);
    *quadrant = (high + 0x20000000) >> 30;

    // No float comes within 2^-30 of a right angle's multiple, so the upper word of the rest is never zero.
    int negative = (int)(high << 2) >> 31;
    high = (high << 2 | low >> 30) ^ negative;
    low = low << 2 ^ negative;
    int zeros = clz(high);
    uint leading = high << zeros | low >> 1 >> (31 - zeros);
    // The constant is pi / 2 with 31 bits after the point.
    return flip_sign((float)multiply_high(leading, 0xc90fdaa2) * two_to_the(-31 - zeros), negative);
}

static float reduce_large_angles(float angle, float rest, int *quadrant) {
    if (angle == _INFINITY)
        return _NAN;
    return angle > _LARGE_ANGLE ? reduce_large_angle(angle, quadrant) : rest;
}

// A loop, so that the long reduction is in the code once. Each round takes the first lane and puts it last.
@for N:R in 2:yx 3:yzx 4:yzwx
static float$N reduce_large_angles(float$N angle, float$N rest, int$N *quadrant) {
    int$N quadrants = *quadrant;
    for (int lane = 0; lane < $N; lane++) {
        int first = quadrants.x;
        rest.x = reduce_large_angles(angle.x, rest.x, &first);
        quadrants.x = first;
        angle = angle.$R, rest = rest.$R, quadrants = quadrants.$R;
    }
    *quadrant = quadrants;
    return rest;
}
@end

@for N in %widths

// Reduces an angle that is not negative. The first three parts of pi / 2 have 12 bits, like the multiple, so their
// products are exact (Cody and Waite).
static float$N reduce_angle(float$N angle, int$N *quadrant) {
    float$N rounded = muladd(angle, M_2_PI, _ROUNDER);
    float$N k = rounded - _ROUNDER;
    float$N rest = muladd(k, 0x1.2aep-18f, muladd(k, -0x1.922p0f, angle));
    rest = muladd(k, -0x1.184698p-44f, muladd(k, 0x1.deap-31f, rest));
    *quadrant = bits(rounded);
    if (any(angle > _LARGE_ANGLE))
        rest = reduce_large_angles(angle, rest, quadrant);
    return rest;
}

// Reduces an angle in units of pi, which is exact until the last multiplication.
static float$N reduce_half_turns(float$N angle, int$N *quadrant) {
    float$N within_turn = muladd(rint(angle * 0.5f), -2.0f, angle);
    float$N rounded = muladd(within_turn, 2.0f, _ROUNDER);
    float$N rest = muladd(rounded - _ROUNDER, -0.5f, within_turn);
    *quadrant = bits(rounded);
    return muladd(rest, M_PI, rest * -8.742278e-8f);
}

static float$N sine_of_reduced(float$N rest, int$N quadrant) {
    float$N z = rest * rest;
    float$N sine = muladd(horner(z, -1.6666655e-1f, 8.332188e-3f, -1.9517995e-4f) * z, rest, rest);
    float$N cosine = horner(z, 1.0f, -0.5f, 4.1666646e-2f, -1.3887308e-3f, 2.4432093e-5f);
    return flip_sign(select(quadrant & 1, cosine, sine), quadrant << 30);
}

static float$N tangent_of_reduced(float$N rest, int$N quadrant) {
    float$N z = rest * rest;
    float$N p = horner(z, 3.333315e-1f, 1.3338988e-1f, 5.339566e-2f, 2.4486259e-2f, 3.029142e-3f, 9.439631e-3f);
    float$N tangent = muladd(p * z, rest, rest);
    return select(quadrant & 1, divide(-1.0f, tangent), tangent);
}

static float$N precise_tan(float$N v) {
    int$N quadrant;
    float$N rest = reduce_angle(fabs(v), &quadrant);
    return flip_sign(tangent_of_reduced(rest, quadrant), bits(v));
}

// What an angle of 2^6 or more has beyond whole turns, to within 2^-25 of one: the product of its mantissa with the 56
// bits of 1 / (2 pi) that matter for its exponent.
static float$N turns_of_large(float$N angle) {
    int$N place = (bits(fabs(angle)) >> 23) - 133, far = place & 64, odd = place & 32;
    uint$N w0 = select_uint(far, 0x82a53f84u, 0x0000145fu), w1 = select_uint(far, 0xeafa3ea6u, 0x306dc9c8u);
    uint$N w2 = select_uint(far, 0x9bb81b6cu, 0x82a53f84u), w3 = select_uint(far, 0x52b32788u, 0xeafa3ea6u);
    w0 = select_uint(odd, w1, w0), w1 = select_uint(odd, w2, w1), w2 = select_uint(odd, w3, w2);
    uint$N shift = as_unsigned(place & 31), rest = 31u - shift;
    int$N high = as_signed(w0 << shift | w1 >> 1u >> rest), low = as_signed((w1 << shift | w2 >> 1u >> rest) >> 8u);
    int$N mantissa = (bits(angle) & 0x7fffff) | 0x800000;
    float$N turns = muladd(to_float(mantissa) * 0x1p-24f, to_float(low), to_float(mantissa * high)) * 0x1p-32f;
    return select(fabs(angle) < _INFINITY, flip_sign(turns, bits(angle)), _NAN);
}

// The same direction, as a quick angle. The first part of 2 pi has 8 bits, so that its product is exact.
static float$N quick_angle(float$N angle) {
    int$N large = fabs(angle) > _QUICK_ANGLE;
    if (!any(large))
        return angle;
    float$N k = muladd(angle, 0.159154943f, _ROUNDER) - _ROUNDER;
    float$N rest = muladd(k, -1.9353072e-3f, muladd(k, -6.28125f, angle));
    int$N huge = fabs(angle) > 1e5f;
    if (any(huge))
        rest = select(huge, turns_of_large(angle) * 6.283185f, rest);
    return select(large, rest, angle);
}

static float$N turns_of(float$N angle) {
    return quick_angle(angle) * 0.159154943f;
}

// The same direction, as an angle that the hardware takes.
static float$N within_half_turn(float$N angle) {
    float$N turns = turns_of(angle);
    return (turns - rint(turns)) * 6.283185f;
}

// Vulkan lets the hardware's sine be 2^-11 off, far past the relaxed limit, so most devices take polynomials too.
// This one takes up to a quarter turn. It is exactly 1 there, and nowhere more.
static float$N sine_of_quarter_turn(float$N turns) {
    return turns * horner(turns * turns, 6.2831855f, -4.1341763e1f, 8.160829e1f, -7.671898e1f, 4.0792656e1f);
}

static float$N sine_of_turns(float$N turns) {
    float$N rest = turns - rint(turns);
    return flip_sign(sine_of_quarter_turn(fmin(fabs(rest), 0.5f - fabs(rest))), bits(rest));
}

static float$N cosine_of_turns(float$N turns) {
    return sine_of_quarter_turn(0.25f - fabs(turns - rint(turns)));
}

// No float is a pole, so the cosine is moved off zero, to about where that of the float nearest pi / 2 is.
static float$N quick_tan(float$N v) {
    float$N turns = turns_of(v);
    return divide_roughly(sine_of_turns(turns), cosine_of_turns(turns) - 0x1.8p-25f);
}

static float$N quick_sinpi(float$N v) {
    return sine_of_turns(v * 0.5f);
}

static float$N quick_cospi(float$N v) {
    return cosine_of_turns(v * 0.5f);
}

@only full
float$N sin(float$N v) {
    int$N quadrant;
    float$N rest = reduce_angle(fabs(v), &quadrant);
    return flip_sign(sine_of_reduced(rest, quadrant), bits(v));
}

float$N cos(float$N v) {
    int$N quadrant;
    float$N rest = reduce_angle(fabs(v), &quadrant);
    return sine_of_reduced(rest, quadrant + 1);
}

float$N sincos(float$N v, float$N *cosine) {
    int$N quadrant;
    float$N rest = reduce_angle(fabs(v), &quadrant);
    *cosine = sine_of_reduced(rest, quadrant + 1);
    return flip_sign(sine_of_reduced(rest, quadrant), bits(v));
}

float$N tan(float$N v) {
    return precise_tan(v);
}

float$N sinpi(float$N v) {
    int$N quadrant;
    float$N rest = reduce_half_turns(fabs(v), &quadrant);
    return flip_sign(without_negative_zero(sine_of_reduced(rest, quadrant)), bits(v));
}

float$N cospi(float$N v) {
    int$N quadrant;
    float$N rest = reduce_half_turns(fabs(v), &quadrant);
    return without_negative_zero(sine_of_reduced(rest, quadrant + 1));
}

static float$N without_negative_zero(float$N v) {
    return from_bits(select_int(bits(v) == _SIGN_BIT, 0, bits(v)));
}
@end

@only relaxed
// The hardware's error does not shrink with a small sine.
static float$N sine_of_quick(float$N v) {
    if (!has_fine_sine())
        return sine_of_turns(v * 0.159154943f);
    return select(fabs(v) < 0.09375f, muladd(v * v, -0.1666f, 1.0f) * v, hardware_sin(v));
}

static float$N cosine_of_quick(float$N v) {
    return has_fine_sine() ? hardware_cos(v) : cosine_of_turns(v * 0.159154943f);
}

float$N sin(float$N v) {
    return sine_of_quick(quick_angle(v));
}

float$N cos(float$N v) {
    return cosine_of_quick(quick_angle(v));
}

float$N sincos(float$N v, float$N *cosine) {
    float$N angle = quick_angle(v);
    *cosine = cosine_of_quick(angle);
    return sine_of_quick(angle);
}

@for F:Q in tan:quick_tan sinpi:quick_sinpi cospi:quick_cospi
float$N $F(float$N v) {
    return $Q(v);
}
@end
@end

// At the multiples of a half, the result is 0, infinity, -0 and minus infinity in turn.
float$N tanpi(float$N v) {
    int$N quadrant;
    float$N rest = reduce_half_turns(fabs(v), &quadrant);
    float$N on_axis = flip_sign(select(quadrant & 1, _INFINITY, 0.0f), quadrant << 30);
    return flip_sign(select(rest == 0.0f, on_axis, tangent_of_reduced(rest, quadrant)), bits(v));
}

// (atan x - x) / x^3 as a function of x^2, up to 1.
@only full
static float$N arctangent_series(float$N z) {
    return horner(z, -3.3333153e-1f, 1.9993769e-1f, -1.4211024e-1f, 1.0665893e-1f, -7.5519934e-2f, 4.3209426e-2f,
                  -1.636652e-2f, 2.9203598e-3f);
}

static float$N slope(float$N rise, float$N run) = divide;
@end

@only relaxed
static float$N arctangent_series(float$N z) {
    return horner(z, -3.332849e-1f, 1.9897868e-1f, -1.3544554e-1f, 8.484062e-2f, -3.7796356e-2f, 8.106249e-3f);
}

// The hardware's division gives 0 for a divisor past 2^126.
static float$N slope(float$N rise, float$N run) {
    float$N scale = select(run > 0x1p126f, 0.25f, 1.0f);
    return divide_roughly(rise * scale, run * scale);
}
@end

// asin a for a up to 1/2. Past that, half of acos a.
static float$N reduced_arcsine(float$N a) {
    float$N z = select(a > 0.5f, muladd(a, -0.5f, 0.5f), a * a);
    float$N x = select(a > 0.5f, sqrt(z), a);
    return muladd(horner(z, 1.6666754e-1f, 7.495252e-2f, 4.547604e-2f, 2.4152093e-2f, 4.2211797e-2f) * z, x, x);
}

// Each inverse function comes in radians and in half turns: $S scales to the unit, and $R is a right angle in it.
@for U:S:R in _:1.0f:1.570796327f pi:0.318309886f:0.5f
float$N asin$U(float$N v) {
    float$N angle = reduced_arcsine(fabs(v)) * $S;
    return copysign(select(fabs(v) > 0.5f, muladd(angle, -2.0f, $R), angle), v);
}

float$N acos$U(float$N v) {
    float$N angle = copysign(reduced_arcsine(fabs(v)), v) * $S;
    return select(fabs(v) > 0.5f, muladd(angle, 2.0f, select(v < 0.0f, 2.0f * $R, 0.0f)), $R - angle);
}

float$N atan$U(float$N v) {
    float$N a = fabs(v), t = select(a > 1.0f, divide(1.0f, a), a), z = t * t;
    float$N angle = muladd(arctangent_series(z) * z, t, t) * $S;
    return copysign(select(a > 1.0f, $R - angle, angle), v);
}

float$N atan2$U(float$N y, float$N x) {
    float$N rise = fabs(y), run = fabs(x);
    int$N steep = rise > run;
    float$N t = slope(select(steep, run, rise), select(steep, rise, run));
    // Two zeros, or two infinities, have no quotient.
    t = select(rise == run, select(run == 0.0f, 0.0f, 1.0f), t);
    float$N z = t * t, angle = muladd(arctangent_series(z) * z, t, t) * $S;
    angle = select(steep, $R - angle, angle);
    return copysign(select(bits(x) < 0, 2.0f * $R - angle, angle), y);
}
@end

@end
