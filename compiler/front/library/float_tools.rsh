// What the float functions are built from.
//
// They are written over `float$N`, so a vector overload stays vector code, and they choose with `select` where a scalar
// version would branch. A comparison gives 1 for a scalar and -1 for a lane: combine them with `&`, `|` and `!` only.
// `muladd` may or may not fuse, and every error bound holds either way. Polynomials are minimax fits of relative error.

#define _SIGN_BIT (-0x7fffffff - 1)
#define _INFINITY from_bits(0x7f800000)
#define _NAN from_bits(0x7fc00000)
#define _SMALLEST_NORMAL 0x1p-126f

// Adding this to a float below 2^22 rounds it to an integer, and leaves that integer in the low bits of the sum.
#define _ROUNDER 0x1.8p23f
#define _ROUNDER_BITS 0x4b400000

@for N in %widths
static float$N select(int$N condition, float$N if_set, float$N if_zero) = select;
static int$N select_int(int$N condition, int$N if_set, int$N if_zero) = select;
static uint$N select_uint(int$N condition, uint$N if_set, uint$N if_zero) = select;
static int any(int$N condition) = any;
static int$N bits(float$N v) = bitcast;
static float$N from_bits(int$N v) = bitcast;
static uint$N as_unsigned(int$N v) = bitcast;
static int$N as_signed(uint$N v) = bitcast;
static short$N half_bits(half$N v) = bitcast;
static half$N from_half_bits(short$N v) = bitcast;
static int$N to_int(float$N v) = convert;
static int$N short_to_int(short$N v) = convert;
static short$N to_short(int$N v) = convert;
static float$N to_float(int$N v) = convert;
static float$N widen(half$N v) = convert;
static half$N narrow(float$N v) = convert;
static float$N muladd(float$N a, float$N b, float$N c) = muladd;

// The device's own approximations, with the precision that Vulkan promises.
static float$N hardware_exp2(float$N v) = exp2;
static float$N hardware_log2(float$N v) = log2;
static float$N hardware_rsqrt(float$N v) = rsqrt;

// These take an angle from -pi to pi.
static float$N hardware_sin(float$N v) = sin;
static float$N hardware_cos(float$N v) = cos;

@arithmetic script
static float$N divide(float$N a, float$N b) = divide;
@end

// Within 2.5 ULP while the divisor is between 2^-126 and 2^126.
@arithmetic relaxed
static float$N divide_roughly(float$N a, float$N b) = divide;
@end

// 2^k for k from -126 to 127.
static float$N two_to_the(int$N k) {
    return from_bits((k + 127) << 23);
}

// v * 2^k for v near 1 and k from -250 to 250. It rounds only if the result is subnormal or overflows.
static float$N times_two_to_the(float$N v, int$N k) {
    int$N part = k >> 1;
    return v * two_to_the(part) * two_to_the(k - part);
}

// The first 12 significant bits. The product of two such floats is exact.
static float$N upper_half(float$N v) {
    return from_bits(bits(v) & ~0xfff);
}

// Negates v where the top bit of `mask` is set.
static float$N flip_sign(float$N v, int$N mask) {
    return from_bits(bits(v) ^ (mask & _SIGN_BIT));
}

// Splits a positive float, subnormal or not, into m * 2^exponent, where m is in [least, 2 * least).
static float$N split_exponent(float$N v, float least, int$N *exponent) {
    int$N subnormal = v < _SMALLEST_NORMAL;
    int$N normal = bits(select(subnormal, v * 0x1p24f, v));
    int$N above = normal - bits(least), e = above >> 23;
    *exponent = select_int(subnormal, e - 24, e);
    return from_bits((above & 0x7fffff) + bits(least));
}

// c0 + c1 x + c2 x^2 + ..., by `muladd`.
static float$N horner(float$N x, float c0, float c1, float c2) = polynomial;
static float$N horner(float$N x, float c0, float c1, float c2, float c3) = polynomial;
static float$N horner(float$N x, float c0, float c1, float c2, float c3, float c4) = polynomial;
static float$N horner(float$N x, float c0, float c1, float c2, float c3, float c4, float c5) = polynomial;
static float$N horner(float$N x, float c0, float c1, float c2, float c3, float c4, float c5, float c6,
                      float c7) = polynomial;
static float$N horner(float$N x, float c0, float c1, float c2, float c3, float c4, float c5, float c6,
                      float c7, float c8) = polynomial;
@end
