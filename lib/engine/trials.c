#include "lib/engine/trials.h"

#include <stdatomic.h>

#include "lib/base/threads.h"
#include "lib/engine/colors.h"
#include "lib/engine/viewer.h"

typedef struct {
    const engine_job *job;
    sample_source all;
    atomic_size_t next;
    size_t end;
    trial_work *work;
    void *context;
    roccv_error *error;
    atomic_bool has_failed;
} trial_run;

bool trial_plan(sample_trial *trial, int copy, int view, roccv_error *error)
{
    trial->planning.view = view;
    return plan_picture(&trial->plan, &trial->planning, &trial->sample.picture.info,
                        trial->worker.job->seed, trial->sample.first_copy + copy, error);
}

static bool open_trial(sample_trial *trial, roccv_error *error)
{
    const engine_job *job = trial->worker.job;
    input_sample *sample = &trial->sample;
    trial->planning = job->planning;
    trial->planning.sample = sample;
    trial->planning.replay = trial->planning.traces_objects = false;
    trial->planning.samples_boxes = true; /* any will do, since no box changes a size */
    color_request colors = {&sample->picture.info, &job->decode,
                            sinks_codec_for(&job->sinks, sample->input), &trial->plan};
    bool is_open =
        reader_open(trial->worker.reader, &job->decode, sample, &sample->picture, error) &&
        colors_settle(&colors, &trial->planning, error);
    trial->planning.viewer = viewer_of(&trial->worker);
    return is_open;
}

static void try_some(void *context, size_t item, int thread)
{
    (void)item, (void)thread;
    trial_run *run = context;
    image_reader reader = {0};
    sample_trial trial = {{run->job, &reader}};
    roccv_error error;
    for (size_t index; !run->has_failed && (index = run->next++) < run->end;
         sample_clear(&trial.sample))
        if (!(run->all.at(run->all.state, index, &trial.sample, &error) &&
              open_trial(&trial, &error) && run->work(run->context, &trial, &error)) &&
            error.status != ROCCV_BAD_INPUT && !atomic_exchange(&run->has_failed, true))
            *run->error = error;
    worker_release(&trial.worker);
    sample_free(&trial.sample);
    plan_free(&trial.plan);
}

bool try_samples(const engine_job *job, sample_source all, size_t first, size_t end,
                 trial_work *work, void *context, roccv_error *error)
{
    trial_run run = {job, all, first, end, work, context, error};
    size_t threads = (size_t)job->engine.threads;
    threads_share(end - first < threads ? end - first : threads, (int)threads, try_some, &run);
    return !run.has_failed;
}
