/* Rows of an image that goes on for ever, so that no inner loop has to think about edges. */
#pragma once

#include "kernels/border.h"

enum { MAX_PIXEL_BYTES = MAX_CHANNELS * sizeof(float) };

typedef struct {
    image_view view; /* interleaved, or one plane */
    border_mode mode;
    uint8_t constant[MAX_PIXEL_BYTES];
} bordered_image;

bordered_image bordered_open(image_view view, const image_border *border);

/* Copies `count` pixels from (x, y), which may lie anywhere. */
void bordered_copy(const bordered_image *image, uint8_t *to, int x, int y, int count);

/* Writes its constant so many times. */
void bordered_fill(const bordered_image *image, uint8_t *to, int count);

/* What bordered_copy() gives: where they are, if all are inside the image, or else copied to
 * `spare`. */
const uint8_t *bordered_span(const bordered_image *image, uint8_t *spare, int x, int y, int count);

/* The pixel of the image that is nearest to (x, y), for prefetching. */
INLINE const uint8_t *view_nearest(const image_view *view, int x, int y)
{
    return view_at(view, iclamp(x, 0, view->shape.width - 1), iclamp(y, 0, view->shape.height - 1),
                   0);
}
