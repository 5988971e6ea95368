/* Reading a file's bytes into memory. */
#pragma once

#include <sys/stat.h>

#include "lib/base/buffer.h"

/* Replaces `bytes` with the whole of a file or pipe. */
bool load_file(const char *path, byte_buffer *bytes, roccv_error *error);

/* The same; but a file of over `most` bytes is left unread if it can be put in `mapping`, which is
 * then for munmap(). */
bool load_or_map_file(const char *path, size_t most, byte_buffer *bytes, byte_buffer *mapping,
                      roccv_error *error);

typedef bool file_judge(void *context, const uint8_t *bytes, size_t size, roccv_error *error);

/* Loads a file that may be past a limit or of the wrong kind. If it is vast, `judge` sees
 * it mapped, and can refuse it by its header before gigabytes are read; then `threads` share the
 * reading. */
bool load_judged_file(const char *path, int threads, byte_buffer *bytes, file_judge *judge,
                      void *context, roccv_error *error);

/* Appends `size` bytes of a file from `offset` on, or as many as it has. */
bool load_range(const char *path, uint64_t offset, size_t size, byte_buffer *bytes,
                roccv_error *error);

/* Tells one version of a file from another, by its inode, size and times; it is never 0. Setting
 * the time back does not fool it. */
uint64_t file_stamp(const struct stat *status);

/* These two fail unless the file still has this stamp. */
bool check_stamp(int descriptor, uint64_t stamp, roccv_error *error);
bool load_stamped_range(const char *path, uint64_t stamp, uint64_t offset, size_t size,
                        byte_buffer *bytes, roccv_error *error);

/* Returns false, having set the error from errno. */
bool fail_to_read(roccv_error *error);

/* All of the bytes; or false, with the cause in errno. */
bool read_all_at(int descriptor, uint64_t offset, void *bytes, size_t size);
bool write_all_at(int descriptor, uint64_t offset, const void *bytes, size_t size);
