/* The list of a job's inputs, in order. It lies in spools, so its length costs no memory. A stream
 * is one entry of it, and its samples are known only when inputs_flow() comes to them. */
#pragma once

#include "lib/base/path.h"
#include "lib/base/table.h"
#include "lib/source/classes.h"
#include "lib/source/part_rules.h"
#include "lib/source/source.h"

#define STANDARD_STREAM "-"

typedef struct result_sieve result_sieve;

/* Where a job writes. A folder of inputs that holds one of these is read without it. Zeroed, there
 * is none. */
typedef struct output_places {
    const char *typed[2]; /* for results and for masks; or NULL */
    char folders[2][PATH_MAX];
    const roccv_pipeline *pipeline; /* whose views are in the names */
    /* For results that lie among the inputs: see own_results.h. */
    bool (*open_sieve)(result_sieve **sieve, const struct output_places *places, const char *folder,
                       const char *output, roccv_error *error);
    bool (*note_input)(result_sieve *sieve, input_entry input, roccv_error *error);
    bool (*holds_result)(result_sieve *sieve, const char *file);
    void (*close_sieve)(result_sieve *sieve);
} output_places;

/* What a job asks of its list, besides the user's options. */
typedef struct {
    const char *whole;    /* what it is that needs every input before the first, or NULL */
    bool whole_of_lists;  /* it only needs a list of files to have ended */
    bool opens_every_tar; /* other shards' too */
    bool is_surveyed;     /* which takes those two */
    bool is_shuffled;     /* so keep it in memory, where its texts last as long as it does */
    bool needs_labels;
    size_t most; /* of the samples in streams, which are then read at once; or 0 */
    uint64_t seed;
} input_needs;

typedef struct input_list {
    roccv_input_options options;
    input_needs needs;
    part_rules rules;
    class_table classes;

    /* These leave out the samples of streams, until those have flowed. */
    size_t count, total; /* of this shard's samples, and of all shards' */
    size_t images;       /* the pictures, masks and depth maps of this shard's samples */
    size_t pictures;
    uint64_t places; /* see input_entry */
    bool has_streams;
    bool is_partial; /* other shards' tars were not opened */
    bool has_gaps;   /* some fault hides an unknown number of samples */
    uint64_t dealt;  /* a hash of all that was dealt to the shards, and of any classes */
    roccv_skipped skipped;
    byte_spool listed; /* the entries of the list of files, each ending with a NUL */

    ARRAY(input_survey) surveys; /* of every shard's samples, if it `is_surveyed` */
    int most_tiles;              /* of any of those; or 0 */

    byte_buffer side_patterns; /* of files that are read beside the inputs; like `listed` */
    byte_buffer other_files;   /* that the job reads, and no output may replace; like `listed` */

    byte_spool entries;     /* each is a size, and then a packed sample */
    byte_spool own, all;    /* where this shard's are; and every shard's, if it `opens_every_tar` */
    struct gathering *rest; /* for a list of files that is still being written */
} input_list;

/* Fills a list that is zeroed but for its `options` and `needs`. Free it even if this fails.
 * A path that doesn't exist, a wrong `synth:` and an empty list are ROCCV_BAD_USAGE. What cannot
 * be read inside a folder, list or tar is listed all the same, and fails when it is opened. */
bool inputs_gather(input_list *inputs, const output_places *outputs, roccv_error *error);

void inputs_free(input_list *inputs);

/* These begin one of this shard's samples, or of any shard's, in a list with no streams. */
bool inputs_at(const input_list *inputs, size_t index, input_sample *sample, roccv_error *error);
bool inputs_any_at(const input_list *inputs, size_t index, input_sample *sample,
                   roccv_error *error);

/* Visits the samples of all shards that are in no stream. To end early, the visitor returns false
 * with the status ROCCV_OK. */
bool inputs_walk(const input_list *inputs, sample_visitor *visit, void *context,
                 roccv_error *error);

/* Visits the samples of all shards, once, reading this shard's streams on the way. */
bool inputs_flow(input_list *inputs, sample_visitor *visit, void *context, int interrupt,
                 roccv_error *error);

/* What a message calls the input: its path, or else text that is put in PATH_MAX bytes. */
const char *input_title(input_entry input, char *text);

/* From now on, an output that would replace a file of this pattern is refused. */
bool inputs_protect(input_list *inputs, const char *pattern, roccv_error *error);
