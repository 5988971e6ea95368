#include "lib/engine/job.h"

#include <pthread.h>
#include <stdatomic.h>

#include "lib/base/threads.h"
#include "lib/engine/partners.h"
#include "lib/engine/task.h"
#include "lib/source/annotations.h"

enum { DRAWS_PER_TASK = 8 };

void job_prepare(engine_job *job, const roccv_job *request)
{
    *job = (engine_job){.seed = request->seed,
                        .copies = imax(request->repeat, 1),
                        .views = roccv_pipeline_view_count(request->pipeline),
                        .partner_window = pipeline_partner_window(request->pipeline),
                        .has_measures = pipeline_has_measures(request->pipeline),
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
    const engine_job *job;
    sample_source all;
    plan_options planning; /* as far as the stage */
    atomic_size_t next;
    pthread_mutex_t lock; /* guards the rest */
    image_shape largest;
    roccv_error *error;
} size_search;

static void widen(image_shape *largest, image_shape shape)
{
    *largest = shape_resized(shape, imax(largest->width, shape.width),
                             imax(largest->height, shape.height));
}

/* A bad input adds nothing here. It is named when the job comes to it. */
static bool measure(const size_search *s, image_reader *reader, input_sample *sample,
                    image_plan *plan, image_shape *largest, roccv_error *error)
{
    plan_options planning = s->planning;
    planning.sample = sample;
    if (!reader_open(reader, &s->job->decode, sample, &sample->picture, error))
        return error->status == ROCCV_BAD_INPUT;
    for (int copy = 0; copy < s->job->copies; copy++)
        for (planning.view = 0; planning.view < s->job->views; planning.view++)
            if (plan_picture(plan, &planning, &sample->picture.info, s->job->seed,
                             sample->first_copy + copy, error))
                widen(largest, plan->reached);
            else if (error->status != ROCCV_BAD_INPUT)
                return false;
    return true;
}

static void search(void *context, size_t item, int thread)
{
    (void)item, (void)thread;
    size_search *s = context;
    image_reader reader = {0};
    input_sample sample = {0};
    image_plan plan = {0};
    image_shape largest = {0};
    roccv_error error;
    bool measured = true;
    for (size_t index; measured && (index = s->next++) < s->all.count; sample_clear(&sample)) {
        measured = s->all.at(s->all.state, index, &sample, &error) &&
                   measure(s, &reader, &sample, &plan, &largest, &error);
    }
    pthread_mutex_lock(&s->lock);
    widen(&s->largest, largest);
    if (!measured) {
        *s->error = error;
        s->next = s->all.count;
    }
    pthread_mutex_unlock(&s->lock);
    reader_release(&reader);
    sample_free(&sample);
    plan_free(&plan);
}

static bool find_largest(engine_job *job, sample_source all, roccv_error *error)
{
    const roccv_pipeline *pipeline = job->planning.pipeline;
    error->status = ROCCV_OK;
    for (int i = 0; i < pipeline_length(pipeline) && error->status == ROCCV_OK; i++) {
        if (!pipeline_stage_at(pipeline, i)->def->needs_largest_shape)
            continue;
        size_search s = {job, all, job->planning, .lock = PTHREAD_MUTEX_INITIALIZER,
                         .error = error};
        s.planning.stage_limit = i + 1;
        s.planning.samples_boxes = true; /* any will do, since no box changes a size */
        size_t threads = (size_t)job->engine.threads;
        threads_share(all.count < threads ? all.count : threads, (int)threads, search, &s);
        job->largest[i] = s.largest;
    }
    return error->status == ROCCV_OK;
}

bool job_look_over(engine_job *job, sample_source all, roccv_error *error)
{
    job->all = all;
    return find_largest(job, all, error) &&
           (!job->partner_window || partners_find_named(job, error));
}
