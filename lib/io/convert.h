/* Changes of type and channels between what a file holds and what a pipeline takes or gives. */
#pragma once

#include "lib/roccv.h"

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
