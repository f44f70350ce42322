// What an expert would make of some everyday workloads. This follows `everyday.cu`. Every block is 32 x 8.

// A square of 32 pixels passes through shared memory, whose padding keeps its columns in different banks.
KERNEL(turn_expert, uchar4, void, uchar4) {
    __shared__ uchar4 tile[32][33];
    const int left = blockIdx.x * 32, top = blockIdx.y * 32, lane = threadIdx.x;
    for (int i = threadIdx.y; i < 32; i += 8)
        if (left + i < p.width && top + lane < p.height)
            tile[i][lane] = in[(p.rows - 1 - left - i) * p.columns + top + lane];
    __syncthreads();
    for (int i = threadIdx.y; i < 32; i += 8)
        if (left + lane < p.width && top + i < p.height)
            out[(top + i) * p.width + left + lane] = tile[lane][i];
}

// The same for a square of 128 bytes, which are loaded and stored four at a time.
KERNEL(turn_plane_expert, uchar4, void, uchar4) {
    __shared__ uchar tile[128][132];
    const int left = blockIdx.x * 128, top = blockIdx.y * 128, lane = 4 * threadIdx.x;
    // The row for the nth byte of each word lies in the nth quarter.
#pragma unroll
    for (int n = 0, i = threadIdx.y; n < 16; n++, i += 8)
        if (left + i < p.width && top + lane < p.height)
            *(uchar4 *)&tile[i % 4 * 32 + i / 4][lane] = in[((left + i + 1) * p.columns - 4 - top - lane) / 4];
    __syncthreads();
#pragma unroll
    for (int n = 0, i = threadIdx.y; n < 16; n++, i += 8) {
        auto at = [&](int quarter) { return tile[32 * quarter + threadIdx.x][i ^ 3]; };
        if (left + lane < p.width && top + i < p.height)
            out[((top + i) * p.width + left + lane) / 4] = {at(0), at(1), at(2), at(3)};
    }
}

__device__ void sort_pairs(unsigned &a, unsigned &b) {
    const unsigned least = __vminu2(a, b);
    b = __vmaxu2(a, b);
    a = least;
}

// Two channels in each word, as 16-bit lanes.
KERNEL(median_expert, unsigned, void, unsigned) {
    CELL;
    unsigned even[9], odd[9];
    for (int i = 0; i < 9; i++) {
        const unsigned pixel =
            in[clamp(y + i / 3 - 1, 0, p.height - 1) * p.width + clamp(x + i % 3 - 1, 0, p.width - 1)];
        even[i] = pixel & 0x00ff00ff;
        odd[i] = pixel & 0xff00ff00;
    }
#undef SORT
#define SORT(a, b) sort_pairs(even[a], even[b]), sort_pairs(odd[a], odd[b])
    MEDIAN_NETWORK;
    out[cell] = even[4] | odd[4];
}

// The block's window lies in shared memory, converted once.
KERNEL(bilateral_expert, uchar4, void, uchar4) {
    __shared__ float4 window[16][40];
    const int left = blockIdx.x * 32 - 4, top = blockIdx.y * 8 - 4;
    for (int i = threadIdx.y * 32 + threadIdx.x; i < 16 * 40; i += 256)
        window[i / 40][i % 40] =
            widen(in[clamp(top + i / 40, 0, p.height - 1) * p.width + clamp(left + i % 40, 0, p.width - 1)]);
    __syncthreads();
    CELL;
    const float4 own = window[threadIdx.y + 4][threadIdx.x + 4];
    float4 sum = {};
    float total = 0;
#pragma unroll
    for (int j = -4; j <= 4; j++) {
#pragma unroll
        for (int i = -4; i <= 4; i++) {
            const float4 colour = window[threadIdx.y + 4 + j][threadIdx.x + 4 + i];
            const float r = colour.x - own.x, g = colour.y - own.y, b = colour.z - own.z;
            const float weight = expf(-(i * i + j * j) * p.weights[0] - (r * r + g * g + b * b) * p.weights[1]);
            sum = sum + colour * weight;
            total += weight;
        }
    }
    out[cell] = make_uchar4(sum.x / total + 0.5f, sum.y / total + 0.5f, sum.z / total + 0.5f, own.w);
}
