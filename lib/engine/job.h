/* A job: what is to be done to the samples of a source, and the sinks that take the results. */
#pragma once

#include "lib/device/machine.h"
#include "lib/sink/sink.h"
#include "lib/source/source.h"

enum { GPU_QUEUES = 3 };

typedef struct {
    uint64_t seed;
    int copies;         /* the draws of each sample */
    int draws_per_task; /* they share one decode, and their results wait in memory together */
    roccv_engine_options engine; /* resolved */
    roccv_decode_options decode; /* resolved */
    plan_options planning;
    sample_source source;
    sink_list sinks;
    bool resumes;                    /* the sinks are asked to recall each result */
    bool writes;                     /* the sinks' last two rounds are worth timing */
    image_shape largest[MAX_STAGES]; /* see plan_options */
} engine_job;

/* Takes the request's pipeline, seed, repeat, and options of decoding and the engine. The job then
 * has no source and no sinks, and must not move. */
void job_prepare(engine_job *job, const roccv_job *request);

/* Fills in `largest` from the header of every sample of `all`, if a stage needs it. */
bool job_find_largest(engine_job *job, sample_source all, roccv_error *error);

static inline size_t job_tasks_per_sample(const engine_job *job)
{
    return (size_t)ceil_div(job->copies, job->draws_per_task);
}

static inline bool job_needs(const engine_job *job, unsigned any)
{
    return job->sinks.needs & any;
}

static inline bool job_reads_pixels(const engine_job *job)
{
    return job_needs(job, NEEDS_PIXELS | NEEDS_HASHES);
}
