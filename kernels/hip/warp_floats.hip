/* Warping floats, sampled linearly. A tile would hold only a few pixels for each thread, so here a
 * thread reads its own through the cache, and stores them from its registers. Threads locate a
 * pixel each, but then take an element each, so that a load touches as few cache lines as it can.
 */
#include "kernels/hip/warp.h"

enum {
    TILE_WIDTH = 32,
    ROWS = 4, /* of a thread */
    TILE_HEIGHT = BLOCK_THREADS / TILE_WIDTH * ROWS
};

template <int CHANNELS>
DEVICE void sample_column(float (&made)[ROWS], const image_step &step,
                          const warp_position *positions, int c)
{
    const image_view image = step.src;
    border_mode border = step.window.border.mode;
    int outside = 0;
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        warp_position at = positions[i * TILE_WIDTH];
        int x = warp_first(at.x, WARP_LINEAR), y = warp_first(at.y, WARP_LINEAR);
        int inner_x = iclamp(x, 0, image.shape.width - 2),
            inner_y = iclamp(y, 0, image.shape.height - 2);
        outside |= (x != inner_x || y != inner_y) << i;
        const uint8_t *first =
            view_row(&image, inner_y) + (inner_x * CHANNELS + c) * (int)sizeof(float);
        made[i] = weigh_window<WARP_LINEAR>(at, border, [&](int right, int down) {
            return __ldg((const float *)(first + down * image.row_stride) + right * CHANNELS);
        });
    }
    if (outside)
        rotate_through(made, [&, i = -1](float inner) mutable {
            return outside >> ++i & 1
                       ? warp_sample(&step.src, &step.window.border, positions[i * TILE_WIDTH], c,
                                     WARP_LINEAR, TYPE_F32)
                       : inner;
        });
}

template <int CHANNELS> DENSE_KERNEL void warp_floats(JOB_LIST list)
{
    __shared__ warp_position positions[TILE_HEIGHT * TILE_WIDTH];
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    int lane = (int)threadIdx.x % TILE_WIDTH, y = (int)threadIdx.x / TILE_WIDTH * ROWS;
    warp_position *own = positions + y * TILE_WIDTH;
#pragma unroll
    for (int i = 0; i < ROWS && lane < rect.width && y < rect.height; i++)
        own[i * TILE_WIDTH + lane] =
            warp_locate(&step, step.x + rect.x + lane,
                        step.y + rect.y + imin(y + i, rect.height - 1), WARP_LINEAR);
    __syncthreads();
#pragma unroll 1
    for (int i = lane; i < rect.width * CHANNELS && y < rect.height; i += TILE_WIDTH) {
        float made[ROWS];
        sample_column<CHANNELS>(made, step, own + i / CHANNELS, i % CHANNELS);
        store_floats(step, made, rect.x + i / CHANNELS, rect.y + y, i % CHANNELS, rect.height - y);
    }
}

bool plan_warp_of_floats(gpu_job *job)
{
    const image_step &step = job->step;
    const image_shape &shape = step.src.shape;
    if (shape.type != TYPE_F32 || step.window.width != WARP_LINEAR ||
        imin(shape.width, shape.height) < 2)
        return false;
    /* Where a row of the result cuts steeply through the source, each lane has its own cache line.
     */
    if (step.warp.kind < WARP_MAP && fabs(step.warp.matrix[3]) > 0.3 * fabs(step.warp.matrix[8]))
        return false;
    job->kernel = by_channels(shape.channels, warp_floats<1>, warp_floats<3>, warp_floats<4>);
    job->tile_width = TILE_WIDTH;
    job->tile_height = job->least_height = TILE_HEIGHT;
    return true;
}
