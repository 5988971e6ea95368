#include "lib/sink/batches.h"

#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/sample/input_warnings.h"
#include "lib/source/inputs.h"

typedef struct batch_slot {
    struct batch_slot *next;
    size_t number;
    size_t size, uncommitted; /* in results, of which those that fail get no row */
    atomic_size_t unfilled;
    bool is_ready;
    roccv_batch batch;
    ARRAY(const char *) names;
    ARRAY(size_t) indices;
    ARRAY(int64_t) labels;
    ARRAY(roccv_note) notes;
    byte_buffer measures;
    image_view firsts[];
} batch_slot;

static void free_slot(batch_slot *slot)
{
    if (!slot)
        return;
    roccv_memory_release(slot->batch.memory);
    array_free(&slot->names);
    array_free(&slot->indices);
    array_free(&slot->labels);
    array_free(&slot->notes);
    buffer_free(&slot->measures);
    free(slot);
}

static bool begin_batch(batch_sink *sink, roccv_error *error)
{
    batch_slot *slot = sink->filling =
        calloc(1, sizeof *slot + (size_t)sink->views * sizeof *slot->firsts);
    if (!slot)
        return FAIL_NO_MEMORY(error);
    slot->number = sink->begun++;
    slot->uncommitted = slot->size =
        epochs_batch_size(sink->order, slot->number % sink->order->batches);
    slot->unfilled = slot->size * (size_t)sink->views;
    slot->batch.firsts = slot->firsts;
    slot->batch.views = sink->views;
    pthread_mutex_lock(&sink->lock);
    *(sink->oldest ? &sink->newest->next : &sink->oldest) = slot;
    sink->newest = slot;
    pthread_mutex_unlock(&sink->lock);
    return true;
}

/* A warning's note only names the input. */
static bool add_note(batch_slot *slot, input_entry input, const char *failure, const char *warning,
                     roccv_error *error)
{
    char title[PATH_MAX];
    roccv_note note = {input.name, .warning = warning};
    error_set(&note.cause, failure ? ROCCV_BAD_INPUT : ROCCV_OK, "%s%s%s",
              input_title(input, title), failure ? ": " : "", failure ? failure : "");
    return array_append(&slot->notes, error, note);
}

static bool add_row(const batch_sink *sink, batch_slot *slot, sample_result *result,
                    roccv_error *error)
{
    roccv_batch *batch = &slot->batch;
    input_entry input = result->sample->input;
    FOR_EACH_VIEW (view, result) {
        image_shape shape = view->parts->pixels.shape, *first = &slot->firsts[view->view].shape;
        if (batch->count == 0)
            *first = shape;
        if (!shape_same(shape, *first)) {
            error_set(error, ROCCV_BAD_INPUT,
                      "its shape (%s) is unlike the batch's first (%s); resize or crop to one size",
                      roccv_shape_text(shape).text, roccv_shape_text(*first).text);
            return result_fail(result, error);
        }
    }
    FOR_EACH_VIEW (view, result) {
        view->parts->row = (int64_t)batch->count;
        if (sink->has_measures && !measures_extend_list(&slot->measures, measures_of(view), error))
            return false;
    }
    batch->measures = (const char *)slot->measures.data;
    batch->count++;
    batch->unlabelled += input.label < 0;
    return array_append(&slot->names, error, input.name) &&
           array_append(&slot->indices, error, result->sample->number) &&
           array_append(&slot->labels, error, input.label);
}

/* A result that fails keeps its place, so that no rank has fewer batches than another. The first
 * view stands for them all. */
static bool commit(void *state, sample_result *result, roccv_error *error)
{
    batch_sink *sink = state;
    const epoch_order *order = sink->order;
    const input_sample *sample = result->sample;
    if (result->view > 0 ||
        sink->committed++ % (order->visits * (size_t)order->copies) >= order->results)
        return true;
    if (!sink->filling && !begin_batch(sink, error))
        return false;
    batch_slot *slot = sink->filling;
    FOR_EACH_VIEW (view, result)
        view->ticket = slot;
    if (--slot->uncommitted == 0)
        sink->filling = NULL;
    roccv_warnings warnings = input_warnings(&sample->picture.info, sink->decode);
    for (int i = 0; result->copy == sample->first_copy && i < warnings.count; i++)
        if (!add_note(slot, sample->input, NULL, warnings.texts[i], error))
            return false;
    return (result->state == RESULT_FAILED || add_row(sink, slot, result, error)) &&
           (result->state != RESULT_FAILED ||
            add_note(slot, sample->input, result->failure, NULL, error));
}

static size_t view_room(const batch_slot *slot, int view)
{
    return align_up(slot->size * shape_bytes(slot->firsts[view].shape), MEMORY_ALIGNMENT);
}

/* The labels follow the room for all the images. */
static bool take_memory(batch_sink *sink, batch_slot *slot, roccv_error *error)
{
    const gpu_backend *backend = sink->gpu->backend;
    roccv_batch *batch = &slot->batch;
    size_t image_bytes = 0;
    for (int view = 0; view < sink->views; view++)
        image_bytes += view_room(slot, view);
    gpu_select(sink->gpu, sink->gpu->index);
    batch->memory = pool_take(sink->pool, image_bytes + slot->size * sizeof(int64_t),
                              backend ? backend->stream_of(sink->copier.queue) : NULL, error);
    if (!batch->memory)
        return false;
    uint8_t *data = roccv_memory_data(batch->memory);
    for (int view = 0; view < sink->views; data += view_room(slot, view++)) {
        image_view *first = &slot->firsts[view], packed = view_packed(data, first->shape);
        first->data = data; /* a commit may be reading the shape */
        first->row_stride = packed.row_stride;
        first->plane_stride = packed.plane_stride;
    }
    batch->labels = (int64_t *)data;
    return true;
}

/* With the lock. */
static bool goes_on(const batch_sink *sink, roccv_error *error)
{
    if (sink->ending.status != ROCCV_OK)
        *error = sink->ending;
    return sink->ending.status == ROCCV_OK;
}

/* Waits for the taker to make room. */
static bool await_turn(batch_sink *sink, batch_slot *slot, bool needs_memory, roccv_error *error)
{
    pthread_mutex_lock(&sink->lock);
    while (goes_on(sink, error) && slot->number >= sink->taken + sink->prefetch)
        pthread_cond_wait(&sink->changed, &sink->lock);
    bool has_turn = goes_on(sink, error) &&
                    (!needs_memory || slot->batch.memory || take_memory(sink, slot, error));
    pthread_mutex_unlock(&sink->lock);
    return has_turn;
}

static bool start_pending_copy(batch_sink *sink, pending_copy *pending, roccv_error *error)
{
    pending_copy copy = *pending;
    pending->bytes = 0;
    return copy.bytes == 0 ||
           gpu_transfer(&sink->copier, GPU_COPY, copy.to, copy.from, copy.bytes, error);
}

static bool finish_copies(void *state, roccv_error *error)
{
    batch_sink *sink = state;
    for (int view = 0; view < sink->views; view++)
        if (!start_pending_copy(sink, &sink->pending[view], error))
            return false;
    return gpu_wait(&sink->copier, 0, error);
}

static bool copy_row(batch_sink *sink, const batch_slot *slot, const sample_result *result,
                     roccv_error *error)
{
    const result_part *picture = result->parts;
    size_t bytes = shape_bytes(picture->pixels.shape);
    pending_copy copy = {slot->firsts[result->view].data + (size_t)picture->row * bytes,
                         picture->pixels.data, bytes},
                 *pending = &sink->pending[result->view];
    if (!sink->gpu->backend) {
        memcpy(copy.to, copy.from, bytes);
    } else if (pending->bytes > 0 && copy.to == pending->to + pending->bytes &&
               copy.from == pending->from + pending->bytes) {
        pending->bytes += bytes;
    } else {
        if (!start_pending_copy(sink, pending, error))
            return false;
        *pending = copy;
    }
    return true;
}

static bool publish(batch_sink *sink, batch_slot *slot, roccv_error *error)
{
    roccv_batch *batch = &slot->batch;
    size_t label_bytes = slot->labels.count * sizeof(int64_t);
    if (!await_turn(sink, slot, true, error))
        return false;
    batch->names = slot->names.items;
    batch->indices = slot->indices.items;
    batch->notes = slot->notes.items;
    batch->note_count = slot->notes.count;
    if (!sink->gpu->backend && label_bytes > 0)
        memcpy(batch->labels, slot->labels.items, label_bytes);
    if (sink->gpu->backend && !(gpu_transfer(&sink->copier, GPU_UPLOAD, batch->labels,
                                             slot->labels.items, label_bytes, error) &&
                                finish_copies(sink, error)))
        return false;
    pthread_mutex_lock(&sink->lock);
    slot->is_ready = true;
    pthread_cond_broadcast(&sink->changed);
    pthread_mutex_unlock(&sink->lock);
    return true;
}

static bool fill(void *state, sample_result *result, roccv_error *error)
{
    batch_sink *sink = state;
    batch_slot *slot = result->ticket;
    bool has_row = result->parts->row >= 0;
    if (!slot || (await_turn(sink, slot, has_row, error) &&
                  (!has_row || copy_row(sink, slot, result, error)) &&
                  (--slot->unfilled > 0 || publish(sink, slot, error))))
        return true;
    /* Those who fill later batches would wait for ever for this one to be taken. */
    batch_sink_end(sink, error);
    return false;
}

/* A GPU's copies are only queued, and rows that are next to each other make one. */
static bool commit_and_fill(void *state, sample_result *result, roccv_error *error)
{
    return commit(state, result, error) && fill(state, result, error);
}

roccv_batch *batch_sink_take(batch_sink *sink, roccv_error *error)
{
    free_slot(sink->lent);
    pthread_mutex_lock(&sink->lock);
    while (goes_on(sink, error) && !(sink->oldest && sink->oldest->is_ready))
        pthread_cond_wait(&sink->changed, &sink->lock);
    sink->lent = sink->oldest && sink->oldest->is_ready ? sink->oldest : NULL;
    if (sink->lent) {
        sink->oldest = sink->lent->next;
        sink->taken++;
    }
    pthread_cond_broadcast(&sink->changed);
    pthread_mutex_unlock(&sink->lock);
    return sink->lent ? &sink->lent->batch : NULL;
}

void batch_sink_end(batch_sink *sink, const roccv_error *cause)
{
    pthread_mutex_lock(&sink->lock);
    if (sink->ending.status == ROCCV_OK)
        sink->ending = *cause;
    pthread_cond_broadcast(&sink->changed);
    pthread_mutex_unlock(&sink->lock);
}

void batch_sink_reset(batch_sink *sink)
{
    free_slot(sink->lent);
    for (batch_slot *slot; (slot = sink->oldest); free_slot(slot))
        sink->oldest = slot->next;
    sink->lent = sink->filling = NULL;
    sink->committed = sink->begun = sink->taken = 0;
    memset(sink->pending, 0, sizeof sink->pending);
    sink->ending.status = ROCCV_OK;
}

static void close_sink(void *state)
{
    batch_sink *sink = state;
    gpu_executor_close(&sink->copier);
    pool_close(sink->pool);
}

bool batch_sink_open(batch_sink *sink, sink_list *sinks, roccv_error *error)
{
    static const sink_type on_cpu = {NEEDS_PIXELS_LATER, .commit = commit, .fill = fill,
                                     .close = close_sink};
    static const sink_type on_gpu = {NEEDS_PIXELS_LATER, .commit = commit_and_fill,
                                     .flush = finish_copies, .close = close_sink};
    sinks_add(sinks, sink->gpu->backend ? &on_gpu : &on_cpu, sink);
    sink->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    sink->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    sink->pool = pool_open(sink->gpu, error);
    return sink->pool &&
           (!sink->gpu->backend || gpu_executor_open(&sink->copier, sink->gpu, NULL, error));
}
