// The workloads as a person would port them to CUDA: one cell for each thread.

struct Parameters {
    int width, height, count, columns;
    float weights[51];
    int rows;
};

#define KERNEL(name, In, Other, Out)                                                                                   \
    extern "C" __global__ void name(const In *__restrict__ in, const Other *__restrict__ other, Out *__restrict__ out, \
                                    const __grid_constant__ Parameters p)
#define CELL                                                                                                           \
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;                    \
    if (x >= p.width || y >= p.height)                                                                                 \
        return;                                                                                                        \
    const int cell = y * p.width + x

typedef unsigned char uchar;

__device__ float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
__device__ float4 operator*(float4 a, float b) { return {a.x * b, a.y * b, a.z * b, a.w * b}; }
__device__ float4 splat(float a) { return {a, a, a, a}; }
__device__ float4 widen(uchar4 a) { return {(float)a.x, (float)a.y, (float)a.z, (float)a.w}; }
__device__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
__device__ int clamp(int a, int low, int high) { return min(max(a, low), high); }
__device__ uchar to_byte(float a) { return (uchar)fminf(fmaxf(a, 0.0f), 255.0f); }
__device__ uchar4 to_bytes(float4 a) { return {to_byte(a.x), to_byte(a.y), to_byte(a.z), to_byte(a.w)}; }
__device__ int brightness(uchar4 a) { return (77 * a.x + 150 * a.y + 29 * a.z) >> 8; }

KERNEL(saturation, uchar4, void, uchar4) {
    CELL;
    float4 colour = widen(in[cell]) * (1.0f / 255.0f);
    float grey = colour.x * 0.299f + colour.y * 0.587f + colour.z * 0.114f;
    uchar4 pixel = to_bytes((splat(grey) + (colour + splat(-grey)) * p.weights[0]) * 255.0f + splat(0.5f));
    pixel.w = 255;
    out[cell] = pixel;
}

__device__ uchar level(uchar in, const float *weights) {
    float value = __saturatef((in - weights[0]) * weights[1]);
    return to_byte(powf(value, weights[2]) * weights[4] + weights[3] + 0.5f);
}

KERNEL(levels, uchar4, void, uchar4) {
    CELL;
    uchar4 pixel = in[cell];
    out[cell] = {level(pixel.x, p.weights), level(pixel.y, p.weights), level(pixel.z, p.weights), pixel.w};
}

KERNEL(contrast, uchar, void, uchar) {
    CELL;
    out[cell] = to_byte((in[cell] - 128) * p.weights[0] + p.weights[1]);
}

KERNEL(yuv, uchar, void, uchar4) {
    CELL;
    const uchar *chroma = in + (p.height + y / 2) * p.width + (x & ~1);
    int luma = 298 * (in[cell] - 16) + 128, u = chroma[1] - 128, v = chroma[0] - 128;
    out[cell] = {(uchar)clamp((luma + 409 * v) >> 8, 0, 255), (uchar)clamp((luma - 100 * u - 208 * v) >> 8, 0, 255),
                 (uchar)clamp((luma + 516 * u) >> 8, 0, 255), 255};
}

template <int radius> __device__ uchar4 convolve(const uchar4 *in, int x, int y, const Parameters &p) {
    float4 sum = splat(0.5f);
    for (int j = -radius; j <= radius; j++) {
        for (int i = -radius; i <= radius; i++) {
            uchar4 pixel = in[clamp(y + j, 0, p.height - 1) * p.width + clamp(x + i, 0, p.width - 1)];
            sum = sum + widen(pixel) * p.weights[(j + radius) * (2 * radius + 1) + i + radius];
        }
    }
    return to_bytes(sum);
}

KERNEL(convolve3, uchar4, void, uchar4) {
    CELL;
    out[cell] = convolve<1>(in, x, y, p);
}

KERNEL(convolve5, uchar4, void, uchar4) {
    CELL;
    out[cell] = convolve<2>(in, x, y, p);
}

KERNEL(blur_rows, uchar4, void, uchar4) {
    CELL;
    float4 sum = splat(0.5f);
    for (int i = -p.count; i <= p.count; i++)
        sum = sum + widen(in[y * p.width + clamp(x + i, 0, p.width - 1)]) * p.weights[i + p.count];
    out[cell] = {(uchar)sum.x, (uchar)sum.y, (uchar)sum.z, (uchar)sum.w};
}

KERNEL(blur_columns, uchar4, void, uchar4) {
    CELL;
    float4 sum = splat(0.5f);
    for (int i = -p.count; i <= p.count; i++)
        sum = sum + widen(in[clamp(y + i, 0, p.height - 1) * p.width + x]) * p.weights[i + p.count];
    out[cell] = {(uchar)sum.x, (uchar)sum.y, (uchar)sum.z, (uchar)sum.w};
}

KERNEL(sobel, uchar, void, uchar) {
    CELL;
    if (x == 0 || y == 0 || x == p.width - 1 || y == p.height - 1) {
        out[cell] = 0;
        return;
    }
    const uchar *above = in + cell - p.width, *here = in + cell, *below = in + cell + p.width;
    int across = above[1] + 2 * here[1] + below[1] - above[-1] - 2 * here[-1] - below[-1];
    int down = below[-1] + 2 * below[0] + below[1] - above[-1] - 2 * above[0] - above[1];
    out[cell] = min((abs(across) + abs(down)) / 4, 255);
}

KERNEL(histogram, uchar4, void, int) {
    CELL;
    atomicAdd(&out[brightness(in[cell])], 1);
}

KERNEL(mandelbrot, void, void, uchar4) {
    CELL;
    float2 c = {x * 3.0f / p.width - 2.1f, y * 2.4f / p.height - 1.2f}, z = {0.0f, 0.0f};
    int rounds = 0;
    while (rounds < p.count && z.x * z.x + z.y * z.y < 4.0f) {
        z = {z.x * z.x - z.y * z.y + c.x, 2.0f * z.x * z.y + c.y};
        rounds++;
    }
    out[cell] = {(uchar)rounds, (uchar)(rounds * 3), (uchar)(rounds * 7), 255};
}

KERNEL(nbody, float4, void, float4) {
    CELL;
    float4 body = in[cell], pull = splat(0.0f);
    for (int i = 0; i < p.width; i++) {
        float4 far = in[i];
        float3 apart = {far.x - body.x, far.y - body.y, far.z - body.z};
        float nearness = rsqrtf(apart.x * apart.x + apart.y * apart.y + apart.z * apart.z + 0.01f);
        float strength = far.w * nearness * nearness * nearness;
        pull = {pull.x + apart.x * strength, pull.y + apart.y * strength, pull.z + apart.z * strength, 0.0f};
    }
    out[cell] = pull;
}

KERNEL(layer, float4, float4, float4) {
    CELL;
    const int z = blockIdx.z;
    float4 sum = splat(0.0f);
    for (int slice = 0; slice < p.count; slice++) {
        for (int j = -1; j <= 1; j++) {
            for (int i = -1; i <= 1; i++) {
                if (x + i < 0 || x + i >= p.width || y + j < 0 || y + j >= p.height)
                    continue;
                float4 value = in[(slice * p.height + y + j) * p.width + x + i];
                const float4 *w = other + (((z * p.count + slice) * 3 + j + 1) * 3 + i + 1) * 4;
                sum = sum + float4{dot(value, w[0]), dot(value, w[1]), dot(value, w[2]), dot(value, w[3])};
            }
        }
    }
    out[z * p.height * p.width + cell] = {fmaxf(sum.x, 0), fmaxf(sum.y, 0), fmaxf(sum.z, 0), fmaxf(sum.w, 0)};
}

KERNEL(to_grey, uchar4, void, uchar) {
    CELL;
    out[cell] = brightness(in[cell]);
}

KERNEL(find_detail, uchar, void, signed char) {
    CELL;
    int sum = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++)
            sum += in[clamp(y + j, 0, p.height - 1) * p.width + clamp(x + i, 0, p.width - 1)];
    out[cell] = (in[cell] - sum / 9) / 2;
}

KERNEL(add_detail, uchar4, signed char, uchar4) {
    CELL;
    uchar4 pixel = in[cell], sharper = to_bytes(widen(pixel) + splat(other[cell] * p.weights[0]));
    sharper.w = pixel.w;
    out[cell] = sharper;
}

// Not a workload: reads a buffer, which pushes everything else out of the cache.
KERNEL(sweep, uint4, void, uint4) {
    CELL;
    uint4 words = in[cell];
    if ((words.x ^ words.y) == 0x12345678 && (words.z ^ words.w) == 0x12345678)
        out[0] = words;
}
