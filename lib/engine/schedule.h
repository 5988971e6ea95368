/* A job on threads of its own. Any worker takes the next task, and hands it back. Tasks are then
 * committed in input order by whichever worker finished the oldest, so that no thread ever waits at
 * the end of a batch for a slow image. Any worker then fills what the commit has reserved. */
#pragma once

#include <pthread.h>

#include "lib/base/threads.h"
#include "lib/engine/task.h"

enum { TASK_WINDOW = 2048 }; /* how far workers may run ahead of the oldest unfinished task */

typedef struct gpu_forecast gpu_forecast;

/* Of read_ahead.c. */
typedef struct {
    int slowness;
    size_t usual_bytes;   /* of a task */
    _Atomic size_t bytes; /* of all that are ahead. It needs no lock */
    bool are_stopping;
    int count, idle;
    pthread_cond_t has_work;
    pthread_t threads[MOST_WAITING_THREADS];
} task_readers;

typedef struct {
    engine_job *job;
    ARRAY(timeline) times; /* MOST_GPU_QUEUES of them, then one for each worker */
    picture_cache cache;
    _Atomic bool gpu_is_wrong; /* once it is set, `distrust` says how, and never changes */
    roccv_error distrust;

    /* The lock guards all that follows. Whoever changes any of it broadcasts. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t task_count, task_limit; /* in the job, and to be started for now */
    size_t offered; /* by the source so far. Until a stream ends, `task_count` is SIZE_MAX */
    size_t taken;   /* by a reader or a worker */
    size_t started, finished, committed;
    task_readers readers;
    bool source_has_failed;
    size_t waiting_bytes; /* of results that are finished but not over */
    bool committing;
    bool lost_results;      /* a task failed in or after its commit, and so cannot be done again */
    gpu_forecast *forecast; /* while the job may yet move to a GPU */
    job_task *spare, *ahead[TASK_WINDOW], *done[TASK_WINDOW];
    job_task *unfilled, *last_unfilled; /* a queue */
    roccv_error error;                  /* why the job has stopped; ROCCV_OK while it has not */
} job_schedule;

/* The timelines begin at once. Close it even if this fails. */
bool schedule_open(job_schedule *schedule, engine_job *job, roccv_error *error);
void schedule_close(job_schedule *schedule);

/* Has a job with no workers begin at the start of its source; or go back to its first task that has
 * not been committed, for which the lock must be held. */
void schedule_begin(job_schedule *schedule);
void schedule_go_back(job_schedule *schedule);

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

/* Whether a task can be taken from the source now; and that task, or NULL if there is no memory. */
bool schedule_has_untaken(const job_schedule *schedule);
job_task *schedule_new_task(job_schedule *schedule);

/* The next task to start; or NULL if it has yet to arrive, or too many wait to be committed. */
job_task *schedule_take(job_schedule *schedule);
void schedule_finish(job_schedule *schedule, task_worker *worker, job_task *task);

/* Prepares a task, and times that. It needs no lock. */
bool schedule_prepare(const job_schedule *schedule, job_task *task, roccv_error *error);

/* Fills one committed task. Returns whether there was any. */
bool schedule_fill(job_schedule *schedule, task_worker *worker);
