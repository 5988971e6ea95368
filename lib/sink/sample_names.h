/* Every name that a sample's results take in folders and tars. */
#pragma once

#include "lib/sink/destination.h"

typedef struct {
    enum { NAME_OF_RESULT, NAME_OF_MASK, NAME_OF_BOXES } kind;
    input_entry input; /* that a message blames */
    const char *path;  /* or its name in a tar */
    table_key key;     /* what no other may share */
    bool may_clash;    /* if two inputs clash at all, they do in these */
    bool is_own_file;  /* that this shard writes */
} output_name;

typedef bool name_visitor(void *context, const output_name *name, roccv_error *error);

bool names_visit(const destination *plan, const input_sample *sample, name_visitor *visit,
                 void *context, roccv_error *error);
