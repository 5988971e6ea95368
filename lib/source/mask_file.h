/* Finding and reading an input's mask: an image of class numbers. */
#pragma once

#include "lib/sample/input.h"
#include "lib/source/reader.h"

/* Where a job's masks are. */
typedef struct {
    char pattern[PATH_MAX]; /* empty if there are none */
    bool lacks_extension;
    roccv_label_orientation orientation;
} mask_place;

/* `typed` is a folder, a pattern or one file. From now on no output may replace a mask. */
bool mask_place_open(mask_place *place, const char *typed, input_list *inputs, roccv_error *error);

/* One for each thread. Zeroed, it is ready. What it holds is good until the next read. */
typedef struct {
    image_reader *reader;
    byte_buffer memory, classes;
    char path[PATH_MAX];
    image_view pixels; /* one channel of u8 or u16, not yet turned */
    int orientation;   /* that makes it lie on the upright image */
    image_palette palette;
    bool is_unscaled; /* see image_info */
} mask_file;

/* `image` is the input's header. A message names the mask. */
bool mask_file_read(mask_file *mask, const mask_place *place, input_entry input,
                    const image_info *image, const roccv_decode_options *options,
                    roccv_error *error);

void mask_file_free(mask_file *mask);
