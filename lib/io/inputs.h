/* The list of a job's inputs, in order, with their names. */
#pragma once

#include "lib/base/buffer.h"

typedef enum {
    INPUT_FILE,
    INPUT_ROW,  /* one image of a batch array */
    INPUT_SYNTH /* `path` describes one kind, size, channel count and type */
} input_kind;

typedef struct {
    input_kind kind;
    const char *path; /* as the user would type it; messages name this */
    const char *name; /* decides the random draws and the output's name */
    uint32_t row;     /* of a batch array, or the number of a `synth:` image */
} input_entry;

typedef struct {
    size_t count;
    size_t skipped; /* files in folders whose extension is no image's */
    byte_buffer records, strings;
} input_list;

/* Fills a zeroed list. The folder `output`, if it is one, is left out where another holds it.
 * A path that doesn't exist, a wrong `synth:` and an empty list are ROCCV_BAD_USAGE. What cannot
 * be read inside a folder is listed all the same, and fails by name when it is opened. */
bool inputs_gather(input_list *inputs, const roccv_input_options *options, const char *output,
                   roccv_error *error);

/* Its strings live as long as the list. */
input_entry inputs_at(const input_list *inputs, size_t index);

void inputs_free(input_list *inputs);
