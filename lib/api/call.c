/* Running a pipeline on images that the caller already holds: a source and a sink in memory. */
#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/device/memory_pool.h"
#include "lib/engine/at_once.h"
#include "lib/sample/input_warnings.h"
#include "lib/source/annotations.h"

struct roccv_runner {
    gpu_device gpu; /* with no backend for the CPU */
    memory_pool *pool;
    at_once_engine engine;
    engine_job job;

    /* Of the call under way. */
    const roccv_call *call;
    roccv_memory *memory;
};

static bool item_at(void *state, size_t index, input_sample *sample, roccv_error *error)
{
    (void)error;
    const roccv_call *call = state;
    const roccv_item *item = &call->items[index];
    part_origin origin = {item->file ? FROM_BYTES : FROM_PIXELS, item->on_gpu,
                          .size = item->file_size, .bytes = item->file, .pixels = item->pixels};
    sample_begin(sample, (input_entry){INPUT_FILE, item->name, item->name}, index, origin);
    sample->first_copy = call->copy;
    return true;
}

/* One bad item fails the call. */
static bool check_result(const roccv_call *call, const sample_result *result, roccv_error *error)
{
    if (result->state == RESULT_GOOD)
        return true;
    error_set(error, ROCCV_BAD_INPUT, "%s", result->failure);
    if (call->count > 1)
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

/* Lays out the results of one view from `offset`, and returns where they end. */
static size_t lay_out(sample_result *const *results, size_t count, size_t offset, uint8_t *memory,
                      image_view *places)
{
    size_t alignment = 1;
    for (size_t i = 1; i < count; i++)
        if (!shape_same(results[i]->parts->pixels.shape, results[0]->parts->pixels.shape))
            alignment = MEMORY_ALIGNMENT;
    offset = align_up(offset, MEMORY_ALIGNMENT);
    for (size_t i = 0; i < count; i++) {
        image_shape shape = results[i]->parts->pixels.shape;
        if (memory)
            places[i] = view_packed(memory + offset, shape);
        offset += align_up(shape_bytes(shape), alignment);
    }
    return offset;
}

static size_t lay_out_views(const roccv_call *call, sample_result *const *results, size_t count,
                            uint8_t *memory)
{
    size_t bytes = 0;
    for (size_t first = 0; first < count; first += call->count)
        bytes = lay_out(results + first, call->count, bytes, memory, call->results + first);
    return bytes;
}

static bool place(void *state, sample_result *const *results, size_t count, roccv_error *error)
{
    roccv_runner *runner = state;
    const roccv_call *call = runner->call;
    for (size_t i = 0; i < count; i++)
        if (!check_result(call, results[i], error))
            return false;
    if (!call->results->data) {
        runner->memory = pool_take(runner->pool, lay_out_views(call, results, count, NULL),
                                   at_once_stream(&runner->engine), error);
        if (!runner->memory)
            return false;
        lay_out_views(call, results, count, roccv_memory_data(runner->memory));
    }
    for (size_t i = 0; i < count; i++) {
        result_part *picture = results[i]->parts;
        if (!fit_destination(&call->results[i], picture->pixels.shape, error))
            return false;
        picture->pixels = call->results[i];
        picture->is_placed = true;
    }
    return true;
}

static bool commit(void *state, sample_result *result, roccv_error *error)
{
    const roccv_call *call = ((const roccv_runner *)state)->call;
    call->items[result->sample->index].warnings =
        input_warnings(&result->sample->picture.info, &call->job->decode);
    return check_result(call, result, error);
}

static bool run_call(roccv_runner *runner, const roccv_call *call, roccv_error *error)
{
    static const sink_type memory_sink = {.place = place, .commit = commit};
    engine_job *job = &runner->job;
    job_prepare(job, call->job);
    job->engine.device.kind = runner->gpu.backend ? ROCCV_DEVICE_GPU : ROCCV_DEVICE_CPU;
    job->source = (sample_source){(void *)call, call->count, item_at};
    sinks_add(&job->sinks, &memory_sink, runner);

    caller_stream caller = {call->stream, call->results->data != NULL, call->returns_early};
    for (size_t i = 0; i < call->count; i++)
        caller.follows |= call->items[i].on_gpu;
    return annotations_do_without(call->job->pipeline, error) &&
           job_look_over(job, job->source, error) &&
           at_once_run(&runner->engine, job, caller, error);
}

bool roccv_runner_call(roccv_runner *runner, const roccv_call *call, roccv_memory **memory,
                       roccv_error *error)
{
    runner->call = call;
    runner->memory = NULL;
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
    free(runner);
}
