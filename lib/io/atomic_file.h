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

/* Makes the folders above `path` as needed, and writes through a symbolic link. "-" is stdout. */
bool atomic_open(atomic_file *file, const char *path, roccv_error *error);

bool atomic_write(atomic_file *file, const void *bytes, size_t size, roccv_error *error);

/* Closes the file and gives it its name. */
bool atomic_publish(atomic_file *file, roccv_error *error);

/* Closes and removes the file, if it is open. */
void atomic_discard(atomic_file *file);
