/* NumPy's .npy files, beyond single images: the rows of a batch, and the header of a stack. */
#pragma once

#include "lib/base/buffer.h"

/* The number of images in a sound four-dimensional array; 0 for any other file. */
uint32_t npy_batch_rows(const char *path);

/* Replaces `file` with the .npy file that one row of a batch would be on its own. */
bool npy_load_row(const char *path, uint32_t row, byte_buffer *file, roccv_error *error);

/* Its size never varies, so a stack's can be rewritten once the rows are counted. */
typedef struct {
    char bytes[128];
} npy_header;

/* For a stack of `rows` images, or for one image with no such axis if `rows` is 0. */
bool npy_make_header(image_shape shape, uint64_t rows, npy_header *header, roccv_error *error);

/* For a list of `count` int64. */
npy_header npy_int64_header(uint64_t count);
