/* Padding: a load with a border, and a plain store. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

KERNEL void pad(job_list list)
{
    __shared__ tile_memory<> memory;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    pixel_tile tile = load_window_tile(memory.bytes, step, rect);
    await_tile();
    write_tile(step.dst, rect.x, rect.y, tile);
}

void plan_pad(gpu_job *job)
{
    job->kernel = pad;
    plan_plain_tiles(job);
}
