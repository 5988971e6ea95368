/* What `-o` means, and the path and format of every result. The command line alone decides them. */
#pragma once

#include "lib/base/path.h"
#include "lib/codec/codec.h"
#include "lib/pipeline/stage.h"
#include "lib/source/inputs.h"

/* What the command line alone says about the results. It decides their names and formats. */
typedef struct {
    int copies;                  /* --repeat; at least 1 */
    result_format format;        /* of an image file's, --dtype included */
    bool holds_classes;          /* --color index, whose numbers must stay exact */
    roccv_background background; /* for alpha that a format cannot hold */
} result_traits;

typedef enum { TO_NOWHERE, TO_FOLDER, TO_FILE, TO_STACK, TO_TARS } destination_kind;

typedef struct destination {
    destination_kind kind;
    char path[PATH_MAX];      /* resolved */
    char pattern[PATH_MAX];   /* of the names in a folder, less its extension; or empty */
    const image_codec *codec; /* of every result; NULL to follow each input */
    char extension[8];        /* that goes with `codec` */
    int quality;              /* 0 if none was given */
    bool is_safetensors;
    bool follows_inputs;         /* each chooses its own format */
    int tar_size;                /* the inputs in each of a series of tars; else 0 */
    bool writes_cls;             /* samples in tars get their class as a member */
    bool replaces_files;         /* destination_check() found some output there already */
    bool replaces_foreign_files; /* ...which roccv had not written */
    char masks[PATH_MAX];        /* resolved; empty if none are written */
    char mask_pattern[PATH_MAX];
    char labels[PATH_MAX]; /* of a stack, resolved; or empty */
    bool is_one_mask, writes_boxes;
    result_traits traits;
    const input_list *inputs;
} destination;

destination_kind destination_kind_of(const roccv_output_options *options);
int destination_tar_size(const roccv_output_options *options);

bool destination_plan(destination *plan, const roccv_output_options *options,
                      const input_list *inputs, const result_traits *traits, roccv_error *error);

/* Whether the output is a folder, or tars that are files. */
bool destination_is_resumable(const destination *plan);

/* The codec of an input's results; NULL or that of .npy if they are tensors. */
const image_codec *destination_codec(const destination *plan, input_entry input);

/* What roccv_output_options.as_format must be for the same results. */
const char *destination_format(const destination *plan);

/* The path of a picture that is not stacked, or else its name in a tar; or the path of a mask. */
bool destination_of(const destination *plan, part_role role, input_entry input, int copy,
                    char *path, roccv_error *error);

/* An input's name less its extension, then the copy if there are several, then `extension`. */
bool destination_name(const destination *plan, input_entry input, int copy, const char *extension,
                      char *name, roccv_error *error);

/* Whether masks go to one file, and not to a folder. */
bool destination_is_one_mask(const roccv_output_options *options);

static inline bool destination_has_mask_folder(const destination *plan)
{
    return plan->masks[0] && !plan->is_one_mask;
}

/* The tar that holds an input's results. */
uint32_t destination_tar_number(const destination *plan, input_entry input);
bool destination_tar(const destination *plan, input_entry input, char *path, roccv_error *error);

typedef bool file_visitor(void *context, const char *path, roccv_error *error);

/* Visits this run's files whose names were not typed: those in a folder, or a series of tars. */
bool destination_visit(const destination *plan, part_role role, file_visitor *visit, void *context,
                       roccv_error *error);

/* Refuses a plan under which any file written, manifest and report included, is an input or is
 * written twice, by this shard or another; or would replace a user's file that was not named. */
bool destination_check(destination *plan, const roccv_output_options *options, roccv_error *error);
