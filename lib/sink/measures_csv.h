/* Measures as CSV. The pipeline decides the columns, and a stage that was not applied leaves its
 * own empty. */
#pragma once

#include "lib/sink/sink.h"

typedef struct {
    const roccv_pipeline *pipeline;
    bool is_csv;
    bool per_object; /* a line for each, and not a list in one cell */
} measures_format;

bool measures_print_csv_header(byte_buffer *text, const measures_format *format,
                               roccv_error *error);

/* It ends with a NUL, which `size` does not count. */
bool measures_print_csv(byte_buffer *text, const measures_format *format,
                        const sample_result *result, roccv_error *error);
