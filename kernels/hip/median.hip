/* The median: of small windows by sorting networks; of larger ones of bytes from a histogram that
 * slides down the image, and of floats by their ranks or else by bisection. A large window fits no
 * tile, so the histogram and bisection read the image through the cache. */
#include "kernels/hip/median.h"

enum {
    LEVELS = 256,
    SLIDING_COLUMNS = 64, /* histograms of uint16_t, two to a word */
    SLIDING_ROWS = 128,
    /* The threads that keep one histogram. With one each, AMD would have a single busy wave. */
    SHARERS = per_vendor(1, BLOCK_THREADS / SLIDING_COLUMNS),
    FLOAT_TILE_SIDE = 16
};

template <int SIDE, int TYPE> struct median_network {
    struct row {
        uint32_t sorted[SIDE];
    };

    template <typename Lane> DEVICE row sort(Lane lane)
    {
        row values;
#pragma unroll
        for (int tap = 0; tap < SIDE; tap++)
            values.sorted[tap] = lane(tap);
        median_sort(values.sorted, SIDE, TYPE);
        return values;
    }

    DEVICE uint32_t down(const row *rows, int y)
    {
        const row *shared = rows + (y | 1), &own = rows[y % 2 ? y + SIDE - 1 : y];
        uint32_t candidates[SIDE + 1];
        if constexpr (SIDE == 3) {
            median_candidates_3(candidates, shared[0].sorted, shared[1].sorted, TYPE);
        } else {
            uint32_t upper[2 * SIDE], lower[2 * SIDE];
            median_merge_5(upper, shared[0].sorted, shared[1].sorted, 1, TYPE);
            median_merge_5(lower, shared[2].sorted, shared[3].sorted, 1, TYPE);
            median_candidates_5(candidates, upper, lower, TYPE);
        }
        return median_select(candidates, own.sorted, SIDE, TYPE);
    }
};

template <int SIDE, int CHANNELS> struct median_window : median_network<SIDE, TYPE_U8> {
    static constexpr int WORDS = SIDE == 3 ? STRIP_WORDS : 1;
    static constexpr uint32_t flip = 0;

    __device__ explicit median_window(const image_step &)
    {
    }

    DEVICE auto across(const uint32_t *words, int index)
    {
        return median_window::sort(
            [&](int tap) { return high_pair(words, index + tap * CHANNELS); });
    }

    DEVICE uint32_t pack(uint32_t even, uint32_t odd)
    {
        return join_high_pairs(even, odd);
    }
};

template <int SIDE> struct median_float_window {
    using network = median_network<SIDE, TYPE_F32>;
    using row = typename network::row;

    __device__ explicit median_float_window(const image_step &)
    {
    }

    DEVICE row across(const float *first, int stride)
    {
        return network::sort([&](int tap) { return float_bits(first[tap * stride]); });
    }

    DEVICE float down(const row *rows, int y)
    {
        return rank_result(bits_float(network::down(rows, y)));
    }
};

/* One channel of the windows of one column of the result. */
struct window_column {
    image_view image;
    int left, channel, width, height;
};

/* `element` counts from the left of `rect`. */
DEVICE window_column column_of(const image_step &step, image_rect rect, int element)
{
    int channels = step.src.shape.channels;
    return {step.src, step.x + rect.x + element / channels, element % channels, step.window.width,
            step.window.height};
}

/* Calls visit(value) on every STEPth pixel along row `y` of the source, with the border replicated.
 */
template <typename T, int STEP = 1, typename Visit>
DEVICE void visit_row(const window_column &column, int y, Visit visit)
{
    const image_shape &shape = column.image.shape;
    const T *row = (const T *)view_row(&column.image, iclamp(y, 0, shape.height - 1));
#pragma unroll STEP> 1 ? 1 : 4
    for (int x = column.left + (int)threadIdx.x % STEP; x < column.left + column.width; x += STEP)
        visit(__ldg(row + (iclamp(x, 0, shape.width - 1) * shape.channels + column.channel)));
}

/* Being shuffles, it also keeps the sharers of a histogram in step. */
DEVICE int sum_of_sharers(int value)
{
#pragma unroll
    for (int partner = 1; partner < SHARERS; partner *= 2)
        value += __shfl_xor(value, partner);
    return value;
}

/* `counts` has a word for each level, of which this column owns the half at `shift`. The sharers'
 * `below` add up to the pixels that are under the median. */
DEVICE void slide_histogram(uint8_t *to, const pixel_tile &tile, const window_column &column,
                            int top, uint32_t *counts, int shift)
{
    constexpr int STRIDE = SLIDING_COLUMNS / 2;
    auto count_of = [&](int level) { return (int)(counts[level * STRIDE] >> shift & 0xffff); };
    int median = 0, below = 0, middle = column.width * column.height / 2;
    auto change = [&](int y, int by) {
        visit_row<uint8_t, SHARERS>(column, y, [&](int level) {
            atomicAdd(counts + level * STRIDE, (uint32_t)by << shift);
            below += level < median ? by : 0;
        });
    };

    for (int y = 1 - column.height; y < tile.height; y++) {
        change(top + y + column.height - 1, 1);
        if (y < 0)
            continue;
        below = sum_of_sharers(below);
        while (below > middle)
            below -= count_of(--median);
        while (below + count_of(median) <= middle)
            below += count_of(median++);
        if (SHARERS > 1) {
            /* One carries the sum on, and none changes the histogram while another reads it. */
            median = __shfl_xor(median, 1);
            below = threadIdx.x % SHARERS ? 0 : below;
        }
        to[y * tile.row_stride] = (uint8_t)median;
        change(top + y, -1);
    }
}

KERNEL void median_of_bytes(JOB_LIST list)
{
    __shared__ tile_memory<LEVELS * SLIDING_COLUMNS * sizeof(uint16_t)> histograms;
    __shared__ tile_memory<SLIDING_COLUMNS * SLIDING_ROWS> result;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    int channels = step.src.shape.channels, own = (int)threadIdx.x, half = SLIDING_COLUMNS / 2;
    pixel_tile to = interleaved_tile(result.bytes, rect.width, rect.height, channels);
    uint32_t *counts = (uint32_t *)histograms.bytes;

    for (int i = own; i < LEVELS * half; i += BLOCK_THREADS)
        counts[i] = 0;
    __syncthreads();
    /* Every lane must reach a shuffle, so sharers past the edge make the last column again. */
    own /= SHARERS;
    int element = SHARERS > 1 ? imin(own, rect.width * channels - 1) : own;
    if (element < rect.width * channels)
        slide_histogram(to.data + element, to, column_of(step, rect, element), step.y + rect.y,
                        counts + own % half, own / half * 16);
    store_tile<uint8_t>(job, rect, to, histograms.bytes);
}

/* Each pass halves the range that holds the median, and shrinks it to the values in it. */
DEVICE float bisect_window(const window_column &column, int top)
{
    int32_t low = INT32_MIN, high = INT32_MAX;
    while (low < high) {
        int32_t pivot = (int32_t)(((int64_t)low + high) >> 1), under = low, over = high;
        int count = 0;
        for (int y = top; y < top + column.height; y++)
            visit_row<int32_t>(column, y, [&](int32_t bits) {
                int32_t key = sortable(bits);
                count += key <= pivot;
                under = key <= pivot ? imax(under, key) : under;
                over = key <= pivot ? over : imin(over, key);
            });
        if (count > column.width * column.height / 2)
            high = under;
        else
            low = over;
    }
    return bits_float(sortable(low));
}

KERNEL void median_of_floats(JOB_LIST list)
{
    __shared__ tile_memory<FLOAT_TILE_SIDE * FLOAT_TILE_SIDE * MAX_CHANNELS * sizeof(float)> result;
    __shared__ tile_memory<> spare;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    pixel_tile to = tile_like(result.bytes, rect.width, rect.height, step.src.shape);
    for_each_cell(rect.width * step.src.shape.channels, rect.height, [&](int element, int y) {
        tile_row<float>(to, y)[element] =
            rank_result(bisect_window(column_of(step, rect, element), step.y + rect.y + y));
    });
    store_tile<float>(job, rect, to, spare.bytes);
}

void plan_median(gpu_job *job)
{
    const image_shape &shape = job->step.src.shape;
    if (plan_median_by_fours(job))
        return;
    if (shape.type != TYPE_U8) {
        if (plan_small_float_window<median_float_window, 3>(job) ||
            plan_small_float_window<median_float_window, 5>(job) || plan_median_by_ranks(job))
            return;
        job->kernel = median_of_floats;
        job->tile_width = job->tile_height = FLOAT_TILE_SIDE;
    } else if (!plan_small_window<median_window, 3>(job) &&
               !plan_small_window<median_window, 5>(job)) {
        job->kernel = median_of_bytes;
        job->tile_width = SLIDING_COLUMNS / shape.channels & -GROUP_PIXELS;
        job->tile_height = SLIDING_ROWS;
        job->least_height = 8;
    }
}
