/* Reductions. They add or compare integers, so the order in which blocks finish changes nothing. */
#include "kernels/hip/load.h"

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
    __shared__ tile_memory<> memory;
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
    plan_plain_tiles(job);
}

/* Of one thread's pixels, by channel. */
struct value_range {
    float low[MAX_CHANNELS], high[MAX_CHANNELS];
};

template <int CHANNELS> DEVICE void range_of_bytes(value_range *range, const pixel_tile &tile)
{
    int low[] = {255, 255, 255, 255}, high[MAX_CHANNELS] = {};
    for_each_cell(ceil_div(tile.width, GROUP_PIXELS), tile.height, [&](int index, int y) {
        pixel_group group = read_group<CHANNELS>(tile, index, y);
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS * CHANNELS; i++) {
            int pixel = i / CHANNELS, c = i % CHANNELS;
            if (pixel == 0 || index * GROUP_PIXELS + pixel < tile.width) {
                low[c] = imin(low[c], (int)group.at[pixel][c]);
                high[c] = imax(high[c], (int)group.at[pixel][c]);
            }
        }
    });
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        range->low[c] = (float)low[c];
        range->high[c] = (float)high[c];
    }
}

DEVICE void range_of_floats(value_range *range, const pixel_tile &tile, image_shape shape)
{
    shape.type = TYPE_F32;
    for_each_cell(tile.width, tile.height, [&](int x, int y) {
        float pixel[MAX_CHANNELS];
        read_pixel(tile, shape, x, y, pixel);
#pragma unroll
        for (int c = 0; c < MAX_CHANNELS; c++) {
            range->low[c] = fminf(range->low[c], pixel[c]);
            range->high[c] = fmaxf(range->high[c], pixel[c]);
        }
    });
}

/* Most tiles hold no new extreme, and an old value of the counter is enough to show that. */
DEVICE void raise_counter(uint32_t *counter, uint32_t known, uint32_t key)
{
    if (!__ballot(key > known))
        return;
    for (int distance = warpSize / 2; distance > 0; distance /= 2) {
        uint32_t other = __shfl_down(key, distance);
        key = other > key ? other : key;
    }
    if (threadIdx.x % warpSize == 0)
        atomicMax(counter, key);
}

KERNEL void find_range(job_list list)
{
    __shared__ tile_memory<> memory;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    const image_shape shape = step.src.shape;
    pixel_tile tile = load_tile(memory.bytes, step.src, rect);
    channel_range *counters = in_global((channel_range *)step.counters), known[MAX_CHANNELS];
    value_range range;
#pragma unroll
    for (int c = 0; c < MAX_CHANNELS; c++) {
        known[c] = counters[c];
        range.low[c] = INFINITY;
        range.high[c] = -INFINITY;
    }
    await_tile();

    if (shape.type == TYPE_U8)
        with_channels(shape.channels, [&](auto channels) {
            range_of_bytes<decltype(channels)::value>(&range, tile);
        });
    else
        range_of_floats(&range, tile, shape);
#pragma unroll
    for (int c = 0; c < MAX_CHANNELS; c++)
        if (c < shape.channels) {
            raise_counter(&counters[c].low, known[c].low, range_key(-range.low[c]));
            raise_counter(&counters[c].high, known[c].high, range_key(range.high[c]));
        }
}

void plan_range(gpu_job *job)
{
    job->kernel = find_range;
    plan_plain_tiles(job);
}
