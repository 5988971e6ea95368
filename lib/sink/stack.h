/* One stacked tensor, and its labels. Rows are numbered in order and then filled in any order. */
#pragma once

#include <stdatomic.h>

#include "lib/base/array.h"
#include "lib/base/atomic_file.h"

/* Set the first three, and zero the rest. */
typedef struct {
    bool is_safetensors;
    uint64_t most_rows;
    int writers; /* the threads that will fill rows */

    atomic_file file, labels_file;
    ARRAY(int64_t) labels;
    image_shape shape;
    uint64_t rows;
    uint8_t *mapping;             /* of the file with `most_rows` rows, or NULL */
    atomic_bool is_being_written; /* by a thread that is not using the mapping */
} stack_writer;

/* The paths are resolved. `labels` may be empty, for none. */
bool stack_open(stack_writer *stack, const char *path, const char *labels, roccv_error *error);

/* One call at a time. A shape unlike the first row's is ROCCV_BAD_INPUT. */
bool stack_add_row(stack_writer *stack, image_shape shape, int64_t label, int64_t *row,
                   roccv_error *error);

/* Any thread may call it, once for each row that was added. */
bool stack_fill_row(stack_writer *stack, int64_t row, const void *pixels, roccv_error *error);

/* A stack with no rows is not written. */
bool stack_publish(stack_writer *stack, roccv_error *error);

/* Discards whatever is not published. */
void stack_close(stack_writer *stack);
