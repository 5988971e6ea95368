/* The list of a job's inputs, in order, with their names and classes. */
#pragma once

#include "lib/base/array.h"
#include "lib/base/path.h"
#include "lib/sample/sample.h"

#define STANDARD_STREAM "-"

typedef struct {
    size_t count; /* of the inputs that this run is to do */
    size_t total; /* with those that are set aside, which follow them in no order */
    roccv_skipped skipped;
    bool is_partial;      /* other shards' tars were not opened */
    size_t companions;    /* members of tars that go with an image */
    bool opens_every_tar; /* set it beforehand to have other shards' members in `total` */
    byte_buffer listed;   /* the entries of the list of files, each ending with a NUL */
    ARRAY(struct input_record) records;
    ARRAY(struct member_record) members;
    byte_buffer strings, standard_input;
    byte_buffer side_patterns; /* of files that are read beside the inputs; like `listed` */
    byte_buffer other_files;   /* that the job reads, and no output may replace; like `listed` */
} input_list;

/* Marks those of the inputs from `first` on, which came from `folder`, that an earlier run wrote.
 */
typedef bool result_marker(const input_list *inputs, size_t first, const char *folder,
                           const char *output, bool *marks, roccv_error *error);

/* Where a job writes. A folder of inputs that holds one of these is read without it. Zeroed, there
 * is none. */
typedef struct {
    const char *typed[2]; /* for results and for masks; or NULL */
    char folders[2][PATH_MAX];
    result_marker *mark_results;
} output_places;

/* Fills a zeroed list.
 * A path that doesn't exist, a wrong `synth:` and an empty list are ROCCV_BAD_USAGE. What cannot
 * be read inside a folder, list or tar is listed all the same, and fails when it is opened. */
bool inputs_gather(input_list *inputs, const roccv_input_options *options,
                   const output_places *outputs, roccv_error *error);

/* Its strings live as long as the list. */
input_entry inputs_at(const input_list *inputs, size_t index);

/* What a message calls the input: its path, or else text that is put in PATH_MAX bytes. */
const char *input_title(input_entry input, char *text);

/* From now on, an output that would replace a file of this pattern is refused. */
bool inputs_protect(input_list *inputs, const char *pattern, roccv_error *error);

void inputs_set_state(input_list *inputs, size_t index, input_state state);

/* Moves the marked inputs, which have a flag each, past `count`. The others keep their order. */
void inputs_set_aside(input_list *inputs, const bool *marks);

/* Where an INPUT_MEMBER is, or what is wrong with an INPUT_FAULT. */
part_origin inputs_member_origin(const input_list *inputs, input_entry input);

/* Adds the members that share an INPUT_MEMBER's key and are no inputs, to be carried. */
bool inputs_add_members(const input_list *inputs, input_sample *sample, roccv_error *error);

void inputs_free(input_list *inputs);
