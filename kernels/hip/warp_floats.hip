/* Warping floats, sampled linearly. A tile would hold only a few pixels for each thread, so here a
 * thread reads its own through the cache, and stores them from its registers. */
#include "kernels/hip/warp.h"

enum {
    TILE_WIDTH = 32,
    ROWS = 4, /* of a thread */
    TILE_HEIGHT = BLOCK_THREADS / TILE_WIDTH * ROWS
};

template <int CHANNELS>
DEVICE void sample_floats(float (*made)[ROWS], const image_step &step,
                          const warp_position *positions)
{
    const image_view image = step.src;
    border_mode border = step.window.border.mode;
    int outside = 0;
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        warp_position at = positions[i];
        int x = warp_first(at.x, WARP_LINEAR), y = warp_first(at.y, WARP_LINEAR);
        int inner_x = iclamp(x, 0, image.shape.width - 2),
            inner_y = iclamp(y, 0, image.shape.height - 2);
        outside |= (x != inner_x || y != inner_y) << i;
        const uint8_t *first = view_row(&image, inner_y) + inner_x * CHANNELS * (int)sizeof(float);
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            made[c][i] = weigh_window<WARP_LINEAR>(at, border, [&](int right, int down) {
                return __ldg((const float *)(first + down * image.row_stride) + right * CHANNELS +
                             c);
            });
    }
    if (!outside)
        return;
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        if (!(outside >> i & 1))
            continue;
        float pixel[CHANNELS] = {};
        int c = 0;
        rotate_through(pixel, [&](float) {
            return warp_sample(&step.src, &step.window.border, positions[i], c++, WARP_LINEAR,
                               TYPE_F32);
        });
#pragma unroll
        for (c = 0; c < CHANNELS; c++)
            made[c][i] = pixel[c];
    }
}

template <int CHANNELS> KERNEL void warp_floats(JOB_LIST list)
{
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    int x = (int)threadIdx.x % TILE_WIDTH, y = (int)threadIdx.x / TILE_WIDTH * ROWS;
    if (x >= rect.width || y >= rect.height)
        return;
    warp_position positions[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        positions[i] = warp_locate(&step, step.x + rect.x + x,
                                   step.y + rect.y + imin(y + i, rect.height - 1), WARP_LINEAR);
    float made[CHANNELS][ROWS];
    sample_floats<CHANNELS>(made, step, positions);
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
        store_floats(step, made[c], rect.x + x, rect.y + y, c, rect.height - y);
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
