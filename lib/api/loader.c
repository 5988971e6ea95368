/* A job that goes round its inputs for ever on threads of its own, and stacks the results in
 * batches. It runs on from one epoch into the next, so that there is no pause between them, and
 * waits whenever `prefetch` batches are ready. */
#include <stdlib.h>

#include "lib/api/input_warnings.h"
#include "lib/api/loader_order.h"
#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/device/gpu_executor.h"
#include "lib/device/memory_pool.h"
#include "lib/engine/job.h"

enum { USUAL_PREFETCH = 2 };

typedef struct {
    roccv_batch batch;
    size_t labels_offset; /* in the batch's memory, after room for all its images */
    byte_buffer names, labels, notes;
} batch_slot;

/* Results that lie together in a GPU's memory, and are yet to be copied into their batch. */
typedef struct {
    uint8_t *to;
    const uint8_t *from;
    size_t bytes;
} pending_copy;

/* A place in the endless run of results. */
typedef struct {
    int epoch;
    size_t batch;
} loader_place;

struct roccv_loader {
    roccv_job request;
    job_state job;
    job_consumer consumer;
    roccv_error job_error;
    gpu_device gpu; /* with no backend for the CPU */
    memory_pool *pool;
    loader_order order;
    size_t tasks_per_epoch;

    /* These belong to the caller. */
    pthread_t thread;
    bool is_running;
    bool knows_largest;
    int first_epoch;
    loader_place next_taken;

    /* These belong to the worker that is committing. */
    gpu_executor copier;
    pending_copy pending;
    size_t epoch_results, filling_batch;
    bool has_told_distrust;

    /* One slot more than are prefetched, for the batch that the caller is looking at. */
    batch_slot *slots;
    size_t slot_count;
    pthread_mutex_t lock; /* guards what follows. Whoever changes any of it broadcasts */
    pthread_cond_t changed;
    size_t filled, taken;
    bool has_ended;
};

static void choose(void *context, job_task *task)
{
    roccv_loader *loader = context;
    int epoch = loader->first_epoch + (int)(task->number / loader->tasks_per_epoch);
    task->input = order_input(&loader->order, epoch, task->input % loader->order.visits);
    task->first_copy += epoch * loader->job.copies;
}

static bool start_pending_copy(roccv_loader *loader, roccv_error *error)
{
    pending_copy copy = loader->pending;
    loader->pending.bytes = 0;
    return copy.bytes == 0 ||
           gpu_transfer(&loader->copier, GPU_COPY, copy.to, copy.from, copy.bytes, error);
}

static bool finish_copies(roccv_loader *loader, roccv_error *error)
{
    return start_pending_copy(loader, error) && gpu_wait(&loader->copier, 0, error);
}

static bool copy_result(roccv_loader *loader, uint8_t *to, const image_view *result,
                        roccv_error *error)
{
    size_t bytes = shape_bytes(result->shape);
    pending_copy *pending = &loader->pending;
    if (!loader->gpu.backend) {
        memcpy(to, result->data, bytes);
    } else if (pending->bytes > 0 && to == pending->to + pending->bytes &&
               result->data == pending->from + pending->bytes) {
        pending->bytes += bytes;
    } else {
        if (!start_pending_copy(loader, error))
            return false;
        *pending = (pending_copy){to, result->data, bytes};
    }
    return true;
}

/* Waits for the caller to make room. NULL if the loader is stopped first. */
static batch_slot *slot_to_fill(roccv_loader *loader)
{
    pthread_mutex_lock(&loader->lock);
    while (!loader->has_ended && loader->filled - loader->taken == loader->slot_count - 1)
        pthread_cond_wait(&loader->changed, &loader->lock);
    batch_slot *slot =
        loader->has_ended ? NULL : &loader->slots[loader->filled % loader->slot_count];
    pthread_mutex_unlock(&loader->lock);
    return slot;
}

static void empty_slot(batch_slot *slot)
{
    roccv_memory_release(slot->batch.memory);
    slot->batch = (roccv_batch){0};
    slot->names.size = slot->labels.size = slot->notes.size = 0;
}

static bool take_memory(roccv_loader *loader, batch_slot *slot, image_shape shape,
                        roccv_error *error)
{
    const gpu_backend *backend = loader->gpu.backend;
    size_t rows = (size_t)loader->order.options.batch;
    rows = rows < loader->order.results ? rows : loader->order.results;
    slot->labels_offset = align_up(rows * shape_bytes(shape), MEMORY_ALIGNMENT);
    gpu_select(&loader->gpu, loader->gpu.index);
    roccv_memory *memory =
        pool_take(loader->pool, slot->labels_offset + rows * sizeof(int64_t),
                  backend ? backend->stream_of(loader->copier.queue) : NULL, error);
    slot->batch.memory = memory;
    if (memory)
        slot->batch.first = view_packed(roccv_memory_data(memory), shape);
    return memory != NULL;
}

static bool add_failure(batch_slot *slot, input_entry input, const char *message,
                        roccv_error *error)
{
    char title[PATH_MAX];
    roccv_note note = {input.name};
    error_set(&note.cause, ROCCV_BAD_INPUT, "%s: %s", input_title(input, title), message);
    return buffer_append(&slot->notes, &note, sizeof note, error);
}

static bool add_warnings(batch_slot *slot, input_entry input, roccv_warnings warnings,
                         roccv_error *error)
{
    for (int i = 0; i < warnings.count; i++) {
        char title[PATH_MAX];
        roccv_note note = {input.name, .warning = warnings.texts[i]};
        error_set(&note.cause, ROCCV_OK, "%s", input_title(input, title));
        if (!buffer_append(&slot->notes, &note, sizeof note, error))
            return false;
    }
    return true;
}

static bool add_result(roccv_loader *loader, batch_slot *slot, input_entry input,
                       const task_draw *draw, roccv_error *error)
{
    roccv_batch *batch = &slot->batch;
    if (draw->state == DRAW_FAILED)
        return add_failure(slot, input, draw->error.message, error);
    image_shape shape = draw->pixels.shape;
    if (!batch->memory && !take_memory(loader, slot, shape, error))
        return false;
    if (!shape_same(shape, batch->first.shape)) {
        roccv_error misfit;
        error_set(&misfit, ROCCV_BAD_INPUT,
                  "its shape (%s) is unlike the batch's first (%s); resize or crop to one size",
                  roccv_shape_text(shape).text, roccv_shape_text(batch->first.shape).text);
        return add_failure(slot, input, misfit.message, error);
    }
    int64_t label = input.label;
    slot->batch.unlabelled += label < 0;
    return buffer_append(&slot->names, &input.name, sizeof input.name, error) &&
           buffer_append(&slot->labels, &label, sizeof label, error) &&
           copy_result(loader, batch->first.data + batch->count++ * shape_bytes(shape),
                       &draw->pixels, error);
}

static bool publish(roccv_loader *loader, batch_slot *slot, roccv_error *error)
{
    roccv_batch *batch = &slot->batch;
    if (!batch->memory && !take_memory(loader, slot, (image_shape){0}, error))
        return false;
    batch->names = (const char *const *)slot->names.data;
    batch->notes = (const roccv_note *)slot->notes.data;
    batch->note_count = slot->notes.size / sizeof(roccv_note);
    batch->labels = (int64_t *)(batch->first.data + slot->labels_offset);
    if (!loader->gpu.backend && batch->count > 0)
        memcpy(batch->labels, slot->labels.data, slot->labels.size);
    if (loader->gpu.backend && !(gpu_transfer(&loader->copier, GPU_UPLOAD, batch->labels,
                                              slot->labels.data, slot->labels.size, error) &&
                                 finish_copies(loader, error)))
        return false;

    pthread_mutex_lock(&loader->lock);
    loader->filled++;
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
    return true;
}

static bool tell_distrust(roccv_loader *loader, batch_slot *slot, roccv_error *error)
{
    if (!loader->job.gpu_is_wrong || loader->has_told_distrust)
        return true;
    loader->has_told_distrust = true;
    roccv_note note = {"", loader->job.distrust};
    note.cause.status = ROCCV_OK;
    return buffer_append(&slot->notes, &note, sizeof note, error);
}

/* A result that fails keeps its place, so that no rank has fewer batches than another. */
static bool commit_draw(roccv_loader *loader, const job_task *task, int index, roccv_error *error)
{
    batch_slot *slot = slot_to_fill(loader);
    if (!slot)
        return FAIL(error, ROCCV_BAD_USAGE, "the loader has been stopped");
    input_entry input = inputs_at(&loader->job.inputs, task->input);
    if ((task->first_copy + index) % loader->job.copies == 0 &&
        !add_warnings(slot, input, input_warnings(&task->info, &loader->request.decode), error))
        return false;
    if ((loader->job.engine.cpu_stands_in && !tell_distrust(loader, slot, error)) ||
        !add_result(loader, slot, input, &task->draws[index], error))
        return false;
    if (++loader->epoch_results < order_batch_end(&loader->order, loader->filling_batch))
        return true;
    loader->filling_batch++;
    return publish(loader, slot, error);
}

static bool commit(void *context, const job_task *task, roccv_error *error)
{
    roccv_loader *loader = context;
    if (task->number % loader->tasks_per_epoch == 0)
        loader->epoch_results = loader->filling_batch = 0;
    for (int i = 0; i < task->draw_count && loader->epoch_results < loader->order.results; i++)
        if (!commit_draw(loader, task, i, error))
            return false;
    return !task->ends_batch || finish_copies(loader, error);
}

static void end(roccv_loader *loader)
{
    pthread_mutex_lock(&loader->lock);
    loader->has_ended = true;
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
}

static void *run(void *context)
{
    roccv_loader *loader = context;
    loader->knows_largest = loader->knows_largest || job_find_largest(&loader->job);
    if (loader->knows_largest && loader->gpu.backend)
        job_run_on_gpu(&loader->job, &loader->gpu);
    else if (loader->knows_largest)
        job_run_on_cpu(&loader->job);
    end(loader);
    return NULL;
}

static void stop(roccv_loader *loader)
{
    if (!loader->is_running)
        return;
    pthread_mutex_lock(&loader->job.lock);
    job_stop(&loader->job, &(roccv_error){ROCCV_BAD_USAGE, "the loader has been stopped"});
    pthread_mutex_unlock(&loader->job.lock);
    end(loader);
    pthread_join(loader->thread, NULL);
    loader->is_running = false;
    for (size_t i = 0; i < loader->slot_count; i++)
        empty_slot(&loader->slots[i]);
}

bool roccv_loader_begin(roccv_loader *loader, int epoch, roccv_error *error)
{
    /* Half of the copy numbers are kept for the epochs that it may run on into. */
    int last = INT32_MAX / 2 / loader->job.copies;
    if (epoch < 0 || epoch > last)
        return FAIL(error, ROCCV_BAD_USAGE, "the epoch must be from 0 to %d, not %d", last, epoch);
    if (loader->is_running && loader->next_taken.epoch == epoch && loader->next_taken.batch == 0)
        return true;
    stop(loader);
    if (loader->order.batches == 0)
        return true;
    job_rewind(&loader->job, 0);
    loader->first_epoch = epoch;
    loader->next_taken = (loader_place){epoch};
    loader->filled = loader->taken = loader->pending.bytes = 0;
    loader->has_ended = false;
    int failure = pthread_create(&loader->thread, NULL, run, loader);
    loader->is_running = failure == 0;
    return loader->is_running ||
           FAIL(error, ROCCV_MACHINE_FAILED, "cannot start a thread: %s", strerror(failure));
}

const roccv_batch *roccv_loader_next(roccv_loader *loader, roccv_error *error)
{
    if (!loader->is_running) {
        error_set(error, ROCCV_BAD_USAGE, "no epoch has begun");
        return NULL;
    }
    batch_slot *slot = &loader->slots[loader->taken % loader->slot_count];
    if (loader->taken > 0)
        empty_slot(&loader->slots[(loader->taken - 1) % loader->slot_count]);

    pthread_mutex_lock(&loader->lock);
    while (!loader->has_ended && loader->filled == loader->taken)
        pthread_cond_wait(&loader->changed, &loader->lock);
    bool is_ready = loader->filled > loader->taken;
    loader->taken += is_ready;
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
    if (!is_ready) {
        stop(loader);
        *error = loader->job_error;
        return NULL;
    }
    if (++loader->next_taken.batch == loader->order.batches)
        loader->next_taken = (loader_place){loader->next_taken.epoch + 1};
    return &slot->batch;
}

static bool open_job(roccv_loader *loader, roccv_loader_options options, roccv_error *error)
{
    job_state *job = &loader->job;
    bool opened = job_open(job, &loader->request, &loader->job_error);
    if (!opened)
        *error = loader->job_error;
    if (!opened || !order_open(&loader->order, options, loader->request.seed, job->inputs.count,
                               job->copies, error))
        return false;
    loader->consumer = (job_consumer){choose, commit, loader};
    loader->tasks_per_epoch = loader->order.visits * ceil_div(job->copies, job->draws_per_task);
    job->consumer = &loader->consumer;
    job->task_count = job->task_limit = SIZE_MAX;
    job->keeps_pixels = true;
    /* The first batch of a small set should not wait for several epochs to be decoded. */
    if (loader->order.results < (size_t)job->engine.batch)
        job->engine.batch = imax((int)loader->order.results, 1);

    loader->slot_count = (size_t)(options.prefetch ? options.prefetch : USUAL_PREFETCH) + 1;
    loader->slots = calloc(loader->slot_count, sizeof *loader->slots);
    return loader->slots || FAIL_NO_MEMORY(error);
}

static void destroy(roccv_loader *loader)
{
    stop(loader);
    int previous = gpu_select(&loader->gpu, loader->gpu.index);
    gpu_executor_close(&loader->copier);
    gpu_select(&loader->gpu, previous);
    pool_close(loader->pool);
    for (size_t i = 0; loader->slots && i < loader->slot_count; i++) {
        buffer_free(&loader->slots[i].names);
        buffer_free(&loader->slots[i].labels);
        buffer_free(&loader->slots[i].notes);
    }
    free(loader->slots);
    order_close(&loader->order);
    job_close(&loader->job);
    free(loader);
}

roccv_loader *roccv_loader_open(const roccv_job *job, roccv_loader_options options,
                                roccv_loader_info *info, roccv_error *error)
{
    roccv_device device = job->engine.device;
    gpu_device gpu = {0};
    if (!annotations_do_without(job->pipeline, error) ||
        (device.kind == ROCCV_DEVICE_GPU && !gpu_device_open(&gpu, device.index, error)))
        return NULL;
    roccv_loader *loader = calloc(1, sizeof *loader);
    if (!loader || !(loader->pool = pool_open(&gpu, error))) {
        error_set_no_memory(error);
        free(loader);
        return NULL;
    }
    loader->gpu = gpu;
    loader->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    loader->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    loader->request = (roccv_job){job->pipeline, job->seed,   job->repeat,
                                  job->inputs,   job->decode, .engine = job->engine};
    roccv_default_to_rgb(&loader->request.decode);

    int previous = gpu_select(&gpu, gpu.index);
    bool opened = open_job(loader, options, error) &&
                  (!gpu.backend || gpu_executor_open(&loader->copier, &loader->gpu, NULL, error));
    gpu_select(&gpu, previous);
    if (!opened) {
        destroy(loader);
        return NULL;
    }
    *info = (roccv_loader_info){loader->job.inputs.count, loader->order.batches,
                                loader->job.inputs.skipped};
    return loader;
}

void roccv_loader_close(roccv_loader *loader)
{
    if (pool_is_ours(loader->pool))
        destroy(loader);
}
