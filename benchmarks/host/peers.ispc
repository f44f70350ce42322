// `kernels.rscript` as someone would write it for ISPC: a pixel is one word, and a kernel that reads its neighbours has
// a loop with no clamps for the interior, so that none of its loads is a gather.

typedef unsigned int8 Grey;
typedef unsigned int32 Pixel;
typedef float<4> Colour;

// Not constant: like a script's globals, these are unknown to the compiler.
uniform float amount = 1.5f, exponent = 0.45f, turn_cosine = 0.96f, turn_sine = 0.28f;
uniform float weights[9] = {0.05f, -0.4f, 0.05f, -0.4f, 2.4f, -0.4f, 0.05f, -0.4f, 0.05f};
uniform float taps[11] = {0.02f, 0.04f, 0.08f, 0.12f, 0.15f, 0.18f, 0.15f, 0.12f, 0.08f, 0.04f, 0.02f};
uniform int radius = 5, limit = 64, opacity = 90;

static inline int channel(Pixel pixel, uniform int index) { return (int)(pixel >> (8 * index)) & 255; }

static inline Colour unpack(Pixel pixel) {
    Colour colour = {channel(pixel, 0), channel(pixel, 1), channel(pixel, 2), channel(pixel, 3)};
    return colour;
}

static inline Pixel pack(int r, int g, int b, int a) { return r | g << 8 | b << 16 | a << 24; }
static inline int nearest(float v) { return (int)clamp(v + 0.5f, 0.f, 255.f); }
static inline Pixel rounded(Colour c) { return pack(nearest(c.r), nearest(c.g), nearest(c.b), nearest(c.a)); }

#define PLACE(T) const uniform T cells[], uniform int width, uniform int height, int x, uniform int y, uniform bool at_edge
#define AT(dx, dy) (cells + clamp(y + (dy), 0, height - 1) * width)[at_edge ? clamp(x + (dx), 0, width - 1) : x + (dx)]
#define OWN (cells + y * width)[x]

static inline Pixel copy(PLACE(Pixel)) { return OWN; }

static inline Pixel saturation(PLACE(Pixel)) {
    Colour c = unpack(OWN);
    float grey = c.r * 0.299f + c.g * 0.587f + c.b * 0.114f;
    c = grey + (c - grey) * amount;
    return pack(nearest(c.r), nearest(c.g), nearest(c.b), 255);
}

static inline int raised(float v) { return v > 0.f ? nearest(255.f * pow(v * (1.f / 255.f), exponent)) : 0; }

static inline Pixel curve(PLACE(Pixel)) {
    Colour c = unpack(OWN);
    return pack(raised(c.r), raised(c.g), raised(c.b), 255);
}

static inline int tinted(Pixel pixel, uniform int index, uniform int level) {
    uniform int weight = opacity & 255;
    return (channel(pixel, index) * (255 - weight) + level * weight) >> 8;
}

static inline Pixel tint(PLACE(Pixel)) {
    Pixel pixel = OWN;
    return pack(tinted(pixel, 0, 250), tinted(pixel, 1, 120), tinted(pixel, 2, 30), tinted(pixel, 3, 255));
}

#define TAP(i) unpack(AT(i % 3 - 1, i / 3 - 1)) * weights[i]

static inline Pixel convolve(PLACE(Pixel)) {
    return rounded(TAP(0) + TAP(1) + TAP(2) + TAP(3) + TAP(4) + TAP(5) + TAP(6) + TAP(7) + TAP(8));
}

static inline Pixel blur_row(PLACE(Pixel)) {
    Colour sum = 0.f;
    for (uniform int i = -radius; i <= radius; i++)
        sum += unpack(AT(i, 0)) * taps[i + radius];
    return rounded(sum);
}

static inline Grey sobel(PLACE(Grey)) {
    int corner = (int)AT(1, 1) - (int)AT(-1, -1), other = (int)AT(1, -1) - (int)AT(-1, 1);
    int across = corner + other + 2 * ((int)AT(1, 0) - (int)AT(-1, 0));
    int down = corner - other + 2 * ((int)AT(0, 1) - (int)AT(0, -1));
    return (int)min(sqrt((float)(across * across + down * down)), 255.f);
}

static inline Pixel larger(Pixel a, Pixel b) {
    return max(a & 0xff, b & 0xff) | max(a & 0xff00, b & 0xff00) | max(a & 0xff0000, b & 0xff0000) |
           max(a & 0xff000000, b & 0xff000000);
}

#define LARGEST_OF_ROW(dy) larger(larger(AT(-1, dy), AT(0, dy)), AT(1, dy))

static inline Pixel dilate(PLACE(Pixel)) {
    return larger(larger(LARGEST_OF_ROW(-1), LARGEST_OF_ROW(0)), LARGEST_OF_ROW(1));
}

#define GATHER(u, v) unpack(cells[clamp((int)(v), 0, height - 1) * width + clamp((int)(u), 0, width - 1)])
#define MIX(a, b, t) ((a) + ((b) - (a)) * (t))

static inline Pixel rotate(PLACE(Pixel)) {
    float u = x * turn_cosine + y * turn_sine, v = y * turn_cosine - x * turn_sine + 100.f;
    float left = floor(u), top = floor(v);
    Colour a = GATHER(left, top), b = GATHER(left + 1, top), c = GATHER(left, top + 1), d = GATHER(left + 1, top + 1);
    Colour upper = MIX(a, b, u - left), lower = MIX(c, d, u - left);
    return rounded(MIX(upper, lower, v - top));
}

static inline Pixel mandelbrot(PLACE(Pixel)) {
    float c_real = 3.f * x / width - 2.f, real = 0.f, imaginary = 0.f;
    uniform float c_imaginary = 2.5f * y / height - 1.25f;
    int count = 0;
    for (; count < limit && real * real + imaginary * imaginary < 4.f; count++) {
        float next = real * real - imaginary * imaginary + c_real;
        unmasked {
            imaginary = 2.f * real * imaginary + c_imaginary;
            real = next;
        }
    }
    return pack(count * 3, count * 2, count, 255);
}

#define LAUNCH(kernel, T, reach)                                                                                       \
    export void launch_##kernel(const uniform T cells[], uniform T out[], uniform int width, uniform int height) {     \
        for (uniform int y = 0; y < height; y++) {                                                                     \
            uniform T *uniform line = out + y * width;                                                                 \
            foreach (x = 0 ... reach)                                                                                  \
                line[x] = kernel(cells, width, height, x, y, true);                                                    \
            foreach (x = reach ... width - reach)                                                                      \
                line[x] = kernel(cells, width, height, x, y, false);                                                   \
            foreach (x = width - reach ... width)                                                                      \
                line[x] = kernel(cells, width, height, x, y, true);                                                    \
        }                                                                                                              \
    }

LAUNCH(copy, Pixel, 0)
LAUNCH(saturation, Pixel, 0)
LAUNCH(curve, Pixel, 0)
LAUNCH(tint, Pixel, 0)
LAUNCH(convolve, Pixel, 1)
LAUNCH(blur_row, Pixel, radius)
LAUNCH(sobel, Grey, 1)
LAUNCH(dilate, Pixel, 1)
LAUNCH(rotate, Pixel, 0)
LAUNCH(mandelbrot, Pixel, 0)
