/* An input list while it is being filled, from arguments, folders, a list of files and tars. */
#pragma once

#include <assert.h>

#include "lib/source/inputs.h"

/* A file's name is the tail of its path, so it costs no more text. */
typedef struct input_record {
    size_t path, name; /* offsets into the strings */
    uint32_t row, place, repeat;
    int32_t label;
    uint8_t kind, state;
    uint8_t found_extension; /* see found_extension() */
    bool is_mention;         /* `label` is as yet the number of a mention of its class */
    bool is_foreign;         /* it belongs to another shard */
} input_record;

typedef struct member_record {
    size_t name; /* an offset into the strings */
    uint64_t offset, size;
    uint32_t sample;   /* the index of its sample's first member */
    bool is_companion; /* it is no input */
    bool is_absent;    /* its bytes are not in the tar */
} member_record;

typedef struct {
    input_list *inputs;
    const roccv_input_options *options;
    size_t turn; /* how many inputs and tars have been dealt to the shards */
    bool has_stdin, has_skipped_tar;
    ARRAY(struct class_mention) mentions;
    ARRAY(struct input_listing) listings;
    roccv_error *error;
    const output_places *outputs;
} gathering;

static inline input_record *record_at(const input_list *inputs, size_t index)
{
    assert(index < inputs->records.count);
    return inputs->records.items + index;
}

static inline const char *string_at(const input_list *inputs, size_t offset)
{
    return (const char *)inputs->strings.data + offset;
}

/* inputs.c */

bool gather_string(gathering *g, const char *text);
bool gather_record(gathering *g, input_record record);

/* Notes a file that the job reads, though it may be no input's path. "-" is standard input,
 * which must be open. */
bool gather_other_file(gathering *g, const char *path);

/* input_skipped.c */

/* The extension that an input's bytes call for, in a byte: 0 for a file that holds no image. */
const char *found_extension(uint8_t found);
uint8_t extension_of_bytes(const uint8_t *bytes, size_t size);
uint8_t extension_of_file(const char *path);

/* Counts what is not taken. `is_file` tells that `name` is the path of a regular file. */
void gather_skipped(gathering *g, const char *name, bool is_file);
void sort_skipped(roccv_skipped *skipped);

/* input_classes.c. Classes can be numbered only once all are known, so until then inputs point to
 * mentions of their names. */

/* Mentions the class that begins at an offset into the strings, and ends with a slash or NUL. */
bool classes_mention(gathering *g, size_t name, int32_t *mention);

/* Gives classes to the inputs from `first` on, which came from a list of files. */
bool classes_of_listed(gathering *g, size_t first);

bool classes_number(gathering *g);

/* input_tar.c */

bool names_a_tar(const char *path);

/* Without `opens`, it only notes what the tar adds to the classes. */
bool gather_tar(gathering *g, const char *path, bool opens);

/* input_repeats.c */

/* Notes a tar whose inputs, if it was opened, are those from `first` on. */
bool repeats_note_tar(gathering *g, const char *path, size_t first);

bool repeats_number(gathering *g);

/* input_listed.c. Fills in the list's `listed`. */
bool read_listed(gathering *g);
