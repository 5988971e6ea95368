/* Running a pipeline on images that the caller names or holds, into memory. */
#include "lib/api/call_source.h"
#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/device/memory_pool.h"
#include "lib/engine/at_once.h"
#include "lib/sample/input_warnings.h"
#include "lib/source/annotations.h"

typedef ARRAY(result_part *) part_list;

struct roccv_runner {
    gpu_device gpu; /* with no backend for the CPU */
    memory_pool *pool;
    at_once_engine engine;
    engine_job job;

    /* Of the call under way. */
    const roccv_call *call;
    roccv_memory *memory;
    part_list pictures, masks;
    object_rows moved;
};

/* One bad item fails the call. */
static bool check_result(const roccv_call *call, const sample_result *result, roccv_error *error)
{
    if (result->state == RESULT_GOOD)
        return true;
    error_set(error, ROCCV_BAD_INPUT, "%s", result->failure);
    char title[PATH_MAX];
    const roccv_item *item = &call->items[result->sample->index];
    if (item->inputs || item->picture.path)
        error_prefix(error, "%s", input_title(result->sample->input, title));
    else if (call->count > 1)
        error_prefix(error, "image %zu", result->sample->index);
    return false;
}

static bool fit_destination(image_view *given, image_shape made, roccv_error *error)
{
    if (made.channels == 1)
        given->shape.planar = made.planar;
    if (!shape_same(given->shape, made))
        return FAIL(error, ROCCV_BAD_USAGE, "the result is %s, but its destination is %s",
                    roccv_shape_text(made).text, roccv_shape_text(given->shape).text);
    given->shape = made;
    return true;
}

/* Lays out parts from `offset`, and returns where they end. */
static size_t lay_out(result_part *const *parts, size_t count, size_t offset, uint8_t *memory,
                      image_view *places)
{
    size_t alignment = 1;
    for (size_t i = 1; i < count; i++)
        if (!shape_same(parts[i]->pixels.shape, parts[0]->pixels.shape))
            alignment = MEMORY_ALIGNMENT;
    offset = align_up(offset, MEMORY_ALIGNMENT);
    for (size_t i = 0; i < count; i++) {
        image_shape shape = parts[i]->pixels.shape;
        if (memory)
            places[i] = view_packed(memory + offset, shape);
        offset += align_up(shape_bytes(shape), alignment);
    }
    return offset;
}

static size_t lay_out_views(const roccv_runner *runner, uint8_t *memory)
{
    const roccv_call *call = runner->call;
    size_t bytes = 0, views = (size_t)runner->job.views, masks = runner->masks.count / views;
    for (size_t view = 0; view < views; view++) {
        bytes = lay_out(runner->pictures.items + view * call->count, call->count, bytes, memory,
                        call->results + view * call->count);
        if (masks > 0)
            bytes = lay_out(runner->masks.items + view * masks, masks, bytes, memory,
                            call->moved_masks + view * masks);
    }
    return bytes;
}

static bool list_parts(roccv_runner *runner, const sample_result *result, roccv_error *error)
{
    for (result_part *part = result->parts; part < result->parts + result->part_count; part++)
        if (part_is_image(part->from) &&
            !array_append(part->from->is_first ? &runner->pictures : &runner->masks, error, part))
            return false;
    return true;
}

static bool place_parts(const part_list *parts, image_view *places, roccv_error *error)
{
    for (size_t i = 0; i < parts->count; i++) {
        if (!fit_destination(&places[i], parts->items[i]->pixels.shape, error))
            return false;
        parts->items[i]->pixels = places[i];
        parts->items[i]->is_placed = true;
    }
    return true;
}

static bool place(void *state, sample_result *const *results, size_t count, roccv_error *error)
{
    roccv_runner *runner = state;
    const roccv_call *call = runner->call;
    runner->pictures.count = runner->masks.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!check_result(call, results[i], error) || !list_parts(runner, results[i], error))
            return false;
    if (!call->results->data) {
        runner->memory = pool_take(runner->pool, lay_out_views(runner, NULL),
                                   at_once_stream(&runner->engine), error);
        if (!runner->memory)
            return false;
        lay_out_views(runner, roccv_memory_data(runner->memory));
    }
    return place_parts(&runner->pictures, call->results, error) &&
           place_parts(&runner->masks, call->moved_masks, error);
}

static bool commit(void *state, sample_result *result, roccv_error *error)
{
    roccv_runner *runner = state;
    const roccv_call *call = runner->call;
    call->items[result->sample->index].warnings =
        input_warnings(&result->sample->picture.info, &call->job->decode);
    return check_result(call, result, error) &&
           (!call->objects || call_add_moved(call, result, &runner->moved, error));
}

/* A mosaic joins its partners' first masks. */
static bool check_masks(const roccv_call *call, const engine_job *job, roccv_error *error)
{
    for (size_t i = 0; job->partner_window && i < call->count; i++)
        if (call->items[i].mask_count != (call->items->mask_count > 0))
            return FAIL(error, ROCCV_BAD_USAGE, "mosaic takes one mask for each image, or none");
    return true;
}

static bool run_call(roccv_runner *runner, const roccv_call *call, roccv_error *error)
{
    static const sink_type memory_sink = {.place = place, .commit = commit};
    engine_job *job = &runner->job;
    job_prepare(job, call->job);
    job->engine.device.kind = runner->gpu.backend ? ROCCV_DEVICE_GPU : ROCCV_DEVICE_CPU;
    job->source = call_source(call);
    sinks_add(&job->sinks, &memory_sink, runner);

    caller_stream caller = {call->stream, call->results->data != NULL, call->returns_early};
    for (size_t i = 0; i < call->count; i++)
        caller.follows |= call->items[i].picture.on_gpu;
    return (call->objects || annotations_do_without(call->job->pipeline, error)) &&
           check_masks(call, job, error) && job_look_over(job, job->source, error) &&
           at_once_run(&runner->engine, job, caller, error);
}

bool roccv_runner_call(roccv_runner *runner, const roccv_call *call, roccv_memory **memory,
                       roccv_error *error)
{
    runner->call = call;
    runner->memory = NULL;
    runner->moved.count = 0;
    int previous = gpu_select(&runner->gpu, runner->gpu.index);
    bool done = run_call(runner, call, error);
    if (runner->memory && runner->engine.is_busy)
        done = memory_written(runner->memory, at_once_stream(&runner->engine),
                              done ? error : &(roccv_error){0}) &&
               done;
    gpu_select(&runner->gpu, previous);
    if (!done)
        roccv_memory_release(runner->memory);
    *memory = done ? runner->memory : NULL;
    return done;
}

const double *roccv_runner_moved(const roccv_runner *runner, size_t *numbers)
{
    *numbers = runner->moved.count;
    return runner->moved.items;
}

const char *roccv_runner_warning(const roccv_runner *runner)
{
    for (int i = 0; i < runner->engine.batch_count; i++)
        if (runner->engine.batches[i].executor.distrust.status != ROCCV_OK)
            return runner->engine.batches[i].executor.distrust.message;
    return NULL;
}

roccv_runner *roccv_runner_open(roccv_device device, roccv_error *error)
{
    roccv_runner *runner = allocate_zeroed(sizeof *runner, error);
    bool opened =
        runner &&
        (device.kind != ROCCV_DEVICE_GPU || gpu_device_open(&runner->gpu, device.index, error)) &&
        (runner->pool = pool_open(&runner->gpu, error));
    if (!opened) {
        free(runner);
        return NULL;
    }
    int previous = gpu_select(&runner->gpu, device.index);
    opened = at_once_open(&runner->engine, &runner->gpu, NULL, error);
    gpu_select(&runner->gpu, previous);
    if (opened)
        return runner;
    roccv_runner_close(runner);
    return NULL;
}

void roccv_runner_close(roccv_runner *runner)
{
    if (!pool_is_ours(runner->pool))
        return;
    int previous = gpu_select(&runner->gpu, runner->gpu.index);
    at_once_close(&runner->engine);
    gpu_select(&runner->gpu, previous);
    pool_close(runner->pool);
    array_free(&runner->pictures);
    array_free(&runner->masks);
    array_free(&runner->moved);
    free(runner);
}
