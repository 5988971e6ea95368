/* Windows of any size, for operations that join values in any order. The source passes through a
 * tile in bands, while a thread keeps the totals of one word in each of several rows.
 *
 * A `Fold` has a type `total`, and:
 *
 *     Fold(step)
 *     none()            the total of no words
 *     lift(word)        the total of one
 *     join(a, b)
 *     finish(total)     the word of the result */
#pragma once

#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

enum {
    FOLD_ROWS = per_vendor(8, 4),
    FOLD_ROW_BYTES = 128,
    FOLD_BAND_BYTES = per_vendor(16 << 10, 15 << 10)
};

DEVICE uint32_t word_at(const uint8_t *from)
{
    uint32_t word;
    read_words<1>(&word, from);
    return word;
}

/* Joins one row of the source, the `row`th of the first window, to the windows that hold it. */
template <typename Fold>
DEVICE void fold_element_row(const Fold &fold, typename Fold::total *totals, const image_step &step,
                             const uint8_t *from, int row)
{
    int width = step.window.width, pixel_bytes = shape_pixel_bytes(step.src.shape);
#pragma unroll
    for (int i = 0; i < FOLD_ROWS; i++) {
        if (row < i || row - i >= step.window.height)
            continue;
        const uint8_t *counts = constants_of<uint8_t>(step) + (row - i) * width;
#pragma unroll 1
        for (int tap = 0; tap < width; tap++)
            if (__ldg(counts + tap))
                totals[i] = Fold::join(totals[i], fold.lift(word_at(from + tap * pixel_bytes)));
    }
}

/* Joins taps of bytes four at a time, which share their words, and returns how many it took. */
template <int CHANNELS, typename Fold>
DEVICE int fold_fours(const Fold &fold, typename Fold::total *total, const uint8_t *from, int taps)
{
#pragma unroll 1
    for (int left = taps; left >= 4; left -= 4, from += 4 * CHANNELS) {
        uint32_t words[CHANNELS + 2] = {};
        read_words<(3 * CHANNELS + 7) / 4>(words, from);
#pragma unroll
        for (int byte = 0; byte < 4 * CHANNELS; byte += CHANNELS) {
            uint64_t both = (uint64_t)words[byte / 4 + 1] << 32 | words[byte / 4];
            *total = Fold::join(*total, fold.lift((uint32_t)(both >> byte % 4 * 8)));
        }
    }
    return taps & -4;
}

/* Folds each row of the band across, once for all the windows that hold it. */
template <typename T, typename Fold>
DEVICE void fold_across(const Fold &fold, typename Fold::total *to, int columns,
                        const pixel_tile &band, int taps, int pixel_bytes)
{
    for_each_cell(columns, band.height, [&](int column, int y) {
        const uint8_t *from = tile_row(band, y) + 4 * column;
        typename Fold::total total = Fold::none();
        int first = 0;
        if constexpr (FOR_AMD && sizeof(T) == 1)
            with_channels(pixel_bytes, [&](auto channels) {
                first = fold_fours<decltype(channels)::value>(fold, &total, from, taps);
            });
#pragma unroll 4
        for (int tap = first; tap < taps; tap++)
            total = Fold::join(total, fold.lift(word_at(from + tap * pixel_bytes)));
        to[y * columns + column] = total;
    });
    __syncthreads();
}

/* T is the source's type. Only with an ELEMENT does the step say which places count. */
template <typename Fold, typename T, bool ELEMENT> KERNEL void fold_window(JOB_LIST list)
{
    using total = typename Fold::total;
    __shared__ tile_memory<FOLD_BAND_BYTES> source;
    __shared__ tile_memory<> middle;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    Fold fold(step);
    int pixel_bytes = shape_pixel_bytes(step.src.shape), height = step.window.height;
    int columns = ceil_div(rect.width * pixel_bytes, 4), rows = rect.height + height - 1;
    int column = (int)threadIdx.x % columns, first = (int)threadIdx.x / columns * FOLD_ROWS;

    total totals[FOLD_ROWS], *across = (total *)middle.bytes;
#pragma unroll
    for (total &each : totals)
        each = Fold::none();
    image_rect covered = {step.x + rect.x, 0, rect.width + step.window.width - 1, 0};
    int band_rows = imin(FOLD_BAND_BYTES / loaded_row_bytes(covered.width, step.src.shape),
                         TILE_BYTES / (int)sizeof(total) / columns);
    for (int top = 0; top < rows; top += band_rows) {
        covered.y = step.y + rect.y + top;
        covered.height = imin(band_rows, rows - top);
        pixel_tile band = load_bordered_tile(source.bytes, step.src, step.window.border, covered);
        await_tile();
        if constexpr (!ELEMENT)
            fold_across<T>(fold, across, columns, band, step.window.width, pixel_bytes);

        int end = first < rect.height ? imin(band.height, first + FOLD_ROWS + height - 1 - top) : 0;
        for (int y = imax(first - top, 0); y < end; y++) {
            int row = top + y - first;
            if constexpr (ELEMENT) {
                fold_element_row(fold, totals, step, tile_row(band, y) + 4 * column, row);
            } else if (FOR_AMD && row >= FOLD_ROWS - 1 && row < height) {
                /* These rows are in all of the thread's windows, and are joined only once. */
                int last = imin(end, y + height - row) - 1;
                total common = across[y * columns + column];
#pragma unroll 4
                while (y < last)
                    common = Fold::join(common, across[++y * columns + column]);
#pragma unroll
                for (total &each : totals)
                    each = Fold::join(each, common);
            } else {
                total value = across[y * columns + column];
#pragma unroll
                for (int i = 0; i < FOLD_ROWS; i++)
                    if (row >= i && row - i < height)
                        totals[i] = Fold::join(totals[i], value);
            }
        }
        __syncthreads();
    }

    pixel_tile result = interleaved_tile(middle.bytes, rect.width, rect.height, pixel_bytes);
#pragma unroll
    for (int i = 0; i < FOLD_ROWS; i++)
        if (first + i < rect.height) {
            uint32_t word = fold.finish(totals[i]);
            if constexpr (mends<Fold>)
                word = Fold::mend(step, word, rect.x + 4 * column, rect.y + first + i);
            tile_row<uint32_t>(result, first + i)[column] = word;
        }
    store_tile<T>(job, rect, result, source.bytes);
}

static inline void plan_fold(gpu_job *job, gpu_kernel kernel)
{
    const image_shape &shape = job->step.src.shape;
    int pixel_bytes = shape_pixel_bytes(shape);
    /* The taller the window, the more rows a tile shares with the next one down. */
    int row_bytes = job->step.window.height > 15 ? FOLD_ROW_BYTES / 2 : FOLD_ROW_BYTES;
    job->kernel = kernel;
    job->tile_width = row_bytes / pixel_bytes & -GROUP_PIXELS;
    job->tile_height = BLOCK_THREADS / (job->tile_width * pixel_bytes / 4) * FOLD_ROWS;
}
