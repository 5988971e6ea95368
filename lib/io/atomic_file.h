/* A file that appears under its name whole or not at all. */
#pragma once

#include <limits.h>

#include "lib/roccv.h"

/* Zeroed, it is closed. */
typedef struct {
    bool is_open;
    int descriptor;
    char path[PATH_MAX];
    char temporary[PATH_MAX]; /* empty for a device or pipe, which is written in place */
} atomic_file;

/* Makes the folders above `path` as needed. A link to a file is replaced, so resolve a path that
 * the user gave. "-" is standard output. */
bool atomic_open(atomic_file *file, const char *path, roccv_error *error);

bool atomic_write(atomic_file *file, const void *bytes, size_t size, roccv_error *error);

/* Replaces the first bytes written. */
bool atomic_patch(atomic_file *file, const void *bytes, size_t size, roccv_error *error);

/* Closes the file and gives it its name. */
bool atomic_publish(atomic_file *file, roccv_error *error);

/* Closes and removes the file, if it is open. */
void atomic_discard(atomic_file *file);

/* Opens, writes and publishes. */
bool atomic_save(const char *path, const void *bytes, size_t size, roccv_error *error);
