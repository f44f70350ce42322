// Removes a colour cast, by scaling each channel so that the photo averages to grey.
#pragma version(1)
#pragma rs java_package_name(com.example.levels)
#pragma rs_fp_relaxed

#pragma rs reduce(total) accumulator(addPixel) combiner(addTotal)
static void addPixel(float3 *sum, uchar4 pixel) { *sum += convert_float3(pixel.rgb); }
static void addTotal(float3 *sum, const float3 *other) { *sum += *other; }

// What each channel is multiplied by.
float3 gain = {1.0f, 1.0f, 1.0f};

uchar4 RS_KERNEL balance(uchar4 pixel) {
    float4 colour = rsUnpackColor8888(pixel);
    colour.rgb *= gain;
    return rsPackColorTo8888(colour);
}
