/* A job: what is to be done to the samples of a source, and the sinks that take the results. */
#pragma once

#include "lib/device/machine.h"
#include "lib/sink/sink.h"
#include "lib/source/source.h"

enum {
    GPU_QUEUES = 3,
    MOST_GPU_QUEUES = 7, /* with a sink's, they fill the eight that NVIDIA's hardware has */
    MOST_NAMED_PARTNERS = 12
};

typedef struct {
    uint64_t seed;
    int copies;         /* the draws of each sample */
    int views;          /* the results of each draw */
    int draws_per_task; /* they share one decode, and their results wait in memory together */
    roccv_engine_options engine; /* resolved */
    roccv_decode_options decode; /* resolved */
    plan_options planning;
    sample_source source;
    sink_list sinks;
    bool resumes;                    /* the sinks are asked to recall each result */
    bool has_measures;               /* some stage gives them */
    bool looks;                      /* some stage does */
    bool writes;                     /* the sinks' last two rounds are worth timing */
    image_shape largest[MAX_STAGES]; /* see plan_options */
    int partner_window;              /* 0 unless a stage takes partners */
    sample_source all;               /* every shard's samples */
    struct named_partner {
        const file_arg *file;
        size_t number; /* in `all`; or SIZE_MAX if it is no input of the job */
    } named_partners[MOST_NAMED_PARTNERS];
} engine_job;

/* Takes the request's pipeline, seed, repeat, and options of decoding and the engine. The job then
 * has no source and no sinks, and must not move. */
void job_prepare(engine_job *job, const roccv_job *request);

static inline size_t job_tasks_per_sample(const engine_job *job)
{
    return (size_t)ceil_div(job->copies, job->draws_per_task);
}

/* Views, tiles, partners and looks share a decode, so none can choose its size. */
static inline bool job_scales_decode(const engine_job *job)
{
    return job->views == 1 && !job->partner_window && !job->looks &&
           !pipeline_tiling_end(job->planning.pipeline);
}

static inline bool job_needs(const engine_job *job, unsigned any)
{
    return job->sinks.needs & any;
}

static inline bool job_reads_pixels(const engine_job *job)
{
    return job_needs(job, NEEDS_PIXELS | NEEDS_HASHES | NEEDS_ENCODING);
}

static inline bool job_takes_measures(const engine_job *job)
{
    return job->has_measures &&
           (job->planning.traces_objects || job_needs(job, NEEDS_MEASURES | NEEDS_HASHES));
}

/* Whether there is any work in task_store(). */
static inline bool job_stores(const engine_job *job)
{
    return job_reads_pixels(job) || job_takes_measures(job);
}

/* Whether the host needs the pixels of a result that a GPU has made. */
static inline bool job_downloads(const engine_job *job, const result_part *part)
{
    return job_needs(job, NEEDS_PIXELS | NEEDS_HASHES | (part->jpeg_quality ? 0 : NEEDS_ENCODING));
}
