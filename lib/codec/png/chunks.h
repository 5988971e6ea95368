/* PNG's chunks, but for those that libpng needs to give the pixels. It knows nothing of animation,
 * finds what follows the pixels only after them, and drops a profile that it thinks odd. */
#pragma once

#include "lib/codec/codec.h"

enum { PNG_SIGNATURE_BYTES = 8, PNG_CHUNK_OVERHEAD = 12, PNG_UNIT_METRE = 1 };

/* By their places in a color_tag. */
extern const char png_color_chunk_names[PNG_COLOR_CHUNKS][5];

/* What the image's metadata points into. Zero it, and free `icc` afterwards. */
typedef struct {
    byte_buffer icc, exif, xmp;
    const uint8_t *alphas; /* of a palette */
    size_t alpha_count;
} png_chunks;

bool png_read_chunks(encoded_image *image, png_chunks *chunks, roccv_error *error);

/* plain.c. For a file that is not interlaced, and whose rows are the pixels but for their filters
 * and byte order. The memory that png_read_plain() takes is 0 if it would not try. */
size_t png_plain_working_bytes(const encoded_image *image);

/* `at` is the first IDAT chunk. If anything is amiss it returns false, for libpng to judge. */
bool png_read_plain(encoded_image *image, size_t at, const image_view *view);

/* encode.c */
bool png_encode(const encode_request *request, byte_buffer *file, roccv_error *error);
