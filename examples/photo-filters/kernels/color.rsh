// What the filters share.

#pragma version(1)
#pragma rs_fp_relaxed

// The brightness of a colour, with the weights of Rec. 709.
static float luma(float3 color) {
    return dot(color, (float3){0.2126f, 0.7152f, 0.0722f});
}
