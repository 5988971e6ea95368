/* Reading a file's bytes into memory. */
#pragma once

#include "lib/base/buffer.h"

/* Replaces `bytes` with the whole of a file or pipe. */
bool load_file(const char *path, byte_buffer *bytes, roccv_error *error);

/* The same; but a file of over `most` bytes is left unread if it can be put in `mapping`, which is
 * then for munmap(). */
bool load_or_map_file(const char *path, size_t most, byte_buffer *bytes, byte_buffer *mapping,
                      roccv_error *error);

typedef bool file_judge(void *context, const uint8_t *bytes, size_t size, roccv_error *error);

/* Loads a file that may be past a limit or of the wrong kind. If it is vast, `judge` sees
 * it mapped, and can refuse it by its header before gigabytes are read. */
bool load_judged_file(const char *path, byte_buffer *bytes, file_judge *judge, void *context,
                      roccv_error *error);

bool load_standard_input(byte_buffer *bytes, roccv_error *error);

/* Appends `size` bytes of a file from `offset` on, or as many as it has. */
bool load_range(const char *path, uint64_t offset, size_t size, byte_buffer *bytes,
                roccv_error *error);
