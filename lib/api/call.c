/* Running a pipeline on images that the caller names or holds, into memory. */
#include <stdatomic.h>

#include "lib/annotations/annotations.h"
#include "lib/api/call_source.h"
#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/device/memory_pool.h"
#include "lib/engine/at_once.h"
#include "lib/engine/prepass.h"
#include "lib/sample/input_warnings.h"

typedef ARRAY(result_part *) part_list;

struct roccv_runner {
    gpu_device gpu; /* with no backend for the CPU */
    memory_pool *pool;
    at_once_engine engine;
    engine_job job;
    roccv_runner *earlier; /* among `captured_runners` */

    /* Of the call under way. */
    const roccv_call *call;
    roccv_memory *memory;
    part_list pictures, masks;
    object_rows moved;
    byte_buffer measures;
    bool is_captured;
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

static bool check_fit_for_graph(const sample_result *result, roccv_error *error)
{
    const image_plan *plan = &result->parts->plan;
    if (plan->side_count > 0 && result->sample->holdings.count > 0)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "a graph cannot capture a stage that reads a file for each image");
    return !plan->has_drawn ||
           FAIL(error, ROCCV_BAD_USAGE,
                "a graph would repeat this call's random parameters at every replay; capture only "
                "stages that are not random");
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
        if (!check_result(call, results[i], error) ||
            (runner->is_captured && !check_fit_for_graph(results[i], error)) ||
            !list_parts(runner, results[i], error))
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
           (!call->takes_measures ||
            measures_extend_list(&runner->measures, measures_of(result), error)) &&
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

static caller_stream caller_of(const roccv_runner *runner, const roccv_call *call)
{
    bool has_gpu = runner->gpu.backend != NULL;
    caller_stream caller = {call->stream, call->results->data != NULL,
                            has_gpu && call->returns_early, has_gpu};
    for (const roccv_item *item = call->items; item < call->items + call->count; item++) {
        caller.follows |= item->picture.on_gpu;
        caller.runs_there &= item->picture.on_gpu && item->mask_count == 0;
    }
    return caller;
}

/* Calls share their scratch memory, so each comes after the one before. Inputs from the host also
 * share the memory that they are staged in. */
static bool take_turn(roccv_runner *runner, const roccv_call *call, caller_stream caller,
                      roccv_error *error)
{
    if (call->producer &&
        !at_once_hand_over(&runner->engine, *call->producer, caller.stream, error))
        return false;
    return caller.runs_there ? pool_follow(runner->pool, caller.stream, error)
                             : pool_wait(runner->pool, pool_last_mark(runner->pool), error);
}

static bool run_call(roccv_runner *runner, const roccv_call *call, caller_stream caller,
                     roccv_error *error)
{
    static const sink_type memory_sink = {.place = place, .commit = commit};
    runner->call = call;
    runner->memory = NULL;
    runner->moved.count = runner->measures.size = 0;
    engine_job *job = &runner->job;
    job_prepare(job, call->job);
    job->engine.device.kind = runner->gpu.backend ? ROCCV_DEVICE_GPU : ROCCV_DEVICE_CPU;
    job->source = call_source(call);
    sinks_add(&job->sinks, &memory_sink, runner);
    job->sinks.needs |= call->takes_measures ? NEEDS_MEASURES : 0;

    bool done = pipeline_check_untiled(call->job->pipeline, error) &&
                (call->objects || annotations_do_without(call->job->pipeline, error)) &&
                check_masks(call, job, error) && job_prepass(job, job->source, error) &&
                take_turn(runner, call, caller, error) &&
                at_once_run(&runner->engine, job, caller, error) &&
                (!caller.returns_early || runner->is_captured ||
                 pool_mark(runner->pool, caller.stream, runner->memory, error));
    if (!done)
        roccv_memory_release(runner->memory);
    runner->memory = done ? runner->memory : NULL;
    return done;
}

/* Nothing says when a graph has been replayed for the last time, so these are never closed. */
static roccv_runner *_Atomic captured_runners;

/* The call gets a runner of its own, whose memory no other call will touch. */
static bool capture_call(roccv_runner *runner, const roccv_call *call, caller_stream caller,
                         roccv_error *error)
{
    runner->memory = NULL;
    if (call->takes_measures)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "a graph cannot capture measures, which the host reads");
    if (!caller.runs_there)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "only a call on a GPU's arrays can be captured in a graph");
    roccv_runner *own =
        roccv_runner_open((roccv_device){ROCCV_DEVICE_GPU, runner->gpu.index}, error);
    if (!own)
        return false;
    own->earlier = atomic_exchange(&captured_runners, own);
    own->is_captured = caller.returns_early = true;
    if (!run_call(own, call, caller, error))
        return false;
    runner->memory = own->memory;
    if (own->memory)
        memory_give_to_graph(own->memory);
    return true;
}

bool roccv_runner_call(roccv_runner *runner, roccv_call *call, roccv_memory **memory,
                       roccv_error *error)
{
    int previous = gpu_select(&runner->gpu, runner->gpu.index);
    caller_stream caller = caller_of(runner, call);
    uint64_t last_mark = pool_last_mark(runner->pool);
    call->is_captured = runner->gpu.backend && (caller.follows || caller.returns_early) &&
                        (runner->gpu.backend->is_capturing(caller.stream) ||
                         (call->producer && runner->gpu.backend->is_capturing(*call->producer)));
    bool done = (call->is_captured ? capture_call : run_call)(runner, call, caller, error);
    call->ticket = pool_last_mark(runner->pool) > last_mark ? last_mark + 1 : 0;
    gpu_select(&runner->gpu, previous);
    *memory = runner->memory;
    return done;
}

bool roccv_runner_has_finished(roccv_runner *runner, uint64_t ticket, bool waits)
{
    int previous = gpu_select(&runner->gpu, runner->gpu.index);
    if (waits) /* A GPU that has failed touches no more memory, and the next call will say so. */
        (void)pool_wait(runner->pool, ticket, &(roccv_error){0});
    bool has_finished = waits || pool_has_passed(runner->pool, ticket);
    gpu_select(&runner->gpu, previous);
    return has_finished;
}

const double *roccv_runner_moved(const roccv_runner *runner, size_t *numbers)
{
    *numbers = runner->moved.count;
    return runner->moved.items;
}

const char *roccv_runner_measures(const roccv_runner *runner)
{
    return runner->measures.size ? (const char *)runner->measures.data : NULL;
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
    (void)pool_wait(runner->pool, pool_last_mark(runner->pool), &(roccv_error){0});
    at_once_close(&runner->engine);
    gpu_select(&runner->gpu, previous);
    pool_close(runner->pool);
    array_free(&runner->pictures);
    array_free(&runner->masks);
    array_free(&runner->moved);
    buffer_free(&runner->measures);
    free(runner);
}
