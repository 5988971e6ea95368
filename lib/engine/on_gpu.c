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
 * Functions here are entered and left with the schedule's lock held, unless they say otherwise. */
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/engine/gpu_batch.h"
#include "lib/engine/read_ahead.h"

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
    batch_load load;
    image_reader *reader;
    ring_slot *slot;
} line_entry;

typedef struct {
    job_schedule *schedule;
    const gpu_device *gpu;
    ring_slot slots[MOST_GPU_QUEUES];
    size_t length, current; /* the slots in use, and the one that is filled next */

    line_entry line[TASK_WINDOW];
    size_t next_to_join, next_to_stage; /* task numbers */
    size_t line_length, line_bytes;
    size_t joined_count, joined_bytes; /* in all batches so far */
    bool pinning;

    size_t spare_count;
    image_reader *spare_readers[];
} gpu_ring;

/* Takes the lock again after work that was done without it. */
static void relock(job_schedule *schedule, bool succeeded, const roccv_error *error)
{
    pthread_mutex_lock(&schedule->lock);
    if (!succeeded)
        schedule_stop(schedule, error);
}

static void set_state(gpu_ring *ring, ring_slot *slot, batch_state state)
{
    slot->state = state;
    pthread_cond_broadcast(&ring->schedule->changed);
}

/* The current slot is the oldest, if it is not open. */
static ring_slot *slot_by_age(gpu_ring *ring, size_t age)
{
    return &ring->slots[(ring->current + age) % ring->length];
}

static void note_distrust(job_schedule *schedule, const gpu_executor *executor)
{
    if (executor->distrust.status == ROCCV_OK || schedule->gpu_is_wrong)
        return;
    schedule->distrust = executor->distrust;
    schedule->gpu_is_wrong = true;
}

static void launch(gpu_ring *ring, ring_slot *slot)
{
    roccv_error error;
    slot->state = BUSY;
    pthread_mutex_unlock(&ring->schedule->lock);
    relock(ring->schedule, batch_upload(&slot->batch, &error) && batch_launch(&slot->batch, &error),
           &error);
    note_distrust(ring->schedule, &slot->batch.executor);
    set_state(ring, slot, LAUNCHED);
}

static void collect(gpu_ring *ring, ring_slot *slot)
{
    roccv_error error;
    slot->state = BUSY;
    pthread_mutex_unlock(&ring->schedule->lock);
    relock(ring->schedule, batch_collect(&slot->batch, &error), &error);
    note_distrust(ring->schedule, &slot->batch.executor);
    slot->unready = slot->batch.repairs.count;
    slot->repaired = 0;
    if (slot->unready > 0 || job_stores(ring->schedule->job))
        set_state(ring, slot, slot->unready > 0 ? REPAIRING : COMPUTED);
    else
        slot->state = COMPUTED;
}

static void repair_next(task_worker *worker, gpu_ring *ring, ring_slot *slot)
{
    job_task *task = slot->batch.repairs.items[slot->repaired++];
    roccv_error error;
    pthread_mutex_unlock(&ring->schedule->lock);
    relock(ring->schedule, batch_repair(task, worker, &error), &error);
    slot->unready--;
}

/* Where nobody reads the pixels there is next to nothing to do, and one worker takes them all. */
static void store_some(task_worker *worker, gpu_ring *ring, ring_slot *slot)
{
    job_schedule *schedule = ring->schedule;
    const batch_member *members = slot->batch.members.items;
    size_t first = slot->stored,
           end = job_stores(schedule->job) ? first + 1 : slot->batch.members.count;
    slot->stored = end;
    pthread_mutex_unlock(&schedule->lock);
    roccv_error error;
    bool stored = true;
    for (size_t m = first; stored && m < end; m++)
        stored = task_report(worker, members[m].task, &error) &&
                 task_store(worker, members[m].task, &error);
    relock(schedule, stored, &error);
    /* The oldest goes last, so that they are committed in one run. */
    while (end-- > first)
        schedule_finish(schedule, worker, members[end].task);
}

static void reopen(gpu_ring *ring, ring_slot *slot)
{
    slot->stored = 0;
    batch_begin(&slot->batch, ring->schedule->job);
    set_state(ring, slot, OPEN);
}

/* Each of the functions that return bool from here on does one thing, if there is one to do. */
static bool move_batch(task_worker *worker, gpu_ring *ring)
{
    for (size_t age = 0; age < ring->length; age++) {
        ring_slot *slot = slot_by_age(ring, age);
        batch_state state = slot->state;
        /* Once all but one are launched, the oldest is done or the GPU is what holds us up. */
        size_t later = age + ring->length - 2;
        bool is_due = later < ring->length && slot_by_age(ring, later)->state >= LAUNCHED;
        if ((state == CLOSED || state == REPAIRING) && slot->unready == 0)
            launch(ring, slot);
        else if (state == LAUNCHED && is_due)
            collect(ring, slot);
        else if (state == REPAIRING && slot->repaired < slot->batch.repairs.count)
            repair_next(worker, ring, slot);
        else if (state == COMPUTED && slot->stored < slot->batch.members.count)
            store_some(worker, ring, slot);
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
    for (size_t age = 0; age < ring->length; age++)
        if (slot_by_age(ring, age)->state == LAUNCHED) {
            collect(ring, slot_by_age(ring, age));
            return true;
        }
    return false;
}

static bool has_room(const gpu_batch *batch, batch_load load)
{
    return batch->members.count == 0 ||
           (load.staged <= batch->staged.capacity && load.results <= MOST_RESULT_BYTES &&
            load.scratch <= MOST_SCRATCH_BYTES);
}

/* Sizes an empty batch's memory by its first image and those before. It may let go of the lock. */
static void pin_memory(gpu_ring *ring, gpu_batch *batch, const job_task *first, batch_load load)
{
    job_schedule *schedule = ring->schedule;
    size_t needed = load.staged, tasks = (size_t)ceil_div(schedule->job->engine.batch, load.draws);
    tasks =
        tasks < schedule->task_limit - first->number ? tasks : schedule->task_limit - first->number;
    size_t mean = (ring->joined_bytes + needed) / (ring->joined_count + 1);
    size_t usual = load.decoded > 0 ? USUAL_FILE_BYTES : USUAL_DECODED_BYTES;
    size_t expected = tasks * (mean > usual ? mean : usual);
    expected = expected < MOST_STAGED_BYTES ? expected : MOST_STAGED_BYTES;
    if (needed <= batch->staged.capacity && expected / 2 < batch->staged.capacity)
        return;

    roccv_error error;
    size_t bytes = needed > expected ? needed : expected;
    ring->pinning = true;
    pthread_mutex_unlock(&schedule->lock);
    relock(schedule, gpu_buffer_reserve(ring->gpu, &batch->staged, bytes, &error), &error);
    ring->pinning = false;
}

static bool add_slot(gpu_ring *ring, roccv_error *error)
{
    gpu_batch *batch = &ring->slots[ring->length].batch;
    bool opened = batch_open(batch, ring->gpu, &ring->schedule->times.items[ring->length++], error);
    batch_begin(batch, ring->schedule->job);
    return opened;
}

/* More slow batches at once are faster, but they may take only an eighth of the GPU's memory. */
static bool wants_another_slot(const gpu_ring *ring, batch_load load)
{
    enum { MEMORY_SHARE = 8 };
    size_t bytes = load.staged + load.decoded + load.scratch + load.results;
    return load.is_slow && ring->length < MOST_GPU_QUEUES &&
           (ring->length + 1) * bytes <= ring->gpu->properties.memory_bytes / MEMORY_SHARE;
}

static void close_current(gpu_ring *ring)
{
    ring_slot *slot = slot_by_age(ring, 0);
    slot->batch.members.items[slot->batch.members.count - 1].task->ends_batch = true;
    set_state(ring, slot, CLOSED);
    roccv_error error;
    if (++ring->current == ring->length && wants_another_slot(ring, slot->batch.load) &&
        !add_slot(ring, &error))
        schedule_stop(ring->schedule, &error);
    ring->current %= ring->length;
}

static bool join_next(gpu_ring *ring)
{
    job_schedule *schedule = ring->schedule;
    line_entry *entry = &ring->line[ring->next_to_join % TASK_WINDOW];
    ring_slot *slot = slot_by_age(ring, 0);
    gpu_batch *batch = &slot->batch;
    job_task *task = entry->member.task;
    if (!task || entry->slot || slot->state != OPEN || ring->pinning)
        return false;
    batch_load load = batch_load_sum(batch->load, entry->load);
    if (!has_room(batch, load)) {
        close_current(ring);
        return true;
    }

    if (batch->members.count == 0)
        pin_memory(ring, batch, task, load);
    roccv_error error;
    entry->member = (batch_member){task, batch->load.staged, batch->load.decoded};
    if (!batch_add(batch, task, entry->load, &error)) {
        schedule_stop(schedule, &error);
        return true;
    }
    ring->joined_count++;
    ring->joined_bytes += entry->load.staged;
    ring->next_to_join++;
    entry->slot = slot;
    slot->unready++;
    slot->uncommitted++;
    task->holder = &slot->uncommitted;

    pthread_cond_signal(&schedule->changed);
    if (load.draws >= schedule->job->engine.batch ||
        slot->uncommitted == TASK_WINDOW / GPU_QUEUES ||
        ring->next_to_join == schedule->task_limit || ring->next_to_join == schedule->offered)
        close_current(ring);
    return true;
}

static bool stage_next(task_worker *worker, gpu_ring *ring)
{
    if (ring->next_to_stage == ring->next_to_join)
        return false;
    line_entry *place = &ring->line[ring->next_to_stage++ % TASK_WINDOW], entry = *place;
    *place = (line_entry){0};
    image_reader *own = worker->reader;
    worker->reader = entry.reader;
    roccv_error error;
    pthread_mutex_unlock(&ring->schedule->lock);
    relock(ring->schedule, batch_stage(&entry.slot->batch, entry.member, worker, &error), &error);
    worker->reader = own;
    entry.slot->unready--;
    ring->line_length--;
    ring->line_bytes -= entry.reader->file.size;
    ring->spare_readers[ring->spare_count++] = entry.reader;
    return true;
}

static bool open_next(task_worker *worker, gpu_ring *ring)
{
    job_schedule *schedule = ring->schedule;
    size_t most = (size_t)schedule->job->engine.threads *
                  (ring->line_bytes < MOST_LINE_BYTES ? READERS_PER_THREAD : 1);
    job_task *task = ring->line_length < most ? schedule_take(schedule) : NULL;
    if (!task)
        return false;
    ring->line_length++;
    image_reader *reader = ring->spare_count > 0 ? ring->spare_readers[--ring->spare_count] : NULL;
    pthread_mutex_unlock(&schedule->lock);
    roccv_error error;
    image_reader *own = worker->reader;
    worker->reader = reader = reader ? reader : allocate_zeroed(sizeof *reader, &error);
    bool opened =
        reader && schedule_prepare(schedule, task, &error) && task_open(worker, task, &error);
    batch_load load = opened ? batch_load_of(task) : (batch_load){0};
    worker->reader = own;
    relock(schedule, opened, &error);
    read_ahead_note(schedule, task);
    ring->line_bytes += reader ? reader->file.size : 0;
    ring->line[task->number % TASK_WINDOW] = (line_entry){{task}, load, reader};
    return true;
}

static void work(task_worker *worker, void *context)
{
    gpu_ring *ring = context;
    job_schedule *schedule = ring->schedule;
    while (!schedule_has_stopped(schedule) &&
           (schedule->committed < schedule->task_limit || schedule->unfilled))
        if (!move_batch(worker, ring) && !schedule_fill(schedule, worker) && !join_next(ring) &&
            !stage_next(worker, ring) && !open_next(worker, ring) &&
            !schedule_has_stopped(schedule) && !await_gpu(ring))
            schedule_wait(schedule);
}

static void free_reader(image_reader *reader)
{
    if (reader)
        reader_release(reader);
    free(reader);
}

/* Without the lock. A job that has stopped leaves tasks behind, which go back to it to be freed. */
static void free_ring(gpu_ring *ring)
{
    job_task **done = ring->schedule->done;
    for (ring_slot *slot = ring->slots; slot < ring->slots + ring->length; slot++) {
        for (size_t m = slot->stored; m < slot->batch.members.count; m++) {
            job_task *task = slot->batch.members.items[m].task;
            done[task->number % TASK_WINDOW] = task;
        }
        batch_close(&slot->batch);
    }
    for (size_t i = 0; i < TASK_WINDOW; i++)
        if (ring->line[i].member.task) {
            done[i] = ring->line[i].member.task;
            free_reader(ring->line[i].reader);
        }
    for (size_t i = 0; i < ring->spare_count; i++)
        free_reader(ring->spare_readers[i]);
    free(ring);
}

void schedule_run_on_gpu(job_schedule *schedule, const gpu_device *gpu)
{
    int threads = schedule->job->engine.threads;
    gpu_ring *ring =
        calloc(1, sizeof *ring + (size_t)threads * READERS_PER_THREAD * sizeof(image_reader *));
    roccv_error error;
    if (!ring) {
        (void)FAIL_NO_MEMORY(&error);
        schedule_abandon(schedule, &error);
        return;
    }
    ring->schedule = schedule;
    ring->gpu = gpu;
    ring->next_to_join = ring->next_to_stage = schedule->started;
    timeline *times = &schedule->times.items[MOST_GPU_QUEUES];
    timeline_resume(times);
    bool opened = true;
    while (opened && ring->length < GPU_QUEUES)
        opened = add_slot(ring, &error);
    timeline_lap(times, WORK_START_UP);
    if (!opened)
        schedule_abandon(schedule, &error);
    schedule_run_workers(schedule, threads, work, ring);
    free_ring(ring);
}
