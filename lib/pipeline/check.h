/* Whether a stage that has been parsed makes sense, in itself and where it stands. */
#pragma once

#include "lib/pipeline/pipeline.h"
#include "lib/pipeline/text.h"

/* Where each argument of a stage was written; `p` is the one after the stage's own. */
typedef struct {
    text_span name, args[MAX_STAGE_ARGS + 1], *branches;
    int count, unkeyed_count;
    bool has_key;
} stage_places;

/* What lies before a place in a pipeline, and around it. */
typedef struct {
    result_format format;
    bool follows_stage;
    const stage_def *owner; /* of the branch that it is in, or NULL */
    int depth;
} stage_context;

/* Moves the context past the stage, and gives the pipeline the names of any views. */
bool stage_check(const pipeline_text *source, const pipeline_stage *stage,
                 const stage_places *places, stage_context *context, roccv_pipeline *pipeline);
