/* Shrinking with a few taps. The windows share little, and may leave most of the source unread, so
 * each thread reads its own through the cache. It keeps to one column of the result. */
#include "kernels/hip/resample_taps.h"
#include "kernels/hip/store.h"

enum {
    TILE_COLUMNS = 128, /* of pixels if they are bytes, and of elements if they are floats */
    STRIPS = BLOCK_THREADS / TILE_COLUMNS,
    ROWS_AT_ONCE = 4,
    BYTE_TILE_HEIGHT = per_vendor(16, 24)
};

/* The words that hold two pixels, of which the second may lie outside the image. */
template <int CHANNELS> struct pixel_pair {
    static constexpr int WORDS = CHANNELS == 1 ? 2 : 3;
    uint32_t words[WORDS], shift;
};

template <int CHANNELS> DEVICE pixel_pair<CHANNELS> load_pair(const uint8_t *first, int bytes)
{
    pixel_pair<CHANNELS> pair = {};
    int skipped = (int)((uintptr_t)first % 4);
    const uint32_t *words = (const uint32_t *)(first - skipped);
#pragma unroll
    for (int i = 0; i < pair.WORDS; i++)
        if (i == 0 || 4 * i < skipped + bytes)
            pair.words[i] = __ldg(words + i);
    pair.shift = 8 * skipped;
    return pair;
}

/* Each channel of a pair under two weights, which are never negative. */
template <int CHANNELS>
DEVICE void weigh_pair(uint32_t *made, const pixel_pair<CHANNELS> &pair, uint32_t weights, int bits)
{
    const uint32_t *words = pair.words;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
        made[c] = 1u << (bits - 1);
    add_two_pixels<CHANNELS>(made, weights, __funnelshift_r(words[0], words[1], pair.shift),
                             __funnelshift_r(words[1], words[pair.WORDS - 1], pair.shift));
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
        made[c] >>= bits;
}

template <int CHANNELS> KERNEL void gather_bytes(JOB_LIST list)
{
    __shared__ tile_memory<TILE_COLUMNS * BYTE_TILE_HEIGHT * CHANNELS> result;
    __shared__ tile_memory<> spare;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    job_taps taps = taps_of(job, rect);
    pixel_tile to = interleaved_tile(result.bytes, rect.width, rect.height, CHANNELS);
    int x = imin((int)threadIdx.x % TILE_COLUMNS, rect.width - 1), bits = taps.down.format.bits;
    source_span columns = taps.across.spans[x];
    uint32_t across = *weights_of<uint32_t>(taps.across, x);
    int bytes = imin(columns.count, 2) * CHANNELS;
    const uint8_t *top = in_global(view_row(&job.step.src, 0)) + columns.first * CHANNELS;
    ptrdiff_t stride = job.step.src.row_stride;

#pragma unroll 1
    for (int first = (int)threadIdx.x / TILE_COLUMNS * ROWS_AT_ONCE; first < rect.height;
         first += STRIPS * ROWS_AT_ONCE) {
        pixel_pair<CHANNELS> pairs[ROWS_AT_ONCE][2];
        uint32_t down[ROWS_AT_ONCE];
#pragma unroll
        for (int i = 0; i < ROWS_AT_ONCE; i++) {
            int y = imin(first + i, rect.height - 1);
            source_span rows = taps.down.spans[y];
            const uint8_t *upper = top + rows.first * stride;
            down[i] = *weights_of<uint32_t>(taps.down, y);
            pairs[i][0] = load_pair<CHANNELS>(upper, bytes);
            pairs[i][1] = load_pair<CHANNELS>(upper + (rows.count > 1 ? stride : 0), bytes);
        }
#pragma unroll
        for (int i = 0; i < ROWS_AT_ONCE; i++) {
            uint32_t upper[CHANNELS], lower[CHANNELS];
            weigh_pair(upper, pairs[i][0], across, taps.across.format.bits);
            weigh_pair(lower, pairs[i][1], across, taps.across.format.bits);
#pragma unroll
            for (int c = 0; c < CHANNELS; c++)
                tile_row(to, first + i)[x * CHANNELS + c] =
                    (uint8_t)((upper[c] * (down[i] & 0xffff) + lower[c] * (down[i] >> 16) +
                               (1u << (bits - 1))) >>
                              bits);
        }
    }
    store_tile<uint8_t, CHANNELS>(job, rect, to, spare.bytes);
}

/* By fmaf in order, of the first `count`. */
template <int TAPS> DEVICE float sum_taps(const float *weights, const float *values, int count)
{
    float sum = 0;
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++)
        sum = tap < count ? fmaf(weights[tap], values[tap], sum) : sum;
    return sum;
}

/* As the windows of a halving do, which can then share their rows. */
template <int COUNT> DEVICE bool overlap_by_half(const source_span *spans)
{
    bool all = true;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        all &= spans[i].count == QUAD && spans[i].first == spans->first + 2 * i;
    return all;
}

template <int TAPS> KERNEL void gather_floats(JOB_LIST list)
{
    constexpr int ROWS = TAPS == 2 ? 2 * ROWS_AT_ONCE : ROWS_AT_ONCE;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    job_taps taps = taps_of(job, rect);
    int channels = step.src.shape.channels, element = (int)threadIdx.x % TILE_COLUMNS;
    int x = divide(element, divider_by(channels)), c = element - x * channels;
    if (x >= rect.width)
        return;
    source_span columns = taps.across.spans[x];
    float across[TAPS];
    int offsets[TAPS];
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++) {
        across[tap] = weights_of<float>(taps.across, x)[tap];
        offsets[tap] = (columns.first + imin(tap, columns.count - 1)) * channels + c;
    }
    const image_view image = step.src;

    auto narrow = [&](int y) {
        const float *row = (const float *)view_row(&image, y);
        float values[TAPS];
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
            values[tap] = __ldg(row + offsets[tap]);
        return sum_taps<TAPS>(across, values, columns.count);
    };

#pragma unroll 1
    for (int first = (int)threadIdx.x / TILE_COLUMNS * ROWS; first < rect.height;
         first += STRIPS * ROWS) {
        float made[ROWS];
        if (TAPS == QUAD && first + ROWS <= rect.height &&
            overlap_by_half<ROWS>(taps.down.spans + first)) {
            float narrowed[2 * ROWS + 2];
#pragma unroll
            for (int j = 0; j < 2 * ROWS + 2; j++)
                narrowed[j] = narrow(taps.down.spans[first].first + j);
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                made[i] =
                    sum_taps<TAPS>(weights_of<float>(taps.down, first + i), narrowed + 2 * i, TAPS);
        } else {
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                int y = imin(first + i, rect.height - 1);
                source_span rows = taps.down.spans[y];
                float narrowed[TAPS], down[TAPS];
#pragma unroll
                for (int j = 0; j < TAPS; j++) {
                    narrowed[j] = narrow(rows.first + imin(j, rows.count - 1));
                    down[j] = weights_of<float>(taps.down, y)[j];
                }
                made[i] = sum_taps<TAPS>(down, narrowed, rows.count);
            }
        }
        store_floats(step, made, rect.x + x, rect.y + first, c, rect.height - first);
    }
}

/* Rounding may give a linear window a third tap, but that has no weight. */
static bool has_two_taps(const resample_axis &axis)
{
    return axis.filter == FILTER_NEAREST ||
           (axis.filter == FILTER_LINEAR && axis_stretch(&axis) == 1);
}

bool plan_gathering(gpu_job *job)
{
    const image_step &step = job->step;
    const resample_axis &across = step.resample.horizontal, &down = step.resample.vertical;
    int channels = step.src.shape.channels;
    bool has_pairs = has_two_taps(across) && has_two_taps(down);
    if (step.src.shape.type == TYPE_F32) {
        if (!has_pairs &&
            (imax(axis_max_taps(&across), axis_max_taps(&down)) > QUAD || down.scale < 2))
            return false;
        job->kernel = has_pairs ? gather_floats<2> : gather_floats<QUAD>;
        job->tile_width = TILE_COLUMNS / channels & -8;
        job->tile_height = job->least_height = STRIPS * 2 * ROWS_AT_ONCE;
        return true;
    }
    if (!has_pairs || !resample_is_fixed(&step) || step.resample.pillow_weights || down.scale < 1.5)
        return false;
    job->kernel = by_channels(channels, gather_bytes<1>, gather_bytes<3>, gather_bytes<4>);
    job->tile_width = even_width(step.dst.shape.width, TILE_COLUMNS);
    job->tile_height = BYTE_TILE_HEIGHT;
    job->least_height = ROWS_AT_ONCE;
    return true;
}
