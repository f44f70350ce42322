// The ports of the everyday workloads. This follows `ports.cu`. A kernel whose launch is not the picture finds the
// picture's size in `columns` and `rows`.

__device__ int4 whole(uchar4 a) { return {a.x, a.y, a.z, a.w}; }
__device__ int4 operator+(int4 a, int4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
__device__ int4 operator-(int4 a, int4 b) { return {a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w}; }
__device__ uchar4 mean(int4 a, int n) { return {uchar(a.x / n), uchar(a.y / n), uchar(a.z / n), uchar(a.w / n)}; }
__device__ float4 mix(float4 a, float4 b, float t) { return a + (b + a * -1.0f) * t; }

KERNEL(turn, uchar4, void, uchar4) {
    CELL;
    out[cell] = in[(p.rows - 1 - x) * p.columns + y];
}

KERNEL(turn_plane, uchar, void, uchar) {
    CELL;
    out[cell] = in[x * p.columns + p.columns - 1 - y];
}

KERNEL(running_sum, uchar4, void, uchar4) {
    CELL;
    const uchar4 *row = in + cell * p.columns;
    const int last = p.columns - 1;
    int4 sum = {};
    for (int i = -p.count; i <= p.count; i++)
        sum = sum + whole(row[clamp(i, 0, last)]);
    for (int i = 0; i <= last; i++) {
        out[cell * p.columns + i] = mean(sum, 2 * p.count + 1);
        sum = sum + whole(row[min(i + p.count + 1, last)]) - whole(row[max(i - p.count, 0)]);
    }
}

__device__ void sort(uchar &a, uchar &b) {
    const uchar least = min(a, b);
    b = max(a, b);
    a = least;
}

#define MEDIAN_NETWORK                                                                                                 \
    SORT(1, 2), SORT(4, 5), SORT(7, 8), SORT(0, 1), SORT(3, 4), SORT(6, 7), SORT(1, 2), SORT(4, 5), SORT(7, 8),        \
        SORT(0, 3), SORT(5, 8), SORT(4, 7), SORT(3, 6), SORT(1, 4), SORT(2, 5), SORT(4, 7), SORT(4, 2), SORT(6, 4),    \
        SORT(4, 2)

KERNEL(median, uchar4, void, uchar4) {
    CELL;
    uchar4 v[9];
    for (int i = 0; i < 9; i++)
        v[i] = in[clamp(y + i / 3 - 1, 0, p.height - 1) * p.width + clamp(x + i % 3 - 1, 0, p.width - 1)];
#define SORT(a, b) sort(v[a].x, v[b].x), sort(v[a].y, v[b].y), sort(v[a].z, v[b].z), sort(v[a].w, v[b].w)
    MEDIAN_NETWORK;
    out[cell] = v[4];
}

KERNEL(bilateral, uchar4, void, uchar4) {
    CELL;
    const uchar4 own = in[cell];
    float4 sum = {};
    float total = 0;
    for (int j = -4; j <= 4; j++) {
        for (int i = -4; i <= 4; i++) {
            const float4 colour = widen(in[clamp(y + j, 0, p.height - 1) * p.width + clamp(x + i, 0, p.width - 1)]);
            const float r = colour.x - own.x, g = colour.y - own.y, b = colour.z - own.z;
            const float weight = expf(-(i * i + j * j) * p.weights[0] - (r * r + g * g + b * b) * p.weights[1]);
            sum = sum + colour * weight;
            total += weight;
        }
    }
    out[cell] = {uchar(sum.x / total + 0.5f), uchar(sum.y / total + 0.5f), uchar(sum.z / total + 0.5f), own.w};
}

KERNEL(oil, uchar, void, uchar) {
    CELL;
    int counts[16] = {};
    for (int j = -2; j <= 2; j++)
        for (int i = -2; i <= 2; i++)
            counts[in[clamp(y + j, 0, p.height - 1) * p.width + clamp(x + i, 0, p.width - 1)] >> 4]++;
    int most = 0, commonest = 0;
    for (int level = 0; level < 16; level++) {
        if (counts[level] > most) {
            most = counts[level];
            commonest = level;
        }
    }
    out[cell] = commonest * 16;
}

KERNEL(wide_median, uchar, void, uchar) {
    CELL;
    int sorted[25], count = 0;
    for (int j = -2; j <= 2; j++) {
        for (int i = -2; i <= 2; i++) {
            const int value = in[clamp(y + j, 0, p.height - 1) * p.width + clamp(x + i, 0, p.width - 1)];
            int place = count++;
            for (; place > 0 && sorted[place - 1] > value; place--)
                sorted[place] = sorted[place - 1];
            sorted[place] = value;
        }
    }
    out[cell] = sorted[12];
}

__device__ uchar4 sample(const uchar4 *in, float u, float v, const Parameters &p) {
    u = fminf(fmaxf(u, 0.0f), p.columns - 1);
    v = fminf(fmaxf(v, 0.0f), p.rows - 1);
    const int x0 = u, y0 = v, x1 = min(x0 + 1, p.columns - 1), y1 = min(y0 + 1, p.rows - 1);
    const float4 above = mix(widen(in[y0 * p.columns + x0]), widen(in[y0 * p.columns + x1]), u - x0);
    const float4 below = mix(widen(in[y1 * p.columns + x0]), widen(in[y1 * p.columns + x1]), u - x0);
    const float4 colour = mix(above, below, v - y0) + splat(0.5f);
    return {uchar(colour.x), uchar(colour.y), uchar(colour.z), uchar(colour.w)};
}

KERNEL(shrink, uchar4, void, uchar4) {
    CELL;
    out[cell] = sample(in, (x + 0.5f) * p.weights[0] - 0.5f, (y + 0.5f) * p.weights[0] - 0.5f, p);
}

KERNEL(warp, uchar4, void, uchar4) {
    CELL;
    const float u = x - p.width / 2, v = y - p.height / 2, c = p.weights[0], s = p.weights[1];
    out[cell] = sample(in, u * c - v * s + p.width / 2, u * s + v * c + p.height / 2, p);
}

KERNEL(demosaic, uchar, void, uchar4) {
    CELL;
    auto at = [&](int x, int y) -> int { return in[clamp(y, 0, p.height - 1) * p.width + clamp(x, 0, p.width - 1)]; };
    const int own = at(x, y), across = at(x - 1, y) + at(x + 1, y), down = at(x, y - 1) + at(x, y + 1);
    const int corners = at(x - 1, y - 1) + at(x + 1, y - 1) + at(x - 1, y + 1) + at(x + 1, y + 1);
    switch ((y & 1) * 2 + (x & 1)) {
    case 0:
        out[cell] = make_uchar4(own, (across + down) / 4, corners / 4, 255);
        break;
    case 1:
        out[cell] = make_uchar4(across / 2, own, down / 2, 255);
        break;
    case 2:
        out[cell] = make_uchar4(down / 2, own, across / 2, 255);
        break;
    default:
        out[cell] = make_uchar4(corners / 4, (across + down) / 4, own, 255);
    }
}

KERNEL(product, float, float, float) {
    CELL;
    float sum = 0;
    for (int i = 0; i < p.width; i++)
        sum += in[y * p.width + i] * other[i * p.width + x];
    out[cell] = sum;
}

KERNEL(scan_rows, uchar, void, int) {
    CELL;
    if (cell >= p.rows)
        return;
    for (int i = 0, sum = 0; i < p.columns; i++)
        out[cell * p.columns + i] = sum += in[cell * p.columns + i];
}

KERNEL(scan_columns, int, void, int) {
    CELL;
    if (cell >= p.columns)
        return;
    for (int i = 0, sum = 0; i < p.rows; i++)
        out[i * p.columns + cell] = sum += in[i * p.columns + cell];
}

KERNEL(smooth_up, uchar, void, uchar) {
    CELL;
    float level = 0;
    for (int i = p.rows - 1; i >= 0; i--) {
        level += (in[i * p.columns + cell] - level) * p.weights[0];
        out[i * p.columns + cell] = level;
    }
}

KERNEL(row_sums, uchar4, void, int) {
    CELL;
    int sum = 0;
    for (int i = 0; i < p.columns; i++)
        sum += brightness(in[cell * p.columns + i]);
    out[cell] = sum;
}

KERNEL(thumbnail, uchar4, void, uchar4) {
    CELL;
    int4 sum = {};
    for (int j = 0; j < p.count; j++)
        for (int i = 0; i < p.count; i++)
            sum = sum + whole(in[(y * p.count + j) * p.columns + x * p.count + i]);
    out[cell] = mean(sum, p.count * p.count);
}

KERNEL(mirror, uchar4, void, uchar4) {
    CELL;
    out[cell] = in[y * p.width + p.width - 1 - x];
}

KERNEL(scatter_turn, uchar, void, uchar) {
    CELL;
    out[x * p.height + p.height - 1 - y] = in[cell];
}

KERNEL(to_nv21, uchar4, void, uchar) {
    CELL;
    // From a `uchar4`, nvcc 13.0 takes red and blue with a `dp2a` that leaves green and alpha in their high bytes.
    const unsigned word = ((const unsigned *)in)[cell];
    const int4 pixel = {int(word & 255), int(word >> 8 & 255), int(word >> 16 & 255)};
    out[cell] = ((66 * pixel.x + 129 * pixel.y + 25 * pixel.z + 128) >> 8) + 16;
    if (x % 2 == 0 && y % 2 == 0) {
        uchar *chroma = out + (p.height + y / 2) * p.width + x;
        chroma[0] = ((112 * pixel.x - 94 * pixel.y - 18 * pixel.z + 128) >> 8) + 128;
        chroma[1] = ((-38 * pixel.x - 74 * pixel.y + 112 * pixel.z + 128) >> 8) + 128;
    }
}
