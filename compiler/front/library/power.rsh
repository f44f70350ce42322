// Powers and roots.

@for N in %widths

// a^(y1 + y2) for a positive, finite a, where y1 has 12 significant bits and y2 is far smaller.
//
// The exponent of the result takes up to 8 bits, so the logarithm needs about 8 more than a float has. It is
// (2 / ln 2) atanh s with s = (m - 1) / (m + 1), carried as pairs whose first part is short enough to multiply exactly.
static float$N power_of_positive(float$N a, float$N y1, float$N y2) {
    int$N exponent;
    float$N m = split_exponent(a, M_SQRT1_2, &exponent);
    float$N e = to_float(exponent), f = m - 1.0f, f1 = upper_half(f);

    float$N reciprocal = divide_roughly(1.0f, m + 1.0f);
    float$N s1 = upper_half(f * reciprocal);
    float$N s2 = muladd(-s1, f - f1, muladd(-s1, f1, muladd(s1, -2.0f, f))) * reciprocal;
    float$N s = s1 + s2, z = s * s;

    // 2 / ln 2 is 0x1.716p1 - 0x1.7135a8p-12.
    float$N head = s1 * 0x1.716p1f;
    float$N tail = muladd(s, horner(z, -0x1.7135a8p-12f, 9.6179825e-1f, 5.767565e-1f, 4.3090314e-1f), s2 * 0x1.716p1f);
    float$N log1 = upper_half((e + head) + tail);
    float$N log2_rest = ((e - log1) + head) + tail;

    float$N high = y1 * log1;
    float$N result = exp2_of_sum(high, muladd(y2, log1, (y1 + y2) * log2_rest));
    return select(fabs(high) > 200.0f, select(high > 0.0f, _INFINITY, 0.0f), result);
}

static int$N is_positive_and_finite(float$N v) {
    return (v > 0.0f) & (v < _INFINITY);
}

// Corrects |x|^y where x is zero, infinite or NaN, and gives it the sign of x where y is odd.
static float$N with_power_edges(float$N result, float$N x, float$N y, int$N odd) {
    float$N limit = select((x == 0.0f) == (y < 0.0f), _INFINITY, 0.0f);
    result = select(is_positive_and_finite(fabs(x)), result, select((x != x) | (y != y), _NAN, limit));
    return select(y == 0.0f, 1.0f, select(odd, copysign(result, x), result));
}

static int$N is_odd(float$N y) {
    return (trunc(y) == y) & (trunc(y * 0.5f) != y * 0.5f);
}

// |x|^y, where y is not zero. A zero base goes through the logarithm as minus infinity.
static float$N quick_power(float$N x, float$N y) {
    return hardware_exp2(y * hardware_log2(fabs(x)));
}

@only full
float$N pow(float$N x, float$N y) {
    // Squares are by far the commonest powers. The test costs nothing when y is a constant.
    if (!any(y != 2.0f))
        return x * x;
    // Any base but 1 has overflowed or vanished by 2^32.
    float$N bounded = clamp(y, -0x1p32f, 0x1p32f), y1 = upper_half(bounded);
    float$N result = power_of_positive(fabs(x), y1, bounded - y1);
    // Black is too common to branch for.
    result = select(bits(x) == 0, select(y > 0.0f, 0.0f, select(y == 0.0f, 1.0f, _INFINITY)), result);
    if (any((bits(x) < 0) | (bits(x) >= bits(_INFINITY)) | (y != y))) {
        result = select((x < 0.0f) & (trunc(y) != y), _NAN, result);
        result = select(x == 1.0f, 1.0f, with_power_edges(result, x, y, is_odd(y)));
    }
    return result;
}

float$N pown(float$N x, int$N n) {
    if (!any(n != 2))
        return x * x;
    float$N y = to_float(n), y1 = upper_half(y);
    float$N result = power_of_positive(fabs(x), y1, to_float(n - to_int(y1)));
    if (any(!is_positive_and_finite(x)))
        result = with_power_edges(result, x, y, n & 1);
    return result;
}
@end

@only relaxed
// x^n for n from 0 to 255, by squaring. If a float can hold the result, no product that leads to it rounds.
static float$N product_of_squares(float$N x, int$N n) {
    float$N x2 = x * x, x4 = x2 * x2, x8 = x4 * x4, x16 = x8 * x8, x32 = x16 * x16, x64 = x32 * x32;
    return select(n & 1, x, 1.0f) * select(n & 2, x2, 1.0f) * select(n & 4, x4, 1.0f) * select(n & 8, x8, 1.0f) *
           select(n & 16, x16, 1.0f) * select(n & 32, x32, 1.0f) * select(n & 64, x64, 1.0f) *
           select(n & 128, x64 * x64, 1.0f);
}

// For a negative n, the product is of whichever of x and 1 / x is the larger, so that it cannot underflow.
static float$N whole_power(float$N x, int$N n) {
    int$N small = fabs(x) < 1.0f;
    if (any(n < 0))
        x = select((n < 0) & small, divide_roughly(1.0f, x), x);
    float$N product = product_of_squares(x, as_signed(abs(n)));
    if (any(n < 0))
        product = select((n < 0) & !small, divide_roughly(1.0f, product), product);
    return product;
}

// The hardware's root of a whole square may fall just short.
static float$N snapped_sqrt(float$N x) {
    float$N root = sqrt(x), whole = rint(root);
    return select(whole * whole == x, whole, root);
}

static int$N is_nearly_whole(float$N v, float tolerance) {
    return fabs(v - rint(v)) <= fabs(v) * tolerance;
}

// Whether a power can be whole: y is a root, or in thirds or eighths. No float is the sixteenth power of an odd number.
static int$N gives_whole_powers(float$N y) {
    return (trunc(y * 8.0f) == y * 8.0f) | is_nearly_whole(y * 3.0f, 0x1p-22f) |
           is_nearly_whole(divide_roughly(1.0f, y), 0x1p-21f);
}

// Scripts truncate results that should be whole, and the way through the logarithm may fall just short of them.
static float$N careful_power(float$N x, float$N y) {
    int$N whole = (trunc(y) == y) & (fabs(y) < 256.0f), root = y == 0.5f;
    float$N result = 0.0f;
    if (any(!(whole | root))) {
        result = quick_power(x, y);
        result = select(gives_whole_powers(y) & is_nearly_whole(result, 0x1p-19f), rint(result), result);
        result *= select(x < 0.0f, select(trunc(y) == y, select(is_odd(y), -1.0f, 1.0f), _NAN), 1.0f);
    }
    if (any(root))
        result = select(root, snapped_sqrt(x), result);
    return any(whole) ? select(whole, whole_power(x, to_int(y)), result) : result;
}

// What depends only on y is usually constant or uniform, and then costs nothing for each cell.
float$N pow(float$N x, float$N y) {
    if (any(gives_whole_powers(y)))
        return careful_power(x, y);
    return select(x < 0.0f, _NAN, quick_power(x, y));
}

float$N pown(float$N x, int$N n) {
    float$N result = whole_power(x, n);
    int$N large = (n < -255) | (n > 255);
    if (any(large))
        result = select(large, flip_sign(quick_power(x, to_float(n)), bits(x) & (n << 31)), result);
    return result;
}
@end

float$N powr(float$N x, float$N y) {
    return pow(x, y);
}

static float$N with_root_edges(float$N result, float$N x, int$N n) {
    result = with_power_edges(result, x, to_float(n), n & 1);
    // Android's zeroth root of anything is infinity.
    return select(n == 0, _INFINITY, select((x < 0.0f) & ((n & 1) == 0), _NAN, result));
}

// The limit is 16 ULP in both precisions, which the hardware's logarithm does not meet.
float$N rootn(float$N x, int$N n) {
    float$N degree = to_float(n), y = divide_roughly(1.0f, degree), y1 = upper_half(y);
    return with_root_edges(power_of_positive(fabs(x), y1, muladd(-y1, degree, 1.0f) * y), x, n);
}

static float$N quick_rootn(float$N x, int$N n) {
    return with_root_edges(hardware_exp2(divide_roughly(hardware_log2(fabs(x)), to_float(n))), x, n);
}

static float$N quick_cbrt(float$N v) {
    return copysign(quick_power(v, (float$N)0.33333334f), v);
}

// One Newton step squares the error of the estimate. Scaling keeps subnormals away from the hardware's logarithm, and
// the cube from overflowing.
float$N cbrt(float$N v) {
    int$N tiny = fabs(v) < 0x1p-90f;
    float$N scaled = v * select(tiny, 0x1p63f, 0.125f);
    float$N root = quick_cbrt(scaled), square = root * root;
    root = muladd(divide_roughly(muladd(square, -root, scaled), square), 0.33333334f, root);
    return select(is_finite_and_nonzero(v), root * select(tiny, 0x1p-21f, 2.0f), v);
}

@end
