// The overloads for `half`. Most compute in float and round once.

@set of_one_half acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi degrees erf erfc exp
@set of_one_half exp10 exp2 expm1 fabs floor lgamma log log10 log1p log2 logb radians rint round rsqrt sign sin sinh
@set of_one_half sinpi sqrt tanh tanpi tgamma trunc normalize native_normalize
@set of_one_half native_acos native_acosh native_acospi native_asin native_asinh native_asinpi native_atan native_atanh
@set of_one_half native_atanpi native_cbrt native_cos native_cosh native_cospi native_exp native_exp10 native_exp2
@set of_one_half native_expm1 native_log native_log10 native_log1p native_log2 native_recip native_rsqrt native_sin
@set of_one_half native_sinh native_sinpi native_sqrt native_tan native_tanh native_tanpi

@set of_two_halves atan2 atan2pi copysign fdim fmax fmin fmod hypot max min pow powr remainder step
@set of_two_halves native_atan2 native_atan2pi native_divide native_hypot native_powr

@api 24..

half nan_half(void) {
    return from_half_bits((short)0x7e00);
}

@for N in %widths

@for F in %of_one_half
half$N $F(half$N v) {
    return narrow($F(widen(v)));
}
@end

@for F in %of_two_halves
half$N $F(half$N a, half$N b) {
    return narrow($F(widen(a), widen(b)));
}
@end

@for F in clamp fma
half$N $F(half$N a, half$N b, half$N c) {
    return narrow($F(widen(a), widen(b), widen(c)));
}
@end

@for F in ldexp pown rootn native_rootn
half$N $F(half$N v, int$N n) {
    return narrow($F(widen(v), n));
}
@end

@for F in frexp lgamma
half$N $F(half$N v, int$N *second) {
    return narrow($F(widen(v), second));
}
@end

@for F in modf sincos native_sincos
half$N $F(half$N v, half$N *second) {
    float$N wide, result = $F(widen(v), &wide);
    *second = narrow(wide);
    return narrow(result);
}
@end

@for F in length native_length
half $F(half$N v) {
    return narrow($F(widen(v)));
}
@end

@for F in dot distance native_distance
half $F(half$N a, half$N b) {
    return narrow($F(widen(a), widen(b)));
}
@end

// Near a pole, the quick tangent's error could overflow a half.
half$N tan(half$N v) {
    return narrow(precise_tan(widen(v)));
}

half$N remquo(half$N numerator, half$N denominator, int$N *quotient) {
    return narrow(remquo(widen(numerator), widen(denominator), quotient));
}

// Android gives the least int for a zero half, and one more for a zero float.
int$N ilogb(half$N v) {
    return select_int(widen(v) == 0.0f, _SIGN_BIT, ilogb(widen(v)));
}

half$N fract(half$N v) {
    float$N fraction = fract(widen(v));
    return narrow(select(fraction > 0x1.ffcp-1f, 0x1.ffcp-1f, fraction));
}

half$N fract(half$N v, half$N *whole) {
    *whole = floor(v);
    return fract(v);
}

half$N nextafter(half$N v, half$N target) {
    int$N next = next_encoding(short_to_int(half_bits(v)), short_to_int(half_bits(target)), -0x8000);
    float$N a = widen(v), b = widen(target);
    return from_half_bits(to_short(select_int((a != a) | (b != b), 0x7e00, next)));
}

@end

@for N in %vectors
@for F in fmax fmin max min
half$N $F(half$N a, half b) {
    return $F(a, (half$N)b);
}
@end

half$N clamp(half$N v, half low, half high) {
    return clamp(v, (half$N)low, (half$N)high);
}
@end

@for N in 3 4
half$N cross(half$N a, half$N b) {
    return narrow(cross(widen(a), widen(b)));
}
@end

@end
