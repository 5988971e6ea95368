/* What lies beyond the edge of an image, in OpenCV's terms. */
#pragma once

#include "kernels/image.h"

typedef enum {
    BORDER_CONSTANT,   /* vvv|abcd|vvv */
    BORDER_REPLICATE,  /* aaa|abcd|ddd */
    BORDER_REFLECT,    /* cba|abcd|dcb */
    BORDER_REFLECT101, /* dcb|abcd|cba */
    BORDER_WRAP,       /* bcd|abcd|abc */
    /* For a warp that samples as Pillow does: constant outside, and never blended with the image.
     */
    BORDER_PILLOW
} border_mode;

typedef struct {
    border_mode mode;
    float value[MAX_CHANNELS]; /* of a constant border; the image's type holds it exactly */
} image_border;

INLINE int floor_mod(int value, int period)
{
    int remainder = value % period;
    return remainder < 0 ? remainder + period : remainder;
}

/* The position in 0..size - 1 that stands for `index`, however far out, or -1 for the constant. */
INLINE int border_index(int index, int size, border_mode mode)
{
    if (index >= 0 && index < size)
        return index;
    if (mode == BORDER_CONSTANT)
        return -1;
    if (mode == BORDER_REPLICATE || size == 1)
        return iclamp(index, 0, size - 1);
    if (mode == BORDER_WRAP)
        return floor_mod(index, size);
    int edge_twice = mode == BORDER_REFLECT, period = 2 * (size - 1 + edge_twice);
    int phase = floor_mod(index, period);
    return phase < size ? phase : period - edge_twice - phase;
}
