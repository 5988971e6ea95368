/* NumPy's .npy files, beyond single images: the rows of a batch, and the header of a stack. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/roccv/compare.h"

/* Its size never varies, so a stack's can be rewritten once the rows are counted. */
typedef struct {
    char bytes[128];
} npy_header;

/* For a stack of `rows` images, or for one image with no such axis if `rows` is 0. */
bool npy_make_header(image_shape shape, uint64_t rows, npy_header *header, roccv_error *error);

/* For a list of `count` int64. */
npy_header npy_int64_header(uint64_t count);

/* `start` is this many bytes of a file, or all that it has. */
enum { NPY_MAX_HEADER = 4096 };

/* The number of images in a sound four-dimensional array; 0 for any other file. */
uint32_t npy_count_rows(const byte_buffer *start, uint64_t file_size);

typedef struct {
    npy_header header; /* that the row would have as a file of its own */
    size_t offset, size;
} npy_row;

bool npy_find_row(const byte_buffer *start, uint32_t row, npy_row *found, roccv_error *error);

/* Of any shape, as it lies in its file. */
typedef struct {
    roccv_array array;
    bool is_fortran, is_big_endian, is_boolean;
} npy_array;

bool npy_read_array(byte_span file, npy_array *stored, roccv_error *error);
