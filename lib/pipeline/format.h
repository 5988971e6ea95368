/* What is known of a pipeline's results before any input is seen. */
#pragma once

#include "lib/pipeline/pipeline.h"

/* That of an ordinary input: interleaved RGB. */
static inline result_format usual_format(element_type type)
{
    return (result_format){type, 3};
}

result_format stage_format(const pipeline_stage *stage, result_format before);

/* What the pipeline makes of ordinary inputs of `type`. */
result_format pipeline_format(const roccv_pipeline *pipeline, element_type type);

/* Why the results of a stage would differ in type, channels or layout from draw to draw. */
typedef struct {
    char cause[256]; /* empty if they would not */
    int branch;      /* that is to blame; or -1, and then it is */
    int arg;         /* this argument, which may be `p` */
} format_conflict;

format_conflict stage_format_conflict(const pipeline_stage *stage, result_format before);
