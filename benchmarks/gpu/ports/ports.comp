// The workloads as a person would port them to GLSL: one cell for each thread.
//
// KERNEL names the function to run, and BLOCK_X and BLOCK_Y give the workgroup. EXACT is `precise` for full precision.
#version 450
#extension GL_EXT_shader_8bit_storage : require

layout(local_size_x = BLOCK_X, local_size_y = BLOCK_Y) in;

layout(binding = 0) readonly restrict buffer InPixels { uint in_pixels[]; };
layout(binding = 0) readonly restrict buffer InBytes { uint8_t in_bytes[]; };
layout(binding = 0) readonly restrict buffer InFloats { vec4 in_floats[]; };
layout(binding = 1) readonly restrict buffer OtherBytes { int8_t other_bytes[]; };
layout(binding = 1) readonly restrict buffer OtherFloats { vec4 other_floats[]; };
layout(binding = 2) restrict buffer OutPixels { uint out_pixels[]; };
layout(binding = 2) writeonly restrict buffer OutBytes { uint8_t out_bytes[]; };
layout(binding = 2) writeonly restrict buffer OutFloats { vec4 out_floats[]; };
layout(binding = 3) uniform Parameters {
    int width, height, count, unused;
    vec4 packed_weights[13];
};

int x, y, cell;

float weight(int i) { return packed_weights[i >> 2][i & 3]; }
uvec4 unpack(uint pixel) { return (uvec4(pixel) >> uvec4(0, 8, 16, 24)) & 255u; }
uint pack(uvec4 lanes) { return lanes.x | lanes.y << 8 | lanes.z << 16 | lanes.w << 24; }
uint pack_clamped(vec4 lanes) { return pack(uvec4(clamp(lanes, 0.0, 255.0))); }
int clamped_cell(int i, int j) { return clamp(y + j, 0, height - 1) * width + clamp(x + i, 0, width - 1); }
int byte_at(int i, int j) { return int(in_bytes[cell + j * width + i]); }

uint brightness(uint pixel) {
    uvec4 lanes = unpack(pixel);
    return (77 * lanes.r + 150 * lanes.g + 29 * lanes.b) >> 8;
}

void saturation() {
    EXACT vec3 colour = vec3(unpack(in_pixels[cell])) * (1.0 / 255.0);
    EXACT float grey = colour.r * 0.299 + colour.g * 0.587 + colour.b * 0.114;
    EXACT vec3 mixed = (grey + (colour - grey) * weight(0)) * 255.0 + 0.5;
    out_pixels[cell] = pack_clamped(vec4(mixed, 255.0));
}

void levels() {
    vec4 pixel = vec4(unpack(in_pixels[cell]));
    EXACT vec3 value = clamp((pixel.rgb - weight(0)) * weight(1), 0.0, 1.0);
    value = pow(value, vec3(weight(2))) * weight(4) + weight(3) + 0.5;
    out_pixels[cell] = pack_clamped(vec4(value, pixel.a));
}

void contrast() {
    EXACT float value = (byte_at(0, 0) - 128) * weight(0) + weight(1);
    out_bytes[cell] = uint8_t(uint(clamp(value, 0.0, 255.0)));
}

void yuv() {
    int chroma = (height + y / 2) * width + (x & ~1);
    int luma = 298 * (byte_at(0, 0) - 16) + 128, u = int(in_bytes[chroma + 1]) - 128, v = int(in_bytes[chroma]) - 128;
    ivec3 colour = ivec3(luma + 409 * v, luma - 100 * u - 208 * v, luma + 516 * u) >> 8;
    out_pixels[cell] = pack(uvec4(clamp(colour, 0, 255), 255));
}

void convolve(const int radius) {
    EXACT vec4 sum = vec4(0.5);
    for (int j = -radius; j <= radius; j++)
        for (int i = -radius; i <= radius; i++)
            sum += vec4(unpack(in_pixels[clamped_cell(i, j)])) * weight((j + radius) * (2 * radius + 1) + i + radius);
    out_pixels[cell] = pack_clamped(sum);
}

void convolve3() { convolve(1); }
void convolve5() { convolve(2); }

void blur_rows() {
    EXACT vec4 sum = vec4(0.5);
    for (int i = -count; i <= count; i++)
        sum += vec4(unpack(in_pixels[y * width + clamp(x + i, 0, width - 1)])) * weight(i + count);
    out_pixels[cell] = pack(uvec4(sum));
}

void blur_columns() {
    EXACT vec4 sum = vec4(0.5);
    for (int i = -count; i <= count; i++)
        sum += vec4(unpack(in_pixels[clamp(y + i, 0, height - 1) * width + x])) * weight(i + count);
    out_pixels[cell] = pack(uvec4(sum));
}

void sobel() {
    int strength = 0;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1) {
        int across = byte_at(1, -1) + 2 * byte_at(1, 0) + byte_at(1, 1) - byte_at(-1, -1) - 2 * byte_at(-1, 0) -
                     byte_at(-1, 1);
        int down = byte_at(-1, 1) + 2 * byte_at(0, 1) + byte_at(1, 1) - byte_at(-1, -1) - 2 * byte_at(0, -1) -
                   byte_at(1, -1);
        strength = min((abs(across) + abs(down)) >> 2, 255);
    }
    out_bytes[cell] = uint8_t(strength);
}

void histogram() { atomicAdd(out_pixels[brightness(in_pixels[cell])], 1); }

void mandelbrot() {
    EXACT vec2 c = vec2(x * 3.0 / width - 2.1, y * 2.4 / height - 1.2), z = vec2(0.0);
    int rounds = 0;
    while (rounds < count && z.x * z.x + z.y * z.y < 4.0) {
        z = vec2(z.x * z.x - z.y * z.y + c.x, 2.0 * z.x * z.y + c.y);
        rounds++;
    }
    out_pixels[cell] = pack(uvec4(rounds, rounds * 3, rounds * 7, 255) & 255u);
}

void nbody() {
    vec3 place = in_floats[cell].xyz;
    EXACT vec3 pull = vec3(0.0);
    for (int i = 0; i < width; i++) {
        vec4 far = in_floats[i];
        vec3 apart = far.xyz - place;
        float nearness = inversesqrt(apart.x * apart.x + apart.y * apart.y + apart.z * apart.z + 0.01);
        pull += apart * (far.w * nearness * nearness * nearness);
    }
    out_floats[cell] = vec4(pull, 0.0);
}

// Written out, since `precise` does not reach inside the built-in `dot`.
float weigh(vec4 a, vec4 b) {
    EXACT float sum = a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
    return sum;
}

void layer() {
    int z = int(gl_GlobalInvocationID.z);
    EXACT vec4 sum = vec4(0.0);
    for (int slice = 0; slice < count; slice++) {
        for (int j = -1; j <= 1; j++) {
            for (int i = -1; i <= 1; i++) {
                if (x + i < 0 || x + i >= width || y + j < 0 || y + j >= height)
                    continue;
                vec4 value = in_floats[(slice * height + y + j) * width + x + i];
                int w = (((z * count + slice) * 3 + j + 1) * 3 + i + 1) * 4;
                sum += vec4(weigh(value, other_floats[w]), weigh(value, other_floats[w + 1]),
                            weigh(value, other_floats[w + 2]), weigh(value, other_floats[w + 3]));
            }
        }
    }
    out_floats[z * height * width + cell] = max(sum, 0.0);
}

void to_grey() { out_bytes[cell] = uint8_t(brightness(in_pixels[cell])); }

void find_detail() {
    int sum = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++)
            sum += int(in_bytes[clamped_cell(i, j)]);
    out_bytes[cell] = uint8_t((byte_at(0, 0) - sum / 9) / 2);
}

void add_detail() {
    vec4 pixel = vec4(unpack(in_pixels[cell]));
    EXACT vec3 sharper = pixel.rgb + int(other_bytes[cell]) * weight(0);
    out_pixels[cell] = pack_clamped(vec4(sharper, pixel.a));
}

// The rest are not workloads. They measure the device.

// Reads a buffer, which also pushes everything else out of the cache.
void sweep() {
    uvec4 words = floatBitsToUint(in_floats[cell]);
    if ((words.x ^ words.y) == 0x12345678 && (words.z ^ words.w) == 0x12345678)
        out_pixels[0] = 1;
}

void copy() { out_floats[cell] = in_floats[cell]; }

// 128 multiply-adds in each of `count` rounds.
void arithmetic() {
    vec4 a = vec4(x, y, x + 1, y + 1), b = a * 0.5;
    for (int round = 0; round < count; round++) {
        for (int i = 0; i < 16; i++) {
            a = fma(a, vec4(weight(0)), vec4(0.5));
            b = fma(b, vec4(weight(0)), vec4(0.25));
        }
    }
    if (dot(a, b) == 0.123)
        out_pixels[0] = 1;
}

void main() {
    x = int(gl_GlobalInvocationID.x);
    y = int(gl_GlobalInvocationID.y);
    cell = y * width + x;
    if (x < width && y < height)
        KERNEL();
}
