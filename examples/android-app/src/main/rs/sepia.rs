// Tints a photo brown.
#pragma version(1)
#pragma rs java_package_name(com.example.photo)
#pragma rs_fp_relaxed

// From 0, which changes nothing, to 1.
float strength = 1.0f;

uchar4 RS_KERNEL tint(uchar4 pixel) {
    float4 colour = rsUnpackColor8888(pixel);
    float3 brown = dot(colour.rgb, (float3){0.299f, 0.587f, 0.114f}) * (float3){1.2f, 1.0f, 0.75f};
    // A bitmap is premultiplied, so no channel may pass alpha.
    colour.rgb = min(mix(colour.rgb, brown, strength), colour.a);
    return rsPackColorTo8888(colour);
}
