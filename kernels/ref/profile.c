#include "kernels/ref/primitives.h"

void ref_profile(const image_step *step, void *workspace)
{
    (void)workspace;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < step->dst.shape.width; x++)
            profile_pixel(&step->profile, step->profile.inputs, (const float *)step->other.data,
                          view_at(&step->src, x, y, 0), step->src.shape,
                          view_at(&step->dst, x, y, 0), step->dst.shape);
}
