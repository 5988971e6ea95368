/* Warping, an element at a time, and random maps to warp by. */
#include "kernels/warp.h"

#include "kernels/ref/primitives.h"

void ref_warp(const image_step *step, void *workspace)
{
    (void)workspace;
    int taps = step->window.width;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < step->dst.shape.width; x++) {
            warp_position position = warp_locate(step, step->x + x, step->y + y, taps);
            ref_pixel pixel = {{0}};
            for (int c = 0; c < step->src.shape.channels; c++)
                pixel.channel[c] = warp_sample(&step->src, &step->window.border, position, c, taps,
                                               step->src.shape.type);
            ref_store(step, x, y, pixel);
        }
}

void ref_field(const image_step *step, void *workspace)
{
    (void)workspace;
    for (int y = 0; y < step->dst.shape.height; y++)
        field_span(&step->field, step->x, step->y + y, step->dst.shape.width,
                   (float *)view_row(&step->dst, y));
}
