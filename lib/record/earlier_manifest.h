/* What earlier runs have left of a manifest, whole or cut short: the lines that --resume may keep.
 */
#pragma once

#include <stdio.h>

#include "lib/base/table.h"

/* Zeroed, it has no lines. */
typedef struct {
    FILE *files[2];   /* the manifest, and its temporary */
    hash_table lines; /* by their hashes: twice the offset, plus which file */
} earlier_manifest;

/* Takes those of the two files that have this beginning. */
bool earlier_open(earlier_manifest *earlier, const char *path, const char *beginning,
                  roccv_error *error);

/* What a line, with its newline, is known by. */
uint64_t earlier_hash(const void *line, size_t size);

/* Fills `line` with the one that has this hash and size, if there is one. Any thread may call it.
 */
bool earlier_find(const earlier_manifest *earlier, uint64_t hash, char *line, size_t size);

void earlier_close(earlier_manifest *earlier);
