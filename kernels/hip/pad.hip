/* Padding and filling: a load with a border, or with a part overwritten, and a plain store. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

KERNEL void pad(JOB_LIST list)
{
    __shared__ tile_memory<SOLE_TILE_BYTES> memory;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    pixel_tile tile = load_window_tile(memory.bytes, step, rect);
    await_tile();
    write_tile(step.dst, rect.x, rect.y, tile);
}

void plan_pad(gpu_job *job)
{
    job->kernel = pad;
    plan_plain_tiles(job, SOLE_TILE_BYTES);
}

KERNEL void fill(JOB_LIST list)
{
    __shared__ tile_memory<SOLE_TILE_BYTES> memory;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    pixel_tile tile = load_tile(memory.bytes, step.src, rect);
    const image_shape shape = step.src.shape;
    image_rect filled = fill_within(&step, rect);
    await_tile();
#pragma unroll 1
    for (int c = 0; c < shape.channels; c++) {
        float value = step.fill.value[step.first_channel + c];
        for_each_cell(filled.width, filled.height, [&](int x, int y) {
            element_store(tile_at(tile, shape, filled.x + x, filled.y + y, c), 0, shape.type,
                          value);
        });
    }
    __syncthreads();
    write_tile(step.dst, rect.x, rect.y, tile);
}

void plan_fill(gpu_job *job)
{
    job->kernel = fill;
    plan_plain_tiles(job, SOLE_TILE_BYTES);
}
