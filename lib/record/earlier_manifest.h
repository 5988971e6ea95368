/* What an earlier run left of its manifest, whole or cut short: the lines that --resume may keep.
 */
#pragma once

#include <stdio.h>

#include "lib/base/array.h"

/* Zeroed, it has no lines. */
typedef struct {
    FILE *file;
    double written; /* when */
    ARRAY(struct line_place) index;
    ARRAY(struct kept_line) kept;
    size_t copied; /* of those kept */
    char *line;
    size_t capacity;
} earlier_manifest;

/* Takes the longer of the manifest and its temporary, of those that have this beginning. */
bool earlier_open(earlier_manifest *earlier, const char *path, const char *beginning,
                  roccv_error *error);

/* Keeps the lines of all an input's copies, if it has them, to go before the input at `position`.
 * The name is spelt as in the manifest. */
bool earlier_keep(earlier_manifest *earlier, const char *name, int copies, size_t position,
                  bool *is_kept, roccv_error *error);

/* Whether a kept line is still to go before the input at `position`. */
bool earlier_is_due(const earlier_manifest *earlier, size_t position);

/* Appends that line, with its newline. */
bool earlier_copy(earlier_manifest *earlier, byte_buffer *text, roccv_error *error);

void earlier_close(earlier_manifest *earlier);
