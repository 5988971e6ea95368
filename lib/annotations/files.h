/* The source of a job's files, folders, lists, tars, arrays and streams, with their masks and
 * boxes.
 */
#pragma once

#include "lib/annotations/annotations.h"

typedef struct {
    input_list inputs; /* set its `needs` beforehand */
    annotation_files annotations;
    bool identifies;       /* set it to have each sample's `identity` */
    size_t stage_patterns; /* the bytes of the list's side patterns that are the pipeline's */
    uint64_t shared_files; /* a hash of those that every sample depends on */
    const int32_t *labels; /* of each input, in place of its class; or NULL */
    /* Optional: sees each sample of any shard, as streams flow. ROCCV_BAD_INPUT fails that one. */
    sample_visitor *admit;
    sample_visitor *vet; /* optional too: sees each of this shard's later, on any thread */
    void *guard;         /* the context of both */
} file_source;

/* Lists the inputs into a source that is otherwise zeroed. The request must outlive it. Close it
 * even if this fails. */
bool files_open(file_source *files, const roccv_job *request, const output_places *outputs,
                roccv_error *error);
void files_close(file_source *files);

/* Makes each sample's identity depend on every other's, for a job that mixes them. */
bool files_depend_on_all(file_source *files, roccv_error *error);

/* Of this shard's inputs. It is sequential if any of them is a stream. */
sample_source files_source(file_source *files);

/* Of every shard's, for a job that `opens_every_tar`. */
sample_source files_of_all_shards(file_source *files);
