/* Handing tasks out, and committing them in order as they come back. */
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/base/threads.h"
#include "lib/engine/job.h"

enum { MOST_WAITING_BYTES = 64 << 20, MOST_KEPT_BYTES = 8 << 20 };

bool job_has_stopped(const job_state *job)
{
    return job->error->status != ROCCV_OK;
}

void job_stop(job_state *job, const roccv_error *cause)
{
    if (!job_has_stopped(job))
        *job->error = *cause;
    pthread_cond_broadcast(&job->changed);
}

void job_wait(job_state *job)
{
    pthread_cond_wait(&job->changed, &job->lock);
}

job_task *job_take(job_state *job)
{
    if (job->started == job->task_limit || job->started - job->committed == TASK_WINDOW ||
        job->waiting_bytes > MOST_WAITING_BYTES)
        return NULL;
    /* The task used last is the likeliest to be in a cache still. */
    job_task *task =
        job->spare ? job->spare : calloc(1, sizeof *task + job->draws_per_task * sizeof(task_draw));
    if (!task) {
        job_stop(job, &(roccv_error){ROCCV_MACHINE_FAILED, "out of memory", .lacks_memory = true});
        return NULL;
    }
    job->spare = task->next;

    size_t tasks_per_input = (size_t)ceil_div(job->copies, job->draws_per_task);
    task->number = job->started++;
    task->input = task->number / tasks_per_input;
    task->first_copy = (int)(task->number % tasks_per_input) * job->draws_per_task;
    task->draw_count = imin(job->copies - task->first_copy, job->draws_per_task);
    task->output.size = 0;
    task->holder = NULL;
    if (job->consumer)
        job->consumer->choose(job->consumer->context, task);
    return task;
}

static size_t held_bytes(const job_task *task)
{
    size_t bytes = task->output.size;
    for (int i = 0; i < task->draw_count; i++)
        bytes += task->draws[i].stored.bytes.size;
    return bytes;
}

static void retire(job_state *job, job_task *task)
{
    job->waiting_bytes -= held_bytes(task);
    for (int i = 0; i < task->draw_count; i++)
        buffer_free(&task->draws[i].stored.bytes);
    if (task->holder)
        --*task->holder;
    if (task->output.capacity > MOST_KEPT_BYTES)
        buffer_free(&task->output);
    side_files_free(&task->files);
    task->next = job->spare;
    job->spare = task;
}

static void queue_rows(job_state *job, job_task *task)
{
    task->next = NULL;
    *(job->unwritten ? &job->last_unwritten->next : &job->unwritten) = task;
    job->last_unwritten = task;
}

bool job_write_rows(job_worker *worker)
{
    job_state *job = worker->job;
    job_task *task = job->unwritten;
    if (!task)
        return false;
    job->unwritten = task->next;
    if (!job->lost_results) {
        roccv_error error;
        pthread_mutex_unlock(&job->lock);
        bool written = task_write_rows(worker, task, &error);
        pthread_mutex_lock(&job->lock);
        job->lost_results |= !written;
        if (!written)
            job_stop(job, &error);
    }
    retire(job, task);
    pthread_cond_broadcast(&job->changed);
    return true;
}

/* How many tasks to commit without the lock: the oldest, and those of the same GPU batch that are
 * done. They all lie in the batch's memory until the last has gone, so none is kept waiting. */
static size_t run_length(const job_state *job)
{
    const job_task *oldest = job->done[job->committed % TASK_WINDOW];
    size_t length = oldest != NULL;
    for (; oldest && oldest->holder && length < TASK_WINDOW; length++) {
        const job_task *next = job->done[(job->committed + length) % TASK_WINDOW];
        if (!next || next->holder != oldest->holder)
            break;
    }
    return length;
}

void job_finish(job_worker *worker, job_task *task)
{
    job_state *job = worker->job;
    job->done[task->number % TASK_WINDOW] = task;
    job->finished++;
    job->waiting_bytes += held_bytes(task);
    if (job->committing)
        return;

    job->committing = true;
    for (size_t length; !job_has_stopped(job) && (length = run_length(job)) > 0;) {
        roccv_error error;
        bool committed = true;
        pthread_mutex_unlock(&job->lock);
        for (size_t i = 0; committed && i < length; i++)
            committed = task_commit(worker, job->done[(job->committed + i) % TASK_WINDOW], &error);
        pthread_mutex_lock(&job->lock);
        job->lost_results |= !committed;
        if (!committed)
            job_stop(job, &error);
        for (size_t i = 0; i < length; i++) {
            job_task **oldest = &job->done[job->committed++ % TASK_WINDOW];
            (job->writes_rows ? queue_rows : retire)(job, *oldest);
            *oldest = NULL;
        }
        pthread_cond_broadcast(&job->changed);
    }
    job->committing = false;
    while (job->unwritten)
        job_write_rows(worker);
}

typedef struct {
    job_state *job;
    void (*loop)(job_worker *, void *);
    void *context;
} worker_orders;

static void run_worker(void *context, size_t number, int thread)
{
    (void)thread;
    const worker_orders *orders = context;
    job_state *job = orders->job;
    roccv_error error;
    job_worker worker = {job, &job->times[GPU_QUEUES + number],
                         reader_create(&job->decode, job->request->seed, &error)};
    pthread_mutex_lock(&job->lock);
    if (worker.reader)
        orders->loop(&worker, orders->context);
    else
        job_stop(job, &error);
    pthread_mutex_unlock(&job->lock);
    if (worker.reader)
        reader_destroy(worker.reader);
    buffer_free(&worker.encoded);
    mask_worker_free(&worker.mask);
}

void job_run_workers(job_state *job, int count, void (*loop)(job_worker *, void *), void *context)
{
    threads_run(count, run_worker, &(worker_orders){job, loop, context});
}

static void free_task(const job_state *job, job_task *task)
{
    for (int i = 0; i < job->draws_per_task; i++) {
        plan_free(&task->draws[i].plan);
        buffer_free(&task->draws[i].annotations.memory);
        buffer_free(&task->draws[i].stored.bytes);
    }
    side_files_free(&task->files);
    buffer_free(&task->icc);
    buffer_free(&task->output);
    free(task);
}

void job_free_tasks(job_state *job)
{
    for (int i = 0; i < TASK_WINDOW; i++)
        if (job->done[i])
            free_task(job, job->done[i]);
    while (job->spare) {
        job_task *task = job->spare;
        job->spare = task->next;
        free_task(job, task);
    }
}

void job_rewind(job_state *job, size_t task)
{
    job_free_tasks(job);
    memset(job->done, 0, sizeof job->done);
    job->started = job->finished = job->committed = task;
    job->waiting_bytes = 0;
    job->error->status = ROCCV_OK;
}
