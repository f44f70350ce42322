// `kernels.rscript` as C, the way Android's own CPU driver builds a script: the library is inlined into the kernel, and
// the kernel into a loop along the row. No access is checked.
#include <math.h>
#include <stddef.h>

#define VECTOR(T, N) typedef T T##N __attribute__((ext_vector_type(N)))
#define OVERLOAD static inline __attribute__((overloadable))
#define RS_KERNEL __attribute__((always_inline))

typedef unsigned char uchar;
VECTOR(uchar, 4);
VECTOR(int, 4);
VECTOR(float, 2);
VECTOR(float, 3);
VECTOR(float, 4);

typedef struct {
    const uchar *cells;
    unsigned width, height;
} rs_allocation;

#define convert_float4(v) __builtin_convertvector(v, float4)
#define convert_int4(v) __builtin_convertvector(v, int4)
#define convert_uchar4(v) __builtin_convertvector(convert_int4(v), uchar4)
#define min __builtin_elementwise_min
#define max __builtin_elementwise_max
#define floor floorf
#define sqrt sqrtf
#define mix(a, b, t) ((a) + ((b) - (a)) * (t))
#define rsAllocationGetDimX(a) ((a).width)
#define rsAllocationGetDimY(a) ((a).height)
#define rsGetElementAt_uchar(a, x, y) (a).cells[(size_t)(y) * (a).width + (x)]
#define rsGetElementAt_uchar4(a, x, y) ((const uchar4 *)(a).cells)[(size_t)(y) * (a).width + (x)]
#define rsUnpackColor8888(v) (convert_float4(v) * (1.f / 255.f))

OVERLOAD int clamp(int v, int low, int high) { return min(max(v, low), high); }
OVERLOAD float4 clamp(float4 v, float low, float high) { return min(max(v, (float4)low), (float4)high); }
OVERLOAD float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
OVERLOAD float3 pow(float3 a, float3 b) { return (float3){powf(a.x, b.x), powf(a.y, b.y), powf(a.z, b.z)}; }

OVERLOAD uchar4 rsPackColorTo8888(float3 colour) {
    return convert_uchar4(clamp((float4){colour.r, colour.g, colour.b, 1.f} * 255.f + 0.5f, 0.f, 255.f));
}

#include "kernels.rscript"

#define LAUNCH(kernel, T)                                                                                              \
    void launch_##kernel(const T in[restrict], T out[restrict], int width, int height) {                               \
        source = (rs_allocation){(const uchar *)in, width, height};                                                    \
        for (int y = 0; y < height; y++, in += width, out += width)                                                    \
            for (int x = 0; x < width; x++)                                                                            \
                out[x] = kernel(in[x], x, y);                                                                          \
    }

LAUNCH(copy, uchar4)
LAUNCH(saturation, uchar4)
LAUNCH(curve, uchar4)
LAUNCH(tint, uchar4)
LAUNCH(convolve, uchar4)
LAUNCH(blur_row, uchar4)
LAUNCH(sobel, uchar)
LAUNCH(dilate, uchar4)
LAUNCH(rotate, uchar4)
LAUNCH(mandelbrot, uchar4)
