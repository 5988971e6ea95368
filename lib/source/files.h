/* The source of a job's files, folders, lists, tars and arrays, with their masks and boxes. */
#pragma once

#include "lib/source/annotations.h"
#include "lib/source/source.h"

typedef struct {
    input_list inputs;
    annotation_files annotations;
    uint64_t seed;
} file_source;

/* Lists the inputs into a zeroed source. The request must outlive it. Close it even if this fails.
 */
bool files_open(file_source *files, const roccv_job *request, const output_places *outputs,
                roccv_error *error);
void files_close(file_source *files);

/* Of the first `count` inputs. */
sample_source files_source(file_source *files, size_t count);
