// A convolution with a square of SIDE x SIDE `coefficients`, which the including script declares.

#include "cells.rsh"

/// What the kernels read.
rs_allocation source;

// Each kernel takes its own cell only so that a group checks its type and shape.
#define CONVOLVE(T, F)                                                                                      \
    T RS_KERNEL convolve_##T(T unread, int x, int y) {                                                      \
        const int width = rsAllocationGetDimX(source), height = rsAllocationGetDimY(source);                \
        F sum = 0.f;                                                                                        \
        for (int row = 0; row < SIDE; row++) {                                                              \
            for (int column = 0; column < SIDE; column++) {                                                 \
                const int u = inside(x + column - SIDE / 2, width), v = inside(y + row - SIDE / 2, height); \
                sum += coefficients[row * SIDE + column] * convert_##F(rsGetElementAt_##T(source, u, v));   \
            }                                                                                               \
        }                                                                                                   \
        return round_to_##T(sum);                                                                           \
    }

FOR_CELLS(CONVOLVE)

// A processor is quicker in fixed point. The coefficients are divided by `1 << headroom`, so that no sum overflows.
static short fractions[SIDE * SIDE];
static int headroom;
// Whether the results are then sure to be within 1.
static bool is_close;

void weigh() {
    float above = 0.f, below = 0.f;
    for (int i = 0; i < SIDE * SIDE; i++) {
        above += max(coefficients[i], 0.f);
        below += max(-coefficients[i], 0.f);
    }
    const float extent = max(above, below) * 0.999f;
    headroom = 0;
    while (headroom < 6 && extent > 1 << headroom) headroom++;
    const float unit = (1 << headroom) * 0x1p-15f;
    // Each fraction takes over what the last one lost, so that flat areas keep their level.
    float lost = 0.f, error = 0.f;
    for (int i = 0; i < SIDE * SIDE; i++) {
        const float exact = coefficients[i] / unit;
        fractions[i] = clamp(rint(exact + lost), -32767.f, 32767.f);
        lost += exact - fractions[i];
        // A pixel is at most 128 from grey. Its product with a multiple of 256 needs no rounding.
        error += 128 * fabs(exact - fractions[i]) + (fractions[i] % 256 ? 128 : 0);
    }
    is_close = extent <= 1 << headroom && (error + 128 * fabs(lost)) * unit < 0.9f;
}

static inline short4 row_sum(int x, int y, int row) {
    const int width = rsAllocationGetDimX(source), v = inside(y + row - SIDE / 2, rsAllocationGetDimY(source));
    short4 sum = 0;
    for (int column = 0; column < SIDE; column++) {
        const uchar4 pixel = rsGetElementAt_uchar4(source, inside(x + column - SIDE / 2, width), v);
        sum += times(convert_short4(pixel) << 7, fractions[row * SIDE + column]);
    }
    return sum;
}

uchar4 RS_KERNEL in_fixed_point(uchar4 own, int x, int y) {
    if (!is_close) return convolve_uchar4(own, x, y);
    // As a loop, five rows would be too long to unroll, and their fractions would be loaded for every group of cells.
    short4 sum = row_sum(x, y, 0) + row_sum(x, y, 1) + row_sum(x, y, 2);
    if (SIDE == 5) sum += row_sum(x, y, 3) + row_sum(x, y, 4);
    return convert_uchar4(clamp(convert_int4(times(sum, 256 << headroom)), 0, 255));
}
