// The scripts beside this file as plain C, with the same vectors and
// arithmetic.
//
//     peers NAME WIDTH HEIGHT THREADS ROUNDS <input >output
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned char uchar4 __attribute__((ext_vector_type(4)));
typedef int int4 __attribute__((ext_vector_type(4)));
typedef float float2 __attribute__((ext_vector_type(2)));
typedef float float4 __attribute__((ext_vector_type(4)));

// Not static: like a script's globals, these are unknown to the compiler.
float amount = 1.5f;
float weights[9] = {0.05f, -0.4f, 0.05f, -0.4f, 2.4f, -0.4f, 0.05f, -0.4f, 0.05f};
int limit = 64;

typedef void Row(const uchar4 *restrict in, uchar4 *restrict out, int width, int height, int y);

static float4 widen(uchar4 pixel) { return __builtin_convertvector(pixel, float4); }

static uchar4 narrow(float4 colour) {
    colour = __builtin_elementwise_min(__builtin_elementwise_max(colour + 0.5f, (float4)0.f), (float4)255.f);
    return __builtin_convertvector(__builtin_convertvector(colour, int4), uchar4);
}

static void saturation(const uchar4 *restrict in, uchar4 *restrict out, int width, int height, int y) {
    (void)height;
    for (int x = 0; x < width; x++) {
        float4 colour = widen(in[y * width + x]) * (1.f / 255.f);
        float grey = colour.r * 0.299f + colour.g * 0.587f + colour.b * 0.114f;
        colour = grey + (colour - grey) * amount;
        colour.a = 1.f;
        out[y * width + x] = narrow(colour * 255.f);
    }
}

static void convolve(const uchar4 *restrict in, uchar4 *restrict out, int width, int height, int y) {
    const uchar4 *up = in + (y > 0 ? y - 1 : 0) * width, *row = in + y * width;
    const uchar4 *down = in + (y + 1 < height ? y + 1 : y) * width;
    for (int x = 0; x < width; x++) {
        int left = x > 0 ? x - 1 : 0, right = x + 1 < width ? x + 1 : x;
        out[y * width + x] =
            narrow(widen(up[left]) * weights[0] + widen(up[x]) * weights[1] + widen(up[right]) * weights[2] +
                   widen(row[left]) * weights[3] + widen(row[x]) * weights[4] + widen(row[right]) * weights[5] +
                   widen(down[left]) * weights[6] + widen(down[x]) * weights[7] + widen(down[right]) * weights[8]);
    }
}

static void mandelbrot(const uchar4 *restrict in, uchar4 *restrict out, int width, int height, int y) {
    (void)in;
    for (int x = 0; x < width; x++) {
        float2 c = {-2.f + 3.f * x / width, -1.25f + 2.5f * y / height};
        float2 z = 0;
        int round = 0;
        while (round < limit && z.x * z.x + z.y * z.y < 4.f) {
            float real = z.x * z.x - z.y * z.y + c.x;
            z.y = 2.f * z.x * z.y + c.y;
            z.x = real;
            round++;
        }
        out[y * width + x] = (uchar4){round * 4, round * 2, round, 255};
    }
}

static void dither(const uchar4 *restrict in, uchar4 *restrict out, int width, int height, int y) {
    (void)height;
    int4 error = 0;
    for (int x = 0; x < width; x++) {
        int4 wanted = __builtin_convertvector(in[y * width + x], int4) + error;
        error = wanted & 63;
        out[y * width + x] = __builtin_convertvector(wanted - error, uchar4);
    }
}

typedef struct {
    Row *row;
    uchar4 *in, *out;
    int width, height;
    atomic_int next;
} Job;

static void *work(void *shared) {
    Job *job = shared;
    for (int y; (y = job->next++) < job->height;)
        job->row(job->in, job->out, job->width, job->height, y);
    return NULL;
}

static Row *named(const char *name) {
    if (!strcmp(name, "saturation"))
        return saturation;
    if (!strcmp(name, "convolve"))
        return convolve;
    if (!strcmp(name, "mandelbrot"))
        return mandelbrot;
    return strcmp(name, "dither") ? NULL : dither;
}

static int number(const char *text) { return (int)strtol(text, NULL, 10); }

static bool run(Job *job, int threads, int rounds) {
    for (int round = 0; round < rounds; round++) {
        pthread_t others[threads];
        job->next = 0;
        int started = 1;
        while (started < threads && !pthread_create(&others[started], NULL, work, job))
            started++;
        work(job);
        for (int i = 1; i < started; i++)
            pthread_join(others[i], NULL);
        if (started < threads)
            return false;
    }
    return true;
}

int main(int argc, char **argv) {
    if (argc != 6)
        return 2;
    Job job = {.row = named(argv[1]), .width = number(argv[2]), .height = number(argv[3])};
    size_t cells = (size_t)job.width * job.height;
    job.in = calloc(cells, sizeof(uchar4));
    job.out = calloc(cells, sizeof(uchar4));
    bool done = job.row && job.in && job.out && fread(job.in, sizeof(uchar4), cells, stdin) == cells &&
                run(&job, number(argv[4]), number(argv[5])) && fwrite(job.out, sizeof(uchar4), cells, stdout) == cells;
    free(job.in);
    free(job.out);
    return !done;
}
