/* Reading a file's bytes into memory. */
#pragma once

#include "lib/base/buffer.h"

/* Replaces `bytes` with the whole of a file or pipe. */
bool load_file(const char *path, byte_buffer *bytes, roccv_error *error);

/* The same; but a file of over `most` bytes is left unread if it can be put in `mapping`, which is
 * then for munmap(). */
bool load_or_map_file(const char *path, size_t most, byte_buffer *bytes, byte_buffer *mapping,
                      roccv_error *error);

bool load_standard_input(byte_buffer *bytes, roccv_error *error);

/* Appends `size` bytes of a file from `offset` on, or as many as it has. */
bool load_range(const char *path, uint64_t offset, size_t size, byte_buffer *bytes,
                roccv_error *error);
