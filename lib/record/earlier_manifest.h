/* What an earlier run left of its manifest, whole or cut short: the lines that --resume may keep.
 */
#pragma once

#include <stdio.h>

#include "lib/base/buffer.h"

/* Zeroed, it has no lines. */
typedef struct {
    FILE *file;
    double written; /* when */
    byte_buffer index, kept;
    size_t copied; /* of those kept */
    char *line;
    size_t capacity;
} former_manifest;

/* Takes the longer of the manifest and its temporary, of those that have this beginning. */
bool former_open(former_manifest *former, const char *path, const char *beginning,
                 roccv_error *error);

/* Keeps the lines of all an input's copies, if it has them, to go before the input at `position`.
 * The name is spelt as in the manifest. */
bool former_keep(former_manifest *former, const char *name, int copies, size_t position,
                 bool *is_kept, roccv_error *error);

/* Whether a kept line is still to go before the input at `position`. */
bool former_is_due(const former_manifest *former, size_t position);

/* Appends that line, with its newline. */
bool former_copy(former_manifest *former, byte_buffer *text, roccv_error *error);

void former_close(former_manifest *former);
