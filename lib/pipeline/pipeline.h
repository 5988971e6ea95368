/* A parsed pipeline: stages with their arguments, and presets expanded. */
#pragma once

#include "lib/base/array.h"
#include "lib/pipeline/file_arg.h"

enum { MAX_STAGES = 256 };

typedef struct {
    const stage_def *def;
    stage_arg args[MAX_STAGE_ARGS]; /* it owns their lists and files */
    stage_arg probability;
} pipeline_stage;

struct roccv_pipeline {
    ARRAY(pipeline_stage) stages;
    byte_buffer text;
    byte_buffer files; /* the paths of those that it was read from, each ending with a NUL */
};

/* The argument `p`, which every stage takes. */
extern const arg_def probability_def;

static inline int pipeline_length(const roccv_pipeline *pipeline)
{
    return (int)pipeline->stages.count;
}

static inline const pipeline_stage *pipeline_stage_at(const roccv_pipeline *pipeline, int position)
{
    return pipeline->stages.items + position;
}

/* As it was given, or else its default. */
static inline stage_arg stage_argument(const pipeline_stage *stage, int index)
{
    return stage->args[index].given ? stage->args[index] : stage->def->args[index].fallback;
}

/* What the pipeline makes of interleaved images of `type`. */
result_format pipeline_format(const roccv_pipeline *pipeline, element_type type);

/* Appends a stage to `text`, after a bar unless it is the first, so that it parses the same. */
bool stage_print(byte_buffer *text, const pipeline_stage *stage, path_spelling spelling,
                 roccv_error *error);

/* The whole pipeline, with paths that lead from `folder`, which is resolved. */
bool pipeline_print(byte_buffer *text, const roccv_pipeline *pipeline, const char *folder,
                    roccv_error *error);

/* Reads such a text back. `root` is empty, or ends with a slash. */
roccv_pipeline *pipeline_parse_at(const char *text, const char *root, roccv_error *error);

/* Appends the paths or patterns of the files that its stages name, each ending with a NUL. */
bool pipeline_list_side_files(const roccv_pipeline *pipeline, byte_buffer *patterns,
                              roccv_error *error);
