/* Finding the file of an input's mask. */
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
