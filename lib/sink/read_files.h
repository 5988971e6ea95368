/* The files that a job reads, by device and inode, which see through every kind of link. */
#pragma once

#include <sys/stat.h>

#include "lib/source/inputs.h"

/* Set `inputs`, and zero the rest. They are listed only once some output is found to exist. */
typedef struct {
    const input_list *inputs;
    bool are_listed;
    hash_table by_identity; /* one past where its path is; or UINT64_MAX if it is no input's */
    byte_spool paths;
} read_files;

/* Fails if the output at `path` is one of them. `sample` is one that has come from a stream, or
 * NULL.
 */
bool read_files_check(read_files *files, const input_sample *sample, const char *path,
                      const struct stat *status, roccv_error *error);

void read_files_free(read_files *files);
