/* Changes of type and channels between what a file holds and what a pipeline takes or gives. */
#pragma once

#include "lib/base/buffer.h"

/* Copies an image to an interleaved one of u8, u16 or f32, with one, three or four channels. A
 * second or fourth channel is alpha. With a `palette`, `from` holds indices to colours of
 * `palette_channels` channels. */
typedef struct {
    image_view from, to;
    const uint8_t (*palette)[4];
    int palette_channels;
    roccv_background background;
} image_conversion;

void convert_image(const image_conversion *conversion);

/* Whether packed floats are a picture: in 0..1, but for the overshoot of a sharp filter or noise,
 * which may be clipped. If not, `outlier` is the one that lies farthest outside. */
bool floats_are_picture(const image_view *pixels, float *outlier);

/* Copies an interleaved image into `memory`, upright and packed, and points `image` at the copy. It
 * is for images that no plan turns. */
bool copy_upright(image_view *image, int orientation, byte_buffer *memory, roccv_error *error);
