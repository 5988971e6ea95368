/* A job on the CPU: each worker takes one sample at a time from its files to its results. */
#include "lib/base/error.h"
#include "lib/engine/auto_device.h"
#include "lib/engine/read_ahead.h"

/* Workers keep the memory of an ordinary image for the next. Larger images take turns within a
 * budget instead, and are shared out between the workers who wait. Files have a budget of their
 * own, since one is read before its image's size is known. */
#define ORDINARY_FILE_BYTES ((size_t)32 << 20)
#define ORDINARY_BYTES ((size_t)64 << 20)
#define LARGE_BUDGET ((size_t)1 << 30)

/* Or else in a long job every worker would come to hold as much as the largest image needs. */
enum { ALWAYS_KEPT_BYTES = 4 << 20, OUTSIZE_RATIO = 4 };

/* Of the oldest that is unfinished. Each keeps a few kilobytes for the rest of the job. */
enum { TASKS_AHEAD_PER_THREAD = 128 };

typedef struct {
    job_schedule *schedule;
    size_t files, pixels; /* the bytes of each budget that are in use */
    int waiting;
} memory_gate;

typedef struct {
    task_worker *worker;
    memory_gate *gate;
    size_t kept_bytes;      /* the most that an image has needed since memory was last freed */
    double movable_seconds; /* that its last task has spent on what a GPU could do */
} cpu_worker;

static void free_memory(cpu_worker *self)
{
    worker_release(self->worker);
    self->kept_bytes = 0;
}

static void keep_or_free_memory(cpu_worker *self, size_t needed)
{
    if (needed > self->kept_bytes)
        self->kept_bytes = needed;
    else if (self->kept_bytes > ALWAYS_KEPT_BYTES && self->kept_bytes / OUTSIZE_RATIO > needed)
        free_memory(self);
}

/* This worker's share of the cores, counting those that have nothing else to do. */
static int threads_to_use(const memory_gate *gate)
{
    job_schedule *schedule = gate->schedule;
    pthread_mutex_lock(&schedule->lock);
    size_t threads = (size_t)schedule->job->engine.threads,
           unfinished = (schedule->offered < schedule->task_limit ? schedule->offered
                                                                  : schedule->task_limit) -
                        schedule->finished;
    size_t busy = (unfinished < threads ? unfinished : threads) - (size_t)gate->waiting;
    pthread_mutex_unlock(&schedule->lock);
    return (int)(threads / busy);
}

static bool compute(cpu_worker *self, job_task *task, roccv_error *error)
{
    double began = roccv_clock();
    self->worker->reader->decoder.threads = threads_to_use(self->gate);
    if (!task_decode(self->worker, task, error))
        return false;
    double movable_from = task->sample.picture.decoding.layout ? began : roccv_clock();
    if (!task_compute(self->worker, task, threads_to_use(self->gate), error))
        return false;
    double computed = roccv_clock();
    if (!task_store(self->worker, task, error))
        return false;
    /* Encoding is most of storing a JPEG. */
    self->movable_seconds =
        (task->parts.items->jpeg_quality ? roccv_clock() : computed) - movable_from;
    return true;
}

/* Does `part` of a task once its bytes fit in a budget, or it would be alone there. */
static bool take_turn(cpu_worker *self, size_t *used, size_t bytes,
                      bool (*part)(cpu_worker *, job_task *, roccv_error *), job_task *task,
                      roccv_error *error)
{
    job_schedule *schedule = self->gate->schedule;
    pthread_mutex_lock(&schedule->lock);
    self->gate->waiting++;
    while (*used > 0 && *used + bytes > LARGE_BUDGET)
        schedule_wait(schedule);
    self->gate->waiting--;
    *used += bytes;
    pthread_mutex_unlock(&schedule->lock);

    bool done = part(self, task, error);
    free_memory(self);

    pthread_mutex_lock(&schedule->lock);
    *used -= bytes;
    pthread_cond_broadcast(&schedule->changed);
    pthread_mutex_unlock(&schedule->lock);
    return done;
}

static bool open_and_compute(cpu_worker *self, job_task *task, roccv_error *error)
{
    if (task->sample.picture.origin.size > ORDINARY_FILE_BYTES)
        self->worker->reader->decoder.threads = threads_to_use(self->gate);
    if (!task_open(self->worker, task, error))
        return false;
    if (!task_is_live(task))
        return true;
    size_t bytes = task_cpu_bytes(task);
    if (bytes > ORDINARY_BYTES)
        return take_turn(self, &self->gate->pixels, bytes, compute, task, error);
    bool computed = compute(self, task, error);
    keep_or_free_memory(self, bytes);
    return computed;
}

static bool process(cpu_worker *self, job_task *task, roccv_error *error)
{
    self->movable_seconds = 0;
    if (!schedule_prepare(self->gate->schedule, task, error))
        return false;
    size_t bytes = task_is_live(task) ? sample_measure(&task->sample) : 0;
    return bytes > ORDINARY_FILE_BYTES
               ? take_turn(self, &self->gate->files, bytes, open_and_compute, task, error)
               : open_and_compute(self, task, error);
}

static void work(task_worker *worker, void *gate)
{
    cpu_worker self = {worker, gate};
    job_schedule *schedule = self.gate->schedule;
    while (!schedule_has_stopped(schedule) && schedule->started < schedule->task_limit) {
        if (schedule_fill(schedule, worker))
            continue;
        size_t window = (size_t)schedule->job->engine.threads * TASKS_AHEAD_PER_THREAD;
        job_task *task =
            schedule->started - schedule->committed < window ? schedule_take(schedule) : NULL;
        if (!task) {
            if (!schedule_has_stopped(schedule))
                schedule_wait(schedule);
            continue;
        }
        roccv_error error;
        pthread_mutex_unlock(&schedule->lock);
        bool processed = process(&self, task, &error);
        if (!processed && error.lacks_memory)
            error_prefix(&error, "%s", task->sample.input.name);
        pthread_mutex_lock(&schedule->lock);
        if (!processed)
            schedule_stop(schedule, &error);
        else if (schedule->forecast)
            auto_device_note(schedule, worker, task, self.movable_seconds);
        read_ahead_note(schedule, task);
        schedule_finish(schedule, worker, task);
    }
}

void schedule_run_on_cpu(job_schedule *schedule)
{
    pthread_mutex_lock(&schedule->lock);
    size_t tasks = schedule->task_limit - schedule->started,
           threads = (size_t)schedule->job->engine.threads;
    pthread_mutex_unlock(&schedule->lock);
    schedule_run_workers(schedule, (int)(tasks < threads ? tasks : threads), work,
                         &(memory_gate){schedule});
}
