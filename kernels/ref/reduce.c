/* Reductions. They add atomically, because the strips of one image may run at the same time. */
#include "kernels/ref/primitives.h"

void ref_luma_sum(const image_step *step, void *workspace)
{
    (void)workspace;
    image_shape shape = step->src.shape;
    int64_t sum = 0;
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x++) {
            ref_pixel pixel = ref_load(&step->src, x, y);
            const float *v = pixel.channel;
            float luma = shape.channels == 1 ? v[0] : color_luma(v[0], v[1], v[2], shape.type);
            sum += color_luma_units(luma, step->luma_scale);
        }
    __atomic_fetch_add((int64_t *)step->counters, sum, __ATOMIC_RELAXED);
}
