// As much of RenderScript as the random kernels use, for clang to compile them as C.

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define RS_KERNEL
#define OVERLOADED static inline __attribute__((overloadable))

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

typedef struct {
    char *cells;
    size_t cell_bytes;
    uint32_t size[3];
} rs_allocation;

// A kernel that strays is a fault of the generator.
OVERLOADED void *rsGetElementAt(rs_allocation a, uint32_t x, uint32_t y, uint32_t z) {
    if (x >= a.size[0] || y >= a.size[1] || z >= a.size[2]) {
        abort();
    }
    return a.cells + ((z * a.size[1] + y) * a.size[0] + x) * a.cell_bytes;
}
OVERLOADED void *rsGetElementAt(rs_allocation a, uint32_t x, uint32_t y) { return rsGetElementAt(a, x, y, 0); }
OVERLOADED void *rsGetElementAt(rs_allocation a, uint32_t x) { return rsGetElementAt(a, x, 0, 0); }

#define rsAllocationGetDimX(a) ((a).size[0])
#define rsAllocationGetDimY(a) ((a).size[1])
#define rsAllocationGetDimZ(a) ((a).size[2])

#define CONVERT(to, from)                                                                                              \
    OVERLOADED to convert_##to(from v) { return __builtin_convertvector(v, to); }

#define CELL(T)                                                                                                        \
    OVERLOADED T min(T a, T b) { return __builtin_elementwise_min(a, b); }                                             \
    OVERLOADED T max(T a, T b) { return __builtin_elementwise_max(a, b); }                                             \
    OVERLOADED T clamp(T v, T low, T high) { return min(max(v, low), high); }                                          \
    OVERLOADED T rsGetElementAt_##T(rs_allocation a, uint x) { return *(T *)rsGetElementAt(a, x); }                    \
    OVERLOADED T rsGetElementAt_##T(rs_allocation a, uint x, uint y) { return *(T *)rsGetElementAt(a, x, y); }         \
    OVERLOADED T rsGetElementAt_##T(rs_allocation a, uint x, uint y, uint z) {                                         \
        return *(T *)rsGetElementAt(a, x, y, z);                                                                       \
    }                                                                                                                  \
    OVERLOADED void rsSetElementAt_##T(rs_allocation a, T v, uint x) { *(T *)rsGetElementAt(a, x) = v; }               \
    OVERLOADED void rsSetElementAt_##T(rs_allocation a, T v, uint x, uint y) { *(T *)rsGetElementAt(a, x, y) = v; }    \
    OVERLOADED void rsSetElementAt_##T(rs_allocation a, T v, uint x, uint y, uint z) {                                 \
        *(T *)rsGetElementAt(a, x, y, z) = v;                                                                          \
    }

#define EACH_SCALAR(DO) DO(char) DO(uchar) DO(short) DO(ushort) DO(int) DO(uint) DO(long) DO(ulong) DO(float)

#define VECTORS(T)                                                                                                     \
    typedef T T##2 __attribute__((ext_vector_type(2)));                                                                \
    typedef T T##3 __attribute__((ext_vector_type(3)));                                                                \
    typedef T T##4 __attribute__((ext_vector_type(4)));                                                                \
    CELL(T) CELL(T##2) CELL(T##3) CELL(T##4)
EACH_SCALAR(VECTORS)

#define CONVERT_LANES(to, from) CONVERT(to##2, from##2) CONVERT(to##3, from##3) CONVERT(to##4, from##4)
#define CONVERT_SIGNS(to, from) CONVERT_LANES(to, from) CONVERT_LANES(to, u##from)
#define CONVERT_NARROW(to) CONVERT_SIGNS(to, char) CONVERT_SIGNS(to, short)
#define CONVERSIONS(to) CONVERT_NARROW(to) CONVERT_SIGNS(to, int) CONVERT_SIGNS(to, long) CONVERT_LANES(to, float)
EACH_SCALAR(CONVERSIONS)

#define abs(v) ((uint)labs(v))
#define clz(v) leading_zeros(v)
#define fabs __builtin_fabsf
#define floor __builtin_floorf
#define sqrt __builtin_sqrtf

static inline uint leading_zeros(uint v) { return v ? __builtin_clz(v) : 32; }

#define rsAtomicAdd(p, v) __atomic_fetch_add(p, v, __ATOMIC_RELAXED)
#define rsAtomicSub(p, v) __atomic_fetch_sub(p, v, __ATOMIC_RELAXED)
#define rsAtomicAnd(p, v) __atomic_fetch_and(p, v, __ATOMIC_RELAXED)
#define rsAtomicOr(p, v) __atomic_fetch_or(p, v, __ATOMIC_RELAXED)
#define rsAtomicXor(p, v) __atomic_fetch_xor(p, v, __ATOMIC_RELAXED)
#define rsAtomicMin(p, v) __atomic_fetch_min(p, v, __ATOMIC_RELAXED)
#define rsAtomicMax(p, v) __atomic_fetch_max(p, v, __ATOMIC_RELAXED)
#define exp2(v) ((float)(1 << (int)(v)))
#define rsAtomicInc(p) rsAtomicAdd(p, 1)
#define rsAtomicDec(p) rsAtomicSub(p, 1)

// Reads the packed cells that follow the header of a NumPy file.
static inline rs_allocation load(const char *path, size_t lane_bytes, size_t lanes, uint x, uint y, uint z) {
    const size_t header_bytes = 128, cell_bytes = lane_bytes * (lanes == 3 ? 4 : lanes);
    rs_allocation a = {aligned_alloc(32, 32 * x * y * z), cell_bytes, {x, y, z}};
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, header_bytes, SEEK_SET)) {
        abort();
    }
    for (size_t cell = 0; cell < x * y * z; cell++) {
        if (fread(a.cells + cell * cell_bytes, lane_bytes, lanes, file) != lanes) {
            abort();
        }
    }
    fclose(file);
    return a;
}

// Prints `cells` groups of `lanes` numbers, which lie `stride` numbers apart.
#define PRINT(format, as, numbers, cells, lanes, stride)                                                               \
    for (size_t i = 0; i < (cells) * (lanes); i++) {                                                                   \
        printf(i ? "," format : "[" format, (as)(numbers)[i / (lanes) * (stride) + i % (lanes)]);                      \
    }                                                                                                                  \
    puts("]")
