/* A pass over every input's header, for a stage that must know the largest image in the job. */
#include "lib/engine/job.h"

typedef struct {
    plan_options planning; /* as far as the stage */
    size_t next_input;
    image_shape largest;
} size_search;

/* A bad input adds nothing here. It is named when the job comes to it. */
static bool measure(job_worker *worker, const size_search *s, size_t input, image_plan *plan,
                    image_shape *largest, roccv_error *error)
{
    const job_state *job = worker->job;
    image_info info;
    if (!reader_open(worker->reader, &job->inputs, input, &info, error))
        return error->status == ROCCV_BAD_INPUT;
    side_files files = {inputs_at(&job->inputs, input)};
    plan_options planning = s->planning;
    planning.files = &files;
    bool measured = true;
    for (int copy = 0; copy < job->copies && measured; copy++) {
        uint64_t key =
            plan_key(job->request->seed, files.input.name, input_draw(files.input, copy));
        if (plan_image(plan, &planning, info.shape, info.orientation, key, error))
            widen_shape(largest, plan->reached);
        else
            measured = error->status == ROCCV_BAD_INPUT;
    }
    side_files_free(&files);
    return measured;
}

static void work(job_worker *worker, void *context)
{
    size_search *s = context;
    job_state *job = worker->job;
    image_plan plan = {0};
    while (!job_has_stopped(job) && s->next_input < job->inputs.total) {
        size_t input = s->next_input++;
        image_shape largest = {0};
        roccv_error error;
        pthread_mutex_unlock(&job->lock);
        bool measured = measure(worker, s, input, &plan, &largest, &error);
        pthread_mutex_lock(&job->lock);
        if (!measured)
            job_stop(job, &error);
        widen_shape(&s->largest, largest);
    }
    plan_free(&plan);
}

bool job_find_largest(job_state *job)
{
    const roccv_pipeline *pipeline = job->request->pipeline;
    pthread_mutex_lock(&job->lock);
    job->error->status = ROCCV_OK;
    pthread_mutex_unlock(&job->lock);
    job->planning.largest = job->largest;
    for (int i = 0; i < pipeline_length(pipeline) && !job_has_stopped(job); i++) {
        if (!pipeline_stage_at(pipeline, i)->def->needs_largest_shape)
            continue;
        size_search s = {job->planning};
        s.planning.stage_limit = i + 1;
        s.planning.samples_boxes = true; /* any will do, since no box changes a size */
        job_run_workers(job, job->engine.threads, work, &s);
        job->largest[i] = s.largest;
    }
    return !job_has_stopped(job);
}
