/* The list of a job's inputs, in order, with their names and classes. */
#pragma once

#include "lib/base/buffer.h"

#define STANDARD_STREAM "-"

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
    const char *path; /* as the user would type it */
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

typedef struct {
    size_t count; /* of the inputs that this run is to do */
    size_t total; /* with those that are set aside, which follow them in no order */
    roccv_skipped skipped;
    bool is_partial;      /* other shards' tars were not opened */
    size_t companions;    /* members of tars that go with an image */
    bool opens_every_tar; /* set it beforehand to have other shards' members in `total` */
    byte_buffer listed;   /* the entries of the list of files, each ending with a NUL */
    byte_buffer records, strings, members, standard_input;
    byte_buffer side_patterns; /* see side_file.h */
    byte_buffer other_files;   /* that the job reads, and no output may replace; like `listed` */
} input_list;

/* Fills a zeroed list. The folder `output`, if it is one, is left out where another holds it.
 * A path that doesn't exist, a wrong `synth:` and an empty list are ROCCV_BAD_USAGE. What cannot
 * be read inside a folder, list or tar is listed all the same, and fails when it is opened. */
bool inputs_gather(input_list *inputs, const roccv_input_options *options, const char *output,
                   roccv_error *error);

/* Its strings live as long as the list. */
input_entry inputs_at(const input_list *inputs, size_t index);

/* What a message calls the input: its path, or else text that is put in PATH_MAX bytes. */
const char *input_title(input_entry input, char *text);

void inputs_set_state(input_list *inputs, size_t index, input_state state);

/* Moves the marked inputs, which have a flag each, past `count`. The others keep their order. */
void inputs_set_aside(input_list *inputs, const bool *marks);

/* The size of a file or a tar's member, if it can be told; else 0. */
size_t inputs_stored_size(const input_list *inputs, input_entry input);

/* Replaces `bytes` with those of an INPUT_MEMBER, or tells what an INPUT_FAULT's is. */
bool inputs_load_member(const input_list *inputs, input_entry input, byte_buffer *bytes,
                        roccv_error *error);

/* Replaces `bytes` with the next member after `*cursor`, at first 0, that shares an INPUT_MEMBER's
 * sample and is no input. `*suffix` is what follows the sample's key, or NULL after the last. */
bool inputs_load_companion(const input_list *inputs, input_entry input, size_t *cursor,
                           const char **suffix, byte_buffer *bytes, roccv_error *error);

void inputs_free(input_list *inputs);
