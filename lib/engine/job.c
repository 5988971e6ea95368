#include "lib/engine/job.h"

#include <pthread.h>

#include "lib/annotations/annotations.h"
#include "lib/engine/partners.h"
#include "lib/engine/trials.h"
#include "lib/pipeline/format.h"

enum { DRAWS_PER_TASK = 8 };

void job_prepare(engine_job *job, const roccv_job *request)
{
    *job = (engine_job){.seed = request->seed,
                        .copies = imax(request->repeat, 1),
                        .views = roccv_pipeline_view_count(request->pipeline),
                        .partner_window = pipeline_partner_window(request->pipeline),
                        .has_measures = pipeline_has_measures(request->pipeline),
                        .looks = pipeline_looks(request->pipeline),
                        .engine = engine_resolve(request->engine),
                        .decode = request->decode,
                        .planning = {.pipeline = request->pipeline,
                                     .level = request->engine.no_fuse ? PLAN_UNFUSED : PLAN_FUSED,
                                     .max_pixels = request->decode.max_pixels,
                                     .replay = request->observer.wants_pixels,
                                     .largest = job->largest,
                                     .samples_boxes = request->annotations.samples_boxes,
                                     .traces_objects = annotations_are_traced(request)}};
    /* Draws that choose their own size of decode cannot share one. */
    job->draws_per_task =
        job->decode.fast_decode ? 1 : iclamp(DRAWS_PER_TASK / job->views, 1, job->copies);
    result_format format = pipeline_format(request->pipeline, TYPE_U8);
    job->decode.drops_alpha |= format.drops_alpha;
    if (format.normalised || job->partner_window)
        roccv_default_to_rgb(&job->decode);
    if (request->pipeline->stages.items->def->takes_classes &&
        (job->decode.color == ROCCV_COLOR_AUTO || job->decode.keeps_bands)) {
        job->decode.color = ROCCV_COLOR_INDEX;
        job->decode.keeps_bands = false;
    }
    if (job->decode.color == ROCCV_COLOR_AUTO)
        job->decode.color = ROCCV_COLOR_KEEP;
}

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

bool job_look_over(engine_job *job, sample_source all, roccv_error *error)
{
    job->all = all;
    return find_largest(job, all, error) &&
           (!job->partner_window || partners_find_named(job, error));
}
