/* What `-o` means, and the path and format of every result. The command line alone decides them. */
#pragma once

#include "lib/base/path.h"
#include "lib/codec/codec.h"
#include "lib/pipeline/stage.h"
#include "lib/resume/ledger.h"
#include "lib/sink/sink.h"
#include "lib/sink/splits.h"
#include "lib/source/inputs.h"

/* What the command line alone says about the results. It decides their names and formats. */
typedef struct {
    int copies;                     /* --repeat; at least 1 */
    result_format format;           /* of an image file's, --dtype included */
    bool holds_classes;             /* --color index, whose numbers must stay exact */
    roccv_background background;    /* for alpha that a format cannot hold */
    const roccv_pipeline *pipeline; /* which names the views */
    uint64_t seed;
} result_traits;

/* Which of its sample's results one is. */
typedef struct {
    int copy, view;
} result_number;

static inline result_number number_of(const sample_result *result)
{
    return (result_number){result->copy, result->view};
}

typedef enum { TO_NOWHERE, TO_FOLDER, TO_FILE, TO_STACK, TO_TARS } destination_kind;

typedef struct destination {
    destination_kind kind;
    char path[PATH_MAX];      /* resolved */
    char pattern[PATH_MAX];   /* of the names in a folder, less its extension; or empty */
    const image_codec *codec; /* of every result; NULL to follow each input */
    char extension[8];        /* that goes with `codec` */
    encoding_choice encoding;
    bool is_safetensors;
    int stacks;          /* one for each view if the path has {view}, or else one for all */
    bool follows_inputs; /* each chooses its own format */
    int tar_size;        /* the inputs in each of a series of tars; else 0 */
    bool writes_cls;     /* samples in tars get their class as a member */
    bool is_pipe;        /* a TO_FILE that takes frames, end to end */
    bool resumes;
    char masks[PATH_MAX]; /* resolved; empty if none are written */
    char mask_pattern[PATH_MAX];
    char labels[PATH_MAX]; /* of a stack, resolved; or empty */
    bool is_one_mask;
    const char *typed, *typed_masks;
    output_ledger ledgers[3]; /* of the results, and of masks and boxes in folders of their own */
    char yolo[PATH_MAX];      /* resolved; empty unless the boxes go to a folder */
    output_ledger *yolo_ledger;
    split_list splits;
    byte_buffer *listing; /* set it to have the guard list every file there */
    result_traits traits;
    const input_list *inputs;
} destination;

/* The files that describe a job's results. The user names each. */
enum { RECORD_OUTPUTS = 10 };
extern const struct record_output {
    const char *role;
    size_t offset; /* of its path, in roccv_output_options */
} record_outputs[RECORD_OUTPUTS];

static inline const char **record_output_path(const roccv_output_options *options, int index)
{
    return (const char **)((char *)options + record_outputs[index].offset);
}

destination_kind destination_kind_of(const roccv_output_options *options);
int destination_tar_size(const roccv_output_options *options);

/* Close the plan, which begins zeroed, even if this fails. */
bool destination_plan(destination *plan, const roccv_output_options *options,
                      const input_list *inputs, const result_traits *traits, roccv_error *error);

void destination_close(destination *plan);

/* Fails if the output is one file, which cannot take this many images times the copies and views.
 */
bool destination_check_count(const destination *plan, size_t images, roccv_error *error);

/* Whether it can take more than one. */
bool destination_takes_many(const destination *plan);

/* Of the results or the masks; NULL if they have none. */
output_ledger *destination_ledger(destination *plan, bool of_masks);

/* Whether the output is a folder, or tars that are files. */
bool destination_is_resumable(const destination *plan);

/* The codec of an input's results; NULL or that of .npy if they are tensors. */
const image_codec *destination_codec(const destination *plan, input_entry input);

/* What roccv_output_options.as_format must be for the same results. */
const char *destination_format(const destination *plan);

/* Whether a folder gets a file for this part. */
static inline bool destination_takes(const sample_part *part)
{
    return part_is_result(part) || part->is_named;
}

/* Whether a result may have a name. A survey knows of some that there will be none. */
bool destination_names(const destination *plan, input_entry input, result_number number);

/* The path of a part that is not stacked, or else its name in a tar. `part` is NULL for the mask
 * that --masks-out takes. */
bool destination_of(const destination *plan, const input_sample *sample, const sample_part *part,
                    result_number number, char *path, roccv_error *error);

/* The codec of a part that is an image. */
const image_codec *destination_part_codec(const destination *plan, const input_sample *sample,
                                          const sample_part *part);

/* An input's name less its extension, then any view, tile and suffix, then the copy if there are
 * several, then `extension`. */
bool destination_name(const destination *plan, input_entry input, result_number number,
                      const char *extension, char *name, roccv_error *error);

/* Whether masks go to one file, and not to a folder. */
bool destination_is_one_mask(const roccv_output_options *options);

static inline bool destination_has_mask_folder(const destination *plan)
{
    return plan->masks[0] && !plan->is_one_mask;
}

/* One of the `stacks`. */
bool destination_stack(const destination *plan, int index, char *path, roccv_error *error);

/* The tar that holds an input's results. */
uint64_t destination_tar_number(const destination *plan, input_entry input);
bool destination_tar(const destination *plan, uint64_t number, char *path, roccv_error *error);

/* Whether that tar is another shard's, as it may be for a stream's fault. */
bool destination_is_others(const destination *plan, input_entry input);
