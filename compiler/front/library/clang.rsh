// The functions that clang knows as `__builtin_` and a C name. `sema/check/extension.rs` has those that are not calls.

// Bits. Where clang leaves zero undefined, the count is the width.

int __builtin_clz(uint v) {
    return clz(v);
}

int __builtin_ctz(uint v) {
    return 32 - clz(~v & (v - 1));
}

int __builtin_popcount(uint v) {
    uint pairs = v - (v >> 1 & 0x55555555);
    uint nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333);
    return ((nibbles + (nibbles >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

@for S in l ll
int __builtin_clz$S(ulong v) {
    return v >> 32 ? clz((uint)(v >> 32)) : 32 + clz((uint)v);
}

int __builtin_ctz$S(ulong v) {
    return (uint)v ? __builtin_ctz(v) : 32 + __builtin_ctz(v >> 32);
}

int __builtin_popcount$S(ulong v) {
    return __builtin_popcount(v) + __builtin_popcount(v >> 32);
}
@end

@for S:T:U in _:int:uint l:long:ulong ll:long:ulong
int __builtin_ffs$S($T v) {
    return v ? __builtin_ctz$S(v) + 1 : 0;
}

int __builtin_parity$S($U v) {
    return __builtin_popcount$S(v) & 1;
}

$T __builtin_$Sabs($T v) {
    return v < 0 ? -v : v;
}
@end

ushort __builtin_bswap16(ushort v) {
    return v << 8 | v >> 8;
}

uint __builtin_bswap32(uint v) {
    return v << 24 | (v & 0xff00) << 8 | (v >> 8 & 0xff00) | v >> 24;
}

ulong __builtin_bswap64(ulong v) {
    return (ulong)__builtin_bswap32(v) << 32 | __builtin_bswap32(v >> 32);
}

// Maths. Of doubles there is only what needs no approximation.

@set rounding ceil floor rint round trunc
@set trigonometric acos asin atan cos cosh sin sinh tan tanh
@for F in cbrt exp exp2 expm1 fabs log log10 log1p log2 sqrt %rounding %trigonometric
float __builtin_$Ff(float v) {
    return $F(v);
}
@end

@for F in atan2 copysign fmax fmin fmod hypot pow
float __builtin_$Ff(float a, float b) {
    return $F(a, b);
}
@end

float __builtin_fmaf(float a, float b, float c) {
    return fma(a, b, c);
}

@for F:P in ceil:ceil fabs:abs floor:floor rint:round_even sqrt:sqrt trunc:trunc
double __builtin_$F(double v) = $P;
@end

double __builtin_fmax(double a, double b) = max;
double __builtin_fmin(double a, double b) = min;

@for T:S in float:f double:_
int __builtin_isnan($T v) {
    return v != v;
}

int __builtin_isinf($T v) {
    return __builtin_fabs$S(v) == _INFINITY;
}

int __builtin_isfinite($T v) {
    return __builtin_fabs$S(v) < _INFINITY;
}

int __builtin_signbit($T v) {
    return bits((float)v) < 0;
}
@end

// Memory.

void *__builtin_memset(void *to, int value, ulong count) {
    for (uint i = 0; i < (uint)count; i++)
        ((uchar *)to)[i] = value;
    return to;
}

void *__builtin_memcpy(void *to, const void *from, ulong count) {
    for (uint i = 0; i < (uint)count; i++)
        ((uchar *)to)[i] = ((const uchar *)from)[i];
    return to;
}

void *__builtin_memmove(void *to, const void *from, ulong count) {
    if (to <= from)
        return __builtin_memcpy(to, from, count);
    for (uint i = count; i > 0; i--)
        ((uchar *)to)[i - 1] = ((const uchar *)from)[i - 1];
    return to;
}

int __builtin_memcmp(const void *a, const void *b, ulong count) {
    for (uint i = 0; i < (uint)count; i++) {
        int difference = ((const uchar *)a)[i] - ((const uchar *)b)[i];
        if (difference)
            return difference;
    }
    return 0;
}

ulong __builtin_strlen(const char *text) {
    uint length = 0;
    while (text[length])
        length++;
    return length;
}
