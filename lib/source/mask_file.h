/* Finding an input's mask, and making class numbers of its pixels. */
#pragma once

#include "lib/source/inputs.h"

/* Where a job's masks are. */
typedef struct {
    char pattern[PATH_MAX];
    bool lacks_extension;
} mask_place;

/* `typed` is a folder, a pattern or one file. From now on no output may replace a mask. */
bool mask_place_open(mask_place *place, const char *typed, input_list *inputs, roccv_error *error);
bool mask_locate(const mask_place *place, input_entry input, char *path, roccv_error *error);

roccv_decode_options mask_decode_options(const roccv_decode_options *picture, part_role role);

/* Turns the `info` of a mask's file into that of its classes, as they lie on the sample's picture.
 */
bool mask_describe(input_sample *sample, sample_part *mask, roccv_error *error);

/* Turns all its pixels into those, in `memory` if need be, and settles any doubt of its fill. */
bool mask_take_classes(sample_part *mask, image_view *pixels, byte_buffer *memory,
                       roccv_error *error);
