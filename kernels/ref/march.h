/* Fast marching: a front that moves at unit speed from the rim of a hole, and reaches each pixel in
 * turn. */
#pragma once

#include "kernels/image.h"

/* Of a pixel. The front moves through those of one state, and leaves them MARCH_KNOWN. */
enum { MARCH_KNOWN, MARCH_HOLE, MARCH_NEAR_HOLE };

typedef struct {
    uint64_t order; /* the bits of its time, and then its turn among equals */
    size_t place;
} march_entry;

/* Places count pixels of the image with a frame of one around it. Only those near the hole have a
 * state and a time. */
typedef struct {
    ptrdiff_t stride;
    uint8_t *states;
    float *times; /* at which the front arrives */
    size_t *rim;  /* the known pixels beside the hole, in raster order */
    size_t rim_count;
    march_entry *heap;
} march_field;

size_t march_workspace(image_shape shape);

/* The hole is where `mask` is not zero. With `times_outside`, the pixels within `radius` of it get
 * their distance from the rim as a negative time. */
march_field march_begin(const image_view *mask, int radius, bool times_outside, void *workspace);

/* Is given each pixel of the hole when it has its time, and before it is known. */
typedef void march_visitor(const march_field *field, size_t place, void *context);

void march_inwards(const march_field *field, march_visitor *visit, void *context);

static inline size_t march_place(const march_field *field, int x, int y)
{
    return (size_t)((y + 1) * field->stride + x + 1);
}
