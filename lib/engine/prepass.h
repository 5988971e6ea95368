/* Finding, before a job, what its stages need to know of all the samples. */
#pragma once

#include "lib/engine/job.h"

/* Finds the job's `largest` from the samples' headers, and the partners that are named. Most
 * pipelines need neither. */
bool job_prepass(engine_job *job, sample_source all, roccv_error *error);
