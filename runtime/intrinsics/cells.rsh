// What the intrinsics share: the cells that they take, and conversions to and from floats.

#pragma version(1)
#pragma rs_fp_relaxed

// Each calls EACH(cell, its float type).
#define FOR_BYTE_CELLS(EACH) EACH(uchar, float) EACH(uchar2, float2) EACH(uchar3, float3) EACH(uchar4, float4)
#define FOR_FLOAT_CELLS(EACH) EACH(float, float) EACH(float2, float2) EACH(float3, float3) EACH(float4, float4)
#define FOR_CELLS(EACH) FOR_BYTE_CELLS(EACH) FOR_FLOAT_CELLS(EACH)

// The library has these only for vectors.
#define convert_float(value) ((float)(value))
#define convert_ushort(value) ((ushort)(value))
#define convert_uchar(value) ((uchar)(value))

// round_to_T(value) rounds and saturates for bytes, and does nothing for floats.
#define ROUND_TO_BYTES(T, F) \
    static inline T round_to_##T(F value) { return convert_##T(clamp(value + 0.5f, 0.f, 255.f)); }
#define KEEP_FLOATS(T, F) \
    static inline T round_to_##T(F value) { return value; }
FOR_BYTE_CELLS(ROUND_TO_BYTES)
FOR_FLOAT_CELLS(KEEP_FLOATS)

// The product with a fraction of 15 bits, rounded. A processor has one instruction for eight of them.
static inline short4 times(short4 value, short fraction) {
    return convert_short4((convert_int4(value) * max((int)fraction, -0x7fff) + 0x4000) >> 15);
}

// The nearest coordinate within an axis. An axis that is absent has size 0, and only the coordinate 0.
static inline int inside(int coordinate, int size) {
    return max(min(coordinate, size - 1), 0);
}
