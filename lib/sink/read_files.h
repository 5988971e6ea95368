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
    char last[PATH_MAX]; /* the rows of a batch share a path, as do the samples of a tar */
} read_files;

/* Adds those of a sample that has come from a stream. */
bool read_files_add(read_files *files, const input_sample *sample, roccv_error *error);

/* Fails if the output at `path` is one of them. */
bool read_files_check(read_files *files, const char *path, const struct stat *status,
                      roccv_error *error);

/* Visits the paths of one sample's. `is_input` is false for a mask, or a file that a stage names.
 */
typedef bool read_file_visitor(void *context, const char *path, bool is_input, roccv_error *error);
bool read_files_visit(const input_list *inputs, const input_sample *sample,
                      read_file_visitor *visit, void *context, roccv_error *error);

void read_files_free(read_files *files);
