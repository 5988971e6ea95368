/* Comparing, turning and copying images. */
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

/* They have one shape, and any strides. */
static inline void view_copy(const image_view *to, image_view from)
{
    for (int plane = 0; plane < shape_planes(from.shape); plane++)
        for (int y = 0; y < from.shape.height; y++)
            memcpy(view_at(to, 0, y, plane), view_at(&from, 0, y, plane),
                   shape_row_bytes(from.shape));
}
