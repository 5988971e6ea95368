/* Results as WebDataset tars. Workers pack samples; whoever commits only appends their bytes. */
#pragma once

#include "lib/base/atomic_file.h"
#include "lib/sink/destination.h"

/* Set `plan`, and zero the rest. */
typedef struct {
    const destination *plan;
    atomic_file file;
    uint32_t number;            /* of the tar that is open */
    char last_member[PATH_MAX]; /* of its last result; empty if it has none */
} tar_writer;

/* Packs a result, whose file is `encoded`, with the rest of its sample. It spoils `encoded`. */
bool webdataset_pack(const destination *plan, size_t input, const char *member,
                     byte_buffer *encoded, stored_result *stored, roccv_error *error);

/* Moves on to the input's tar, publishing the one before. */
bool webdataset_reach(tar_writer *writer, size_t input, roccv_error *error);

bool webdataset_append(tar_writer *writer, const char *member, const stored_result *stored,
                       roccv_error *error);

/* Publishes the last tar. */
bool webdataset_publish(tar_writer *writer, roccv_error *error);
