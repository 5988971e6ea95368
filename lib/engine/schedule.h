/* A job on threads of its own. Any worker takes the next task, and hands it back. Tasks are then
 * committed in input order by whichever worker finished the oldest, so that no thread ever waits at
 * the end of a batch for a slow image. Any worker then fills what the commit has reserved. */
#pragma once

#include <pthread.h>

#include "lib/engine/task.h"

enum { TASK_WINDOW = 2048 }; /* how far workers may run ahead of the oldest unfinished task */

typedef struct gpu_forecast gpu_forecast;

typedef struct {
    engine_job *job;
    ARRAY(timeline) times;     /* GPU_QUEUES of them, then one for each worker */
    _Atomic bool gpu_is_wrong; /* once it is set, `distrust` says how, and never changes */
    roccv_error distrust;

    /* The lock guards all that follows. Whoever changes any of it broadcasts. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t task_count, task_limit; /* in the job, and to be started for now */
    size_t started, finished, committed;
    size_t waiting_bytes; /* of results that are finished but not over */
    bool committing;
    bool lost_results;      /* a task failed in or after its commit, and so cannot be done again */
    gpu_forecast *forecast; /* while the job may yet move to a GPU */
    job_task *spare, *done[TASK_WINDOW];
    job_task *unfilled, *last_unfilled; /* a queue */
    roccv_error error;                  /* why the job has stopped; ROCCV_OK while it has not */
} job_schedule;

/* The timelines begin at once. Close it even if this fails. */
bool schedule_open(job_schedule *schedule, engine_job *job, roccv_error *error);
void schedule_close(job_schedule *schedule);

/* Has a job with no workers go on from a task to the end of its source. */
void schedule_from(job_schedule *schedule, size_t task);

/* Stops the job, from a thread that is none of its workers. */
void schedule_abandon(job_schedule *schedule, const roccv_error *cause);

/* Each runs the tasks up to `task_limit`, or until the job stops. */
void schedule_run_on_cpu(job_schedule *schedule);
void schedule_run_on_gpu(job_schedule *schedule, const gpu_device *gpu);

/* For those two. Runs `loop` on `count` threads, each holding the lock as it enters and leaves. */
void schedule_run_workers(job_schedule *schedule, int count, void (*loop)(task_worker *, void *),
                          void *context);

/* Call the rest with the lock held. The last two let go of it while they work. */

bool schedule_has_stopped(const job_schedule *schedule);
void schedule_stop(job_schedule *schedule, const roccv_error *cause);
void schedule_wait(job_schedule *schedule);

/* The next task; or NULL if there are no more, or too many are waiting to be committed. */
job_task *schedule_take(job_schedule *schedule);
void schedule_finish(job_schedule *schedule, task_worker *worker, job_task *task);

/* Fills one committed task. Returns whether there was any. */
bool schedule_fill(job_schedule *schedule, task_worker *worker);
