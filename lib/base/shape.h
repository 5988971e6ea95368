/* Comparing the shapes of images. */
#pragma once

#include "kernels/image.h"

static inline bool shape_same_size(image_shape a, image_shape b)
{
    return a.width == b.width && a.height == b.height;
}

/* Whether the fourth channel is alpha makes no difference. */
static inline bool shape_same(image_shape a, image_shape b)
{
    return shape_same_size(a, b) && a.channels == b.channels && a.type == b.type &&
           a.planar == b.planar;
}

/* EXIF's orientations from 5 on turn an image on its side. */
static inline image_shape shape_upright(image_shape stored, int orientation)
{
    return orientation >= 5 ? shape_resized(stored, stored.height, stored.width) : stored;
}

/* The flips that make it upright, after that transposition. */
static inline bool orientation_flips_x(int orientation)
{
    return orientation % 4 >= 2;
}

static inline bool orientation_flips_y(int orientation)
{
    return orientation > 1 && (orientation - 1) % 4 >= 2;
}
