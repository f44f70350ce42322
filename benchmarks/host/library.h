// RenderScript's library as C, the way Android's own CPU driver builds a script: all of it is inlined into the kernel,
// but for the C library's mathematics. No access is checked.

typedef unsigned char uchar, uint8_t;
typedef unsigned short ushort, uint16_t;
typedef unsigned uint, uint32_t;
typedef unsigned long ulong, uint64_t, size_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;

#define M_PI 3.14159265358979f

// clang-format off
#define F static inline __attribute__((overloadable, always_inline))
#define SCALARS(M) M(char) M(uchar) M(short) M(ushort) M(int) M(uint) M(long) M(ulong) M(float) M(double)
#define VECTORS(M, T) M(T, 2) M(T, 3) M(T, 4)

#define VECTOR(T, N) typedef T T##N __attribute__((ext_vector_type(N)));
#define TYPES(T) VECTORS(VECTOR, T)
SCALARS(TYPES)

typedef struct { char *cells; long width, height, cell_bytes, row_bytes; } Allocation;
typedef struct { const Allocation *p; } rs_allocation, rs_script;
typedef struct { float m[9]; } rs_matrix3x3;
typedef struct { float m[16]; } rs_matrix4x4;

#define ROW(a, y) (a.p->cells + (y) * a.p->row_bytes)
#define ACCESS(T, N) \
    F T##N rsGetElementAt_##T##N(rs_allocation a, uint x, uint y) { return ((T##N *)ROW(a, y))[x]; } \
    F T##N rsGetElementAt_##T##N(rs_allocation a, uint x) { return rsGetElementAt_##T##N(a, x, 0); } \
    F void rsSetElementAt_##T##N(rs_allocation a, T##N v, uint x, uint y) { ((T##N *)ROW(a, y))[x] = v; } \
    F void rsSetElementAt_##T##N(rs_allocation a, T##N v, uint x) { rsSetElementAt_##T##N(a, v, x, 0); }
#define CONVERT(T, N, U) F T##N convert_##T##N(U##N v) { return __builtin_convertvector(v, T##N); }
#define CLAMP(T) F T clamp(T v, T low, T high) { return min(max(v, low), high); }
#define OF_VECTOR(T, N) ACCESS(T, N) \
    CONVERT(T, N, char) CONVERT(T, N, uchar) CONVERT(T, N, short) CONVERT(T, N, ushort) \
    CONVERT(T, N, int) CONVERT(T, N, uint) CONVERT(T, N, float) CONVERT(T, N, double) \
    F T##N min(T##N a, T##N b) { return __builtin_elementwise_min(a, b); } \
    F T##N max(T##N a, T##N b) { return __builtin_elementwise_max(a, b); } \
    CLAMP(T##N) F T##N clamp(T##N v, T low, T high) { return clamp(v, (T##N)low, (T##N)high); }
#define OF_SCALAR(T) ACCESS(T, ) VECTORS(OF_VECTOR, T) \
    F T min(T a, T b) { return a < b ? a : b; } F T max(T a, T b) { return a > b ? a : b; } CLAMP(T)
SCALARS(OF_SCALAR)

F const void *rsGetElementAt(rs_allocation a, uint x, uint y) { return ROW(a, y) + x * a.p->cell_bytes; }
F const void *rsGetElementAt(rs_allocation a, uint x) { return rsGetElementAt(a, x, 0); }
F uint rsAllocationGetDimX(rs_allocation a) { return a.p->width; }
F uint rsAllocationGetDimY(rs_allocation a) { return a.p->height; }

#define UNARY(f, result) F float f(float a) { return result; } \
    F float2 f(float2 a) { return (float2){f(a.x), f(a.y)}; } \
    F float3 f(float3 a) { return (float3){f(a.x), f(a.y), f(a.z)}; } \
    F float4 f(float4 a) { return (float4){f(a.x), f(a.y), f(a.z), f(a.w)}; }
#define BINARY(f, result) F float f(float a, float b) { return result; } \
    F float2 f(float2 a, float2 b) { return (float2){f(a.x, b.x), f(a.y, b.y)}; } \
    F float3 f(float3 a, float3 b) { return (float3){f(a.x, b.x), f(a.y, b.y), f(a.z, b.z)}; } \
    F float4 f(float4 a, float4 b) { return (float4){f(a.x, b.x), f(a.y, b.y), f(a.z, b.z), f(a.w, b.w)}; }
#define LIBM(name) UNARY(name, __builtin_##name##f(a)) UNARY(native_##name, name(a))
LIBM(sqrt) LIBM(cbrt) LIBM(exp) LIBM(exp2) LIBM(log) LIBM(log2) LIBM(log10) LIBM(sin) LIBM(cos) LIBM(tan) LIBM(tanh)
LIBM(asin) LIBM(acos) LIBM(atan) LIBM(floor) LIBM(ceil) LIBM(round) LIBM(trunc) LIBM(rint) LIBM(fabs)
UNARY(rsqrt, 1 / sqrt(a)) UNARY(half_rsqrt, rsqrt(a)) UNARY(native_rsqrt, rsqrt(a)) UNARY(half_sqrt, sqrt(a))
UNARY(half_recip, 1 / a) UNARY(native_recip, 1 / a) UNARY(sign, a > 0 ? 1 : a < 0 ? -1 : a)
UNARY(radians, a * (M_PI / 180)) UNARY(degrees, a * (180 / M_PI))
BINARY(pow, __builtin_powf(a, b)) BINARY(powr, pow(a, b)) BINARY(native_powr, pow(a, b)) BINARY(native_divide, a / b)
BINARY(atan2, __builtin_atan2f(a, b)) BINARY(fmod, __builtin_fmodf(a, b)) BINARY(hypot, sqrt(a * a + b * b))
BINARY(fmin, min(a, b)) BINARY(fmax, max(a, b)) BINARY(step, b < a ? 0 : 1) 
BINARY(atan2pi, atan2(a, b) / M_PI) BINARY(native_atan2pi, atan2pi(a, b)) BINARY(native_hypot, hypot(a, b))
F float pown(float a, int b) { return pow(a, (float)b); }
F float mad(float a, float b, float c) { return a * b + c; }
F float mix(float a, float b, float t) { return a + (b - a) * t; }
#define LIMITS(L, H) F float clamp(float v, L low, H high) { return clamp(v, (float)low, (float)high); }
LIMITS(double, double) LIMITS(int, int) LIMITS(float, int)
F uint abs(int a) { return a < 0 ? -a : a; }
F int rsClamp(int v, int low, int high) { return clamp(v, low, high); }

F float dot(float2 a, float2 b) { a *= b; return a.x + a.y; }
F float dot(float3 a, float3 b) { a *= b; return a.x + a.y + a.z; }
F float dot(float4 a, float4 b) { a *= b; return a.x + a.y + a.z + a.w; }
#define GEOMETRY(T) \
    F float length(T a) { return sqrt(dot(a, a)); } F float fast_length(T a) { return length(a); } \
    F float distance(T a, T b) { return length(a - b); } F float fast_distance(T a, T b) { return length(a - b); } \
    F T normalize(T a) { return a / length(a); } F T mad(T a, T b, T c) { return a * b + c; } \
    F T mix(T a, T b, T t) { return a + (b - a) * t; } F T mix(T a, T b, float t) { return mix(a, b, (T)t); } \
    F T min(T a, float b) { return min(a, (T)b); } F T fmin(T a, float b) { return min(a, b); } \
    F T max(T a, float b) { return max(a, (T)b); } F T fmax(T a, float b) { return max(a, b); }
GEOMETRY(float2) GEOMETRY(float3) GEOMETRY(float4)

F float4 rsUnpackColor8888(uchar4 c) { return convert_float4(c) * (1.f / 255); }
F uchar4 rsPackColorTo8888(float4 c) { return convert_uchar4(clamp(c * 255.f + .5f, 0.f, 255.f)); }
F uchar4 rsPackColorTo8888(float r, float g, float b, float a) { return rsPackColorTo8888((float4){r, g, b, a}); }
F uchar4 rsPackColorTo8888(float r, float g, float b) { return rsPackColorTo8888(r, g, b, 1.f); }
F uchar4 rsPackColorTo8888(float3 c) { return rsPackColorTo8888(c.r, c.g, c.b); }

#define COLUMN3(i) (float3){m->m[3 * i], m->m[3 * i + 1], m->m[3 * i + 2]} * v[i]
#define COLUMN4(i) (float4){m->m[4 * i], m->m[4 * i + 1], m->m[4 * i + 2], m->m[4 * i + 3]} * v[i]
F float3 rsMatrixMultiply(const rs_matrix3x3 *m, float3 v) { return COLUMN3(0) + COLUMN3(1) + COLUMN3(2); }
F float4 rsMatrixMultiply(const rs_matrix4x4 *m, float4 v) { return COLUMN4(0) + COLUMN4(1) + COLUMN4(2) + COLUMN4(3); }
F void rsMatrixLoadIdentity(rs_matrix4x4 *m) { for (int i = 0; i < 16; i++) m->m[i] = i % 5 == 0; }

#define rsAtomicAdd(p, v) __sync_fetch_and_add(p, v)
#define rsAtomicInc(p) rsAtomicAdd(p, 1)
#define rsGetAllocation(p) ((rs_allocation){0})
#undef F
// clang-format on
