/* A job on a GPU. Batches go round a ring, so that decoding, transfers and kernels overlap:
 *
 *   - workers reserve room in the open batch, in input order, and decode into its pinned memory;
 *   - whoever finds a closed batch wholly decoded runs it on that batch's queue;
 *   - all of them then encode its results, and it opens again when those are committed.
 *
 * Functions here are entered and left with the job's lock held, unless they say otherwise. */
#include "lib/engine/gpu_executor.h"
#include "lib/engine/job.h"

/* Pinning memory is slow, so a batch pins what a batch of ordinary photos needs, and closes early
 * when its images are larger. A lone image gets whatever it takes. */
#define USUAL_DECODED_BYTES ((size_t)384 << 10)
#define MOST_DECODED_BYTES ((size_t)128 << 20)
#define MOST_RESULT_BYTES ((size_t)256 << 20)
#define MOST_SCRATCH_BYTES ((size_t)1 << 30)

typedef struct {
    size_t decoded, scratch, results;
    int draws;
} batch_load;

typedef struct {
    job_task *task;
    size_t offset; /* of its decoded pixels */
} batch_member;

typedef struct {
    enum { BATCH_OPEN, BATCH_CLOSED, BATCH_RUNNING, BATCH_COMPUTED } state;
    gpu_executor executor;
    gpu_buffer decoded, uploaded, downloaded;
    byte_buffer members, items;
    batch_load load;
    size_t count, decoding, stored, uncommitted; /* of its members */
} gpu_batch;

typedef struct {
    job_state *job;
    const gpu_device *gpu;
    gpu_batch batches[GPU_QUEUES];
    size_t current; /* the batch that is filled next, counted from the first */
    size_t turn;    /* the task that reserves next */
} gpu_ring;

static batch_member *member_at(const gpu_batch *batch, size_t index)
{
    return (batch_member *)batch->members.data + index;
}

/* Without the lock. */
static bool list_items(gpu_batch *batch, roccv_error *error)
{
    batch->items.size = 0;
    for (size_t m = 0; m < batch->count; m++) {
        job_task *task = member_at(batch, m)->task;
        uint8_t *pixels = batch->uploaded.data + member_at(batch, m)->offset;
        for (task_draw *draw = task->draws; draw < task->draws + task->draw_count; draw++)
            if (draw->error.status == ROCCV_OK &&
                !buffer_append(&batch->items,
                               &(gpu_item){&draw->plan, task_input_view(task, draw, pixels)},
                               sizeof(gpu_item), error))
                return false;
    }
    return true;
}

/* Without the lock. */
static void place_results(gpu_batch *batch, const gpu_buffer *results)
{
    const gpu_item *item = (const gpu_item *)batch->items.data;
    for (size_t m = 0; m < batch->count; m++) {
        job_task *task = member_at(batch, m)->task;
        for (task_draw *draw = task->draws; draw < task->draws + task->draw_count; draw++)
            if (draw->error.status == ROCCV_OK)
                draw->pixels.data = results->data + item++->output_offset;
    }
}

/* Without the lock. Results that the host does not read stay on the card, until the last of the
 * batch is committed. */
static bool deliver(const gpu_ring *ring, gpu_batch *batch, roccv_error *error)
{
    gpu_executor *executor = &batch->executor;
    if (!ring->job->reads_pixels) {
        place_results(batch, &executor->output);
        return true;
    }
    if (!gpu_buffer_reserve(ring->gpu, &batch->downloaded, executor->output_bytes, error))
        return false;
    place_results(batch, &batch->downloaded);
    return gpu_transfer(executor, GPU_DOWNLOAD, batch->downloaded.data, executor->output.data,
                        executor->output_bytes, error);
}

/* Without the lock. */
static bool compute(const gpu_ring *ring, gpu_batch *batch, roccv_error *error)
{
    if (!gpu_buffer_reserve(ring->gpu, &batch->uploaded, batch->decoded.capacity, error) ||
        !list_items(batch, error))
        return false;
    size_t count = batch->items.size / sizeof(gpu_item);
    if (count == 0)
        return true;
    double began = roccv_clock();
    return gpu_transfer(&batch->executor, GPU_UPLOAD, batch->uploaded.data, batch->decoded.data,
                        batch->load.decoded, error) &&
           gpu_launch(&batch->executor, (gpu_item *)batch->items.data, count, error) &&
           deliver(ring, batch, error) && gpu_wait(&batch->executor, began, error);
}

static void run_batch(gpu_ring *ring, gpu_batch *batch)
{
    job_state *job = ring->job;
    roccv_error error;
    batch->state = BATCH_RUNNING;
    pthread_mutex_unlock(&job->lock);
    bool computed = compute(ring, batch, &error);
    pthread_mutex_lock(&job->lock);
    if (!computed)
        job_stop(job, &error);
    batch->state = BATCH_COMPUTED;
    pthread_cond_broadcast(&job->changed);
}

static void store_next(job_worker *worker, gpu_batch *batch)
{
    job_task *task = member_at(batch, batch->stored++)->task;
    roccv_error error;
    pthread_mutex_unlock(&worker->job->lock);
    bool stored = task_store(worker, task, &error);
    pthread_mutex_lock(&worker->job->lock);
    if (!stored)
        job_stop(worker->job, &error);
    job_finish(worker, task);
}

/* Does one thing that moves a closed batch along, oldest first, and returns whether there was any.
 */
static bool help(job_worker *worker, gpu_ring *ring)
{
    for (size_t age = 0; age < GPU_QUEUES; age++) {
        gpu_batch *batch = &ring->batches[(ring->current + age) % GPU_QUEUES];
        if (batch->state == BATCH_CLOSED && batch->decoding == 0) {
            run_batch(ring, batch);
            return true;
        }
        if (batch->state == BATCH_COMPUTED && batch->stored < batch->count) {
            store_next(worker, batch);
            return true;
        }
        if (batch->state == BATCH_COMPUTED && batch->uncommitted == 0) {
            batch->state = BATCH_OPEN;
            batch->count = batch->stored = batch->members.size = 0;
            batch->load = (batch_load){0};
            pthread_cond_broadcast(&ring->job->changed);
            return true;
        }
    }
    return job_write_rows(worker);
}

static void help_or_wait(job_worker *worker, gpu_ring *ring)
{
    if (!job_has_stopped(ring->job) && !help(worker, ring))
        job_wait(ring->job);
}

static gpu_batch *current_batch(gpu_ring *ring)
{
    return &ring->batches[ring->current % GPU_QUEUES];
}

static void close_current(gpu_ring *ring)
{
    current_batch(ring)->state = BATCH_CLOSED;
    ring->current++;
    pthread_cond_broadcast(&ring->job->changed);
}

static batch_load load_with(batch_load load, const job_task *task)
{
    load.decoded += task_is_live(task) ? task_decoded_bytes(task) : 0;
    load.draws += task->draw_count;
    load.scratch += task->files.bytes;
    for (const task_draw *draw = task->draws; draw < task->draws + task->draw_count; draw++)
        if (draw->error.status == ROCCV_OK) {
            load.scratch += draw->plan.scratch_bytes;
            load.results += shape_bytes(draw->plan.result);
        }
    return load;
}

static bool has_room(const gpu_batch *batch, batch_load load)
{
    return batch->count == 0 ||
           (load.decoded <= batch->decoded.capacity && load.results <= MOST_RESULT_BYTES &&
            load.scratch <= MOST_SCRATCH_BYTES);
}

/* Sizes an empty batch's memory by its first image. The lock is let go, but the turn is kept. */
static bool pin_memory(gpu_ring *ring, gpu_batch *batch, const job_task *first, roccv_error *error)
{
    job_state *job = ring->job;
    size_t needed = load_with((batch_load){0}, first).decoded;
    size_t tasks = (size_t)ceil_div(job->engine.batch, first->draw_count);
    tasks = tasks < job->task_limit - first->number ? tasks : job->task_limit - first->number;
    size_t expected = tasks * (needed > USUAL_DECODED_BYTES ? needed : USUAL_DECODED_BYTES);
    expected = expected < MOST_DECODED_BYTES ? expected : MOST_DECODED_BYTES;
    if (needed <= batch->decoded.capacity && expected / 2 < batch->decoded.capacity)
        return true;

    pthread_mutex_unlock(&job->lock);
    bool pinned = gpu_buffer_reserve(ring->gpu, &batch->decoded,
                                     needed > expected ? needed : expected, error);
    pthread_mutex_lock(&job->lock);
    return pinned;
}

/* Waits for the task's turn and for a batch with room. NULL if the job stops first. */
static gpu_batch *find_room(job_worker *worker, gpu_ring *ring, const job_task *task)
{
    while (!job_has_stopped(ring->job)) {
        gpu_batch *batch = current_batch(ring);
        if (ring->turn != task->number || batch->state != BATCH_OPEN)
            help_or_wait(worker, ring);
        else if (has_room(batch, load_with(batch->load, task)))
            return batch;
        else
            close_current(ring);
    }
    return NULL;
}

/* Returns where the task's pixels go, or NULL. */
static uint8_t *join(gpu_ring *ring, gpu_batch *batch, job_task *task, roccv_error *error)
{
    job_state *job = ring->job;
    batch_member member = {task, batch->load.decoded};
    if ((batch->count == 0 && !pin_memory(ring, batch, task, error)) ||
        !buffer_append(&batch->members, &member, sizeof member, error))
        return NULL;
    batch->load = load_with(batch->load, task);
    batch->count++;
    batch->decoding++;
    batch->uncommitted++;
    task->holder = &batch->uncommitted;

    ring->turn++;
    pthread_cond_broadcast(&job->changed);
    if (batch->load.draws >= job->engine.batch || batch->count == TASK_WINDOW / GPU_QUEUES ||
        ring->turn == job->task_limit)
        close_current(ring);
    return batch->decoded.data + member.offset;
}

static void prepare(job_worker *worker, gpu_ring *ring, job_task *task)
{
    job_state *job = ring->job;
    roccv_error error = {ROCCV_OK};
    pthread_mutex_unlock(&job->lock);
    bool opened = task_open(worker, task, &error);
    pthread_mutex_lock(&job->lock);

    gpu_batch *batch = opened ? find_room(worker, ring, task) : NULL;
    uint8_t *pixels = batch ? join(ring, batch, task, &error) : NULL;
    if (!pixels) {
        job_stop(job, &error);
        job_finish(worker, task);
        return;
    }

    pthread_mutex_unlock(&job->lock);
    bool decoded = !task_is_live(task) || task_decode(worker, task, pixels, &error);
    pthread_mutex_lock(&job->lock);
    if (!decoded)
        job_stop(job, &error);
    batch->decoding--;
}

static void work(job_worker *worker, void *context)
{
    gpu_ring *ring = context;
    job_state *job = ring->job;
    while (!job_has_stopped(job) && (job->committed < job->task_limit || job->unwritten)) {
        if (help(worker, ring))
            continue;
        job_task *task = job_take(job);
        if (task)
            prepare(worker, ring, task);
        else
            help_or_wait(worker, ring);
    }
}

/* Without the lock. A job that has stopped leaves tasks behind, which go back to it to be freed. */
static void free_batch(gpu_ring *ring, gpu_batch *batch)
{
    for (size_t m = batch->stored; m < batch->count; m++) {
        job_task *task = member_at(batch, m)->task;
        ring->job->done[task->number % TASK_WINDOW] = task;
    }
    gpu_executor_close(&batch->executor);
    gpu_buffer_free(ring->gpu, &batch->decoded);
    gpu_buffer_free(ring->gpu, &batch->uploaded);
    gpu_buffer_free(ring->gpu, &batch->downloaded);
    buffer_free(&batch->members);
    buffer_free(&batch->items);
}

void job_run_on_gpu(job_state *job, const gpu_device *gpu)
{
    gpu_ring ring = {job, gpu, .turn = job->started};
    for (int i = 0; i < GPU_QUEUES && !job_has_stopped(job); i++) {
        ring.batches[i].decoded.on_host = ring.batches[i].downloaded.on_host = true;
        gpu_executor_open(&ring.batches[i].executor, gpu, &job->times[i], job->error);
    }
    timeline_lap(&job->times[GPU_QUEUES], WORK_START_UP);
    job_run_workers(job, job->engine.threads, work, &ring);
    for (int i = 0; i < GPU_QUEUES; i++)
        free_batch(&ring, &ring.batches[i]);
}
