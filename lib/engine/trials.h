/* Planning samples ahead of a job, to learn what it needs to know of them all. */
#pragma once

#include "lib/engine/task.h"

/* A sample whose picture is open, and whose colours are settled as the job will settle them. */
typedef struct {
    task_worker worker;
    input_sample sample;
    plan_options planning;
    image_plan plan;
} sample_trial;

/* False ends the job, unless the status is ROCCV_BAD_INPUT. */
typedef bool trial_work(void *context, sample_trial *trial, roccv_error *error);

/* Does the work, on the job's threads, for each of these samples that can be opened. */
bool try_samples(const engine_job *job, sample_source all, size_t first, size_t end,
                 trial_work *work, void *context, roccv_error *error);

bool trial_plan(sample_trial *trial, int copy, int view, roccv_error *error);
