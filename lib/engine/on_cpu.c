/* A job on the CPU: each worker takes one image at a time from its file to its result. */
#include "lib/device/cpu_executor.h"
#include "lib/engine/auto_device.h"

/* Workers keep the memory of an ordinary image for the next. Larger images take turns within a
 * budget instead, and are shared out between the workers who wait. Files have a budget of their
 * own, since one is read before its image's size is known. */
#define ORDINARY_FILE_BYTES ((size_t)32 << 20)
#define ORDINARY_BYTES ((size_t)64 << 20)
#define LARGE_BUDGET ((size_t)1 << 30)

/* Or else in a long job every worker would come to hold as much as the largest image needs. */
enum { ALWAYS_KEPT_BYTES = 4 << 20, OUTSIZE_RATIO = 4 };

typedef struct {
    size_t files, pixels; /* the bytes of each budget that are in use */
    int waiting;
} memory_gate;

typedef struct {
    job_worker *worker;
    memory_gate *gate;
    cpu_executor executor;
    byte_buffer decoded, output;
    size_t kept_bytes; /* the most that an image has needed since memory was last freed */
} cpu_worker;

static size_t output_bytes(const job_task *task, int draws)
{
    size_t bytes = 0;
    for (const task_draw *draw = task->draws; draw < task->draws + draws; draw++)
        if (draw->state == DRAW_GOOD)
            bytes += align_up(shape_bytes(draw->plan.result), PLAN_ALIGNMENT);
    return bytes;
}

static size_t task_bytes(const job_task *task)
{
    size_t scratch = 0;
    for (const task_draw *draw = task->draws; draw < task->draws + task->draw_count; draw++)
        if (draw->state == DRAW_GOOD && draw->plan.scratch_bytes > scratch)
            scratch = draw->plan.scratch_bytes;
    return task_decoded_bytes(task) + scratch + output_bytes(task, task->draw_count);
}

static void free_memory(cpu_worker *self)
{
    cpu_executor_free(&self->executor);
    buffer_release(&self->decoded);
    buffer_release(&self->output);
    buffer_release(&self->worker->encoded);
    reader_release(self->worker->reader);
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
static int threads_to_use(const cpu_worker *self)
{
    job_state *job = self->worker->job;
    pthread_mutex_lock(&job->lock);
    size_t threads = (size_t)job->engine.threads, unfinished = job->task_limit - job->finished;
    size_t busy = (unfinished < threads ? unfinished : threads) - (size_t)self->gate->waiting;
    pthread_mutex_unlock(&job->lock);
    return (int)(threads / busy);
}

static bool compute(cpu_worker *self, job_task *task, roccv_error *error)
{
    byte_buffer *output = self->worker->job->keeps_pixels ? &task->output : &self->output;
    double began = roccv_clock();
    if (!buffer_allocate(&self->decoded, task_decoded_bytes(task), error) ||
        !buffer_allocate(output, output_bytes(task, task->draw_count), error) ||
        !task_decode(self->worker, task, self->decoded.data, error))
        return false;

    double movable_from = task->has_scan ? began : roccv_clock();
    for (int i = 0; i < task->draw_count; i++) {
        task_draw *draw = &task->draws[i];
        if (draw->state != DRAW_GOOD)
            continue;
        draw->pixels.data = output->data + output_bytes(task, i);
        if (!cpu_execute(&self->executor, &draw->plan,
                         task_input_view(task, draw, self->decoded.data), draw->pixels,
                         threads_to_use(self), error))
            return false;
    }
    task->movable_seconds = roccv_clock() - movable_from;
    return task_store(self->worker, task, error);
}

/* Does `part` of a task once its bytes fit in a budget, or it would be alone there. */
static bool take_turn(cpu_worker *self, size_t *used, size_t bytes,
                      bool (*part)(cpu_worker *, job_task *, roccv_error *), job_task *task,
                      roccv_error *error)
{
    job_state *job = self->worker->job;
    pthread_mutex_lock(&job->lock);
    self->gate->waiting++;
    while (*used > 0 && *used + bytes > LARGE_BUDGET)
        job_wait(job);
    self->gate->waiting--;
    *used += bytes;
    pthread_mutex_unlock(&job->lock);

    bool done = part(self, task, error);
    free_memory(self);

    pthread_mutex_lock(&job->lock);
    *used -= bytes;
    pthread_cond_broadcast(&job->changed);
    pthread_mutex_unlock(&job->lock);
    return done;
}

static bool open_and_compute(cpu_worker *self, job_task *task, roccv_error *error)
{
    if (!task_open(self->worker, task, error))
        return false;
    if (!task_is_live(task))
        return true;
    size_t bytes = task_bytes(task);
    if (bytes > ORDINARY_BYTES)
        return take_turn(self, &self->gate->pixels, bytes, compute, task, error);
    bool computed = compute(self, task, error);
    keep_or_free_memory(self, bytes);
    return computed;
}

static bool process(cpu_worker *self, job_task *task, roccv_error *error)
{
    const input_list *inputs = &self->worker->job->inputs;
    size_t bytes = inputs_stored_size(inputs, inputs_at(inputs, task->input));
    return bytes > ORDINARY_FILE_BYTES
               ? take_turn(self, &self->gate->files, bytes, open_and_compute, task, error)
               : open_and_compute(self, task, error);
}

static void work(job_worker *worker, void *gate)
{
    job_state *job = worker->job;
    cpu_worker self = {worker, gate, {engine_cpu_level(&job->engine), worker->times}};
    while (!job_has_stopped(job) && job->started < job->task_limit) {
        if (job_write_rows(worker))
            continue;
        job_task *task = job_take(job);
        if (!task) {
            if (!job_has_stopped(job))
                job_wait(job);
            continue;
        }
        roccv_error error;
        pthread_mutex_unlock(&job->lock);
        bool processed = process(&self, task, &error);
        pthread_mutex_lock(&job->lock);
        if (!processed)
            job_stop(job, &error);
        else if (job->forecast)
            auto_device_note(worker, task);
        job_finish(worker, task);
    }
    free_memory(&self);
}

void job_run_on_cpu(job_state *job)
{
    size_t tasks = job->task_limit - job->started, threads = (size_t)job->engine.threads;
    job_run_workers(job, (int)(tasks < threads ? tasks : threads), work, &(memory_gate){0});
}
