/* A libtiff handle on bytes in memory, which keeps its errors to itself. */
#pragma once

#include <tiffio.h>

#include "lib/base/buffer.h"

/* It must not move while it is open. */
typedef struct {
    TIFF *tiff;
    const uint8_t *bytes;
    size_t size;
    byte_buffer *output; /* NULL when reading */
    uint64_t position;
    bool ran_out, is_at_pixels;
    roccv_error first_error;
} tiff_memory;

bool tiff_open_bytes(tiff_memory *memory, const uint8_t *bytes, size_t size, roccv_error *error);
bool tiff_open_buffer(tiff_memory *memory, byte_buffer *output, roccv_error *error);

/* Forgets what was wrong with the tags. From here on, `first_error` is set by any message that
 * means a wrong pixel, even if the call that gave it succeeds. */
void tiff_begin_pixels(tiff_memory *memory);

/* Tells why a call to libtiff failed, and returns false. */
bool tiff_fail(const tiff_memory *memory, roccv_error *error);

void tiff_close(tiff_memory *memory);
