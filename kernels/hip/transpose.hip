/* Transposition, from one tile to another. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

enum { TRANSPOSED_WIDTH = 32 };

KERNEL void transpose(JOB_LIST list)
{
    __shared__ tile_memory<> source, result;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    int pixel_bytes = shape_pixel_bytes(step.src.shape);
    pixel_tile from = load_tile(source.bytes, step.src, {rect.y, rect.x, rect.height, rect.width});
    pixel_tile to = interleaved_tile(result.bytes, rect.width, rect.height, pixel_bytes);
    await_tile();
    for_each_cell(rect.width, rect.height, [&](int x, int y) {
        for (int i = 0; i < pixel_bytes; i++)
            tile_row(to, y)[x * pixel_bytes + i] = tile_row(from, x)[y * pixel_bytes + i];
    });
    __syncthreads();
    write_tile(step.dst, rect.x, rect.y, to);
}

void plan_transpose(gpu_job *job)
{
    int column_bytes = TILE_BYTES / TRANSPOSED_WIDTH - 2 * CHUNK_BYTES;
    job->kernel = transpose;
    job->tile_width = TRANSPOSED_WIDTH;
    job->tile_height = column_bytes / shape_pixel_bytes(job->step.src.shape) & -GROUP_PIXELS;
}
