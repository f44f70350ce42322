// fmod, remainder and remquo. Their results are exact.

// Long division of mantissas, eight bits at a time, for a >= b > 0.
static float remainder_by_long_division(float a, float b, int *quotient) {
    int ea, eb;
    uint rest = (uint)(split_exponent(a, 1.0f, &ea) * 0x1p23f);
    uint divisor = (uint)(split_exponent(b, 1.0f, &eb) * 0x1p23f);
    uint digits = 0;
    int bits_left = ea - eb;
    do {
        int count = min(bits_left, 8);
        uint digit = (rest << count) / divisor;
        rest = (rest << count) - digit * divisor;
        digits = (digits << count) + digit;
        bits_left -= count;
    } while (bits_left > 0);
    *quotient = digits;
    return ldexp((float)rest, eb - 23);
}

// The remainder in [0, b) of two magnitudes, and the low bits of the truncated quotient.
static float remainder_of_magnitudes(float a, float b, int *quotient) {
    // With a quotient of 10 bits, its products with the halves of b are exact.
    if ((a < b * 1000.0f) & (b > 0x1p-100f) & (b < 0x1p100f)) {
        float q = select(a < b, 0.0f, rint(divide_roughly(a, b)));
        float b1 = upper_half(b);
        float rest = muladd(-q, b - b1, muladd(-q, b1, a));
        *quotient = (int)q - (rest < 0.0f);
        return select(rest < 0.0f, rest + b, rest);
    }
    *quotient = 0;
    if ((a >= b) & (a < _INFINITY) & (b > 0.0f))
        return remainder_by_long_division(a, b, quotient);
    return select(a < b, a, _NAN);
}

float fmod(float numerator, float denominator) {
    int quotient;
    return copysign(remainder_of_magnitudes(fabs(numerator), fabs(denominator), &quotient), numerator);
}

float remquo(float numerator, float denominator, int *quotient) {
    int q;
    float b = fabs(denominator);
    float rest = remainder_of_magnitudes(fabs(numerator), b, &q);
    int rounds_up = (rest + rest > b) | ((rest + rest == b) & q);
    q = (q + rounds_up) & 0x7fffffff;
    *quotient = select_int((bits(numerator) ^ bits(denominator)) < 0, -q, q);
    return flip_sign(select(rounds_up, rest - b, rest), bits(numerator));
}

@for N:L:M in 2:x:y 3:xy:z 4:xy:zw
float$N fmod(float$N numerator, float$N denominator) {
    float$N result;
    result.$L = fmod(numerator.$L, denominator.$L);
    result.$M = fmod(numerator.$M, denominator.$M);
    return result;
}
@end

@for N:L:M:J:K in 2:x:y:_:_ 3:xy:z:2:_ 4:xy:zw:2:2
float$N remquo(float$N numerator, float$N denominator, int$N *quotient) {
    float$N result;
    int$J first;
    int$K second;
    result.$L = remquo(numerator.$L, denominator.$L, &first);
    result.$M = remquo(numerator.$M, denominator.$M, &second);
    (*quotient).$L = first;
    (*quotient).$M = second;
    return result;
}
@end

@for N in %widths
float$N remainder(float$N numerator, float$N denominator) {
    int$N quotient;
    return remquo(numerator, denominator, &quotient);
}
@end
