/* A look at every shard's inputs before a job, for what decides the names of its outputs: the
 * tiles, the sizes of the results, and the duplicates. Each shard finds the same. */
#pragma once

#include "lib/engine/job.h"
#include "lib/source/inputs.h"

/* These fill in the list's surveys, which are there and zeroed. Sizes may depend on the job's
 * `largest`, which depends on the tiles. */
bool survey_tiles(const engine_job *job, sample_source all, input_list *inputs, roccv_error *error);
bool survey_results(const engine_job *job, sample_source all, input_list *inputs,
                    roccv_error *error);
