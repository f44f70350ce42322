// The macros, types and enumerations that every script can use.

// Lists that the other files loop over.
@set widths _ 2 3 4
@set vectors 2 3 4
@set small_integers char uchar short ushort int uint
@set integers char uchar short ushort int uint long ulong
@set numbers char uchar short ushort int uint long ulong half float double
@set objects rs_element rs_type rs_allocation rs_sampler rs_script

#define RS_KERNEL __attribute__((kernel))
#define NULL ((void *)0)
#define bool _Bool
#define true 1
#define false 0

#define M_1_PI 0.318309886183790672f
#define M_2_PI 0.636619772367581343f
#define M_2_PIl 0.636619772367581343f
#define M_2_SQRTPI 1.128379167095512574f
#define M_E 2.718281828459045235f
#define M_LN10 2.302585092994045684f
#define M_LN2 0.693147180559945309f
#define M_LOG10E 0.434294481903251828f
#define M_LOG2E 1.442695040888963407f
#define M_PI 3.141592653589793238f
#define M_PI_2 1.570796326794896619f
#define M_PI_4 0.785398163397448310f
#define M_SQRT1_2 0.707106781186547524f
#define M_SQRT2 1.414213562373095049f

// Only `p` means anything. The rest keeps Android's size of 32 bytes.
@for O in %objects
typedef struct $O { const long *p; const long *unused1; const long *unused2; const long *unused3; } $O;
@end

typedef struct { float m[4]; } rs_matrix2x2;
typedef struct { float m[9]; } rs_matrix3x3;
typedef struct { float m[16]; } rs_matrix4x4;
typedef float4 rs_quaternion;

typedef long rs_time_t;
typedef struct { int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst; } rs_tm;

typedef const struct rs_kernel_context_t *rs_kernel_context;
typedef void *rs_kernel;

typedef enum rs_for_each_strategy {
    RS_FOR_EACH_STRATEGY_SERIAL = 0,
    RS_FOR_EACH_STRATEGY_DONT_CARE = 1,
    RS_FOR_EACH_STRATEGY_DST_LINEAR = 2,
    RS_FOR_EACH_STRATEGY_TILE_SMALL = 3,
    RS_FOR_EACH_STRATEGY_TILE_MEDIUM = 4,
    RS_FOR_EACH_STRATEGY_TILE_LARGE = 5
} rs_for_each_strategy_t;

typedef struct rs_script_call {
    rs_for_each_strategy_t strategy;
    uint xStart, xEnd, yStart, yEnd, zStart, zEnd;
    uint arrayStart, arrayEnd, array1Start, array1End, array2Start, array2End, array3Start, array3End;
} rs_script_call_t;

typedef enum {
    RS_ALLOCATION_CUBEMAP_FACE_POSITIVE_X = 0,
    RS_ALLOCATION_CUBEMAP_FACE_NEGATIVE_X = 1,
    RS_ALLOCATION_CUBEMAP_FACE_POSITIVE_Y = 2,
    RS_ALLOCATION_CUBEMAP_FACE_NEGATIVE_Y = 3,
    RS_ALLOCATION_CUBEMAP_FACE_POSITIVE_Z = 4,
    RS_ALLOCATION_CUBEMAP_FACE_NEGATIVE_Z = 5
} rs_allocation_cubemap_face;

typedef enum {
    RS_ALLOCATION_USAGE_SCRIPT = 0x01,
    RS_ALLOCATION_USAGE_GRAPHICS_TEXTURE = 0x02,
    RS_ALLOCATION_USAGE_GRAPHICS_VERTEX = 0x04,
    RS_ALLOCATION_USAGE_GRAPHICS_CONSTANTS = 0x08,
    RS_ALLOCATION_USAGE_GRAPHICS_RENDER_TARGET = 0x10,
    RS_ALLOCATION_USAGE_IO_INPUT = 0x20,
    RS_ALLOCATION_USAGE_IO_OUTPUT = 0x40,
    RS_ALLOCATION_USAGE_SHARED = 0x80
} rs_allocation_usage_type;

typedef enum {
    RS_TYPE_NONE = 0,
    RS_TYPE_FLOAT_16 = 1,
    RS_TYPE_FLOAT_32 = 2,
    RS_TYPE_FLOAT_64 = 3,
    RS_TYPE_SIGNED_8 = 4,
    RS_TYPE_SIGNED_16 = 5,
    RS_TYPE_SIGNED_32 = 6,
    RS_TYPE_SIGNED_64 = 7,
    RS_TYPE_UNSIGNED_8 = 8,
    RS_TYPE_UNSIGNED_16 = 9,
    RS_TYPE_UNSIGNED_32 = 10,
    RS_TYPE_UNSIGNED_64 = 11,
    RS_TYPE_BOOLEAN = 12,
    RS_TYPE_UNSIGNED_5_6_5 = 13,
    RS_TYPE_UNSIGNED_5_5_5_1 = 14,
    RS_TYPE_UNSIGNED_4_4_4_4 = 15,
    RS_TYPE_MATRIX_4X4 = 16,
    RS_TYPE_MATRIX_3X3 = 17,
    RS_TYPE_MATRIX_2X2 = 18,
    RS_TYPE_ELEMENT = 1000,
    RS_TYPE_TYPE = 1001,
    RS_TYPE_ALLOCATION = 1002,
    RS_TYPE_SAMPLER = 1003,
    RS_TYPE_SCRIPT = 1004,
    RS_TYPE_MESH = 1005,
    RS_TYPE_PROGRAM_FRAGMENT = 1006,
    RS_TYPE_PROGRAM_VERTEX = 1007,
    RS_TYPE_PROGRAM_RASTER = 1008,
    RS_TYPE_PROGRAM_STORE = 1009,
    RS_TYPE_FONT = 1010,
    RS_TYPE_INVALID = 10000
} rs_data_type;

typedef enum {
    RS_KIND_USER = 0,
    RS_KIND_PIXEL_L = 7,
    RS_KIND_PIXEL_A = 8,
    RS_KIND_PIXEL_LA = 9,
    RS_KIND_PIXEL_RGB = 10,
    RS_KIND_PIXEL_RGBA = 11,
    RS_KIND_PIXEL_DEPTH = 12,
    RS_KIND_PIXEL_YUV = 13,
    RS_KIND_INVALID = 100
} rs_data_kind;

typedef enum { RS_YUV_NONE = 0, RS_YUV_YV12 = 0x32315659, RS_YUV_NV21 = 0x11, RS_YUV_420_888 = 0x23 } rs_yuv_format;

typedef enum {
    RS_SAMPLER_NEAREST = 0,
    RS_SAMPLER_LINEAR = 1,
    RS_SAMPLER_LINEAR_MIP_LINEAR = 2,
    RS_SAMPLER_WRAP = 3,
    RS_SAMPLER_CLAMP = 4,
    RS_SAMPLER_LINEAR_MIP_NEAREST = 5,
    RS_SAMPLER_MIRRORED_REPEAT = 6,
    RS_SAMPLER_INVALID = 100
} rs_sampler_value;
