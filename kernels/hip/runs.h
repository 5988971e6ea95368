/* For reductions: every pixel of a large rectangle, read straight from the image. The larger a
 * block's rectangle, the less it spends on finding its job and on adding to the counters. */
#pragma once

#include "kernels/hip/tile.h"

/* Whole pixels in whole chunks. */
template <int CHANNELS> constexpr int RUN_CHUNKS = CHANNELS == 3 ? 3 : 1;
template <int CHANNELS> constexpr int RUN_WORDS = RUN_CHUNKS<CHANNELS> *CHUNK_BYTES / 4;

/* Of a row's `width` pixels, those before the first that begins a chunk. */
template <int PIXEL_BYTES> DEVICE int head_pixels(const uint8_t *row, int width)
{
    constexpr int UNIT = PIXEL_BYTES & -PIXEL_BYTES, THIRD = 11; /* 3 x 11 is 1, modulo a chunk */
    int gap = misalignment(-(uintptr_t)row);
    int head = gap / UNIT * (PIXEL_BYTES == UNIT ? 1 : THIRD) % (CHUNK_BYTES / UNIT);
    return gap % UNIT ? width : imin(head, width);
}

/* for_each_cell(), where the cells may be too many for its quick division. */
template <typename Body> DEVICE void for_each_of_many(int columns, int rows, Body body)
{
#pragma unroll 1
    for (uint32_t cell = threadIdx.x; cell < (uint32_t)(columns * rows); cell += BLOCK_THREADS)
        body((int)(cell % columns), (int)(cell / columns));
}

/* Calls on_run(words) on the aligned runs in each row of an interleaved image's `rect`, and
 * on_pixel(elements) on the pixels before and after them. */
template <typename T, int CHANNELS, typename OnRun, typename OnPixel>
DEVICE void for_each_run(const image_view &image, image_rect rect, OnRun on_run, OnPixel on_pixel)
{
    constexpr int PIXEL_BYTES = CHANNELS * sizeof(T), CHUNKS = RUN_CHUNKS<CHANNELS>;
    constexpr int RUN_PIXELS = CHUNKS * CHUNK_BYTES / PIXEL_BYTES, AT_ONCE = CHUNKS > 1 ? 2 : 4;
    const uint8_t *corner = in_global(view_row(&image, rect.y)) + rect.x * PIXEL_BYTES;
    ptrdiff_t stride = image.row_stride;
    int columns = rect.width / RUN_PIXELS, cells = columns * rect.height;
    divider by_columns = divider_by(imax(columns, 1));
#pragma unroll 1
    for (int first = (int)threadIdx.x; first < cells; first += AT_ONCE * BLOCK_THREADS) {
        uint4 chunks[AT_ONCE][CHUNKS] = {};
        bool is_whole[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            int cell = first + i * BLOCK_THREADS, y = divide(cell, by_columns);
            const uint8_t *row = corner + y * stride;
            int x = head_pixels<PIXEL_BYTES>(row, rect.width) + (cell - y * columns) * RUN_PIXELS;
            is_whole[i] = cell < cells && x + RUN_PIXELS <= rect.width;
#pragma unroll
            for (int j = 0; j < CHUNKS; j++)
                if (is_whole[i])
                    chunks[i][j] = ((const uint4 *)(row + x * PIXEL_BYTES))[j];
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            uint32_t words[RUN_WORDS<CHANNELS>];
            memcpy(words, chunks[i], sizeof words);
            if (is_whole[i])
                on_run(words);
        }
    }

    uintptr_t places = (uintptr_t)corner | (uintptr_t)stride;
    int most_left = !misalignment(places)                   ? rect.width % RUN_PIXELS
                    : places % (PIXEL_BYTES & -PIXEL_BYTES) ? rect.width
                                                            : rect.width % RUN_PIXELS + RUN_PIXELS;
    for_each_of_many(most_left, rect.height, [&](int i, int y) {
        const uint8_t *row = corner + y * stride;
        int head = head_pixels<PIXEL_BYTES>(row, rect.width);
        int x = i < head ? i : i + (rect.width - head) / RUN_PIXELS * RUN_PIXELS;
        if (x < rect.width)
            on_pixel((const T *)(row + x * PIXEL_BYTES));
    });
}

/* The image itself if it is interleaved, and then there is only plane 0. */
DEVICE image_view plane_or_whole(const image_view &image, int plane)
{
    return image.shape.planar ? view_plane(image, plane) : image;
}

/* Rows of `width` pixels. Small work gets fewer blocks than usual, since all add to one place. */
static inline void plan_runs(gpu_job *job, int width)
{
    constexpr int MOST_BYTES = 96 << 10, LEAST_BYTES = 6 << 10;
    int row_bytes = width * shape_pixel_bytes(job->step.src.shape);
    job->tile_width = width;
    job->tile_height = ceil_div(MOST_BYTES, row_bytes);
    job->least_height = ceil_div(LEAST_BYTES, row_bytes);
}
