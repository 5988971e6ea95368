/* What `-o` means, and the path and format of every result. The command line alone decides them. */
#pragma once

#include "lib/io/codec.h"
#include "lib/io/path.h"
#include "lib/io/sink.h"

typedef enum { TO_NOWHERE, TO_FOLDER, TO_FILE, TO_STACK } destination_kind;

typedef struct {
    destination_kind kind;
    char path[PATH_MAX];      /* resolved */
    const image_codec *codec; /* of every result; NULL to follow each input */
    char extension[8];        /* that goes with `codec` */
    result_traits traits;
    const input_list *inputs;
} destination;

destination_kind destination_kind_of(const char *path);

bool destination_plan(destination *plan, const roccv_output_options *options,
                      const input_list *inputs, const result_traits *traits, roccv_error *error);

/* Gives the path and the codec of a result that is a file of its own. */
bool destination_of(const destination *plan, size_t input, int copy, char *path,
                    const image_codec **codec, roccv_error *error);

/* Refuses a plan under which any file written, manifest and report included, is an input or is
 * written twice. */
bool destination_check(const destination *plan, const roccv_output_options *options,
                       roccv_error *error);
