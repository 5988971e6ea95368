/* One of a job's inputs, and the paths that are made from its name. */
#pragma once

#include "lib/roccv.h"
#include "lib/sample/tiles.h"

typedef enum {
    INPUT_FILE,
    INPUT_ROW,    /* one image of a batch array */
    INPUT_SYNTH,  /* `path` describes one kind, size, channel count and type */
    INPUT_FRAME,  /* an image in a stream */
    INPUT_MEMBER, /* of the tar at `path` */
    INPUT_FAULT,  /* whatever cannot be had from the tar, folder or stream at `path` */
    INPUT_STREAM  /* in a list of inputs, it stands for all that is yet to be read */
} input_kind;

/* Where the name of its class is. */
typedef enum {
    CLASS_NONE,
    CLASS_IN_NAME, /* before the first slash */
    CLASS_IN_LIST  /* among the folders of its path */
} class_source;

typedef struct {
    uint16_t width, height;
} result_size;

/* What a look at every input, before the job, has found of one. */
typedef struct {
    tile_grid tiles;
    result_size *sizes; /* by copy and then view, with zeros where there is no result; or NULL */
    char *duplicate_of; /* the name of the input that is kept in its place, or NULL */
    bool is_nameless;   /* it has no result, and its outputs' names may be another's */
    uint32_t suffix;    /* that keeps those apart from another's, or 0 */
} input_survey;

typedef struct {
    input_kind kind;
    const char *path; /* as the user would type it; NULL for an image that is only timed */
    const char *name; /* decides the random draws and the output's name */
    uint32_t
        row; /* of a batch array; or the number of a `synth:` image, a frame, or a page from 1 */
    int32_t label;   /* its class, or -1 */
    uint64_t place;  /* in the sequence that is cut into tars */
    uint32_t repeat; /* how often the same file was listed under this name before */
    /* The one that its bytes call for, if its name has no image's; or NULL. It may be empty. */
    const char *found_extension;
    uint16_t key_length; /* of the beginning of `name` that its sample's other files share */
    class_source class_from;
    bool is_foreign;            /* it belongs to another shard */
    const input_survey *survey; /* or NULL */
} input_entry;

/* Each draw of the input has so many copies in a row. */
static inline int input_tiles(input_entry input)
{
    return input.survey ? (int)grid_tiles(input.survey->tiles) : 1;
}

static inline const char *input_duplicate_of(input_entry input)
{
    return input.survey ? input.survey->duplicate_of : NULL;
}

static inline bool input_has_extension(input_entry input)
{
    return !input.found_extension &&
           (input.kind == INPUT_FILE || input.kind == INPUT_MEMBER || input.kind == INPUT_FRAME);
}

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
