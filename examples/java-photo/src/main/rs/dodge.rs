// Divides a photo's brightness by that of a blurred copy. Even areas turn white, and edges stay as pencil lines.
#pragma version(1)
#pragma rs java_package_name(com.example.sketch)
#pragma rs_fp_relaxed

// Higher is darker.
float pressure = 1.0f;

static float brightness(uchar4 pixel) {
    return dot(rsUnpackColor8888(pixel).rgb, (float3){0.299f, 0.587f, 0.114f});
}

uchar4 RS_KERNEL draw(uchar4 sharp, uchar4 blurred) {
    float paper = min((brightness(sharp) + 0.02f) / (brightness(blurred) + 0.02f), 1.0f);
    return rsPackColorTo8888((float3)pow(paper, pressure));
}
