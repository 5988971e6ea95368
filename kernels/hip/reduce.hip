/* Reductions. They add or compare integers, so the order in which blocks finish changes nothing. */
#include "kernels/hip/pairs.h"
#include "kernels/hip/runs.h"

enum { RANGED_BYTES = 48 << 10 }; /* by a block */

DEVICE void add_to_counter(void *counter, long long value)
{
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
        value += __shfl_down(value, distance);
    if (threadIdx.x % warpSize == 0)
        atomicAdd((unsigned long long *)in_global(counter), (unsigned long long)value);
}

DEVICE int32_t luma_units(const float *pixel, int channels, int type, float scale)
{
    float luma = channels == 1 ? pixel[0] : color_luma(pixel[0], pixel[1], pixel[2], type);
    return color_luma_units(luma, scale);
}

template <int CHANNELS> DEVICE long long luma_of_bytes(const pixel_tile &tile, float scale)
{
    long long sum = 0;
    for_each_cell(ceil_div(tile.width, GROUP_PIXELS), tile.height, [&](int index, int y) {
        pixel_group group = read_group<CHANNELS>(tile, index, y);
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS; i++) {
            const uint32_t *bytes = group.at[i];
            float pixel[] = {(float)bytes[0], (float)bytes[1], (float)bytes[2]};
            int32_t units = luma_units(pixel, CHANNELS, TYPE_U8, scale);
            sum += index * GROUP_PIXELS + i < tile.width ? units : 0;
        }
    });
    return sum;
}

KERNEL void luma_sum(job_list list)
{
    __shared__ tile_memory<SOLE_TILE_BYTES> memory;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    const image_shape shape = step.src.shape;
    float scale = step.luma_scale;
    pixel_tile tile = load_tile(memory.bytes, step.src, rect);
    await_tile();

    long long sum = 0;
    if (shape.type == TYPE_U8)
        with_channels(shape.channels, [&](auto channels) {
            sum = luma_of_bytes<decltype(channels)::value>(tile, scale);
        });
    else
        for_each_cell(tile.width, tile.height, [&](int x, int y) {
            float pixel[MAX_CHANNELS];
            read_pixel(tile, shape, x, y, pixel);
            sum += luma_units(pixel, shape.channels, TYPE_F32, scale);
        });
    add_to_counter(step.counters, sum);
}

void plan_luma_sum(gpu_job *job)
{
    job->kernel = luma_sum;
    plan_plain_tiles(job, SOLE_TILE_BYTES);
}

/* Of one thread's values. */
struct value_range {
    float low = INFINITY, high = -INFINITY;

    __device__ void include(float least, float greatest)
    {
        low = fminf(low, least);
        high = fmaxf(high, greatest);
    }
};

/* Bytes are compared in pairs, each place in a run by itself, and sorted into channels at the end.
 */
template <typename T, int CHANNELS>
DEVICE void range_of_rect(value_range *ranges, tile_memory<> *memory, const image_view &image,
                          image_rect rect)
{
    constexpr int PAIRS = RUN_BYTES / 2;
    auto first_byte = [](int pair) { return pair / 2 * 4 + pair % 2; };
    uint32_t low[PAIRS], high[PAIRS] = {};
    memset(low, 0xff, sizeof low);
    for_each_part(memory, image, rect, [&](const pixel_tile &tile, image_rect) {
        auto include_run = [&](const uint32_t *words) {
#pragma unroll
            for (int i = 0; i < PAIRS; i++) {
                low[i] = pair_extreme<false>(low[i], high_pair(words, first_byte(i)));
                high[i] = pair_extreme<true>(high[i], high_pair(words, first_byte(i)));
            }
        };
        auto include_pixel = [&](int x, int y) {
#pragma unroll
            for (int c = 0; c < CHANNELS; c++) {
                float value = exact_float(tile_row<T>(tile, y)[x * CHANNELS + c]);
                ranges[c].include(value, value);
            }
        };
        if (sizeof(T) == 1)
            for_each_run<CHANNELS>(tile, include_run, include_pixel);
        else
            for_each_cell(tile.width, tile.height, include_pixel);
    });
#pragma unroll
    for (int i = 0; sizeof(T) == 1 && i < RUN_BYTES; i++) {
        int pair = i / 2, half = i % 2;
        ranges[(first_byte(pair) + 2 * half) % CHANNELS].include(
            (float)byte_of(low + pair, 2 * half + 1), (float)byte_of(high + pair, 2 * half + 1));
    }
}

DEVICE void raise_counter(uint32_t *counter, uint32_t key)
{
    for (int distance = warpSize / 2; distance > 0; distance /= 2) {
        uint32_t other = __shfl_down(key, distance);
        key = other > key ? other : key;
    }
    if (threadIdx.x % warpSize == 0)
        atomicMax(counter, key);
}

/* CHANNELS is of one plane. */
template <typename T, int CHANNELS> KERNEL void find_range(job_list list)
{
    __shared__ tile_memory<> memory;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    channel_range *counters = in_global((channel_range *)step.counters);
    for (int first = 0; first < step.src.shape.channels; first += CHANNELS) {
        value_range ranges[CHANNELS];
        range_of_rect<T, CHANNELS>(ranges, &memory, plane_or_whole(step.src, first), rect);
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            raise_counter(&counters[first + c].low, range_key(-ranges[c].low));
            raise_counter(&counters[first + c].high, range_key(ranges[c].high));
        }
    }
}

template <typename T> static gpu_kernel range_kernel(int channels)
{
    return by_channels(channels, find_range<T, 1>, find_range<T, 3>, find_range<T, 4>);
}

void plan_range(gpu_job *job)
{
    const image_shape &shape = job->step.src.shape;
    int channels = shape_interleave(shape), pixel_bytes = shape_pixel_bytes(shape);
    job->kernel =
        shape.type == TYPE_U8 ? range_kernel<uint8_t>(channels) : range_kernel<float>(channels);
    job->tile_width = even_width(shape.width, PLAIN_ROW_BYTES / pixel_bytes);
    job->tile_height = RANGED_BYTES / (job->tile_width * pixel_bytes);
}
