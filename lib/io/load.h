/* Reading a file's bytes into memory. */
#pragma once

#include "lib/base/buffer.h"

/* Replaces `bytes` with the whole of a file or pipe. */
bool load_file(const char *path, byte_buffer *bytes, roccv_error *error);

bool load_standard_input(byte_buffer *bytes, roccv_error *error);

/* Appends `size` bytes of a file from `offset` on, or as many as it has. */
bool load_range(const char *path, uint64_t offset, size_t size, byte_buffer *bytes,
                roccv_error *error);

/* Points `bytes` at a mapping of the file, to munmap(), if it has over `size` bytes and can be
 * mapped. */
bool map_if_larger(const char *path, size_t size, byte_buffer *bytes);
