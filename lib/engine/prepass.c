#include "lib/engine/prepass.h"

#include <pthread.h>

#include "lib/engine/partners.h"
#include "lib/engine/trials.h"

typedef struct {
    int stage_limit;
    pthread_mutex_t lock;
    image_shape largest;
} size_search;

/* A bad input adds nothing here. It is named when the job comes to it. */
static bool measure(void *context, sample_trial *trial, roccv_error *error)
{
    size_search *s = context;
    const engine_job *job = trial->worker.job;
    trial->planning.stage_limit = s->stage_limit;
    for (int copy = 0; copy < job->copies * input_tiles(trial->sample.input); copy++)
        for (int view = 0; view < job->views; view++)
            if (trial_plan(trial, copy, view, error)) {
                image_shape shape = trial->plan.reached;
                pthread_mutex_lock(&s->lock);
                s->largest = shape_resized(shape, imax(s->largest.width, shape.width),
                                           imax(s->largest.height, shape.height));
                pthread_mutex_unlock(&s->lock);
            } else if (error->status != ROCCV_BAD_INPUT) {
                return false;
            }
    return true;
}

static bool find_largest(engine_job *job, sample_source all, roccv_error *error)
{
    const roccv_pipeline *pipeline = job->planning.pipeline;
    for (int i = 0; i < pipeline_length(pipeline); i++) {
        size_search s = {i + 1, PTHREAD_MUTEX_INITIALIZER};
        if (pipeline_stage_at(pipeline, i)->def->needs_largest_shape &&
            !try_samples(job, all, 0, all.count, measure, &s, error))
            return false;
        job->largest[i] = s.largest;
    }
    return true;
}

bool job_prepass(engine_job *job, sample_source all, roccv_error *error)
{
    job->all = all;
    return find_largest(job, all, error) &&
           (!job->partner_window || partners_find_named(job, error));
}
