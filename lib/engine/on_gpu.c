/* A job on a GPU. Batches go round a ring, so that reading, transfers and kernels overlap:
 *
 *   - workers open inputs, and leave them in a line;
 *   - from there they join the open batch in input order, and workers stage them in pinned memory;
 *   - whoever finds a closed batch wholly staged launches it on that batch's queue;
 *   - if the GPU refuses some of its files, workers decode those, and it is launched again;
 *   - all of them then encode its results, and it opens again when those are committed.
 *
 * An image takes a worker tens of microseconds, no more than waking a thread does. So nobody waits,
 * for a turn or for the GPU, while there is other work.
 *
 * Functions here are entered and left with the job's lock held, unless they say otherwise. */
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/engine/gpu_batch.h"

/* Pinning memory is slow, so a batch pins what a batch of ordinary photos needs, and closes early
 * when its images are larger. A lone image gets whatever it takes. */
#define USUAL_FILE_BYTES ((size_t)160 << 10)
#define USUAL_DECODED_BYTES ((size_t)384 << 10)
#define MOST_STAGED_BYTES ((size_t)128 << 20)
#define MOST_SCRATCH_BYTES ((size_t)1 << 30)

/* The line may be longer than there are threads only while its files are small. */
enum { READERS_PER_THREAD = 4, MOST_LINE_BYTES = 32 << 20 };

typedef enum { OPEN, CLOSED, BUSY, LAUNCHED, REPAIRING, COMPUTED } batch_state;

typedef struct {
    batch_state state;
    gpu_batch batch;
    size_t unready;  /* members that have yet to be staged or repaired */
    size_t repaired; /* repairs that some worker has taken on */
    size_t stored, uncommitted;
} ring_slot;

/* A task from when it is opened until it is staged. */
typedef struct {
    batch_member member;
    image_reader *reader;
    ring_slot *slot;
} line_entry;

typedef struct {
    job_state *job;
    const gpu_device *gpu;
    ring_slot slots[GPU_QUEUES];
    size_t current; /* the slot that is filled next, counted from the first */

    line_entry line[TASK_WINDOW];
    size_t next_to_join, next_to_stage; /* task numbers */
    size_t line_length, line_bytes;
    size_t joined_count, joined_bytes; /* in all batches so far */
    bool pinning;

    size_t spare_count;
    image_reader *spare_readers[];
} gpu_ring;

/* Takes the lock again after work that was done without it. */
static void relock(job_state *job, bool succeeded, const roccv_error *error)
{
    pthread_mutex_lock(&job->lock);
    if (!succeeded)
        job_stop(job, error);
}

static void set_state(gpu_ring *ring, ring_slot *slot, batch_state state)
{
    slot->state = state;
    pthread_cond_broadcast(&ring->job->changed);
}

/* The current slot is the oldest, if it is not open. */
static ring_slot *slot_by_age(gpu_ring *ring, size_t age)
{
    return &ring->slots[(ring->current + age) % GPU_QUEUES];
}

static void note_distrust(job_state *job, const gpu_executor *executor)
{
    if (executor->distrust.status == ROCCV_OK || job->gpu_is_wrong)
        return;
    job->distrust = executor->distrust;
    job->gpu_is_wrong = true;
}

static void launch(gpu_ring *ring, ring_slot *slot)
{
    roccv_error error;
    slot->state = BUSY;
    pthread_mutex_unlock(&ring->job->lock);
    relock(ring->job, batch_launch(&slot->batch, &error), &error);
    note_distrust(ring->job, &slot->batch.executor);
    set_state(ring, slot, LAUNCHED);
}

static void collect(gpu_ring *ring, ring_slot *slot)
{
    roccv_error error;
    slot->state = BUSY;
    pthread_mutex_unlock(&ring->job->lock);
    relock(ring->job, batch_collect(&slot->batch, &error), &error);
    note_distrust(ring->job, &slot->batch.executor);
    slot->unready = batch_count(&slot->batch.repairs);
    slot->repaired = 0;
    if (slot->unready > 0 || ring->job->reads_pixels)
        set_state(ring, slot, slot->unready > 0 ? REPAIRING : COMPUTED);
    else
        slot->state = COMPUTED;
}

static void repair_next(job_worker *worker, ring_slot *slot)
{
    batch_member member = batch_at(&slot->batch.repairs, slot->repaired++);
    roccv_error error;
    pthread_mutex_unlock(&worker->job->lock);
    relock(worker->job, batch_repair(&slot->batch, member, worker, &error), &error);
    slot->unready--;
}

/* Where nobody reads the pixels there is next to nothing to do, and one worker takes them all. */
static void store_some(job_worker *worker, ring_slot *slot)
{
    job_state *job = worker->job;
    const byte_buffer *members = &slot->batch.members;
    size_t first = slot->stored, end = job->reads_pixels ? first + 1 : batch_count(members);
    slot->stored = end;
    pthread_mutex_unlock(&job->lock);
    roccv_error error;
    bool stored = true;
    for (size_t m = first; stored && m < end; m++)
        stored = task_store(worker, batch_at(members, m).task, &error);
    relock(job, stored, &error);
    /* The oldest goes last, so that they are committed in one run. */
    while (end-- > first)
        job_finish(worker, batch_at(members, end).task);
}

static void reopen(gpu_ring *ring, ring_slot *slot)
{
    slot->stored = slot->batch.members.size = 0;
    slot->batch.load = (batch_load){0};
    set_state(ring, slot, OPEN);
}

/* Each of the functions that return bool from here on does one thing, if there is one to do. */
static bool move_batch(job_worker *worker, gpu_ring *ring)
{
    for (size_t age = 0; age < GPU_QUEUES; age++) {
        ring_slot *slot = slot_by_age(ring, age);
        batch_state state = slot->state;
        /* Once the next batch is launched too, this one is done or the GPU is what holds us up. */
        bool is_due = age + 1 < GPU_QUEUES && slot_by_age(ring, age + 1)->state >= LAUNCHED;
        if ((state == CLOSED || state == REPAIRING) && slot->unready == 0)
            launch(ring, slot);
        else if (state == LAUNCHED && is_due)
            collect(ring, slot);
        else if (state == REPAIRING && slot->repaired < batch_count(&slot->batch.repairs))
            repair_next(worker, slot);
        else if (state == COMPUTED && slot->stored < batch_count(&slot->batch.members))
            store_some(worker, slot);
        else if (state == COMPUTED && slot->uncommitted == 0)
            reopen(ring, slot);
        else
            continue;
        return true;
    }
    return false;
}

static bool await_gpu(gpu_ring *ring)
{
    for (size_t age = 0; age < GPU_QUEUES; age++)
        if (slot_by_age(ring, age)->state == LAUNCHED) {
            collect(ring, slot_by_age(ring, age));
            return true;
        }
    return false;
}

static bool has_room(const gpu_batch *batch, batch_load load)
{
    return batch->members.size == 0 ||
           (load.staged <= batch->staged.capacity && load.results <= MOST_RESULT_BYTES &&
            load.scratch <= MOST_SCRATCH_BYTES);
}

/* Sizes an empty batch's memory by its first image and those before. It may let go of the lock. */
static void pin_memory(gpu_ring *ring, gpu_batch *batch, const job_task *first, size_t needed)
{
    job_state *job = ring->job;
    size_t tasks = (size_t)ceil_div(job->engine.batch, first->draw_count);
    tasks = tasks < job->task_limit - first->number ? tasks : job->task_limit - first->number;
    size_t mean = (ring->joined_bytes + needed) / (ring->joined_count + 1);
    size_t usual = first->decodes_on_gpu ? USUAL_FILE_BYTES : USUAL_DECODED_BYTES;
    size_t expected = tasks * (mean > usual ? mean : usual);
    expected = expected < MOST_STAGED_BYTES ? expected : MOST_STAGED_BYTES;
    if (needed <= batch->staged.capacity && expected / 2 < batch->staged.capacity)
        return;

    roccv_error error;
    size_t bytes = needed > expected ? needed : expected;
    ring->pinning = true;
    pthread_mutex_unlock(&job->lock);
    relock(job, gpu_buffer_reserve(ring->gpu, &batch->staged, bytes, &error), &error);
    ring->pinning = false;
}

static void close_current(gpu_ring *ring)
{
    ring_slot *slot = slot_by_age(ring, 0);
    const byte_buffer *members = &slot->batch.members;
    batch_at(members, batch_count(members) - 1).task->ends_batch = true;
    set_state(ring, slot, CLOSED);
    ring->current++;
}

static bool join_next(gpu_ring *ring)
{
    job_state *job = ring->job;
    line_entry *entry = &ring->line[ring->next_to_join % TASK_WINDOW];
    ring_slot *slot = slot_by_age(ring, 0);
    gpu_batch *batch = &slot->batch;
    job_task *task = entry->member.task;
    if (!task || entry->slot || slot->state != OPEN || ring->pinning)
        return false;
    batch_load load = batch_load_with(batch->load, task);
    if (!has_room(batch, load)) {
        close_current(ring);
        return true;
    }

    if (batch->members.size == 0)
        pin_memory(ring, batch, task, load.staged);
    roccv_error error;
    entry->member = (batch_member){task, batch->load.staged, batch->load.decoded};
    if (!buffer_append(&batch->members, &entry->member, sizeof entry->member, &error)) {
        job_stop(job, &error);
        return true;
    }
    ring->joined_count++;
    ring->joined_bytes += load.staged - batch->load.staged;
    ring->next_to_join++;
    batch->load = load;
    entry->slot = slot;
    slot->unready++;
    slot->uncommitted++;
    task->holder = &slot->uncommitted;

    pthread_cond_signal(&job->changed);
    if (load.draws >= job->engine.batch || slot->uncommitted == TASK_WINDOW / GPU_QUEUES ||
        ring->next_to_join == job->task_limit)
        close_current(ring);
    return true;
}

static job_worker with_reader(const job_worker *worker, image_reader *reader)
{
    job_worker equipped = *worker;
    equipped.reader = reader;
    return equipped;
}

static bool stage_next(const job_worker *worker, gpu_ring *ring)
{
    if (ring->next_to_stage == ring->next_to_join)
        return false;
    line_entry *place = &ring->line[ring->next_to_stage++ % TASK_WINDOW], entry = *place;
    *place = (line_entry){0};
    job_worker stager = with_reader(worker, entry.reader);
    roccv_error error;
    pthread_mutex_unlock(&ring->job->lock);
    relock(ring->job, batch_stage(&entry.slot->batch, entry.member, &stager, &error), &error);
    entry.slot->unready--;
    ring->line_length--;
    ring->line_bytes -= entry.reader->file.size;
    ring->spare_readers[ring->spare_count++] = entry.reader;
    return true;
}

static bool open_next(const job_worker *worker, gpu_ring *ring)
{
    job_state *job = ring->job;
    size_t most =
        (size_t)job->engine.threads * (ring->line_bytes < MOST_LINE_BYTES ? READERS_PER_THREAD : 1);
    job_task *task = ring->line_length < most ? job_take(job) : NULL;
    if (!task)
        return false;
    ring->line_length++;
    image_reader *reader = ring->spare_count > 0 ? ring->spare_readers[--ring->spare_count] : NULL;
    pthread_mutex_unlock(&job->lock);
    roccv_error error;
    reader = reader ? reader : reader_create(&job->decode, job->request->seed, &error);
    job_worker opener = with_reader(worker, reader);
    relock(job, reader && task_open(&opener, task, &error), &error);
    ring->line_bytes += reader ? reader->file.size : 0;
    ring->line[task->number % TASK_WINDOW] = (line_entry){{task}, reader};
    return true;
}

static void work(job_worker *worker, void *context)
{
    gpu_ring *ring = context;
    job_state *job = ring->job;
    while (!job_has_stopped(job) && (job->committed < job->task_limit || job->unwritten))
        if (!move_batch(worker, ring) && !job_write_rows(worker) && !join_next(ring) &&
            !stage_next(worker, ring) && !open_next(worker, ring) && !job_has_stopped(job) &&
            !await_gpu(ring))
            job_wait(job);
}

/* Without the lock. A job that has stopped leaves tasks behind, which go back to it to be freed. */
static void free_ring(gpu_ring *ring)
{
    job_task **done = ring->job->done;
    for (ring_slot *slot = ring->slots; slot < ring->slots + GPU_QUEUES; slot++) {
        for (size_t m = slot->stored; m < batch_count(&slot->batch.members); m++) {
            job_task *task = batch_at(&slot->batch.members, m).task;
            done[task->number % TASK_WINDOW] = task;
        }
        batch_close(&slot->batch);
    }
    for (size_t i = 0; i < TASK_WINDOW; i++)
        if (ring->line[i].member.task) {
            done[i] = ring->line[i].member.task;
            reader_destroy(ring->line[i].reader);
        }
    for (size_t i = 0; i < ring->spare_count; i++)
        reader_destroy(ring->spare_readers[i]);
    free(ring);
}

void job_run_on_gpu(job_state *job, const gpu_device *gpu)
{
    size_t readers = (size_t)job->engine.threads * READERS_PER_THREAD;
    gpu_ring *ring = calloc(1, sizeof *ring + readers * sizeof(image_reader *));
    if (!ring) {
        error_set_no_memory(job->error);
        return;
    }
    ring->job = job;
    ring->gpu = gpu;
    ring->next_to_join = ring->next_to_stage = job->started;
    job->is_on_gpu = true;
    timeline_resume(&job->times[GPU_QUEUES]);
    for (int i = 0; i < GPU_QUEUES && !job_has_stopped(job); i++)
        batch_open(&ring->slots[i].batch, job, gpu, &job->times[i], job->error);
    timeline_lap(&job->times[GPU_QUEUES], WORK_START_UP);
    job_run_workers(job, job->engine.threads, work, ring);
    free_ring(ring);
    job->is_on_gpu = false;
}
