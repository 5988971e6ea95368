/* One of a job's inputs, and the paths that are made from its name. */
#pragma once

#include "lib/roccv.h"

typedef enum {
    INPUT_FILE,
    INPUT_ROW,    /* one image of a batch array */
    INPUT_SYNTH,  /* `path` describes one kind, size, channel count and type */
    INPUT_STDIN,  /* read once, and kept in the list */
    INPUT_MEMBER, /* of the tar at `path` */
    INPUT_FAULT   /* what cannot be had from the tar at `path`; it fails by name */
} input_kind;

/* What --resume has found of an input. Any but the first is computed, but not written again. */
typedef enum {
    INPUT_TO_DO,
    INPUT_STORED,
    INPUT_FOR_BOXES, /* finished, and only planned again, for the file of boxes */
    INPUT_LEFT_OUT   /* it failed, and its tar was finished without it */
} input_state;

typedef struct {
    input_kind kind;
    const char *path; /* as the user would type it; NULL for an image that is only timed */
    const char *name; /* decides the random draws and the output's name */
    uint32_t row;     /* of a batch array, or the number of a `synth:` image */
    int32_t label;    /* its class, or -1 */
    uint32_t place;   /* in the sequence that is cut into tars; setting inputs aside keeps it */
    input_state state;
    uint32_t repeat; /* how often the same file was listed under this name before */
    /* The one that its bytes call for, if its name has no image's; or NULL. It may be empty. */
    const char *found_extension;
} input_entry;

/* Where the input's name ends, less any extension. */
const char *input_stem_end(input_entry input);

/* Which of its name's draws a copy of the input takes. */
static inline uint64_t input_draw(input_entry input, int copy)
{
    return (uint64_t)input.repeat << 32 | (uint32_t)copy;
}

/* A pattern is a path in which {name} and {stem} stand for an input's name, with and without its
 * extension. `path` holds PATH_MAX bytes. */
bool side_path_varies(const char *pattern);
bool side_path(const char *pattern, input_entry input, char *path, roccv_error *error);
