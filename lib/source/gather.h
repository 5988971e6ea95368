/* An input list while it is being filled, from arguments, folders, a list of files and tars. */
#pragma once

#include "lib/base/stream.h"
#include "lib/source/inputs.h"

typedef struct gathering {
    input_list *inputs;
    const output_places *outputs;
    roccv_error *error;
    input_sample sample; /* the one that is being put together */
    byte_buffer packed;

    /* While streams flow, samples go here and not into the list. */
    sample_visitor *take;
    void *context;
    int interrupt;

    size_t turn;      /* how many inputs and tars have been dealt to the shards */
    bool is_foreign;  /* what is being gathered */
    uint32_t repeat;  /* of the tar that is being read */
    bool is_sampling; /* a stream is being read until the list has the `most` that it needs */
    bool has_stdin, has_skipped_tar;
    int nameless_commands;

    /* Of input_repeats.c. */
    hash_table listings;
    byte_buffer folders;
} gathering;

/* The `row` of an INPUT_STREAM. */
enum { STREAM_OF_FILE, STREAM_OF_COMMAND, STREAM_OF_NAMES };

/* What the name of a file leaves open, and only storage can tell. */
typedef struct {
    const char *found; /* see input_entry.found_extension */
    uint32_t rows;     /* if it is a batch array */
    uint32_t pages;    /* if it has several, and all are wanted */
} file_facts;

/* inputs.c */

/* Begins `g->sample`. */
void gather_begin(gathering *g, input_entry input, part_origin picture);

/* Adds `g->sample` to the list. With `takes_turn`, it is dealt to a shard on its own. When
 * sampling has had enough, this returns false with the status ROCCV_OK. */
bool gather_sample(gathering *g, bool takes_turn);

/* Deals all that is gathered until the next turn to one shard, and returns whether that is this
 * one, or the shards are dealt blocks. */
bool gather_turn(gathering *g, const char *name);

/* Adds an input that fails for this cause, and stands for an unknown number of them. */
bool gather_fault(gathering *g, const char *path, const char *name, const char *cause);

/* Adds `g->sample`, which is of a file; or a sample for each of its rows or pages. */
bool gather_file(gathering *g, file_facts facts);

/* For taking back all that is gathered from a point on. */
typedef struct {
    size_t turn, count, total, images, pictures;
    uint64_t places, dealt, entries, own;
    roccv_skipped skipped;
} gather_mark;

gather_mark gather_mark_here(const gathering *g);
void gather_go_back(gathering *g, const gather_mark *mark);

/* Notes a file that the job reads, though it may be no input's path. "-" is standard input,
 * which must be open. */
bool gather_other_file(gathering *g, const char *path);

/* input_named.c */

/* Adds the arguments, or entries of the list of files. */
bool gather_arguments(gathering *g);
bool gather_entries(gathering *g, const byte_buffer *entries);

/* input_folder.c */

bool gather_folder(gathering *g, const char *path);

/* input_skipped.c */

/* The extension that bytes call for: empty if their format can't be told or written. */
const char *extension_of_bytes(const uint8_t *bytes, size_t size);

file_facts look_at_file(const roccv_input_options *options, const char *path, bool may_be_batch);

/* Counts what is not taken. `is_file` tells that `name` is the path of a regular file. */
void gather_skipped(gathering *g, const char *name, bool is_file);
void sort_skipped(roccv_skipped *skipped);

/* input_tar.c */

bool names_a_tar(const char *path);

/* The name of a tar less its folder and extensions, in PATH_MAX bytes. */
void tar_stem(const char *path, char *stem);

/* `stream` is NULL for a plain tar in a regular file. */
bool gather_tar(gathering *g, const char *path, const char *stem, byte_stream *stream);

/* input_stream.c */

/* Adds a pipe, a command or a compressed tar, to be read now or when its turn comes. */
bool gather_stream(gathering *g, const char *path, bool is_command);

/* Reads one that was left for later. */
bool read_stream(gathering *g, input_entry stream);

/* input_repeats.c */

/* How often the same file has been listed under this name before. */
bool count_repeats(gathering *g, const char *path, const char *name, uint32_t *repeat);

/* input_listed.c */

/* Adds the list of files, or leaves it for later if it is still being written. */
bool gather_list(gathering *g);
bool read_list(gathering *g);
