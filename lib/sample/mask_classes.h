/* The class numbers in a decoded mask. */
#pragma once

#include "lib/base/buffer.h"

static inline image_shape classes_shape(image_shape image)
{
    return (image_shape){image.width, image.height, 1,
                         type_size(image.type) == 1 ? TYPE_U8 : TYPE_U16};
}

/* Gives a packed image that shape, in `memory` unless it is so already. It fails
 * rather than change any number. */
bool classes_extract(image_view *mask, byte_buffer *memory, roccv_error *error);

/* Makes those of u16 u8, in `memory`. It fails if one is too large. */
bool classes_narrow(image_view *classes, byte_buffer *memory, roccv_error *error);

/* Whether `number` is in such a mask and may be an object's class. Above other classes it is taken
 * to mark pixels that are ignored; as the only one but 0, give or take soft edges, or below
 * another, it may be either. */
bool classes_may_include(const image_view *mask, int number);
