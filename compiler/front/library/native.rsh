// The `native_` and `half_` functions of floats, which trade precision for speed in scripts of either precision.

@for N in %widths

@arithmetic relaxed

@api 17..
float$N half_sqrt(float$N v) = sqrt;
float$N half_rsqrt(float$N v) = rsqrt;

float$N half_recip(float$N v) {
    return 1.0f / v;
}
@end

@api 18..
float$N native_exp2(float$N v) = exp2;
float$N native_log2(float$N v) = log2;

@for F in exp exp10 log log10
float$N native_$F(float$N v) {
    return quick_$F(v);
}
@end

float$N native_powr(float$N x, float$N y) {
    return quick_power(select(y == 0.0f, 1.0f, x), y);
}
@end

@api 21..
float$N native_sqrt(float$N v) = sqrt;
float$N native_rsqrt(float$N v) = rsqrt;
float$N native_divide(float$N a, float$N b) = divide;

@for F in sin cos
float$N native_$F(float$N v) {
    return hardware_$F(within_half_turn(v));
}
@end

float$N native_recip(float$N v) {
    return 1.0f / v;
}

float$N native_sincos(float$N v, float$N *cosine) {
    float$N angle = within_half_turn(v);
    *cosine = hardware_cos(angle);
    return hardware_sin(angle);
}

float$N native_hypot(float$N a, float$N b) {
    return quick_hypot(a, b);
}

float$N native_rootn(float$N v, int$N n) {
    return quick_rootn(v, n);
}

@for F in cbrt tan sinpi cospi
float$N native_$F(float$N v) {
    return quick_$F(v);
}
@end

// These have no hardware instruction, and their ordinary forms are already short.
@for F in acos acosh acospi asin asinh asinpi atan atanh atanpi cosh expm1 log1p sinh tanh tanpi
float$N native_$F(float$N v) {
    return $F(v);
}
@end

@for F in atan2 atan2pi
float$N native_$F(float$N y, float$N x) {
    return $F(y, x);
}
@end
@end

@end
@end
