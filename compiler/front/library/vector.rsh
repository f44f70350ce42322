// Vector geometry and conversions.

@for N in %vectors
@for T in %small_integers float long@21 ulong@21 double@21 half@24
@for U in %small_integers float long@21 ulong@21 double@21 half@24
$U$N convert_$U$N($T$N v) = convert;
@end
@end
@end

@arithmetic script

float dot(float a, float b) {
    return a * b;
}

float dot(float2 a, float2 b) {
    return a.x * b.x + a.y * b.y;
}

float dot(float3 a, float3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

float dot(float4 a, float4 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

float3 cross(float3 a, float3 b) {
    return a.yzx * b.zxy - a.zxy * b.yzx;
}

float4 cross(float4 a, float4 b) {
    float3 c = cross(a.xyz, b.xyz);
    return (float4){c.x, c.y, c.z, 0.0f};
}

@for P in _ fast_@17 native_@21
float $Plength(float v) = abs;

float $Pnormalize(float v) {
    return sign(v);
}

@for N in %widths
float $Pdistance(float$N a, float$N b) {
    return $Plength(a - b);
}
@end
@end

@for N in %vectors
float length(float$N v) {
    return sqrt(dot(v, v));
}

@only full
float$N normalize(float$N v) {
    float size = length(v);
    return v / select(size == 0.0f, 1.0f, size);
}
@end

@only relaxed
float$N normalize(float$N v) {
    return native_normalize(v);
}
@end

@for P in fast_@17 native_@21
float $Plength(float$N v) {
    return native_sqrt(dot(v, v));
}

float$N $Pnormalize(float$N v) {
    float square = dot(v, v);
    return v * select(square == 0.0f, 1.0f, rsqrt(square));
}
@end
@end

@end
