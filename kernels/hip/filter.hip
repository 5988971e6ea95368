/* Separable filtering with constant taps: small windows in registers, and any other
 * through a tile of filtered rows. */
#include "kernels/hip/strips.h"

enum {
    SMALL_ROW_BYTES = 512, /* of a tile: tall tiles read fewer rows twice */
    SMALL_TILE_BYTES = per_vendor(19 << 10, 27 << 9), /* likewise */
    FILTERED_BYTES = per_vendor(29 << 10, 18 << 10),  /* of rows filtered across */
    BAND_BYTES = per_vendor(TILE_BYTES, 15 << 9),     /* of their source, and later of the result */
    RUN = per_vendor(8, 4) /* results along the filter's direction, for one thread */
};

/* A byte's bits, read as a float, are its value times 2^-149. Scaling the weights makes up for that
 * and changes no rounding, so bytes need no conversion. */
static constexpr float ACROSS_SCALE = 0x1p100f, DOWN_SCALE = 0x1p49f;

/* A thread takes this much of each row: for three channels, a group. With AMD's many threads to a
 * tile, strips so wide would be too short. */
template <int CHANNELS> constexpr int STRIP_BYTES = per_vendor(CHANNELS == 3 ? 12 : 8, 4);

/* Filters a strip's row across, and adds it to all the results that it belongs to. Those of
 * sums[tap] have then had their taps up to `tap`. */
template <int TAPS, int CHANNELS, int BYTES>
DEVICE void add_row(float (*sums)[BYTES], const uint8_t *row, const float *across,
                    const float *down)
{
    uint32_t words[(BYTES + (TAPS - 1) * CHANNELS + 3) / 4];
    read_words<COUNT_OF(words)>(words, row);
#pragma unroll
    for (int i = 0; i < BYTES; i++) {
        float filtered = 0;
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
            filtered = fmaf(across[tap], bits_float(byte_of(words, i + tap * CHANNELS)), filtered);
#pragma unroll
        for (int tap = TAPS - 1; tap >= 0; tap--)
            sums[tap][i] = fmaf(down[tap], filtered, tap ? sums[tap - 1][i] : 0);
    }
}

/* The strip begins `x` bytes into each row. */
template <int TAPS, int CHANNELS>
DEVICE void filter_strip(const pixel_tile &from, const pixel_tile &to, int x, const float *across,
                         const float *down)
{
    float sums[TAPS][STRIP_BYTES<CHANNELS>] = {};
#pragma unroll
    for (int y = 0; y < TAPS - 1; y++)
        add_row<TAPS, CHANNELS>(sums, tile_row(from, y) + x, across, down);
#pragma unroll 1
    for (int y = 0; y < to.height; y++) {
        add_row<TAPS, CHANNELS>(sums, tile_row(from, y + TAPS - 1) + x, across, down);
#pragma unroll
        for (int i = 0; i < STRIP_BYTES<CHANNELS>; i += 4)
            *(uint32_t *)(tile_row(to, y) + x + i) = pack_rounded(sums[TAPS - 1] + i);
    }
}

template <int TAPS, int CHANNELS> KERNEL void filter_small(JOB_LIST list)
{
    __shared__ tile_memory<SMALL_TILE_BYTES> source, result;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    pixel_tile from = load_window_tile(source.bytes, step, rect);
    pixel_tile to = interleaved_tile(result.bytes, rect.width, rect.height, CHANNELS);

    float across[TAPS], down[TAPS];
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++) {
        across[tap] = __ldg(constants_of<float>(step) + tap) * ACROSS_SCALE;
        down[tap] = __ldg(constants_of<float>(step) + TAPS + tap) * DOWN_SCALE;
    }
    await_tile();

    int columns = ceil_div(rect.width * CHANNELS, STRIP_BYTES<CHANNELS>);
    int strips = divide(BLOCK_THREADS, divider_by(columns));
    int rows = divide(rect.height + strips - 1, divider_by(strips));
    for_each_cell(columns, strips, [&](int column, int strip) {
        int y = strip * rows, count = imin(rows, rect.height - y);
        if (count > 0)
            filter_strip<TAPS, CHANNELS>(tile_rows(from, y, count + TAPS - 1),
                                         tile_rows(to, y, count), column * STRIP_BYTES<CHANNELS>,
                                         across, down);
    });
    store_tile<uint8_t, CHANNELS>(job, rect, to, source.bytes);
}

template <int TAPS> struct filter_float_window : window_weights<2 * TAPS> {
    typedef float row;
    using window_weights<2 * TAPS>::window_weights;

    __device__ row across(const float *first, int stride) const
    {
        return weighted_sum<TAPS>(0, this->weights, first, stride);
    }

    __device__ float down(const row *rows, int y) const
    {
        return weighted_sum<TAPS>(0, this->weights + TAPS, rows + y, 1);
    }
};

DEVICE float as_float(float element)
{
    return element;
}

DEVICE float as_float(uint8_t element)
{
    return bits_float(element);
}

/* RUN results in either direction, from elements that are `stride` apart. Each is read once, and
 * the window goes round in its registers. */
template <typename T>
DEVICE void filter_run(const T *elements, int stride, const float *weights, int taps, float *sums)
{
    float window[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        window[i] = i + 1 < RUN ? as_float(elements[i * stride]) : 0;
        sums[i] = 0;
    }
    elements += (RUN - 1) * stride;
    auto add_taps = [&](int count) {
        float turn[RUN];
        memcpy(turn, __builtin_assume_aligned(weights, CHUNK_BYTES), sizeof turn);
#pragma unroll
        for (int tap = 0; tap < RUN; tap++) {
            if (tap >= count)
                break;
            window[(tap + RUN - 1) % RUN] = as_float(elements[tap * stride]);
#pragma unroll
            for (int i = 0; i < RUN; i++)
                sums[i] = fmaf(turn[tap], window[(tap + i) % RUN], sums[i]);
        }
    };
#pragma unroll 1
    for (; taps >= RUN; taps -= RUN, weights += RUN, elements += RUN * stride)
        add_taps(RUN);
    add_taps(taps);
}

template <typename T> KERNEL void filter_any(JOB_LIST list)
{
    __shared__ tile_memory<BAND_BYTES> source;
    __shared__ tile_memory<FILTERED_BYTES> filtered;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    int channels = step.src.shape.channels, pixel_bytes = channels * (int)sizeof(T);
    int taps_across = step.window.width, taps_down = step.window.height;
    __shared__ float4 weights[2][(MAX_WINDOW + 1) / 4];
    float *across = (float *)weights[0], *down = (float *)weights[1];
    for (int i = (int)threadIdx.x; i < taps_across + taps_down; i += BLOCK_THREADS) {
        float scale = sizeof(T) > 1 ? 1 : i < taps_across ? ACROSS_SCALE : DOWN_SCALE;
        *(i < taps_across ? across + i : down + i - taps_across) =
            __ldg(constants_of<float>(step) + i) * scale;
    }

    int runs = ceil_div(rect.width, RUN);
    pixel_tile rows = interleaved_tile(filtered.bytes, rect.width, rect.height + taps_down - 1,
                                       channels * (int)sizeof(float));
    image_rect covered = {step.x + rect.x, 0, runs * RUN + taps_across - 1, 0};
    int band_rows = divide(BAND_BYTES, divider_by(loaded_row_bytes(covered.width, step.src.shape)));
    divider by_channels = divider_by(channels);
    for (int top = 0; top < rows.height; top += band_rows) {
        covered.y = step.y + rect.y + top;
        covered.height = imin(band_rows, rows.height - top);
        pixel_tile band = load_bordered_tile(source.bytes, step.src, step.window.border, covered);
        await_tile();
        for_each_cell(runs * channels, band.height, [&](int column, int y) {
            int first = column + divide(column, by_channels) * (RUN - 1) * channels;
            float sums[RUN];
            filter_run(tile_row<T>(band, y) + first, channels, across, taps_across, sums);
            int room = rows.row_stride / (int)sizeof(float) - first;
#pragma unroll
            for (int i = 0; i < RUN; i++)
                if (i < GROUP_PIXELS || room > GROUP_PIXELS * channels)
                    tile_row<float>(rows, top + y)[first + i * channels] = sums[i];
        });
        __syncthreads();
    }

    pixel_tile result = interleaved_tile(source.bytes, rect.width, rect.height, pixel_bytes);
    for_each_cell(rect.width * channels, ceil_div(rect.height, RUN), [&](int x, int run) {
        float sums[RUN];
        filter_run(tile_row<float>(rows, run * RUN) + x, rows.row_stride / (int)sizeof(float), down,
                   taps_down, sums);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            tile_row<T>(result, run * RUN + i)[x] =
                sizeof(T) == 1 ? (T)rounded_byte(sums[i]) : (T)sums[i];
    });
    store_tile<T>(job, rect, result, filtered.bytes);
}

template <int TAPS> static void plan_small(gpu_job *job)
{
    const image_shape &shape = job->step.dst.shape;
    job->kernel = by_channels(shape.channels, filter_small<TAPS, 1>, filter_small<TAPS, 3>,
                              filter_small<TAPS, 4>);
    job->tile_width = even_width(shape.width, SMALL_ROW_BYTES / shape.channels);
    int rows = SMALL_TILE_BYTES / loaded_row_bytes(job->tile_width + TAPS - 1, job->step.src.shape);
    job->tile_height = even_part(shape.height, rows - (TAPS - 1), 1);
}

static void plan_any(gpu_job *job)
{
    const image_step &step = job->step;
    int taps_down = step.window.height, float_bytes = step.src.shape.channels * (int)sizeof(float);
    job->kernel = step.src.shape.type == TYPE_U8 ? filter_any<uint8_t> : filter_any<float>;

    /* Narrow enough that most of the filtered rows are not shared with the next tile down. */
    int wanted_rows = imax(32, 3 * taps_down);
    job->tile_width = even_width(step.dst.shape.width, FILTERED_BYTES / wanted_rows / float_bytes);
    int rows = imin(FILTERED_BYTES / tile_stride(job->tile_width, float_bytes) - (taps_down - 1),
                    BAND_BYTES / tile_row_bytes(job->tile_width, step.src.shape));
    job->tile_height = even_part(step.dst.shape.height, rows & -RUN, RUN);
    job->least_height = 2 * RUN;
}

void plan_filter(gpu_job *job)
{
    const window_params &window = job->step.window;
    bool square_bytes = job->step.src.shape.type == TYPE_U8 && window.width == window.height;
    if (square_bytes && window.width == 3)
        plan_small<3>(job);
    else if (square_bytes && window.width == 5)
        plan_small<5>(job);
    else if (!plan_small_float_window<filter_float_window, 3>(job) &&
             !plan_small_float_window<filter_float_window, 5>(job))
        plan_any(job);
}
