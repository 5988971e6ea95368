/* Resampling. The source passes through one tile in bands, is resampled across into another, and
 * from there down. */
#include "kernels/hip/load.h"
#include "kernels/hip/resample_taps.h"
#include "kernels/hip/store.h"

enum {
    ROWS_AT_ONCE = 4,       /* that share a column's weights */
    RESULT_ROW_BYTES = 384, /* of a tile: tall tiles resample fewer rows twice */
    SOURCE_ROW_BYTES = 816, /* likewise, unless that would be under STEEP_WIDTH results */
    STEEP_WIDTH = 16,
    RESAMPLE_TILE_BYTES = per_vendor(16 << 10, 27 << 9),
    WIDENED_BYTES =
        per_vendor(24 << 10, 18 << 10), /* of bytes that have become floats in the pass across */
    NARROW_BYTES = per_vendor(16 << 10, 9 << 10), /* of those bytes before it */
    WIDENED_AT_ONCE = per_vendor(8, 4)
};

/* Runs add(tap, weights) over a window, sizeof(Weights) bytes of weights at a time, and leaves the
 * rounded results in `sums`, unclamped. */
template <typename Weights, int COUNT, typename Add>
DEVICE void fixed_sums(const axis_taps &taps, int index, int tap_count, uint32_t (&sums)[COUNT],
                       Add add)
{
    const weight_format &format = taps.format;
    const int16_t *weights = weights_of<int16_t>(taps, index);
    uint32_t half = 1u << (format.bits - 1) >> (format.parts - 1) * LOW_PART_BITS;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        sums[i] = half;
#pragma unroll 1
    for (int part = 1;; part++, weights += format.length) {
        int tap = 0;
#pragma unroll 1
        do {
            add(tap, *(const Weights *)(weights + tap));
            tap += sizeof(Weights) / sizeof *weights;
        } while (tap < tap_count);
        if (part == format.parts)
            break;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            sums[i] <<= LOW_PART_BITS;
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        sums[i] = (int32_t)sums[i] >> format.bits;
}

/* Adds four pixels to the sum of each channel. */
template <int CHANNELS> DEVICE void add_quad(uint32_t *sums, const uint8_t *from, uint2 weights)
{
    uint32_t words[CHANNELS + 1] = {};
    read_words<CHANNELS>(words, from);
#pragma unroll
    for (int tap = 0; tap < QUAD; tap += 2)
#pragma unroll
        for (int c = 0; c < CHANNELS; c += 2) {
            /* This channel of two taps, then the next channel of the same two. */
            int byte = tap * CHANNELS + c, order = byte % 4 * 0x1111 + CHANNELS * 0x1010 + 0x1100;
            uint32_t low = words[byte / 4], high = words[byte / 4 + 1];
            sums[c] = add_products<false>(sums[c], tap ? weights.y : weights.x, low, high, order);
            if (c + 1 < CHANNELS)
                sums[c + 1] =
                    add_products<true>(sums[c + 1], tap ? weights.y : weights.x, low, high, order);
        }
}

/* `from` begins at column `left` of the source. */
template <int CHANNELS>
DEVICE void bytes_across(const pixel_tile &from, const pixel_tile &to, const axis_taps &taps,
                         int left)
{
    for_each_cell(to.width, ceil_div(to.height, ROWS_AT_ONCE), [&](int x, int rows) {
        source_span span = taps.spans[x];
        int y = rows * ROWS_AT_ONCE, byte = (span.first - left) * CHANNELS;
        uint32_t sums[ROWS_AT_ONCE * CHANNELS];
        fixed_sums<uint2>(taps, x, span.count, sums, [&](int tap, uint2 weights) {
#pragma unroll
            for (int i = 0; i < ROWS_AT_ONCE; i++)
                add_quad<CHANNELS>(sums + i * CHANNELS,
                                   tile_row(from, y + i) + byte + tap * CHANNELS, weights);
        });
#pragma unroll
        for (int i = 0; i < ROWS_AT_ONCE * CHANNELS; i++)
            (tile_row(to, y + i / CHANNELS) + x * CHANNELS)[i % CHANNELS] =
                (uint8_t)iclamp((int32_t)sums[i], 0, 255);
    });
}

/* Adds a word from each of two rows to the sums of its four bytes. */
DEVICE void add_rows(uint32_t *sums, uint32_t upper, uint32_t lower, uint32_t weights)
{
    sums[0] = add_products<false>(sums[0], weights, upper, lower, 0x5140);
    sums[1] = add_products<true>(sums[1], weights, upper, lower, 0x5140);
    sums[2] = add_products<false>(sums[2], weights, upper, lower, 0x7362);
    sums[3] = add_products<true>(sums[3], weights, upper, lower, 0x7362);
}

/* `from` begins at row `top` of the source. */
DEVICE void bytes_down(const pixel_tile &from, const pixel_tile &to, const axis_taps &taps, int top)
{
    for_each_cell(to.row_stride / CHUNK_BYTES, to.height, [&](int column, int y) {
        source_span span = taps.spans[y];
        uint32_t sums[CHUNK_BYTES];
        fixed_sums<uint32_t>(taps, y, span.count, sums, [&](int tap, uint32_t weights) {
            uint4 upper = tile_row<uint4>(from, span.first - top + tap)[column];
            uint4 lower = tile_row<uint4>(from, span.first - top + tap + 1)[column];
            add_rows(sums, upper.x, lower.x, weights);
            add_rows(sums + 4, upper.y, lower.y, weights);
            add_rows(sums + 8, upper.z, lower.z, weights);
            add_rows(sums + 12, upper.w, lower.w, weights);
        });
        auto word = [&](int i) {
            return pack_clamped(sums[i], sums[i + 1], sums[i + 2], sums[i + 3]);
        };
        tile_row<uint4>(to, y)[column] = make_uint4(word(0), word(4), word(8), word(12));
    });
}

DEVICE void floats_across(const pixel_tile &from, const pixel_tile &to, const axis_taps &taps,
                          int left, int channels)
{
    divider by_channels = divider_by(channels);
    for_each_cell(
        to.width * channels, ceil_div(to.height, ROWS_AT_ONCE), [&](int column, int rows) {
            int x = divide(column, by_channels), y = rows * ROWS_AT_ONCE;
            source_span span = taps.spans[x];
            int first = column + (span.first - left - x) * channels;
            float sums[ROWS_AT_ONCE] = {};
#pragma unroll 2
            for (int tap = 0; tap < span.count; tap++) {
                float weight = weights_of<float>(taps, x)[tap];
#pragma unroll
                for (int i = 0; i < ROWS_AT_ONCE; i++)
                    sums[i] =
                        fmaf(weight, tile_row<float>(from, y + i)[first + tap * channels], sums[i]);
            }
#pragma unroll
            for (int i = 0; i < ROWS_AT_ONCE; i++)
                tile_row<float>(to, y + i)[column] = sums[i];
        });
}

/* The pass across of bytes that are summed in floats. A byte's bits, read as a float, are its value
 * times 2^-149. Scaling the weights and the sums makes up for that, and changes no rounding. */
template <int CHANNELS>
DEVICE void widen_across(const pixel_tile &from, const pixel_tile &to, const axis_taps &taps,
                         int left)
{
    for_each_cell(to.width, ceil_div(to.height, WIDENED_AT_ONCE), [&](int x, int rows) {
        source_span span = taps.spans[x];
        int y = rows * WIDENED_AT_ONCE;
        float sums[WIDENED_AT_ONCE][CHANNELS] = {};
#pragma unroll 1
        for (int tap = 0; tap < span.count; tap += QUAD) {
            const float *weights = weights_of<float>(taps, x) + tap;
            float2 low = *(const float2 *)weights, high = *(const float2 *)(weights + 2);
            float quad[] = {low.x, low.y, high.x, high.y};
#pragma unroll
            for (int i = 0; i < WIDENED_AT_ONCE; i++) {
                uint32_t words[CHANNELS];
                read_words<CHANNELS>(words,
                                     tile_row(from, y + i) + (span.first - left + tap) * CHANNELS);
#pragma unroll
                for (int byte = 0; byte < QUAD * CHANNELS; byte++) {
                    float &sum = sums[i][byte % CHANNELS];
                    sum = fmaf(quad[byte / CHANNELS] * 0x1p120f, bits_float(byte_of(words, byte)),
                               sum);
                }
            }
        }
#pragma unroll
        for (int i = 0; i < WIDENED_AT_ONCE * CHANNELS; i++)
            (tile_row<float>(to, y + i / CHANNELS) + x * CHANNELS)[i % CHANNELS] =
                sums[i / CHANNELS][i % CHANNELS] * 0x1p29f;
    });
}

/* `to` holds elements of type T. A chunk from each half of a row shares the weights. */
template <typename T>
DEVICE void floats_down(const pixel_tile &from, const pixel_tile &to, const axis_taps &taps,
                        int top)
{
    int chunks = from.row_stride / CHUNK_BYTES;
    for_each_cell(ceil_div(chunks, 2), to.height, [&](int column, int y) {
        source_span span = taps.spans[y];
        int columns[] = {column, column + chunks / 2};
        float sums[2][4] = {};
#pragma unroll 4
        for (int tap = 0; tap < span.count; tap++) {
            float weight = weights_of<float>(taps, y)[tap];
#pragma unroll
            for (int half = 0; half < 2; half++) {
                float4 chunk = tile_row<float4>(from, span.first - top + tap)[columns[half]];
                float values[] = {chunk.x, chunk.y, chunk.z, chunk.w};
#pragma unroll
                for (int i = 0; i < 4; i++)
                    sums[half][i] = fmaf(weight, values[i], sums[half][i]);
            }
        }
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const float *sum = sums[half];
            if (sizeof(T) == 1)
                tile_row<uint32_t>(to, y)[columns[half]] = pack_rounded(sum);
            else
                tile_row<float4>(to, y)[columns[half]] =
                    make_float4(sum[0], sum[1], sum[2], sum[3]);
        }
    });
}

/* All that the first `count` results read. */
DEVICE source_span whole_span(const axis_taps &taps, int count)
{
    source_span first = taps.spans[0], last = taps.spans[count - 1];
    return {first.first, last.first + last.count - first.first};
}

/* The memory for a band of the source, and later for the result. */
INLINE constexpr int band_bytes(int source_size, int middle_size)
{
    return middle_size > source_size ? NARROW_BYTES : RESAMPLE_TILE_BYTES;
}

/* The memory for the rows between the passes. Bytes that are widened need more. */
INLINE constexpr int middle_bytes(int source_size, int middle_size)
{
    return middle_size > source_size ? WIDENED_BYTES : RESAMPLE_TILE_BYTES;
}

INLINE constexpr int rows_at_once(int source_size, int middle_size)
{
    return middle_size > source_size ? WIDENED_AT_ONCE : ROWS_AT_ONCE;
}

/* T is the type of the source, and Middle that of the rows between the passes. */
template <typename T, typename Middle, int CHANNELS>
DENSE_KERNEL_IF(sizeof(T) > 1)
void resample(JOB_LIST list)
{
    constexpr int BAND_BYTES = band_bytes(sizeof(T), sizeof(Middle));
    __shared__ tile_memory<BAND_BYTES> source;
    __shared__ tile_memory<middle_bytes(sizeof(T), sizeof(Middle))> narrowed;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    job_taps taps = taps_of(job, rect);
    source_span columns = whole_span(taps.across, rect.width);
    source_span rows = whole_span(taps.down, rect.height);
    image_view image = job.step.src;
    image.shape.planar = false;
    image.shape.type = sizeof(T) == 1 ? TYPE_U8 : TYPE_F32;
    image.shape.channels = CHANNELS ? CHANNELS : image.shape.channels;
    int pixel_bytes = shape_pixel_bytes(image.shape);

    pixel_tile middle = interleaved_tile(narrowed.bytes, rect.width, rows.count,
                                         image.shape.channels * (int)sizeof(Middle));
    int band_rows = divide(BAND_BYTES, divider_by(loaded_row_bytes(columns.count, image.shape))) &
                    -rows_at_once(sizeof(T), sizeof(Middle));
    for (int y = 0; y < rows.count; y += band_rows) {
        image_rect covered = {columns.first, rows.first + y, columns.count,
                              imin(band_rows, rows.count - y)};
        pixel_tile band = load_tile(source.bytes, image, covered);
        await_tile();
        pixel_tile to = tile_rows(middle, y, band.height);
        if constexpr (sizeof(Middle) == 1)
            bytes_across<CHANNELS>(band, to, taps.across, columns.first);
        else if constexpr (sizeof(T) == 1)
            widen_across<CHANNELS>(band, to, taps.across, columns.first);
        else
            floats_across(band, to, taps.across, columns.first, image.shape.channels);
        __syncthreads();
    }

    pixel_tile result = interleaved_tile(source.bytes, rect.width, rect.height, pixel_bytes);
    if constexpr (sizeof(Middle) == 1)
        bytes_down(middle, result, taps.down, rows.first);
    else
        floats_down<T>(middle, result, taps.down, rows.first);
    store_tile<T, CHANNELS>(job, rect, result, narrowed.bytes);
}

/* One element's sum over a window, in the arithmetic of either type. */
struct running_sum {
    int32_t fixed;
    float real;
};

DEVICE void add_tap(running_sum *sum, const axis_taps &taps, int index, int tap, float value,
                    int type)
{
    if (type != TYPE_U8) {
        sum->real = fmaf(weights_of<float>(taps, index)[tap], value, sum->real);
        return;
    }
    const int16_t *parts = weights_of<int16_t>(taps, index) + tap;
    int32_t weight = taps.format.parts == 1
                         ? parts[0]
                         : parts[0] * (1 << LOW_PART_BITS) + parts[taps.format.length];
    sum->fixed += weight * (int32_t)value;
}

DEVICE float sum_result(running_sum sum, const axis_taps &taps, int type)
{
    return type == TYPE_U8 ? (float)fixed_sum_to_u8(sum.fixed, taps.format.bits) : sum.real;
}

/* For windows too large for any tile. A block makes a few pixels of one row, straight from the
 * image, and a thread for each element keeps its sum from one band of rows to the next. */
KERNEL void resample_steep(JOB_LIST list)
{
    __shared__ tile_memory<> narrowed;
    __shared__ tile_memory<STEEP_WIDTH * MAX_CHANNELS * sizeof(float)> finished;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_view image = job.step.src;
    job_taps taps = taps_of(job, rect);
    source_span rows = taps.down.spans[0];
    int type = image.shape.type, channels = image.shape.channels, elements = rect.width * channels;
    int summed = resample_is_fixed(&job.step) ? TYPE_U8 : TYPE_F32;
    int own = (int)threadIdx.x, band_rows = TILE_BYTES / (int)sizeof(float) / elements;
    float *band = (float *)narrowed.bytes;

    running_sum down = {};
    for (int top = 0; top < rows.count; top += band_rows) {
        int height = imin(band_rows, rows.count - top);
        for_each_cell(elements, height, [&](int i, int y) {
            int x = i / channels;
            source_span span = taps.across.spans[x];
            const uint8_t *first = view_at(&image, span.first, rows.first + top + y, i % channels);
            running_sum across = {};
            for (int tap = 0; tap < span.count; tap++)
                add_tap(&across, taps.across, x, tap, element_load(first, tap * channels, type),
                        summed);
            band[y * elements + i] = sum_result(across, taps.across, summed);
        });
        __syncthreads();
        for (int y = 0; own < elements && y < height; y++)
            add_tap(&down, taps.down, 0, top + y, band[y * elements + own], summed);
        __syncthreads();
    }

    if (own < elements)
        element_store(finished.bytes, own, type, sum_result(down, taps.down, summed));
    store_pixels<false>(job, rect, tile_like(finished.bytes, rect.width, 1, image.shape),
                        narrowed.bytes);
}

/* How many adjacent results are sure to read no more than `pixels` of the source. */
static int results_within(const resample_axis &axis, int pixels)
{
    int beyond_first = pixels - axis_max_taps(&axis) - 1;
    return beyond_first < 0 ? 0 : 1 + (int)fmin(beyond_first / axis.scale, TILE_BYTES);
}

/* Returns whether any tile fits. */
static bool plan_tiles(gpu_job *job)
{
    const image_step &step = job->step;
    const resample_axis &across = step.resample.horizontal, &down = step.resample.vertical;
    int pixel_bytes = shape_pixel_bytes(step.src.shape);
    int middle_pixel =
        step.src.shape.channels * (resample_is_fixed(&step) ? 1 : (int)sizeof(float));
    int band = band_bytes(pixel_bytes, middle_pixel),
        room = middle_bytes(pixel_bytes, middle_pixel);
    int at_once = rows_at_once(pixel_bytes, middle_pixel);

    int widest = imin(results_within(across, SOURCE_ROW_BYTES / pixel_bytes),
                      imin(RESULT_ROW_BYTES, room / (3 * axis_max_taps(&down))) / middle_pixel);
    if (widest < STEEP_WIDTH) {
        int longest_row = (band / at_once - 2 * CHUNK_BYTES) / pixel_bytes & -STEEP_WIDTH;
        widest = imin(results_within(across, longest_row), imax(widest, GROUP_PIXELS));
        if (widest < GROUP_PIXELS)
            return false;
    }
    job->tile_width = even_width(step.dst.shape.width, widest);

    /* The pass down reads rows in pairs, so perhaps one more than it needs. */
    int rows = room / tile_stride(job->tile_width, middle_pixel);
    int tallest = imin(results_within(down, (rows - 1) & -at_once),
                       band / tile_stride(job->tile_width, pixel_bytes));
    if (tallest == 0)
        return false;
    job->tile_height = even_part(step.dst.shape.height, tallest, 1);
    return true;
}

template <typename Middle> static gpu_kernel kernel_for_bytes(int channels)
{
    return by_channels(channels, resample<uint8_t, Middle, 1>, resample<uint8_t, Middle, 3>,
                       resample<uint8_t, Middle, 4>);
}

void plan_resample(gpu_job *job)
{
    const image_shape &shape = job->step.src.shape;
    job->has_taps = true;
    job->workspace_bytes = taps_bytes(job->step);
    if constexpr (!FOR_AMD)
        if (plan_halving(job))
            return;
    if (plan_gathering(job))
        return;
    if (!plan_tiles(job)) {
        job->kernel = resample_steep;
        job->tile_width = STEEP_WIDTH;
        job->tile_height = 1;
    } else if (shape.type == TYPE_U8) {
        job->kernel = resample_is_fixed(&job->step) ? kernel_for_bytes<uint8_t>(shape.channels)
                                                    : kernel_for_bytes<float>(shape.channels);
    } else {
        job->kernel = resample<float, float, ANY_CHANNELS>;
    }
}
