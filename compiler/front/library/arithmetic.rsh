// Simple functions of numbers: extremes, signs, rounding, blends, and the parts of a float.

@for N in %widths

@for T:U in char:uchar short:ushort int:uint
$U$N abs($T$N v) = abs;
@end

@for T in %small_integers
$T$N clz($T$N v) = clz;
@end

@for T in %small_integers long@21 ulong@21 float
$T$N min($T$N a, $T$N b) = min;
$T$N max($T$N a, $T$N b) = max;
@end

@for T in %integers; api 19..
$T$N clamp($T$N v, $T$N low, $T$N high) = clamp;
@end

float$N fmin(float$N a, float$N b) = min;
float$N fmax(float$N a, float$N b) = max;
float$N fabs(float$N v) = abs;
float$N floor(float$N v) = floor;
float$N ceil(float$N v) = ceil;
float$N trunc(float$N v) = trunc;
float$N rint(float$N v) = round_even;

@arithmetic script
float$N clamp(float$N v, float$N low, float$N high) = clamp;
float$N sqrt(float$N v) = sqrt;

@for T in float half@24
$T$N mad($T$N a, $T$N b, $T$N c) {
    return a * b + c;
}

$T$N mix($T$N start, $T$N stop, $T$N fraction) {
    return start + (stop - start) * fraction;
}
@end

float$N degrees(float$N v) {
    return v * 57.295779513f;
}

float$N radians(float$N v) {
    return v * 0.017453292520f;
}
@end

// Vulkan promises the same 2 ULP that RenderScript asks for, but not of a subnormal.
@only full
float$N rsqrt(float$N v) {
    int$N tiny = fabs(v) < 0x1p-100f;
    return hardware_rsqrt(v * select(tiny, 0x1p64f, 1.0f)) * select(tiny, 0x1p32f, 1.0f);
}
@end

@only relaxed
float$N rsqrt(float$N v) = rsqrt;
@end

float$N copysign(float$N magnitude, float$N sign_source) {
    return from_bits((bits(magnitude) & ~_SIGN_BIT) | (bits(sign_source) & _SIGN_BIT));
}

// Adding a whole 0.5 would carry the largest float below 0.5 up to 1.
float$N round(float$N v) {
    return trunc(v + copysign((float$N)0x1.fffffep-2f, v));
}

float$N sign(float$N v) {
    return select(v > 0.0f, 1.0f, select(v < 0.0f, -1.0f, v));
}

float$N step(float$N edge, float$N v) {
    return select(v < edge, 0.0f, 1.0f);
}

float$N fdim(float$N a, float$N b) {
    return select(a <= b, 0.0f, a - b);
}

float$N fract(float$N v) {
    float$N fraction = v - floor(v);
    return select(fraction >= 1.0f, 0x1.fffffep-1f, fraction);
}

float$N fract(float$N v, float$N *whole) {
    *whole = floor(v);
    return fract(v);
}

float$N modf(float$N v, float$N *whole) {
    float$N truncated = trunc(v);
    *whole = truncated;
    return copysign(select(v == truncated, 0.0f, v - truncated), v);
}

static int$N is_finite_and_nonzero(float$N v) {
    return (v != 0.0f) & (fabs(v) < _INFINITY);
}

float$N frexp(float$N v, int$N *exponent) {
    int$N e, ordinary = is_finite_and_nonzero(v);
    float$N mantissa = split_exponent(fabs(v), 0.5f, &e);
    *exponent = select_int(ordinary, e, 0);
    return select(ordinary, copysign(mantissa, v), v);
}

int$N ilogb(float$N v) {
    int$N e;
    split_exponent(fabs(v), 1.0f, &e);
    return select_int(is_finite_and_nonzero(v), e, select_int(v == 0.0f, -0x7fffffff, 0x7fffffff));
}

float$N logb(float$N v) {
    return select(is_finite_and_nonzero(v), to_float(ilogb(v)), select(v == 0.0f, -_INFINITY, fabs(v)));
}

// The largest step comes last, so that the others seldom round.
float$N ldexp(float$N v, int$N exponent) {
    int$N last = clamp(exponent, -126, 127);
    int$N middle = clamp(exponent - last, -126, 127);
    int$N first = clamp(exponent - last - middle, -126, 127);
    return v * two_to_the(first) * two_to_the(middle) * two_to_the(last);
}

// The next value after `from` in the direction of `to`, in a sign-and-magnitude format whose sign is `sign_bit`.
// Only integers are compared, so subnormals count on every device.
static int$N next_encoding(int$N from, int$N to, int sign_bit) {
    int$N outwards = ((from ^ to) >= 0) & ((to & ~sign_bit) > (from & ~sign_bit));
    int$N next = select_int((from & ~sign_bit) == 0, (to & sign_bit) | 1, select_int(outwards, from + 1, from - 1));
    return select_int((from == to) | (((from | to) & ~sign_bit) == 0), to, next);
}

float$N nextafter(float$N v, float$N target) {
    float$N next = from_bits(next_encoding(bits(v), bits(target), _SIGN_BIT));
    return select((v != v) | (target != target), _NAN, next);
}

static float$N quick_hypot(float$N a, float$N b) {
    return native_sqrt(muladd(a, a, b * b));
}

float$N hypot(float$N a, float$N b) {
    float$N larger = fmax(fabs(a), fabs(b));
    float$N scale = select(larger > 0x1p50f, 0x1p-100f, select(larger < 0x1p-50f, 0x1p100f, 1.0f));
    float$N x = a * scale, y = b * scale;
    float$N inverse_scale = from_bits(2 * bits(1.0f) - bits(scale));
    return select(larger == _INFINITY, larger, sqrt(muladd(x, x, y * y)) * inverse_scale);
}

// What the rounded `sum` of a and b lost (Knuth's two-sum).
static float$N error_of_sum(float$N a, float$N b, float$N sum) {
    float$N b_part = sum - a;
    return (a - (sum - b_part)) + (b - b_part);
}

// a * b + c rounded once, while nothing overflows or underflows: Dekker's exact product, then the small terms summed
// with rounding to odd (Boldo and Melquiond, "Emulation of a FMA and correctly rounded sums", 2008).
static float$N fma_of_moderate(float$N a, float$N b, float$N c) {
    float$N a1 = upper_half(a), a2 = a - a1, b1 = upper_half(b), b2 = b - b1;
    float$N product = a * b, sum = product + c;
    float$N product_error = muladd(a2, b2, muladd(a2, b1, muladd(a1, b2, muladd(a1, b1, -product))));
    float$N sum_error = error_of_sum(product, c, sum);
    float$N rest = product_error + sum_error;
    float$N lost = error_of_sum(product_error, sum_error, rest);
    float$N odd_rest = from_bits((bits(rest) + ((bits(rest) ^ bits(lost)) >> 31)) | 1);
    return select(rest == 0.0f, sum, sum + select(lost == 0.0f, rest, odd_rest));
}

static float$N fma_of_extreme(float$N a, float$N b, float$N c) {
    int$N ea, eb, ec;
    float$N ma = frexp(a, &ea), mb = frexp(b, &eb), mc = frexp(c, &ec);
    int$N gap = ec - ea - eb;
    float$N result = ldexp(fma_of_moderate(ma, mb, mc * two_to_the(clamp(gap, -60, 60))), ea + eb);
    int$N only_c = !(fabs(c) < _INFINITY) | ((gap > 60) & (c != 0.0f));
    return select(is_finite_and_nonzero(a) & is_finite_and_nonzero(b), select(only_c, c, result), a * b + c);
}

@only full
float$N fma(float$N a, float$N b, float$N c) {
    float$N smaller = fmin(fabs(a), fabs(b));
    int$N underflows = (smaller < 0x1p-36f) & (smaller != 0.0f);
    if (any(underflows | !(fabs(a * b) + fabs(c) < 0x1p126f)))
        return fma_of_extreme(a, b, c);
    return fma_of_moderate(a, b, c);
}
@end

@only relaxed; arithmetic relaxed
float$N fma(float$N a, float$N b, float$N c) = muladd;
@end

@end

// A vector with scalars.
@for N in %vectors

@for T in %integers; api 19..
$T$N clamp($T$N v, $T low, $T high) = clamp;
@end

@arithmetic script
float$N clamp(float$N v, float low, float high) = clamp;
@end

@for F:P in min:min max:max fmin:min fmax:max
float$N $F(float$N a, float b) = $P;
@end

@for T in float half@24
$T$N mix($T$N start, $T$N stop, $T fraction) {
    return mix(start, stop, ($T$N)fraction);
}

$T$N ldexp($T$N v, int exponent) {
    return ldexp(v, (int$N)exponent);
}

$T$N step($T$N edge, $T v) {
    return step(edge, ($T$N)v);
}

@api 21..
$T$N step($T edge, $T$N v) {
    return step(($T$N)edge, v);
}
@end
@end

@end

float nan(uint payload) {
    return _NAN;
}

float rsFrac(float v) {
    return fract(v);
}

@for T in %small_integers
$T rsClamp($T v, $T low, $T high) = clamp;
@end
