#include "lib/engine/schedule.h"

#include "lib/base/error.h"
#include "lib/engine/read_ahead.h"

enum { MOST_CACHED_PICTURES = 1 << 16 };
enum { MOST_WAITING_BYTES = 64 << 20, MOST_KEPT_BYTES = 8 << 20, KEPT_FILE_RATIO = 4 };

bool schedule_open(job_schedule *schedule, engine_job *job, roccv_error *error)
{
    *schedule =
        (job_schedule){job, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER,
                       .readers.has_work = PTHREAD_COND_INITIALIZER};
    for (int i = -MOST_GPU_QUEUES; i < job->engine.threads; i++)
        if (!array_append(&schedule->times, error,
                          (timeline){i < 0, job->engine.trace, i < 0 ? i + MOST_GPU_QUEUES : i,
                                     roccv_clock()}))
            return false;
    /* Those that are under way must not push out the oldest that they need. */
    size_t slots =
        (size_t)imin(job->partner_window, MOST_CACHED_PICTURES) + 4 * (size_t)job->engine.threads;
    return cache_open(&schedule->cache, job->partner_window ? slots : 0, error);
}

static void make_spare(job_schedule *schedule, job_task **window)
{
    for (job_task **task = window; task < window + TASK_WINDOW; *task++ = NULL)
        if (*task) {
            (*task)->next = schedule->spare;
            schedule->spare = *task;
        }
}

static void free_tasks(job_schedule *schedule)
{
    make_spare(schedule, schedule->ahead);
    make_spare(schedule, schedule->done);
    for (job_task *task; (task = schedule->spare); free(task)) {
        schedule->spare = task->next;
        task_free(task);
    }
}

void schedule_close(job_schedule *schedule)
{
    free_tasks(schedule);
    FOR_EACH (line, &schedule->times)
        array_free(&line->spans);
    array_free(&schedule->times);
    cache_close(&schedule->cache);
}

void schedule_go_back(job_schedule *schedule)
{
    free_tasks(schedule);
    schedule->taken = schedule->started = schedule->finished = schedule->committed;
    schedule->task_limit = schedule->task_count;
    schedule->waiting_bytes = 0;
    schedule->readers.bytes = 0;
    schedule->lost_results = false;
    schedule->error.status = ROCCV_OK;
}

void schedule_begin(job_schedule *schedule)
{
    if (__builtin_mul_overflow(schedule->job->source.count, job_tasks_per_sample(schedule->job),
                               &schedule->task_count))
        schedule->task_count = SIZE_MAX;
    schedule->offered = schedule->task_count;
    schedule->committed = 0;
    schedule_go_back(schedule);
}

bool schedule_has_stopped(const job_schedule *schedule)
{
    return schedule->error.status != ROCCV_OK;
}

void schedule_stop(job_schedule *schedule, const roccv_error *cause)
{
    if (!schedule_has_stopped(schedule))
        schedule->error = *cause;
    pthread_cond_broadcast(&schedule->changed);
}

void schedule_abandon(job_schedule *schedule, const roccv_error *cause)
{
    pthread_mutex_lock(&schedule->lock);
    schedule_stop(schedule, cause);
    pthread_mutex_unlock(&schedule->lock);
}

void schedule_wait(job_schedule *schedule)
{
    pthread_cond_wait(&schedule->changed, &schedule->lock);
}

bool schedule_has_untaken(const job_schedule *schedule)
{
    return schedule->taken < schedule->offered &&
           schedule->taken - schedule->committed < TASK_WINDOW;
}

job_task *schedule_new_task(job_schedule *schedule)
{
    /* The task used last is the likeliest to be in a cache still. */
    job_task *task = schedule->spare ? schedule->spare : calloc(1, sizeof *task);
    if (!task) {
        schedule_stop(schedule,
                      &(roccv_error){ROCCV_MACHINE_FAILED, "out of memory", .lacks_memory = true});
        return NULL;
    }
    schedule->spare = task->next;
    task->number = schedule->taken++;
    task->holder = NULL;
    task->is_prepared = task->ends_batch = task->was_read_ahead = false;
    task->bytes_ahead = task->files.size = 0;
    return task;
}

job_task *schedule_take(job_schedule *schedule)
{
    if (schedule->started == schedule->task_limit || schedule->waiting_bytes > MOST_WAITING_BYTES)
        return NULL;
    job_task **ahead = &schedule->ahead[schedule->started % TASK_WINDOW], *task = *ahead;
    if (schedule->started == schedule->taken && schedule_has_untaken(schedule))
        task = schedule_new_task(schedule);
    if (!task)
        return NULL;
    *ahead = NULL;
    schedule->started++;
    schedule->readers.bytes -= task->bytes_ahead;
    read_ahead_make_room(schedule);
    if (schedule->ahead[schedule->started % TASK_WINDOW])
        pthread_cond_signal(&schedule->changed);
    return task;
}

bool schedule_prepare(const job_schedule *schedule, job_task *task, roccv_error *error)
{
    double began = roccv_clock();
    bool is_prepared = task_prepare(schedule->job, task, error);
    task->read_seconds = roccv_clock() - began;
    return is_prepared;
}

static void retire(job_schedule *schedule, job_task *task)
{
    schedule->waiting_bytes -= task->waiting_bytes;
    if (task->holder)
        --*task->holder;
    if (task->pixels.capacity > MOST_KEPT_BYTES)
        buffer_free(&task->pixels);
    if (task->files.capacity > KEPT_FILE_RATIO * schedule->readers.usual_bytes)
        buffer_free(&task->files);
    task->next = schedule->spare;
    schedule->spare = task;
}

static void queue_fill(job_schedule *schedule, job_task *task)
{
    task->next = NULL;
    *(schedule->unfilled ? &schedule->last_unfilled->next : &schedule->unfilled) = task;
    schedule->last_unfilled = task;
}

/* Takes the lock again after a round of the sinks. */
static void relock(job_schedule *schedule, bool succeeded, const roccv_error *error)
{
    pthread_mutex_lock(&schedule->lock);
    schedule->lost_results |= !succeeded;
    if (!succeeded)
        schedule_stop(schedule, error);
}

bool schedule_fill(job_schedule *schedule, task_worker *worker)
{
    job_task *task = schedule->unfilled;
    if (!task)
        return false;
    schedule->unfilled = task->next;
    if (!schedule->lost_results) {
        roccv_error error;
        pthread_mutex_unlock(&schedule->lock);
        bool filled = task_fill(worker, task, &error);
        sample_clear(&task->sample);
        relock(schedule, filled, &error);
    }
    retire(schedule, task);
    pthread_cond_broadcast(&schedule->changed);
    return true;
}

/* How many tasks to commit without the lock: the oldest, and those of the same GPU batch that are
 * done. They all lie in the batch's memory until the last has gone, so none is kept waiting. */
static size_t run_length(const job_schedule *schedule)
{
    const job_task *oldest = schedule->done[schedule->committed % TASK_WINDOW];
    size_t length = oldest != NULL;
    for (; oldest && oldest->holder && length < TASK_WINDOW; length++) {
        const job_task *next = schedule->done[(schedule->committed + length) % TASK_WINDOW];
        if (!next || next->holder != oldest->holder)
            break;
    }
    return length;
}

static void commit_run(job_schedule *schedule, task_worker *worker, size_t length)
{
    bool committed = true, fills = schedule->job->sinks.fills;
    roccv_error error;
    pthread_mutex_unlock(&schedule->lock);
    for (size_t i = 0; committed && i < length; i++) {
        job_task *task = schedule->done[(schedule->committed + i) % TASK_WINDOW];
        committed = task_commit(worker, task, &error);
        if (!fills)
            sample_clear(&task->sample);
    }
    relock(schedule, committed, &error);
    for (size_t i = 0; i < length; i++) {
        job_task **oldest = &schedule->done[schedule->committed++ % TASK_WINDOW];
        (fills ? queue_fill : retire)(schedule, *oldest);
        *oldest = NULL;
    }
    pthread_cond_broadcast(&schedule->changed);
}

void schedule_finish(job_schedule *schedule, task_worker *worker, job_task *task)
{
    schedule->done[task->number % TASK_WINDOW] = task;
    schedule->finished++;
    schedule->waiting_bytes += task->waiting_bytes =
        task->pixels.size + task->files.size + task->sample.held_bytes;
    if (schedule->committing)
        return;
    schedule->committing = true;
    for (size_t length; !schedule_has_stopped(schedule) && (length = run_length(schedule)) > 0;)
        commit_run(schedule, worker, length);
    schedule->committing = false;
    while (schedule->unfilled)
        schedule_fill(schedule, worker);
}

typedef struct {
    job_schedule *schedule;
    void (*loop)(task_worker *, void *);
    void *context;
} worker_orders;

static void run_worker(void *context, size_t number, int thread)
{
    (void)thread;
    const worker_orders *orders = context;
    job_schedule *schedule = orders->schedule;
    image_reader reader = {0};
    task_worker worker = {schedule->job, &reader, &schedule->times.items[MOST_GPU_QUEUES + number],
                          schedule->cache.slots.count ? &schedule->cache : NULL};
    pthread_mutex_lock(&schedule->lock);
    orders->loop(&worker, orders->context);
    pthread_mutex_unlock(&schedule->lock);
    worker_release(&worker);
}

void schedule_run_workers(job_schedule *schedule, int count, void (*loop)(task_worker *, void *),
                          void *context)
{
    threads_run(count, run_worker, &(worker_orders){schedule, loop, context});
    read_ahead_stop(schedule);
}
