/* Colour profiles. Each pixel waits for its own reads of the table, so a tile would gain nothing.
 */
#include "kernels/hip/tile.h"

enum { PROFILE_TILE_WIDTH = 256, PROFILE_TILE_HEIGHT = 8 };

template <int INPUTS> KERNEL void apply_profile(JOB_LIST list)
{
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    const profile_params params = step.profile;
    const image_view from = view_crop(step.src, rect), to = view_crop(step.dst, rect);
    const float *table = (const float *)in_global(step.other.data);
    for_each_cell(rect.width, rect.height, [&](int x, int y) {
        profile_pixel(&params, INPUTS, table, in_global(view_at(&from, x, y, 0)), from.shape,
                      in_global(view_at(&to, x, y, 0)), to.shape);
    });
}

void plan_profile(gpu_job *job)
{
    job->kernel =
        by_channels(job->step.profile.inputs, apply_profile<1>, apply_profile<3>, apply_profile<4>);
    job->tile_width = even_width(job->step.dst.shape.width, PROFILE_TILE_WIDTH);
    job->tile_height = PROFILE_TILE_HEIGHT;
}
