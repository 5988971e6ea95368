/* Running a pipeline on images that the caller already holds, and leaving the results in memory. */
#include <stdlib.h>

#include "lib/api/input_warnings.h"
#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/base/threads.h"
#include "lib/device/cpu_executor.h"
#include "lib/device/gpu_executor.h"
#include "lib/device/memory_pool.h"
#include "lib/engine/colors.h"
#include "lib/engine/job.h"

typedef struct {
    plan_options planning;
    side_files files;
    image_plan plan;
    image_view staged;  /* with no data: the pixels that must be decoded or uploaded, if any */
    image_rect covered; /* the part of the input that they are */
    size_t offset;      /* of them, on their way to a GPU */
} item_state;

typedef struct {
    cpu_executor executor;
    timeline times;
    byte_buffer decoded;
    image_reader *reader; /* made when a call first needs it, since it holds the call's options */
} runner_thread;

struct roccv_runner {
    gpu_device gpu; /* with no backend for the CPU */
    memory_pool *pool;
    byte_buffer states, threads; /* which only grow, and keep their memory from call to call */

    gpu_executor executor;
    gpu_buffer staged, uploaded;
    gpu_event *handover;
    byte_buffer launched;

    /* Of the call under way. */
    const roccv_call *call;
    roccv_engine_options engine;
    roccv_decode_options decode;
    plan_options planning;
    image_shape largest[MAX_STAGES];
    int threads_per_item;
};

typedef bool item_visitor(roccv_runner *runner, runner_thread *thread, size_t index,
                          roccv_error *error);

static item_state *state_at(const roccv_runner *runner, size_t index)
{
    return (item_state *)runner->states.data + index;
}

static runner_thread *thread_at(const roccv_runner *runner, size_t index)
{
    return (runner_thread *)runner->threads.data + index;
}

static bool grow_zeroed(byte_buffer *buffer, size_t size, roccv_error *error)
{
    if (size <= buffer->size)
        return true;
    size_t more = size - buffer->size;
    void *added = buffer_extend(buffer, more, error);
    return added && memset(added, 0, more);
}

typedef struct {
    roccv_runner *runner;
    item_visitor *visit;
    size_t failed; /* the first item to, whichever thread came to it; or their count */
    roccv_error *error;
    pthread_mutex_t lock;
} item_round;

static void visit_item(void *context, size_t index, int thread)
{
    item_round *round = context;
    roccv_error error;
    if (round->visit(round->runner, thread_at(round->runner, (size_t)thread), index, &error))
        return;
    pthread_mutex_lock(&round->lock);
    if (index < round->failed) {
        round->failed = index;
        *round->error = error;
    }
    pthread_mutex_unlock(&round->lock);
}

static bool for_each_item(roccv_runner *runner, item_visitor *visit, int threads,
                          roccv_error *error)
{
    size_t count = runner->call->count;
    item_round round = {runner, visit, count, error, PTHREAD_MUTEX_INITIALIZER};
    threads_share(count, threads, visit_item, &round);
    if (round.failed < count && count > 1)
        error_prefix(error, "image %zu", round.failed);
    return round.failed == count;
}

static bool open_file(roccv_runner *runner, runner_thread *thread, const roccv_item *item,
                      image_info *info, roccv_error *error)
{
    if (!thread->reader)
        thread->reader = reader_create(&runner->decode, 0, error);
    return thread->reader &&
           reader_open_bytes(thread->reader, item->file, item->file_size, info, error);
}

static bool plan_item(roccv_runner *runner, runner_thread *thread, size_t index, roccv_error *error)
{
    const roccv_call *call = runner->call;
    roccv_item *item = &call->items[index];
    item_state *state = state_at(runner, index);
    image_info info = {item->pixels.shape, .orientation = 1, .is_array = true};
    if (item->file && !open_file(runner, thread, item, &info, error))
        return false;

    state->planning = runner->planning;
    state->planning.files = &state->files;
    state->files.input = (input_entry){INPUT_FILE, item->name, item->name};
    state->planning.scales_decode = info.is_scalable;
    if (!colors_settle(&(color_request){&runner->decode}, &info, &state->planning, error))
        return false;
    item->warnings = input_warnings(&info, &call->job->decode);
    if (!plan_image(&state->plan, &state->planning, info.shape, info.orientation,
                    plan_key(call->job->seed, item->name, call->copy), error))
        return false;
    state->covered = state->plan.input_region;
    if (item->file) {
        decoder_scale_down(&thread->reader->decoder, state->plan.decode_divisor);
        state->covered = decoder_cover(&thread->reader->decoder, state->covered);
    }
    state->staged =
        view_packed(NULL, shape_resized(info.shape, state->covered.width, state->covered.height));
    return true;
}

/* As in a job, a stage that must know the largest image has all planned up to it. */
static bool plan_items(roccv_runner *runner, roccv_error *error)
{
    const roccv_pipeline *pipeline = runner->planning.pipeline;
    memset(runner->largest, 0, sizeof runner->largest);
    runner->planning.largest = runner->largest;
    for (int i = 0; i < pipeline_length(pipeline); i++) {
        if (!pipeline_stage_at(pipeline, i)->def->needs_largest_shape)
            continue;
        runner->planning.stage_limit = i + 1;
        if (!for_each_item(runner, plan_item, runner->engine.threads, error))
            return false;
        for (size_t item = 0; item < runner->call->count; item++)
            widen_shape(&runner->largest[i], state_at(runner, item)->plan.reached);
    }
    runner->planning.stage_limit = 0;
    return for_each_item(runner, plan_item, runner->engine.threads, error);
}

static bool check_destinations(const roccv_runner *runner, roccv_error *error)
{
    for (size_t i = 0; i < runner->call->count; i++) {
        image_shape *given = &runner->call->items[i].result.shape;
        image_shape made = state_at(runner, i)->plan.result;
        if (made.channels == 1)
            given->planar = made.planar;
        if (!shape_same(*given, made))
            return FAIL(error, ROCCV_BAD_USAGE, "the result is %s, but its destination is %s",
                        roccv_shape_text(made).text, roccv_shape_text(*given).text);
        *given = made;
    }
    return true;
}

static gpu_stream *own_stream(const roccv_runner *runner)
{
    return runner->gpu.backend ? runner->gpu.backend->stream_of(runner->executor.queue) : NULL;
}

static roccv_memory *place_results(roccv_runner *runner, roccv_error *error)
{
    size_t count = runner->call->count, alignment = 1, bytes = 0;
    for (size_t i = 1; i < count; i++)
        if (!shape_same(state_at(runner, i)->plan.result, state_at(runner, 0)->plan.result))
            alignment = MEMORY_ALIGNMENT;
    for (size_t i = 0; i < count; i++)
        bytes += align_up(shape_bytes(state_at(runner, i)->plan.result), alignment);

    roccv_memory *memory = pool_take(runner->pool, bytes, own_stream(runner), error);
    for (size_t i = 0, offset = 0; memory && i < count; i++) {
        image_shape shape = state_at(runner, i)->plan.result;
        runner->call->items[i].result = view_packed(roccv_memory_data(memory) + offset, shape);
        offset += align_up(shape_bytes(shape), alignment);
    }
    return memory;
}

/* What the plan reads of the staged pixels, when they are at `data`. */
static image_view staged_input(const item_state *state, uint8_t *data)
{
    return view_crop(view_packed(data, state->staged.shape),
                     rect_moved(state->plan.input_region, -state->covered.x, -state->covered.y));
}

/* The header is read again, since another thread may have planned the item. */
static bool decode(roccv_runner *runner, runner_thread *thread, size_t index, uint8_t *data,
                   roccv_error *error)
{
    const item_state *state = state_at(runner, index);
    if (!open_file(runner, thread, &runner->call->items[index], &(image_info){0}, error))
        return false;
    decoder_scale_down(&thread->reader->decoder, state->plan.decode_divisor);
    image_view view = view_packed(data, state->staged.shape);
    return decoder_decode(&thread->reader->decoder, state->plan.input_region, &view, error);
}

static bool compute_item(roccv_runner *runner, runner_thread *thread, size_t index,
                         roccv_error *error)
{
    const roccv_item *item = &runner->call->items[index];
    item_state *state = state_at(runner, index);
    if (item->file && !(buffer_allocate(&thread->decoded, view_bytes(state->staged), error) &&
                        decode(runner, thread, index, thread->decoded.data, error)))
        return false;
    image_view input = item->file ? staged_input(state, thread->decoded.data)
                                  : view_crop(item->pixels, state->plan.input_region);
    thread->executor.level = engine_cpu_level(&runner->engine);
    thread->executor.times = &thread->times;
    return cpu_execute(&thread->executor, &state->plan, input, item->result,
                       runner->threads_per_item, error);
}

/* Threads share out the images or else the strips of each, which are about a megabyte. */
static bool run_on_cpu(roccv_runner *runner, roccv_error *error)
{
    size_t count = runner->call->count, strips = view_bytes(state_at(runner, 0)->staged) >> 20;
    int threads = runner->engine.threads;
    bool by_strips = count == 1 || (count < (size_t)threads && count < strips);
    runner->threads_per_item = by_strips ? threads : 1;
    return for_each_item(runner, compute_item, by_strips ? 1 : threads, error);
}

static bool stage_item(roccv_runner *runner, runner_thread *thread, size_t index,
                       roccv_error *error)
{
    const roccv_item *item = &runner->call->items[index];
    const item_state *state = state_at(runner, index);
    uint8_t *data = runner->staged.data + state->offset;
    if (item->file)
        return decode(runner, thread, index, data, error);
    if (item->on_gpu)
        return true;
    image_view from = view_crop(item->pixels, state->covered), to = view_packed(data, from.shape);
    for (int plane = 0; plane < shape_planes(to.shape); plane++)
        for (int y = 0; y < to.shape.height; y++)
            memcpy(view_at(&to, 0, y, plane), view_at(&from, 0, y, plane), (size_t)to.row_stride);
    return true;
}

static bool upload(roccv_runner *runner, roccv_error *error)
{
    size_t bytes = 0;
    for (size_t i = 0; i < runner->call->count; i++) {
        state_at(runner, i)->offset = bytes;
        if (!runner->call->items[i].on_gpu)
            bytes += align_up(view_bytes(state_at(runner, i)->staged), PLAN_ALIGNMENT);
    }
    return bytes == 0 || (gpu_buffer_reserve(&runner->gpu, &runner->staged, bytes, error) &&
                          gpu_buffer_reserve(&runner->gpu, &runner->uploaded, bytes, error) &&
                          for_each_item(runner, stage_item, runner->engine.threads, error) &&
                          gpu_transfer(&runner->executor, GPU_UPLOAD, runner->uploaded.data,
                                       runner->staged.data, bytes, error));
}

static bool launch(roccv_runner *runner, roccv_error *error)
{
    size_t count = runner->call->count;
    if (!buffer_allocate(&runner->launched, count * sizeof(gpu_item), error))
        return false;
    gpu_item *launched = (gpu_item *)runner->launched.data;
    for (size_t i = 0; i < count; i++) {
        const roccv_item *item = &runner->call->items[i];
        item_state *state = state_at(runner, i);
        launched[i] =
            (gpu_item){&state->plan,
                       item->on_gpu ? view_crop(item->pixels, state->plan.input_region)
                                    : staged_input(state, runner->uploaded.data + state->offset),
                       .output = item->result};
    }
    return gpu_launch(&runner->executor, launched, count, error);
}

static bool hand_over(roccv_runner *runner, gpu_stream *from, gpu_stream *to, roccv_error *error)
{
    const gpu_backend *backend = runner->gpu.backend;
    return gpu_check(backend->mark(from, &runner->handover), error) &&
           gpu_check(backend->follow(to, runner->handover), error);
}

/* The work goes on the runner's own queue, between two events that tie it into the caller's. */
static bool run_on_gpu(roccv_runner *runner, roccv_memory *memory, roccv_error *error)
{
    const roccv_call *call = runner->call;
    bool uses_callers_memory = !memory;
    for (size_t i = 0; i < call->count; i++)
        uses_callers_memory |= call->items[i].on_gpu;
    gpu_stream *own = own_stream(runner);
    runner->executor.cpu_stands_in = runner->engine.cpu_stands_in;
    /* The last call may still be reading the memory that this one is about to fill. */
    bool launched = gpu_wait(&runner->executor, 0, error) && upload(runner, error) &&
                    (!uses_callers_memory || hand_over(runner, call->stream, own, error)) &&
                    launch(runner, error);
    if (!launched || !call->returns_early)
        return launched && gpu_wait(&runner->executor, 0, error);
    return (!memory || memory_written(memory, own, error)) &&
           hand_over(runner, own, call->stream, error);
}

static bool run_call(roccv_runner *runner, roccv_memory **memory, roccv_error *error)
{
    const roccv_call *call = runner->call;
    if (!annotations_do_without(call->job->pipeline, error) ||
        !grow_zeroed(&runner->states, call->count * sizeof(item_state), error) ||
        !grow_zeroed(&runner->threads, runner->engine.threads * sizeof(runner_thread), error) ||
        !plan_items(runner, error))
        return false;
    if (call->items[0].result.data ? !check_destinations(runner, error)
                                   : !(*memory = place_results(runner, error)))
        return false;
    return runner->gpu.backend ? run_on_gpu(runner, *memory, error) : run_on_cpu(runner, error);
}

bool roccv_runner_call(roccv_runner *runner, const roccv_call *call, roccv_memory **memory,
                       roccv_error *error)
{
    runner->call = call;
    runner->engine = engine_resolve(call->job->engine);
    runner->decode = job_decode_options(call->job);
    runner->planning = job_plan_options(call->job);
    *memory = NULL;
    int previous = gpu_select(&runner->gpu, runner->gpu.index);
    bool done = run_call(runner, memory, error);
    gpu_select(&runner->gpu, previous);
    for (size_t i = 0; i < runner->threads.size / sizeof(runner_thread); i++) {
        reader_destroy(thread_at(runner, i)->reader);
        thread_at(runner, i)->reader = NULL;
    }
    for (size_t i = 0; i < call->count && i < runner->states.size / sizeof(item_state); i++)
        side_files_free(&state_at(runner, i)->files);
    if (!done) {
        roccv_memory_release(*memory);
        *memory = NULL;
    }
    return done;
}

const char *roccv_runner_warning(const roccv_runner *runner)
{
    return runner->executor.distrust.status == ROCCV_OK ? NULL : runner->executor.distrust.message;
}

roccv_runner *roccv_runner_open(roccv_device device, roccv_error *error)
{
    roccv_runner *runner = calloc(1, sizeof *runner);
    if (!runner) {
        error_set_no_memory(error);
        return NULL;
    }
    runner->staged.on_host = true;
    bool opened =
        device.kind != ROCCV_DEVICE_GPU || gpu_device_open(&runner->gpu, device.index, error);
    runner->pool = opened ? pool_open(&runner->gpu, error) : NULL;
    if (!runner->pool) {
        free(runner);
        return NULL;
    }
    int previous = gpu_select(&runner->gpu, device.index);
    opened =
        !runner->gpu.backend || gpu_executor_open(&runner->executor, &runner->gpu, NULL, error);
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
    gpu_executor_close(&runner->executor);
    gpu_buffer_free(&runner->gpu, &runner->staged);
    gpu_buffer_free(&runner->gpu, &runner->uploaded);
    if (runner->handover)
        runner->gpu.backend->free_event(runner->handover);
    gpu_select(&runner->gpu, previous);
    pool_close(runner->pool);

    for (size_t i = 0; i < runner->states.size / sizeof(item_state); i++)
        plan_free(&state_at(runner, i)->plan);
    for (size_t i = 0; i < runner->threads.size / sizeof(runner_thread); i++) {
        cpu_executor_free(&thread_at(runner, i)->executor);
        buffer_free(&thread_at(runner, i)->decoded);
    }
    buffer_free(&runner->states);
    buffer_free(&runner->threads);
    buffer_free(&runner->launched);
    free(runner);
}
