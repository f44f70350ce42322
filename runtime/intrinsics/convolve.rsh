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
