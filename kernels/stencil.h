/* What a stencil makes of its window. Sums run row by row, by fmaf from zero. */
#pragma once

#include "kernels/step.h"

enum { COLOR_CHANNELS = 3 };

/* The channels that sharpening and the bilateral filter change: a fourth stays as it is. */
INLINE int stencil_colors(const image_step *step)
{
    return imin(step->src.shape.channels, COLOR_CHANNELS - step->first_channel);
}

/* Before it is clamped, and for u8 truncated. */
INLINE float sharpen_blend(int type, const stencil_params *stencil, float sum, float middle)
{
    float blurred = type == TYPE_U8 ? round_small(sum) : sum;
    return fmaf(stencil->factor, blurred - middle, middle);
}

/* `second` is the sum by a magnitude's second weights. `kind` is that of `stencil`, given apart so
 * that a caller can make it a constant, and `type` is the source's. */
INLINE float stencil_finish(int kind, int type, const stencil_params *stencil, float sum,
                            float second, float middle)
{
    if (kind == STENCIL_MAGNITUDE)
        return sqrtf(fmaf(sum, sum, second * second));
    if (kind != STENCIL_SHARPEN)
        return sum;
    float blend = fclamp(sharpen_blend(type, stencil, sum, middle), 0, stencil->white);
    return type == TYPE_U8 ? floorf(blend) : blend;
}

/* Whether the window of dst(x, y) leaves the source. */
INLINE bool stencil_at_edge(const image_step *step, int x, int y)
{
    x += step->x;
    y += step->y;
    return x < 0 || y < 0 || x + step->window.width > step->src.shape.width ||
           y + step->window.height > step->src.shape.height;
}

/* What sharpening gives in a fourth channel, and at the edge, where torchvision only clamps. */
INLINE float sharpen_kept(const image_step *step, float middle, int channel)
{
    return channel < stencil_colors(step) ? fclamp(middle, 0, step->stencil.white) : middle;
}

/* The constant of a place that the bilateral filter leaves out. Those of the others are at most 0.
 */
#define BILATERAL_SKIP 1.0f

/* 2^x within 4e-6 of itself, for x up to 0. It stops at 2^-60, far from the slow subnormals. This
 * takes fewer cycles than looking the result up does, in vectors and on a GPU. */
INLINE float falling_exp2(float x)
{
    x = ON_GPU ? fmaxf(x, -60.0f) : x > -60.0f ? x : -60.0f;
    float shifted = x + 0x1.8p23f, r = x - (shifted - 0x1.8p23f);
    float power =
        fmaf(fmaf(fmaf(fmaf(0.00958285f, r, 0.05590642f), r, 0.24024099f), r, 0.69312419f), r, 1);
    return bits_float(float_bits(power) + (float_bits(shifted) << 23));
}

/* The weight of `pixel`, in a place with this constant. Colours differ by their L1 distance. */
INLINE float bilateral_weight(float constant, float factor, const float *pixel, const float *middle,
                              int colors)
{
    float distance = fabsf(pixel[0] - middle[0]);
    for (int c = 1; c < colors; c++)
        distance += fabsf(pixel[c] - middle[c]);
    return falling_exp2(fmaf(distance * distance, factor, constant));
}
