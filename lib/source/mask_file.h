/* Making class numbers of the pixels of a mask's file. */
#pragma once

#include "lib/sample/sample.h"

roccv_decode_options mask_decode_options(const roccv_decode_options *picture, part_role role);

/* Turns the `info` of a mask's file into that of its classes, as they lie on the sample's picture.
 */
bool mask_describe(input_sample *sample, sample_part *mask, roccv_error *error);

/* Turns all its pixels into those, in `memory` if need be, and settles any doubt of its fill. */
bool mask_take_classes(sample_part *mask, image_view *pixels, byte_buffer *memory,
                       roccv_error *error);
