/* Small square windows. A thread makes a strip of the tile in its registers.
 *
 * Every loop is unrolled, so a window can be written as if each result stood alone: the compiler
 * finds the work that neighbours have in common. A `Window` of bytes has:
 *
 *     Window(step)
 *     row across(words, index)   what the window's row gives for the pair of bytes at `index`
 *     down(rows, y)              the pair of results whose window begins at rows[y]
 *     pack(even, odd)            the word of two such pairs
 *     flip                       the bits to invert in the source and in the result */
#pragma once

#include "kernels/hip/load.h"
#include "kernels/hip/pairs.h"
#include "kernels/hip/store.h"

enum {
    STRIP_HEIGHT = per_vendor(8, 6),
    /* An odd number of words spreads a row of strips over the memory's banks. */
    STRIP_WORDS = per_vendor(3, 1),
    STRIP_TILE_WORDS = 96,
    STRIPS_ACROSS = STRIP_TILE_WORDS / STRIP_WORDS,
    STRIPS_DOWN = BLOCK_THREADS / STRIPS_ACROSS,
    STRIP_TILE_HEIGHT = STRIPS_DOWN * STRIP_HEIGHT,
    FLOAT_TILE_ELEMENTS = 128, /* in a row */
    FLOAT_TILE_HEIGHT = per_vendor(32, 42)
};

/* The strip begins `x` bytes into row `top`. */
template <typename Window, int SIDE, int CHANNELS, int WORDS>
DEVICE void make_strip(const Window &window, const pixel_tile &from, const pixel_tile &to, int x,
                       int top)
{
    typename Window::row rows[2 * WORDS][STRIP_HEIGHT + SIDE - 1];
#pragma unroll
    for (int y = 0; y < STRIP_HEIGHT + SIDE - 1; y++) {
        uint32_t words[WORDS + ((SIDE - 1) * CHANNELS + 3) / 4];
        read_words<COUNT_OF(words)>(words, tile_row(from, top + y) + x);
#pragma unroll
        for (uint32_t &word : words)
            word ^= window.flip;
#pragma unroll
        for (int i = 0; i < 2 * WORDS; i++)
            rows[i][y] = Window::across(words, i / 2 * 4 + i % 2);

        int done = y - (SIDE - 1);
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            if (done >= 0)
                ((uint32_t *)(tile_row(to, top + done) + x))[i] =
                    window.flip ^ Window::pack(Window::down(rows[2 * i], done),
                                               Window::down(rows[2 * i + 1], done));
    }
}

template <template <int, int> class Windows, int SIDE, int CHANNELS>
KERNEL void small_window(JOB_LIST list)
{
    using Window = Windows<SIDE, CHANNELS>;
    constexpr int ROW_BYTES = 4 * STRIP_TILE_WORDS;
    constexpr int LOADED_BYTES = ROW_BYTES + (SIDE + GROUP_PIXELS) * CHANNELS + 3 * CHUNK_BYTES;
    __shared__ tile_memory<LOADED_BYTES *(STRIP_TILE_HEIGHT + SIDE - 1)> source;
    __shared__ tile_memory<ROW_BYTES * STRIP_TILE_HEIGHT> result;
    static_assert(sizeof source >= TILE_BYTES, "the source is the store's spare");

    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    pixel_tile from = load_window_tile(source.bytes, job.step, rect);
    pixel_tile to = {result.bytes, rect.width, rect.height, ROW_BYTES, 0};
    Window window(job.step);
    await_tile();

    constexpr int COLUMNS = STRIP_TILE_WORDS / Window::WORDS;
#pragma unroll 1
    for (int strip = (int)threadIdx.x; strip / COLUMNS * STRIP_HEIGHT < rect.height;
         strip += BLOCK_THREADS) {
        int x = strip % COLUMNS * Window::WORDS * 4;
        int top = strip / COLUMNS * STRIP_HEIGHT;
        if (x >= rect.width * CHANNELS)
            continue;
        make_strip<Window, SIDE, CHANNELS, Window::WORDS>(window, from, to, x, top);
        if constexpr (mends<Window>)
            Window::mend(job.step, from, to, x, top);
    }
    store_tile<uint8_t, CHANNELS>(job, rect, to, source.bytes);
}

static inline bool is_square(const image_step &step, int side)
{
    return step.window.width == side && step.window.height == side;
}

/* Returns whether the job's window is a square of bytes with this side. */
template <template <int, int> class Windows, int SIDE> static bool plan_small_window(gpu_job *job)
{
    const image_step &step = job->step;
    if (step.src.shape.type != TYPE_U8 || !is_square(step, SIDE))
        return false;
    int channels = step.src.shape.channels;
    job->kernel = by_channels(channels, small_window<Windows, SIDE, 1>,
                              small_window<Windows, SIDE, 3>, small_window<Windows, SIDE, 4>);
    job->tile_width = 4 * STRIP_TILE_WORDS / channels;
    job->tile_height = STRIP_TILE_HEIGHT;
    job->least_height = STRIP_HEIGHT;
    return true;
}

/* The step's first constants, in registers. */
template <int COUNT> struct window_weights {
    float weights[COUNT];

    __device__ explicit window_weights(const image_step &step)
    {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            weights[i] = __ldg(constants_of<float>(step) + i);
    }
};

/* By fmaf in order, from `sum`. */
template <int COUNT>
DEVICE float weighted_sum(float sum, const float *weights, const float *values, int stride)
{
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        sum = fmaf(weights[i], values[i * stride], sum);
    return sum;
}

/* small_window() for floats, where a strip is one element wide. This `Window` has:
 *
 *     Window(step)
 *     row across(first, stride)   what the window's row gives, from its first element
 *     down(rows, y)               the result whose window begins at rows[y]
 *     mend(made, rows, ...)       a last word on a strip's results, if it `mends` */
template <template <int> class Windows, int SIDE>
DENSE_KERNEL void small_float_window(JOB_LIST list)
{
    constexpr int ROW_BYTES = FLOAT_TILE_ELEMENTS * sizeof(float);
    constexpr int LOADED_BYTES = ROW_BYTES + (SIDE + GROUP_PIXELS + 2) * CHUNK_BYTES;
    __shared__ tile_memory<LOADED_BYTES *(FLOAT_TILE_HEIGHT + SIDE - 1)> source;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    pixel_tile from = load_window_tile(source.bytes, step, rect);
    Windows<SIDE> window(step);
    int channels = step.src.shape.channels, x = (int)threadIdx.x, first = 0;
    constexpr int STRIPS = BLOCK_THREADS / FLOAT_TILE_ELEMENTS; /* in a column, at once */
    if constexpr (STRIPS > 1) {
        first = x / FLOAT_TILE_ELEMENTS * STRIP_HEIGHT;
        x %= FLOAT_TILE_ELEMENTS;
    }
    int column = divide(x, divider_by(channels)), c = x - column * channels;
    await_tile();

#pragma unroll 1
    for (int top = first; top < rect.height && x < rect.width * channels;
         top += STRIPS * STRIP_HEIGHT) {
        typename Windows<SIDE>::row rows[STRIP_HEIGHT + SIDE - 1];
#pragma unroll
        for (int y = 0; y < STRIP_HEIGHT + SIDE - 1; y++)
            rows[y] = window.across(tile_row<float>(from, top + y) + x, channels);
        float made[STRIP_HEIGHT];
#pragma unroll
        for (int y = 0; y < STRIP_HEIGHT; y++)
            made[y] = window.down(rows, y);
        if constexpr (mends<Windows<SIDE>>)
            window.mend(made, rows, step, rect.x + column, rect.y + top, c);
        store_floats(step, made, rect.x + column, rect.y + top, c, rect.height - top);
    }
}

template <template <int> class Windows, int SIDE> static bool plan_small_float_window(gpu_job *job)
{
    if (job->step.src.shape.type != TYPE_F32 || !is_square(job->step, SIDE))
        return false;
    job->kernel = small_float_window<Windows, SIDE>;
    job->tile_width = FLOAT_TILE_ELEMENTS / job->step.src.shape.channels & -GROUP_PIXELS;
    job->tile_height = FLOAT_TILE_HEIGHT;
    job->least_height = BLOCK_THREADS / FLOAT_TILE_ELEMENTS * STRIP_HEIGHT;
    return true;
}
