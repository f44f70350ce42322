// Exponentials, logarithms and the hyperbolic functions. The `quick_` forms serve relaxed scripts and `native_` calls.

// The high parts have 15 bits, so that their products with an exponent are exact.
#define _LN2_HIGH 0x1.62e4p-1f
#define _LN2_LOW 0x1.7f7d1cp-20f
#define _LOG10_2_HIGH 0x1.344p-2f
#define _LOG10_2_LOW 0x1.3509f8p-18f

@for N in %widths

// 2^(high + low), where `low` is small and the sum is within 250 of zero.
static float$N exp2_of_sum(float$N high, float$N low) {
    float$N rounded = (high + low) + _ROUNDER;
    float$N f = (high - (rounded - _ROUNDER)) + low;
    float$N p = horner(f, 6.931472e-1f, 2.4022648e-1f, 5.5503596e-2f, 9.618499e-3f, 1.339097e-3f, 1.532931e-4f);
    return times_two_to_the(muladd(p, f, 1.0f), bits(rounded) - _ROUNDER_BITS);
}

// Splits v into k ln 2 + r with |r| <= ln 2 / 2, and returns r.
static float$N reduce_by_ln2(float$N v, int$N *k) {
    float$N rounded = muladd(v, M_LOG2E, _ROUNDER);
    float$N multiple = rounded - _ROUNDER;
    *k = bits(rounded) - _ROUNDER_BITS;
    return muladd(multiple, -_LN2_LOW, muladd(multiple, -_LN2_HIGH, v));
}

// e^v * 2^shift for v within 150 of zero.
static float$N shifted_exp(float$N v, int shift) {
    int$N k;
    float$N r = reduce_by_ln2(v, &k);
    float$N p = horner(r, 1.0f, 4.9999994e-1f, 1.6666521e-1f, 4.166828e-2f, 8.3686905e-3f, 1.3819512e-3f);
    return times_two_to_the(muladd(p, r, 1.0f), k + shift);
}

// ln(1 + f) for f in [-0.25, 0.5].
static float$N log_near_one(float$N f) {
    float$N p = horner(f, -0.5f, 3.333345e-1f, -2.5000104e-1f, 1.9990821e-1f, -1.6646987e-1f, 1.4478253e-1f,
                       -1.3163997e-1f, 1.0469738e-1f, -4.5121204e-2f);
    return muladd(p * f, f, f);
}

// Splits v into m * 2^exponent and returns ln m.
static float$N log_of_mantissa(float$N v, float$N *exponent) {
    int$N e;
    float$N m = split_exponent(v, 0.75f, &e);
    *exponent = to_float(e);
    return log_near_one(m - 1.0f);
}

// Replaces the logarithm of v where v is not a positive, finite number.
static float$N with_log_edges(float$N result, float$N v) {
    return select(v > 0.0f, select(v < _INFINITY, result, v), select(v == 0.0f, -_INFINITY, _NAN));
}

// These two serve both precisions: scripts count digits with them, and so need powers of ten to be exact.
float$N exp10(float$N v) {
    v = clamp(v, -48.0f, 40.0f);
    float$N rounded = muladd(v, 3.321928095f, _ROUNDER);
    float$N multiple = rounded - _ROUNDER;
    float$N r = muladd(multiple, -_LOG10_2_LOW, muladd(multiple, -_LOG10_2_HIGH, v));
    float$N p = horner(r, 2.3025851f, 2.6509488f, 2.0346558f, 1.1712943f, 5.418401e-1f, 2.0621032e-1f);
    return times_two_to_the(muladd(p, r, 1.0f), bits(rounded) - _ROUNDER_BITS);
}

float$N log10(float$N v) {
    float$N e, rest = log_of_mantissa(v, &e);
    return with_log_edges(muladd(e, _LOG10_2_HIGH, muladd(rest, M_LOG10E, e * _LOG10_2_LOW)), v);
}

@only full
float$N exp(float$N v) {
    return shifted_exp(clamp(v, -110.0f, 90.0f), 0);
}

float$N exp2(float$N v) {
    return exp2_of_sum(clamp(v, -160.0f, 130.0f), -0.0f);
}

float$N log(float$N v) {
    float$N e, rest = log_of_mantissa(v, &e);
    return with_log_edges(muladd(e, M_LN2, rest), v);
}

float$N log2(float$N v) {
    float$N e, rest = log_of_mantissa(v, &e);
    return with_log_edges(muladd(rest, M_LOG2E, e), v);
}

// e^v / 2 for v >= 0. It is finite for a little longer than e^v is.
static float$N half_of_exp(float$N v) {
    return shifted_exp(select(v > 91.0f, 91.0f, v), -1);
}
@end

@only relaxed
static float$N half_of_exp(float$N v) {
    return hardware_exp2(muladd(v, M_LOG2E, -1.0f));
}

@for F:Q in exp:quick_exp log:quick_log
float$N $F(float$N v) {
    return $Q(v);
}
@end

float$N exp2(float$N v) = exp2;
float$N log2(float$N v) = log2;
@end

@arithmetic relaxed
static float$N quick_exp(float$N v) {
    return hardware_exp2(v * M_LOG2E);
}

static float$N quick_exp10(float$N v) {
    return hardware_exp2(v * 3.321928095f);
}

static float$N quick_log(float$N v) {
    return hardware_log2(v) * M_LN2;
}

static float$N quick_log10(float$N v) {
    return hardware_log2(v) * 0.301029996f;
}
@end

// 2^k (e^r - 1) + (2^k - 1), computed at half scale because k reaches 128.
float$N expm1(float$N v) {
    int$N k;
    float$N r = reduce_by_ln2(clamp(v, -20.0f, 89.0f), &k);
    float$N p = horner(r, 0.5f, 1.6666666e-1f, 4.1666493e-2f, 8.333543e-3f, 1.3932347e-3f, 1.976426e-4f);
    float$N scale = two_to_the(k - 1);
    return select(fabs(v) < 0x1p-25f, v, muladd(muladd(p * r, r, r), scale, scale - 0.5f) * 2.0f);
}

// With 1 + v = 2^e (1 + f), f is v 2^-e + (2^-e - 1), which keeps the bits of v that 1 + v loses.
float$N log1p(float$N v) {
    float$N sum = 1.0f + v;
    int$N e = (bits(sum) - bits(0.75f)) >> 23;
    float$N f = from_bits(bits(v) - (e << 23)) + (two_to_the(-min(e, 126)) - 1.0f);
    return select(fabs(v) < 0x1p-25f, v, with_log_edges(muladd(to_float(e), M_LN2, log_near_one(f)), sum));
}

float$N cosh(float$N v) {
    float$N h = half_of_exp(fabs(v));
    return muladd(divide_roughly(1.0f, h), 0.25f, h);
}

float$N sinh(float$N v) {
    float$N a = fabs(v), z = v * v, h = half_of_exp(a);
    float$N near_zero = muladd(horner(z, 1.6666667e-1f, 8.333311e-3f, 1.9842635e-4f, 2.783925e-6f) * z, a, a);
    return copysign(select(a < 1.0f, near_zero, muladd(divide_roughly(1.0f, h), -0.25f, h)), v);
}

float$N tanh(float$N v) {
    float$N a = fabs(v), z = v * v;
    float$N p = horner(z, -3.3333284e-1f, 1.3331486e-1f, -5.3743172e-2f, 2.0649709e-2f, -5.716203e-3f);
    float$N far = 1.0f - divide_roughly(1.0f, half_of_exp(2.0f * fmin(a, 10.0f)) + 0.5f);
    return copysign(select(a >= 0.625f, far, muladd(p * z, a, a)), v);
}

// Past 2^30, asinh and acosh are both ln 2v, and squaring v could overflow.
float$N asinh(float$N v) {
    float$N a = fabs(v), z = v * v;
    int$N large = a > 0x1p30f;
    float$N result = log1p(a + select(large, 0.0f, divide(z, 1.0f + sqrt(1.0f + z))));
    return copysign(result + select(large, M_LN2, 0.0f), v);
}

float$N acosh(float$N v) {
    float$N t = v - 1.0f;
    int$N large = v > 0x1p30f;
    float$N result = log1p(t + select(large, 0.0f, sqrt(t * (v + 1.0f))));
    return select(v < 1.0f, _NAN, result + select(large, M_LN2, 0.0f));
}

float$N atanh(float$N v) {
    float$N a = fabs(v);
    float$N result = 0.5f * log1p(divide(a + a, 1.0f - a));
    return copysign(select(a < 1.0f, result, select(a == 1.0f, _INFINITY, _NAN)), v);
}

@end
