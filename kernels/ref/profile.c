#include "kernels/ref/primitives.h"

void ref_profile(const image_step *step, void *workspace)
{
    (void)workspace;
    int inputs = step->profile.inputs;
    if (inputs != 1 && inputs != 3 && inputs != 4) /* grey, RGB or inks */
        __builtin_unreachable();
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < step->dst.shape.width; x++)
            profile_pixel(&step->profile, inputs, (const float *)step->other.data,
                          view_at(&step->src, x, y, 0), step->src.shape,
                          view_at(&step->dst, x, y, 0), step->dst.shape);
}
