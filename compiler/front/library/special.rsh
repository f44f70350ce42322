// The error and gamma functions.

@for N in %widths

// Past 1, the polynomial is log2 of erfc.
float$N erf(float$N v) {
    float$N a = fabs(v);
    float$N p = horner(v * v, 1.1283791f, -3.7612242e-1f, 1.1279441e-1f, -2.6688848e-2f, 4.889928e-3f, -5.513453e-4f);
    float$N q = horner(fmin(a, 4.0f) - 1.0f, -2.668417f, -3.8072019f, -1.2166326f, -5.8805875e-2f, 1.25433635e-2f,
                       -1.4666835e-3f);
    return copysign(select(a > 1.0f, 1.0f - hardware_exp2(q), p * a), v);
}

// erfc a is e^(-a^2) times a slowly changing function of t = 2 / (2 + a). The square is split, since the exponential
// would magnify its rounding a hundredfold.
float$N erfc(float$N v) {
    float$N a = select(fabs(v) > 10.2f, 10.2f, fabs(v)), a1 = upper_half(a);
    float$N t = divide(2.0f, 2.0f + a), d = (a1 - a) * (a1 + a);
    float$N p = horner(t - 0.5f, 5.1079136e-1f, 6.871609e-1f, 5.5893993e-1f, 1.4574364e-1f, -1.7188132e-1f,
                       -1.0303376e-1f, 9.543214e-2f, 4.844776e-2f, -5.940179e-2f);
    float$N result = t * p * horner(d, 1.0f, 1.0f, 0.5f, 0.16666667f, 0.041666668f) * exp(-(a1 * a1));
    return select(v < 0.0f, 2.0f - result, select(v == 0.0f, 1.0f, result));
}

@end

// Goes by the recurrence gamma(x + 1) = x gamma(x) to within a half of 1. Each factor is exact, and so are the
// factorials that a float can hold.
float tgamma(float v) {
    float whole = rint(v), f = v - whole;
    if (!(v < 36.0f))
        return v + _INFINITY;
    if (v == 0.0f)
        return copysign(_INFINITY, v);
    if ((v < 0.0f) & (whole == v))
        return _NAN;
    if (v < -46.0f)
        return select(is_odd(floor(v)), -0.0f, 0.0f);

    float p = horner(f, 5.772157e-1f, -6.558782e-1f, -4.2003676e-2f, 1.6654193e-1f, -4.2178307e-2f, -9.6520465e-3f,
                     7.102726e-3f, -1.0585495e-3f);
    float reciprocal = muladd(p, f, 1.0f);
    if (whole >= 1.0f) {
        float product = 1.0f / reciprocal;
        for (float k = 1.0f; k < whole; k += 1.0f)
            product *= f + k;
        return product;
    }
    // The product can overflow while its inverse is still above zero.
    float scale = select(whole < -30.0f, 0x1p-100f, 1.0f), product = reciprocal * scale;
    for (float k = 0.0f; k >= whole; k -= 1.0f)
        product *= f + k;
    return scale / product;
}

// Stirling's series, for v of 8 or more.
static float lgamma_of_large(float v) {
    float r = divide_roughly(1.0f, v);
    return muladd(v - 0.5f, log(v) - 1.0f, muladd(r, muladd(r * r, -1.0f / 360, 1.0f / 12), 0.418938533f));
}

float lgamma(float v, int *sign_of_gamma) {
    float a = fabs(v), whole = rint(v), f = v - whole;
    int pole = (v <= 0.0f) & (whole == v);
    *sign_of_gamma = select_int(((v == 0.0f) & (bits(v) < 0)) | (!pole & (v < 0.0f) & is_odd(floor(v))), -1, 1);
    if (pole | !(a < _INFINITY))
        return a + _INFINITY;
    if ((v >= 8.0f) | (v < -16.0f)) {
        float result = lgamma_of_large(a);
        return v > 0.0f ? result : log(M_PI / fabs(v * sinpi(f))) - result;
    }

    // Start from lgamma(2 + f), which keeps its relative precision at the zero, and go by the recurrence.
    float near_two = f * horner(f, 4.2278433e-1f, 3.2246703e-1f, -6.735148e-2f, 2.058136e-2f, -7.4016107e-3f,
                                2.8803034e-3f, -1.090159e-3f, 5.684588e-4f, -4.3943946e-4f);
    if (whole == 1.0f)
        return near_two - log1p(f);
    float product = 1.0f;
    for (float k = fmin(whole, 2.0f); k < fmax(whole, 2.0f); k += 1.0f)
        product *= f + k;
    return near_two + flip_sign(log(fabs(product)), bits(whole - 2.0f));
}

@for N:L:M:J:K in 2:x:y:_:_ 3:xy:z:2:_ 4:xy:zw:2:2
float$N tgamma(float$N v) {
    float$N result;
    result.$L = tgamma(v.$L);
    result.$M = tgamma(v.$M);
    return result;
}

float$N lgamma(float$N v, int$N *sign_of_gamma) {
    float$N result;
    int$J first;
    int$K second;
    result.$L = lgamma(v.$L, &first);
    result.$M = lgamma(v.$M, &second);
    (*sign_of_gamma).$L = first;
    (*sign_of_gamma).$M = second;
    return result;
}
@end

@for N in %widths
float$N lgamma(float$N v) {
    int$N sign_of_gamma;
    return lgamma(v, &sign_of_gamma);
}
@end
