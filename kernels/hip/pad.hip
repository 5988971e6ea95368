/* Padding: a load with a border, and a plain store. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

KERNEL void pad(job_list list)
{
    __shared__ tile_memory<> memory;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    pixel_tile tile = tile_like(memory.bytes, rect.width, rect.height, step.src.shape);
    load_bordered_tile(tile, step, step.x + rect.x, step.y + rect.y);
    __syncthreads();
    write_tile(step.dst, rect.x, rect.y, tile);
}

void plan_pad(gpu_job *job)
{
    job->kernel = pad;
    plan_plain_tiles(job, job->step.src.shape);
}
