// Packing colours, and YUV to RGB.

@arithmetic script

// fmax drops a NaN, which the conversion would make 0 anyway. It then needs no guard of its own.
uchar4 rsPackColorTo8888(float4 colour) {
    return convert_uchar4(fmin(fmax(colour * 255.0f + 0.5f, 0.0f), 255.0f));
}

uchar4 rsPackColorTo8888(float3 colour) {
    return rsPackColorTo8888((float4){colour.r, colour.g, colour.b, 1.0f});
}

uchar4 rsPackColorTo8888(float r, float g, float b) {
    return rsPackColorTo8888((float4){r, g, b, 1.0f});
}

uchar4 rsPackColorTo8888(float r, float g, float b, float a) {
    return rsPackColorTo8888((float4){r, g, b, a});
}

float4 rsUnpackColor8888(uchar4 colour) {
    return convert_float4(colour) * (1.0f / 255);
}

uchar4 rsYuvToRGBA_uchar4(uchar y, uchar u, uchar v) {
    int luma = 298 * (y - 16) + 128, blue = u - 128, red = v - 128;
    int4 scaled = {luma + 409 * red, luma - 100 * blue - 208 * red, luma + 516 * blue, 255 << 8};
    return convert_uchar4(clamp(scaled >> 8, 0, 255));
}

// As on Android, this is a different formula, and its alpha is the luma.
float4 rsYuvToRGBA_float4(uchar y, uchar u, uchar v) {
    float luma = y, blue = u - 128, red = v - 128;
    float4 scaled = {luma + 1.603f * red, luma - 0.392f * blue - 0.815f * red, luma + 2.02f * blue, luma};
    return fmin(fmax(scaled * (1.0f / 255), 0.0f), 1.0f);
}

@end
