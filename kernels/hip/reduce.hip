/* Reductions. They add integers, so the order in which blocks finish changes nothing. */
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
